// `posenc rotate`: reference values for a kernel.
#include <algorithm>
#include <array>
#include <cmath>
#include <functional>
#include <istream>
#include <nlohmann/json.hpp>

#include "commands.hpp"

namespace cli {
namespace {

using Input = nlohmann::json;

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
        return Error{"heads" + index + " holds " + words::number(value) + ", beyond the limit of 1e18"};
      tokens.channels.push_back(static_cast<float>(value));
    }
  }
  return tokens;
}

}  // namespace

Result<std::string> rotate(const ModelPositions& model, const Selection& selection, std::istream& input) {
  if (std::optional<Error> error = check_layer(model, selection.layer.value_or(0))) return *error;
  const LayerPositions& layer = layer_at(model, selection.layer.value_or(0));
  const std::int64_t head_dim = layer.head_dim;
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
  const Result<posenc::Rope> rope = layer.rope.for_length(length);
  if (!rope.ok()) return Error{rope.message()};
  // A NoPE layer of a multimodal model takes [t, h, w] too.
  const bool uses_axes = tokens.has_axes && rope.value().dim() > 0;
  const posenc::Heads<float> heads(tokens.channels.data(), {.tokens = std::ssize(plain), .heads = 1, .dim = head_dim});
  const posenc::Status status =
      rope.value().apply(uses_axes ? posenc::Positions(tokens.coordinates) : posenc::Positions(plain), heads);
  if (!status.ok()) return status;
  return rotated_json(tokens.channels, head_dim);
}

}  // namespace cli
