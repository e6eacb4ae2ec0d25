// `posenc inspect --json` and `posenc rotate`: values for programs.
#include <algorithm>
#include <array>
#include <cmath>
#include <functional>
#include <istream>
#include <nlohmann/json.hpp>

#include "commands.hpp"

namespace cli {
namespace {

using Json = nlohmann::ordered_json;
using Input = nlohmann::json;  // The ordered kind copies members as it grows, recursing as deep as they nest.

struct Tokens {
  std::vector<std::array<double, 3>> coordinates;  // A plain position stands on every axis.
  bool has_axes = false;
  std::vector<float> channels;
};

bool is_list_of_numbers(const Input& list, std::size_t size) {
  return list.is_array() && list.size() == size &&
         std::all_of(list.begin(), list.end(), std::mem_fn(&Input::is_number));
}

Result<Tokens> read_tokens(std::istream& stream, std::size_t head_dim) {
  Input input;
  try {
    input = Input::parse(stream, nullptr, true, true);
  } catch (const Input::exception& error) {
    const std::string cause = error.what();
    return Error{"standard input is not valid JSON: " + cause.substr(cause.find("] ") + 2, 200)};
  }
  for (const std::string key : {"positions", "heads"}) {
    if (!input.contains(key) || !input[key].is_array()) return Error{"standard input needs a list named " + key};
  }
  const Input& positions = input["positions"];
  const Input& heads = input["heads"];
  if (positions.size() != heads.size()) {
    return Error{"there are " + std::to_string(positions.size()) + " positions and " + std::to_string(heads.size()) +
                 " heads; each position needs one head"};
  }

  Tokens tokens;
  for (std::size_t token = 0; token < heads.size(); ++token) {
    const std::string index = "[" + std::to_string(token) + "]";
    const Input& position = positions[token];
    if (!position.is_number() && !is_list_of_numbers(position, 3)) {
      return Error{"positions" + index + " must be a number, or three numbers [t, h, w]"};
    }
    tokens.has_axes = tokens.has_axes || position.is_array();
    std::array<double, 3>& coordinates = tokens.coordinates.emplace_back();
    for (std::size_t axis = 0; axis < 3; ++axis) coordinates[axis] = position.is_array() ? position[axis] : position;
    if (!is_list_of_numbers(heads[token], head_dim)) {
      return Error{"heads" + index + " must be a list of " + std::to_string(head_dim) +
                   " numbers, this layer's head_dim"};
    }
    for (const double value : heads[token]) {
      if (std::abs(value) > 1e18)
        return Error{"heads" + index + " holds " + number(value) + ", beyond the limit of 1e18"};
      tokens.channels.push_back(static_cast<float>(value));
    }
  }
  return tokens;
}

// One line a member, with the lists kept on theirs.
std::string to_text(const Json& object) {
  std::string text;
  for (const auto& [key, value] : object.items()) {
    text += (text.empty() ? "{\n  \"" : ",\n  \"") + key +
            "\": " + value.dump(-1, ' ', false, Json::error_handler_t::replace);
  }
  return text + "\n}\n";
}

Json text_or_null(const std::string& text) { return text.empty() ? Json() : Json(text); }

Json to_json(const posenc::AddedPositions& added) {
  Json json = Json::object();
  if (const auto& learned = added.learned) json["learned"] = {{"rows", learned->rows}, {"offset", learned->offset}};
  if (const auto& sinusoidal = added.sinusoidal) {
    json["sinusoidal"] = {{"dim", sinusoidal->dim},
                          {"base", sinusoidal->base},
                          {"layout", layout_name(sinusoidal->layout)},
                          {"exponent", exponent_name(sinusoidal->exponent)},
                          {"offset", sinusoidal->offset},
                          {"padding_row", sinusoidal->padding_row ? Json(*sinusoidal->padding_row) : Json()}};
  }
  if (const auto& alibi = added.alibi) {
    json["alibi"] = {{"heads", alibi->heads}, {"max_bias", alibi->max_bias}, {"scale", alibi->scale}};
  }
  if (const auto& buckets = added.buckets) {
    json["buckets"] = {{"buckets", buckets->buckets},
                       {"max_distance", buckets->max_distance},
                       {"bidirectional", buckets->bidirectional}};
  }
  return json;
}

}  // namespace

Result<std::string> inspect_json(const ModelPositions& model, const Selection& selection) {
  const Result<LayerPositions> found = layer_at(model, selection.layer.value_or(0));
  if (!found.ok()) return Error{found.message()};
  const LayerPositions& layer = found.value();
  const std::int64_t length = selection.length.value_or(model.trained_length);
  const Result<std::vector<posenc::PairBand>> bands = bands_of(model, layer, length);
  if (!bands.ok()) return Error{bands.message()};
  const posenc::Rope rope = layer.rope.for_length(length).value();  // The analysis has just done the same.

  Json json;
  json["family"] = model.family;
  json["layers"] = model.layers.size();
  json["trained_length"] = model.trained_length;
  json["configured_length"] = model.configured_length;
  json["layer"] = selection.layer.value_or(0);
  json["layer_type"] = text_or_null(layer.type);
  json["sequence_length"] = length;
  json["head_dim"] = layer.head_dim;
  json["rotary_dim"] = rope.dim();
  json["rotary_offset"] = layer.rotary_offset();
  json["pairing"] = pairing_name(rope.layout().pairing);
  json["base"] = rope.dim() > 0 ? Json(layer.base) : Json();
  json["scaling"] = text_or_null(layer.scaling);
  json["inverse_frequencies"] = rope.frequencies().values;
  json["attention_factor"] = rope.frequencies().magnitude;
  json["softmax_scale_factor"] = layer.softmax_scale_factor;
  if (const auto& options = layer.query_temperature.options(); options.beta != 0) {
    json["query_temperature"] = {
        {"beta", options.beta}, {"trained_length", options.trained_length}, {"offset", options.offset}};
  }
  if (rope.axes().count > 1) json["axis_of_pair"] = rope.axes().axis_of_pair;
  json.update(to_json(model.added));
  if (model.encoder) json["encoder"] = to_json(*model.encoder);
  json["bands"] = Json::array();
  json["unseen_pairs"] = Json::array();
  for (std::size_t pair = 0; pair < bands.value().size(); ++pair) {
    json["bands"].push_back(band_name(bands.value()[pair].band));
    if (bands.value()[pair].reaches_unseen_angles) json["unseen_pairs"].push_back(pair);
  }
  json["warnings"] = model.warnings;
  return to_text(json);
}

Result<std::string> rotate(const ModelPositions& model, const Selection& selection, std::istream& input) {
  const Result<LayerPositions> layer = layer_at(model, selection.layer.value_or(0));
  if (!layer.ok()) return Error{layer.message()};
  const std::int64_t head_dim = layer.value().head_dim;
  Result<Tokens> read = read_tokens(input, static_cast<std::size_t>(head_dim));
  if (!read.ok()) return Error{read.message()};
  Tokens& tokens = read.value();

  std::vector<double> plain;
  double last = 0;
  for (const std::array<double, 3>& coordinates : tokens.coordinates) {
    plain.push_back(coordinates[0]);
    last = std::max(last, std::min<double>(std::ranges::max(coordinates), posenc::max_position));
  }
  const std::int64_t length =
      selection.length.value_or(std::max(model.trained_length, static_cast<std::int64_t>(last) + 1));
  const Result<posenc::Rope> rope = layer.value().rope.for_length(length);
  if (!rope.ok()) return Error{rope.message()};
  // A NoPE layer of a multimodal model takes [t, h, w] too.
  const bool uses_axes = tokens.has_axes && rope.value().dim() > 0;
  const posenc::Heads<float> heads(tokens.channels.data(), {.tokens = std::ssize(plain), .heads = 1, .dim = head_dim});
  const posenc::Status status =
      rope.value().apply(uses_axes ? posenc::Positions(tokens.coordinates) : posenc::Positions(plain), heads);
  if (!status.ok()) return status;

  Json rotated = Json::array();
  for (auto head = tokens.channels.begin(); head != tokens.channels.end(); head += head_dim) {
    rotated.push_back(std::vector<double>(head, head + head_dim));
  }
  return to_text({{"rotated", std::move(rotated)}});
}

}  // namespace cli
