// What the commands print for programs.
#include <nlohmann/json.hpp>
#include <sstream>

#include "commands.hpp"

namespace cli {
namespace {

using nlohmann::json;

// So that 1e-6F is not written as 9.99999997e-07.
double shortest(float value) {
  std::ostringstream text;
  text << value;
  return json::parse(text.str());
}

json text_or_null(const std::string& text) { return text.empty() ? json() : json(text); }
json size_or_null(std::int64_t size) { return size == 0 ? json() : json(size); }
json group_or_null(std::int64_t group) { return group < 0 ? json() : json(group); }
json base_or_null(double base) { return base == 0 ? json() : json(base); }

json to_json(const posenc::AddedPositions& added) {
  json object = json::object();
  if (const auto& learned = added.learned) object["learned"] = {{"rows", learned->rows}, {"offset", learned->offset}};
  if (const auto& sinusoidal = added.sinusoidal) {
    object["sinusoidal"] = {{"dim", sinusoidal->dim},
                            {"base", sinusoidal->base},
                            {"layout", words::name(sinusoidal->layout)},
                            {"exponent", words::name(sinusoidal->exponent)},
                            {"offset", sinusoidal->offset},
                            {"padding_row", sinusoidal->padding_row ? json(*sinusoidal->padding_row) : json()}};
  }
  if (const auto& alibi = added.alibi) {
    object["alibi"] = {{"heads", alibi->heads}, {"max_bias", alibi->max_bias}, {"scale", alibi->scale}};
  }
  if (const auto& buckets = added.buckets) {
    object["buckets"] = {{"buckets", buckets->buckets},
                         {"max_distance", buckets->max_distance},
                         {"bidirectional", buckets->bidirectional}};
  }
  return object;
}

json layout_json(const posenc::Rope& rope, std::int64_t head_dim) {
  return {{"head_dim", head_dim},
          {"rotary_dim", rope.dim()},
          {"rotary_offset", words::first_channel(rope, head_dim)},
          {"pairing", words::name(rope.layout().pairing)}};
}

json to_json(const posenc::VisionTower& tower) {
  json object{{"family", text_or_null(tower.family)}, {"unsupported", text_or_null(tower.unsupported)}};
  if (!tower.unsupported.empty()) return object;
  object["ropes"] = json::array();
  for (const posenc::Rope& rope : tower.ropes) {
    json& entry = object["ropes"].emplace_back(layout_json(rope, tower.head_dim));
    entry["inverse_frequencies"] = rope.frequencies().values;
    entry["axis_of_pair"] = rope.axes().axis_of_pair;
  }
  object["table"] =
      tower.table ? json{{"rows", tower.table->grid.rows}, {"columns", tower.table->grid.columns}} : json();
  return object;
}

json to_json(const posenc::Norm& norm) {
  if (const auto rms = norm.rms_norm()) {
    return {{"type", "rms_norm"},
            {"epsilon", shortest(rms->epsilon)},
            {"weight_offset", rms->weight_offset},
            {"after_rotation", rms->after_rotation},
            {"across_heads", rms->across_heads},
            {"per_head", rms->per_head}};
  }
  const auto layer = norm.layer_norm();
  if (!layer) return {};
  return {{"type", "layer_norm"},
          {"epsilon", shortest(layer->epsilon)},
          {"across_heads", layer->across_heads},
          {"per_head", layer->per_head}};
}

// A null norm means that there is none, so an attention that is not known has only its error.
json attention_json(const LayerPositions& layer) {
  if (!layer.attention.ok()) return {{"attention_error", layer.attention.message()}};
  const posenc::Attention& own = layer.attention.value();
  return {{"q_heads", own.q_heads},
          {"kv_heads", own.kv_heads},
          {"v_head_dim", own.v_head_dim},
          {"softmax_scale", own.softmax_scale},
          {"q_norm", to_json(own.q_norm)},
          {"k_norm", to_json(own.k_norm)},
          {"v_norm", to_json(own.v_norm)},
          {"latent_norm", to_json(own.latent_norm)},
          {"q_lora_rank", size_or_null(own.q_lora_rank)},
          {"kv_lora_rank", size_or_null(own.kv_lora_rank)},
          {"qk_nope_head_dim", size_or_null(own.qk_nope_head_dim)},
          {"qk_rope_head_dim", size_or_null(own.qk_rope_head_dim)},
          {"shares_cache_of", own.shares_cache_of ? json(*own.shares_cache_of) : json()}};
}

json kinds_json(const ModelPositions& model) {
  json kinds = json::array();
  for (const Indices& indices : kinds_of_layer(model)) {
    const LayerPositions& layer = layer_at(model, indices.front());
    kinds.emplace_back(layout_json(layer.rope, layer.head_dim))
        .update({{"layers", indices},
                 {"base", base_or_null(layer.base)},
                 {"scaling", text_or_null(layer.scaling)},
                 {"factor", layer.factor},
                 {"angles_group", group_or_null(layer.angles_group)}});
  }
  return kinds;
}

std::optional<Error> add_layer(json& object, const ModelPositions& model, const Selection& selection) {
  const std::int64_t index = selection.layer.value_or(0);
  if (std::optional<Error> error = check_layer(model, index)) return error;
  const LayerPositions& layer = layer_at(model, index);
  const std::int64_t length = selection.length.value_or(model.trained_length);
  const Result<std::vector<posenc::PairBand>> bands = bands_of(model, layer, length);
  if (!bands.ok()) return Error{bands.message()};
  const posenc::Rope rope = layer.rope.for_length(length).value();  // The analysis has just done the same.

  object["trained_length"] = model.trained_length;
  object["configured_length"] = model.configured_length;
  object["layer"] = index;
  object["layer_type"] = text_or_null(layer.type);
  object["sequence_length"] = length;
  object.update(layout_json(rope, layer.head_dim));
  object.update(attention_json(layer));
  object["base"] = base_or_null(layer.base);
  object["trained_base"] = base_or_null(layer.trained_base);
  object["scaling"] = text_or_null(layer.scaling);
  object["factor"] = layer.factor;
  object["inverse_frequencies"] = rope.frequencies().values;
  object["attention_factor"] = rope.frequencies().magnitude;
  object["softmax_scale_factor"] = layer.softmax_scale_factor;
  if (const auto& options = layer.query_temperature.options(); options.beta != 0) {
    object["query_temperature"] = {{"beta", options.beta},
                                   {"trained_length", options.trained_length},
                                   {"offset", options.offset},
                                   {"logarithmic", options.logarithmic}};
  }
  if (rope.axes().count > 1) object["axis_of_pair"] = rope.axes().axis_of_pair;
  object["sliding_window"] = size_or_null(layer.sliding_window);
  object["attention_chunk"] = size_or_null(layer.attention_chunk);
  object["angles_group"] = group_or_null(layer.angles_group);
  if (const auto& indexer = layer.indexer) {
    json entry = layout_json(indexer->rope, indexer->head_dim);
    entry["angles_group"] = group_or_null(indexer->angles_group);
    object["indexer"] = entry;
  }
  json names = json::array();
  json unseen = json::array();
  for (const posenc::PairBand& pair : bands.value()) {
    if (pair.reaches_unseen_angles) unseen.push_back(names.size());
    names.push_back(band_name(pair.band));
  }
  object["bands"] = names;
  object["unseen_pairs"] = unseen;
  object["layer_kinds"] = kinds_json(model);
  object["permuted_weights"] = model.permuted_weights;
  return std::nullopt;
}

}  // namespace

Result<std::string> inspect_json(const ModelPositions& model, const Selection& selection) {
  json object;
  object["family"] = model.family;
  object["layers"] = model.layers.size();
  if (!model.layers.empty() || selection.layer) {
    if (std::optional<Error> error = add_layer(object, model, selection)) return *error;
  }
  object.update(to_json(model.added));
  if (model.encoder) object["encoder"] = to_json(*model.encoder);
  if (model.vision) object["vision"] = to_json(*model.vision);
  object.update({{"warnings", model.warnings}, {"doubts", model.doubts}});
  return object.dump(2, ' ', true, json::error_handler_t::replace) + "\n";
}

std::string rotated_json(const std::vector<float>& channels, std::int64_t head_dim) {
  json rotated = json::array();
  for (auto head = channels.begin(); head != channels.end(); head += head_dim) {
    rotated.push_back(std::vector<double>(head, head + head_dim));
  }
  return json{{"rotated", rotated}}.dump() + "\n";
}

}  // namespace cli
