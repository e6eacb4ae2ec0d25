// What the commands print for programs.
#include <nlohmann/json.hpp>

#include "commands.hpp"

namespace cli {
namespace {

// Keeps members in the order in which they are set. nlohmann::ordered_json would compile that library a second time.
class JsonObject {
 public:
  JsonObject& set(const std::string& key, const nlohmann::json& value) {
    members_.push_back('"' + key + "\": " + value.dump(-1, ' ', true, nlohmann::json::error_handler_t::replace));
    return *this;
  }

  // One line a member, with the lists kept on theirs.
  [[nodiscard]] std::string text() const {
    std::string lines;
    for (const std::string& member : members_) lines += (lines.empty() ? "{\n  " : ",\n  ") + member;
    return lines + "\n}\n";
  }

 private:
  std::vector<std::string> members_;
};

using nlohmann::json;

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

std::optional<Error> add_layer(JsonObject& object, const ModelPositions& model, const Selection& selection) {
  const std::int64_t index = selection.layer.value_or(0);
  if (std::optional<Error> error = check_layer(model, index)) return error;
  const LayerPositions& layer = layer_at(model, index);
  const std::int64_t length = selection.length.value_or(model.trained_length);
  const Result<std::vector<posenc::PairBand>> bands = bands_of(model, layer, length);
  if (!bands.ok()) return Error{bands.message()};
  const posenc::Rope rope = layer.rope.for_length(length).value();  // The analysis has just done the same.

  object.set("trained_length", model.trained_length).set("configured_length", model.configured_length);
  object.set("layer", index).set("layer_type", text_or_null(layer.type)).set("sequence_length", length);
  const json layout = layout_json(rope, layer.head_dim);
  for (const char* key : {"head_dim", "rotary_dim", "rotary_offset", "pairing"}) object.set(key, layout[key]);
  object.set("base", base_or_null(layer.base)).set("trained_base", base_or_null(layer.trained_base));
  object.set("scaling", text_or_null(layer.scaling)).set("factor", layer.factor);
  object.set("inverse_frequencies", rope.frequencies().values).set("attention_factor", rope.frequencies().magnitude);
  object.set("softmax_scale_factor", layer.softmax_scale_factor);
  if (const auto& options = layer.query_temperature.options(); options.beta != 0) {
    object.set("query_temperature",
               {{"beta", options.beta}, {"trained_length", options.trained_length}, {"offset", options.offset}});
  }
  if (rope.axes().count > 1) object.set("axis_of_pair", rope.axes().axis_of_pair);
  object.set("sliding_window", size_or_null(layer.sliding_window));
  object.set("attention_chunk", size_or_null(layer.attention_chunk));
  object.set("angles_group", group_or_null(layer.angles_group));
  if (const auto& indexer = layer.indexer) {
    json entry = layout_json(indexer->rope, indexer->head_dim);
    entry["angles_group"] = group_or_null(indexer->angles_group);
    object.set("indexer", entry);
  }
  json names = json::array();
  json unseen = json::array();
  for (const posenc::PairBand& pair : bands.value()) {
    if (pair.reaches_unseen_angles) unseen.push_back(names.size());
    names.push_back(band_name(pair.band));
  }
  object.set("bands", names).set("unseen_pairs", unseen).set("layer_kinds", kinds_json(model));
  object.set("permuted_weights", model.permuted_weights);
  return std::nullopt;
}

}  // namespace

Result<std::string> inspect_json(const ModelPositions& model, const Selection& selection) {
  JsonObject object;
  object.set("family", model.family).set("layers", model.layers.size());
  if (!model.layers.empty() || selection.layer) {
    if (std::optional<Error> error = add_layer(object, model, selection)) return *error;
  }
  const json added = to_json(model.added);
  for (const auto& [key, value] : added.items()) object.set(key, value);
  if (model.encoder) object.set("encoder", to_json(*model.encoder));
  if (model.vision) object.set("vision", to_json(*model.vision));
  return object.set("warnings", model.warnings).set("doubts", model.doubts).text();
}

std::string rotated_json(const std::vector<float>& channels, std::int64_t head_dim) {
  json rotated = json::array();
  for (auto head = channels.begin(); head != channels.end(); head += head_dim) {
    rotated.push_back(std::vector<double>(head, head + head_dim));
  }
  return JsonObject().set("rotated", rotated).text();
}

}  // namespace cli
