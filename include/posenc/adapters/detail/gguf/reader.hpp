// Builds the layers of a model from the keys of a GGUF file. Not public.
#pragma once

#include <algorithm>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "posenc/adapters/detail/families/family_rope.hpp"
#include "posenc/adapters/detail/families/family_table.hpp"
#include "posenc/adapters/detail/gguf/architectures.hpp"
#include "posenc/adapters/detail/gguf/file.hpp"
#include "posenc/adapters/detail/gguf/scaling.hpp"
#include "posenc/adapters/model_positions.hpp"
#include "posenc/scaling/magnitude.hpp"

namespace posenc::detail {

class GgufReader {
 public:
  explicit GgufReader(const GgufModel& model) : model_(model), file_(model.file), family_(model.family) {}

  void read() {
    ModelPositions& positions = model_.positions;
    const std::int64_t layers = required("block_count", most_layers);
    positions.configured_length = required("context_length", max_length);
    const std::int64_t trained = file_.integer("rope.scaling.original_context_length", 0, max_length).value_or(0);
    positions.trained_length = trained > 0 ? trained : positions.configured_length;
    if (family_.encoding == Encoding::alibi) {
      positions.layers.assign(to_size(layers), {.head_dim = read_head_dim(false)});
      read_alibi();
    } else {
      read_rotary_layers(layers);
    }
    file_.number("rope.scaling.finetuned");  // A note on the training, which changes nothing.
    for (const std::string& key : file_.unread("rope.")) {
      positions.warnings.push_back(gguf::in_quotes(key) + " is ignored: this model has no use for that key");
    }
  }

 private:
  static constexpr std::int64_t most_layers = 10'000;
  static constexpr std::int64_t most_channels = std::int64_t{1} << 24;

  std::int64_t required(std::string_view key, std::int64_t most) {
    if (!file_.has(key)) file_.fail(key, "the model cannot be read without it");
    return file_.integer(key, 1, most).value_or(1);
  }

  // `key`, unless the layer slides and the file has a key of its own for such layers.
  [[nodiscard]] std::string key_for(const std::string& key, bool slides) const {
    return slides && file_.has(key + "_swa") ? key + "_swa" : key;
  }

  std::int64_t read_head_dim(bool slides) {
    // Where MLA is stored for absorbed attention, key_length is the width of the cache.
    const bool is_absorbed = family_.head == HeadWidth::latent && file_.has("attention.key_length_mla");
    const std::string key = is_absorbed ? "attention.key_length_mla" : key_for("attention.key_length", slides);
    if (file_.has(key)) return required(key, most_channels);
    const std::int64_t hidden = required("embedding_length", most_channels);
    return hidden / required("attention.head_count", hidden);
  }

  void read_alibi() {
    AlibiOptions alibi{.heads = required("attention.head_count", most_channels)};
    AddedPositions& added = model_.positions.added;
    if (family_.name == "mpt") {
      constexpr std::string_view key = "attention.max_alibi_bias";
      alibi.max_bias = file_.number(key).value_or(0);
      if (file_.has_tensor("position_embd.weight")) added.learned = {.rows = model_.positions.configured_length};
      if (alibi.max_bias == 0) {
        if (!added.learned) file_.fail(key, "without ALiBi, mpt needs the tensor position_embd.weight");
        return;
      }
    }
    if (const Result<Alibi> created = Alibi::create(alibi); !created.ok()) file_.fail("ALiBi: " + created.message());
    added.alibi = alibi;
  }

  // One entry a layer, 1 if it slides; empty if the model has one type of layer.
  std::vector<std::int64_t> read_sliding(std::int64_t layers) {
    const bool family_slides = family_.pattern.full != Full::irrelevant && family_.rotating != Rotating::listed;
    Pattern pattern =
        family_slides ? family_.pattern : Pattern{Full::last_of_period, model_.architecture.sliding_period};
    if (pattern.period == 0) return {};
    // Gemma 3's converter leaves the window out if no layer slides.
    if (family_.blocks == Blocks::scaled_full && file_.integer("attention.sliding_window", 0, max_length) < 1)
      return {};

    constexpr std::string_view key = "attention.sliding_window_pattern";
    if (file_.is_list(key)) return file_.integers(key, layers, 1);
    pattern.period = file_.integer(key, 0, most_layers).value_or(pattern.period);
    if (pattern.period == 0) pattern.full = Full::none;
    std::vector<std::int64_t> sliding(to_size(layers));
    for (std::int64_t layer = 0; layer < layers; ++layer) sliding[to_size(layer)] = !pattern.is_full(layer, layers);
    return sliding;
  }

  void read_rotary_layers(std::int64_t layers) {
    const std::vector<std::int64_t> sliding = read_sliding(layers);
    const LayerPositions full = rotating_layer(false);
    const LayerPositions local = sliding.empty() ? full : rotating_layer(true);
    for (std::int64_t index = 0; index < layers; ++index) {
      const bool slides = !sliding.empty() && sliding[to_size(index)] != 0;
      const bool is_nope = (family_.rotating == Rotating::sliding && !slides) ||
                           (family_.rotating == Rotating::listed && family_.pattern.is_full(index, layers));
      LayerPositions layer = is_nope ? LayerPositions{.head_dim = full.head_dim} : (slides ? local : full);
      if (!sliding.empty()) layer.type = slides ? sliding_attention : full_attention;
      model_.positions.layers.push_back(layer);
    }
  }

  LayerPositions rotating_layer(bool slides) {
    const bool stands_apart = slides && family_.blocks == Blocks::scaled_full;
    LayerPositions layer{.head_dim = read_head_dim(slides), .query_temperature = read_temperature()};
    const std::string base_key = stands_apart ? "rope.freq_base_swa" : key_for("rope.freq_base", slides);
    // The format's default, not the family's: a converter leaves the key out only if it means that.
    layer.base = file_.number(base_key).value_or(stands_apart ? family_.sliding.base : RopeOptions{}.base);
    if (layer.base <= 1) file_.fail(base_key, "it must be above 1");
    const std::int64_t dim = read_width(layer.head_dim, slides);
    const double magnitude = file_.number(gguf_magnitude_key).value_or(1);
    if (magnitude == 0) file_.fail(gguf_magnitude_key, "it must be above 0");
    if (file_.failed()) return layer;

    const GgufScaling scaling = stands_apart ? GgufScaling{} : read_gguf_scaling(model_, dim / 2);
    const Pairing pairing = model_.architecture.permuted ? Pairing::interleaved : family_.pairing;
    const Result<Rope> rope = Rope::create({.dim = dim,
                                            .base = layer.base,
                                            .scaling = scaling.scaling | Magnitude{magnitude},
                                            .layout = {pairing, placement_of(family_)},
                                            .axes = read_axes(dim / 2)});
    // Creating it tries only LongRoPE's short factors.
    const Result<Rope> longest = rope.ok() ? rope.value().for_length(max_length) : rope;
    if (!longest.ok()) file_.fail("its scaling cannot be used: " + longest.message());
    if (rope.ok()) layer.rope = rope.value();
    layer.scaling = scaling.name;
    layer.factor = scaling.factor;
    layer.softmax_scale_factor = scaling.softmax_factor;
    return layer;
  }

  std::int64_t read_width(std::int64_t head_dim, bool slides) {
    const std::string key = key_for("rope.dimension_count", slides);
    const std::int64_t most = std::min(head_dim, max_rotary_dim);
    const std::int64_t dim = family_.head == HeadWidth::latent
                                 ? required(key, most_channels)
                                 : file_.integer(key, 0, most_channels).value_or(head_dim);
    if (dim < 2 || dim % 2 != 0 || dim > most) {
      file_.fail(key, "in a head of " + std::to_string(head_dim) +
                          ", the rotated channels must be an even number from 2 to the head's width, at most 4096");
    }
    return dim;
  }

  Axes read_axes(std::int64_t pairs) {
    if (family_.axes.order == AxisOrder::none) return {};
    constexpr std::string_view key = "rope.dimension_sections";
    const std::vector<std::int64_t> sections = file_.integers(key, 4, max_rotary_dim / 2);
    if (sections[3] != 0) file_.fail(key, "the fourth must be 0, as a token has only time, height and width");
    const Result<Axes> axes = multimodal_axes({family_.axes.order, {sections[0], sections[1], sections[2]}}, pairs);
    if (axes.ok()) return axes.value();
    file_.fail(key, axes.message());
    return {};
  }

  // Mistral's large models are stored as deepseek2.
  QueryTemperature read_temperature() {
    const bool is_latent = family_.head == HeadWidth::latent;
    constexpr std::string_view key = "attention.temperature_scale";
    const double beta = is_latent || family_.name == "ministral3" ? file_.number(key).value_or(0) : 0;
    if (beta == 0) return QueryTemperature::none();
    const std::int64_t length =
        is_latent ? required("attention.temperature_length", max_length) : model_.positions.trained_length;
    const Result<QueryTemperature> temperature = QueryTemperature::create({.beta = beta, .trained_length = length});
    if (temperature.ok()) return temperature.value();
    file_.fail(key, temperature.message());
    return QueryTemperature::none();
  }

  const GgufModel& model_;
  gguf::File& file_;
  const Family& family_;
};

// `read_as`, unless it is empty, takes the place of the file's architecture. The keys stay under the file's own.
inline Result<ModelPositions> read_gguf(gguf::File& file, const std::string& read_as) {
  constexpr std::string_view key = "general.architecture";
  const std::string stated = file.text(key).value_or("");
  if (stated.empty()) file.fail(key, "the model cannot be read without it");
  ModelPositions positions{.family = read_as.empty() ? stated : read_as};
  const auto* architecture = find_row<GgufArchitecture>(gguf_architectures, positions.family);
  if (architecture == nullptr) {
    std::string known;
    for (const GgufArchitecture& row : gguf_architectures) known += (known.empty() ? "" : ", ") + std::string(row.name);
    file.fail((read_as.empty() ? file.described(key) : "the given family is " + gguf::in_quotes(read_as)) +
              "; the GGUF architectures that posenc knows are " + known);
  }
  if (file.failed()) return Error{file.error()};

  file.enter(stated);
  const GgufModel model{file, *architecture, *find_family(architecture->family), positions};
  GgufReader(model).read();
  if (file.failed()) return Error{file.error()};
  return positions;
}

}  // namespace posenc::detail
