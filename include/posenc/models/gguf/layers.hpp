// Builds the layers of a GGUF model from their plans. Not public.
#pragma once

#include <algorithm>
#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <tuple>
#include <vector>

#include "posenc/models/families/from_family.hpp"
#include "posenc/models/gguf/layer_plan.hpp"
#include "posenc/models/gguf/model.hpp"
#include "posenc/models/gguf/scaling.hpp"
#include "posenc/models/scaling_read.hpp"

namespace posenc::detail::gguf {

using ScalingParser = Result<GivenScaling> (*)(std::string_view, const ScalingTarget&);

// A scaling block in place of the file's. It comes with its parser, so that this reader needs no JSON library.
struct NewScaling {
  std::string_view text{};
  ScalingParser read = nullptr;
};

class LayerBuilder {
 public:
  LayerBuilder(Model& model, NewScaling new_scaling) : model_(model), file_(model.file), new_scaling_(new_scaling) {}

  void build(const std::vector<LayerPlan>& plans) {
    for (const LayerPlan& plan : plans) {
      if (file_.failed()) return;
      LayerPositions layer = plan.rotates ? rotating_layer(plan) : LayerPositions{.head_dim = plan.head_dim};
      layer.query_temperature = plan.temperature;
      layer.type = plan.type;
      layer.sliding_window = plan.window;
      layer.attention_chunk = plan.chunk;
      if (plan.has_indexer && !plan.rotates) layer.indexer = {.head_dim = indexer_head_dim()};
      model_.positions.layers.push_back(layer);
    }
    if (!new_scaling_.text.empty() && !took_new_scaling_) {
      file_.fail("a scaling was given, but no layer of this " + model_.positions.family + " model takes one");
    }
  }

 private:
  // Layers with the same settings share one Rope.
  const LayerPositions& rotating_layer(const LayerPlan& plan) {
    const auto settings = std::tuple(plan.head_dim, plan.width, plan.base, plan.is_scaled, plan.has_indexer);
    const auto [entry, is_new] = built_.try_emplace(settings);
    if (is_new) entry->second = build_rotating_layer(plan);
    return entry->second;
  }

  LayerPositions build_rotating_layer(const LayerPlan& plan) {
    if (plan.width < 2 || plan.width % 2 != 0 || plan.width > (std::min)(plan.head_dim, max_rotary_dim)) {
      file_.fail(key_for(model_, key::width, plan.slides),
                 "in a head of " + std::to_string(plan.head_dim) +
                     ", the rotated channels must be an even number from 2 to the head's width, at most 4096");
      return {};
    }
    const Architecture& architecture = model_.architecture;
    RopeOptions options{.dim = plan.width, .base = plan.base, .axes = read_axes(plan.width / 2)};
    options.layout = {architecture.weights.pairing, architecture.is_latent ? Placement::back : Placement::front};
    const ScalingRead scaling = plan.is_scaled ? read_scaling(options) : read_unscaled();
    options.scaling = scaling.scaling;
    LayerPositions layer{.rope = create(options),
                         .head_dim = plan.head_dim,
                         .softmax_scale_factor = scaling.softmax_factor,
                         .base = options.base,
                         .scaling = scaling.name,
                         .factor = scaling.factor,
                         .trained_base = plan.base};
    if (const Family* family = find_family(architecture.indexer); plan.has_indexer && family != nullptr) {
      options.layout = {family->indexer.pairing, family->indexer.placement};
      layer.indexer = {.rope = create(options), .head_dim = indexer_head_dim()};
      if (layer.indexer->head_dim < plan.width) {
        file_.fail(indexer_key, "it may not be below the " + std::to_string(plan.width) + " rotated channels");
      }
    }
    return layer;
  }

  [[nodiscard]] std::int64_t indexer_head_dim() const { return model_.required(indexer_key, most_channels); }

  Rope create(const RopeOptions& options) {
    if (file_.failed()) return Rope::none();
    const Result<Rope> rope = Rope::create(options);
    // Creating it tries only LongRoPE's short factors.
    const std::int64_t past_trained = (std::min)(model_.positions.trained_length + 1, max_length);
    const Result<Rope> longest = rope.ok() ? rope.value().for_length(past_trained) : rope;
    if (longest.ok()) return rope.value();
    file_.fail("its scaling cannot be used: " + longest.message());
    return Rope::none();
  }

  // As in llama.cpp, attn_factor reaches the layers that are not scaled, unless it stands for YaRN's magnitude.
  [[nodiscard]] ScalingRead read_unscaled() const {
    if (!new_scaling_.text.empty() || model_.architecture.yarn_magnitude == YarnMagnitude::replaced) return {};
    return {.scaling = Magnitude{read_magnitude(model_)}};
  }

  // A new scaling may change the base too.
  ScalingRead read_scaling(RopeOptions& options) {
    const std::int64_t pairs = options.dim / 2;
    ScalingRead read = new_scaling_.text.empty() ? FileScalingReader(model_, pairs).read() : read_new_scaling(options);
    if (const std::optional<Proportional> still_pairs = read_proportional(model_, pairs)) {
      read.scaling = read.scaling | *still_pairs;
      if (read.name.empty()) read.name = "proportional";
    }
    return read;
  }

  ScalingRead read_new_scaling(RopeOptions& options) {
    took_new_scaling_ = true;
    for (const std::string& unread : file_.unread()) {
      if (unread.starts_with("rope.scaling.") || unread == "rope.scale_linear") file_.pass_over(unread);
    }
    ScalingTarget target{.pairs = options.dim / 2,
                         .configured_length = model_.positions.configured_length,
                         .is_latent = model_.architecture.is_latent,
                         .ignored_keys = model_.ignored_keys};
    if (const std::int64_t stated = file_.integer(key::trained_length, 0, max_length).value_or(0); stated > 0) {
      target.trained_length = stated;
    }
    const Result<GivenScaling> given = new_scaling_.read(new_scaling_.text, target);
    if (!given.ok()) {
      file_.fail(given.message());
      return {};
    }
    for (const std::string& warning : given.value().warnings) model_.warn(warning);
    for (const std::string& cause : given.value().doubts) model_.doubt(cause);
    options.base = given.value().base.value_or(options.base);
    model_.positions.trained_length = given.value().read.trained_length.value_or(target.configured_length);
    return given.value().read;
  }

  Axes read_axes(std::int64_t pairs) {
    const Family* family = find_family(model_.architecture.multimodal);
    if (family == nullptr) return {};
    Multimodal multimodal = family->axes;
    const auto [time, height, width] = multimodal.sections;
    // Ollama leaves out the sections that are the family's own.
    if (file_.has(key::sections) || time + height + width != pairs) {
      const std::vector<std::int64_t> sections = file_.integers(key::sections, 3, max_rotary_dim / 2);
      if (sections.size() > 4 || (sections.size() == 4 && sections[3] != 0)) {
        file_.fail(key::sections, "a fourth must be 0 and the last, as a token has only time, height and width");
      }
      std::copy_n(sections.begin(), 3, multimodal.sections.begin());
    }
    const bool is_interleaved = multimodal.order == AxisOrder::interleaved;
    if (constexpr std::string_view key = "rope.mrope_interleaved";
        file_.flag(key).value_or(is_interleaved) != is_interleaved) {
      model_.doubt(key, "posenc knows this architecture only with the other order of axes");
    }
    const Result<Axes> axes = multimodal_axes(multimodal, pairs);
    if (axes.ok()) return axes.value();
    file_.fail(key::sections, axes.message());
    return {};
  }

  static constexpr std::string_view indexer_key = "attention.indexer.key_length";

  Model& model_;
  File& file_;
  NewScaling new_scaling_;
  bool took_new_scaling_ = false;
  std::map<std::tuple<std::int64_t, std::int64_t, double, bool, bool>, LayerPositions> built_;
};

}  // namespace posenc::detail::gguf
