// Builds the Rope of each layer from its block of a config.json. Not public.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <tuple>
#include <utility>
#include <vector>

#include "posenc/adapters/model_positions.hpp"
#include "posenc/models/config/rope_geometry.hpp"
#include "posenc/models/config/rules.hpp"

namespace posenc::detail {

class RopeReader {
 public:
  // `new_scaling`, if given, replaces the file's scaling. The base, the rotated width and the axes stay.
  RopeReader(const TextModel& model, const Rules& rules, Setting new_scaling)
      : model_(model), rules_(rules), blocks_(model), new_scaling_(std::move(new_scaling)) {}

  std::vector<LayerPositions> read(const LayerPlans& plans) {
    std::vector<LayerPositions> layers;
    for (const LayerPlan& plan : plans) {
      if (model_.findings.failed()) break;
      LayerPositions layer =
          *plan.rotates ? rotating_layer(plan) : LayerPositions{.head_dim = plan.head_dim, .type = plan.type};
      layer.sliding_window = plan.window.value_or(0);
      if (plan.type == chunked_attention) {
        layer.attention_chunk = window_size(model_["attention_chunk_size"].or_else(model_["sliding_window"]), 0);
      }
      layers.push_back(std::move(layer));
    }
    if (new_scaling_.given() && !took_new_scaling_) {
      model_.findings.fail("a scaling was given, but no layer of this " + model_.name() + " model takes one");
    }
    for (const auto& [path, block] : used_blocks_) report_unread_keys(block);
    return layers;
  }

  // The shortest that any layer's scaling starts from.
  [[nodiscard]] std::int64_t trained_length() const { return trained_length_.value_or(model_.sizes.length); }

 private:
  // All of a plan that its Rope depends on.
  using Kind = std::tuple<std::string, std::int64_t, std::optional<std::int64_t>, double, double, double, bool, bool>;

  // Layers with the same settings share one Rope.
  LayerPositions rotating_layer(const LayerPlan& plan) {
    const Kind kind{plan.type,
                    plan.head_dim,
                    plan.rotated,
                    plan.base,
                    plan.listed_base ? plan.listed_base->above(1).value_or(0) : 0,
                    plan.listed_share ? plan.listed_share->share().value_or(0) : 0,
                    plan.is_unscaled,
                    plan.has_indexer.value_or(false)};
    if (const auto known = built_.find(kind); known != built_.end()) return known->second;
    if (constexpr std::size_t most_kinds = 1000; built_.size() == most_kinds) {  // Each takes up to 64 KiB.
      model_.findings.fail("its layers have more than the limit of 1000 different rotary settings");
      return {};
    }
    RopeBlock found = rules_.block != nullptr ? rules_.block(blocks_, plan) : blocks_.of(plan);
    found.outer_base = plan.listed_base.value_or(found.outer_base);
    found.outer_share = plan.listed_share.value_or(found.outer_share);
    found.takes_new_scaling = found.takes_new_scaling && !plan.is_unscaled;
    return built_.emplace(kind, build(plan, found)).first->second;
  }

  LayerPositions build(const LayerPlan& plan, const RopeBlock& found) {
    const bool is_replaced = new_scaling_.given() && found.takes_new_scaling;
    ScalingBlock scaling_block = is_replaced ? block_of(new_scaling_, Origin::caller) : found.block;
    if (plan.is_unscaled) scaling_block = block_of(blocks_.nothing());
    Scope keys = found.block.keys;
    if (is_replaced) keys.objects.insert(keys.objects.begin(), new_scaling_);
    took_new_scaling_ = took_new_scaling_ || is_replaced;
    for (const Setting& object : scaling_block.keys.objects) used_blocks_.emplace(object.path(), object);

    const RopeGeometry geometry(model_, plan, found, keys, scaling_block);
    LayerPositions layer{.head_dim = plan.head_dim, .base = geometry.base(), .type = plan.type};
    layer.trained_base =
        is_replaced ? RopeGeometry(model_, plan, found, found.block.keys, scaling_block).base() : layer.base;
    if (found.takes_new_scaling)
      layer.trained_base = model_["original_rope_theta"].above(1).value_or(layer.trained_base);
    RopeOptions options{.dim = geometry.width(), .base = layer.base, .layout = geometry.layout()};
    if (model_.findings.failed()) return layer;

    const ScalingRead scaling = read_scaling(scaling_block, options);
    options.scaling = geometry.with_fixed_policies(scaling.scaling);
    options.axes = geometry.axes(options.dim / 2);
    layer.query_temperature = read_llama_4_scaling(keys, found);
    if (model_.findings.failed()) return layer;

    layer.rope = create(options, scaling_block);
    layer.scaling = scaling.name;
    layer.factor = scaling.factor;
    layer.softmax_scale_factor = scaling.softmax_factor;
    if (plan.has_indexer.value_or(false)) layer.indexer = read_indexer(options, scaling_block);
    if (found.takes_new_scaling) note_window(scaling, layer.base > layer.trained_base);
    return layer;
  }

  [[nodiscard]] Rope create(const RopeOptions& options, const ScalingBlock& source) const {
    const Result<Rope> rope = Rope::create(options);
    if (rope.ok()) return rope.value();
    model_.findings.fail(source.keys.objects.front().path() + ": " + rope.message());
    return Rope::none();
  }

  [[nodiscard]] ScalingRead read_scaling(const ScalingBlock& block, const RopeOptions& options) const {
    const bool is_latent = model_.family.head == HeadWidth::latent && options.layout.placement == Placement::back;
    ScalingContext context{options.dim / 2, model_.sizes.length, is_latent, model_[trained_length_key],
                           model_["max_trained_positions"]};
    if (rules_.scaling != nullptr) rules_.scaling(model_, block, context);
    const ScalingRead read = ScalingReader(block, context).read();
    if (read.name == "ntk" && block.origin != Origin::caller && !model_.name().starts_with("hunyuan")) {
      block.keys["alpha"].doubt("posenc applies it, as vLLM does, but Transformers applies it only in Hunyuan");
    }
    const bool is_implied = model_.implied_scaling && read.name.empty() && block.origin != Origin::caller;
    return is_implied ? *model_.implied_scaling : read;
  }

  // Mistral's query temperature stands in the block in a config.json, and beside it in a params.json.
  [[nodiscard]] QueryTemperature read_llama_4_scaling(const Scope& keys, const RopeBlock& found) const {
    keys["max_position_embeddings"].yield_to(model_["max_position_embeddings"]);
    const Setting apart = model_["llama_4_scaling"];
    const Setting beta = keys["llama_4_scaling_beta"].or_else(apart["beta"]);
    if (!beta.given()) return QueryTemperature::none();
    const Setting length = model_[trained_length_key].or_else(found.block.keys[trained_length_key]);
    return read_temperature(beta, 0, apart[trained_length_key].or_else(length), model_.sizes.length, 0);
  }

  [[nodiscard]] std::optional<IndexerPositions> read_indexer(RopeOptions options, const ScalingBlock& source) const {
    const Indexer& usual = model_.family.indexer;
    const Setting width = model_["index_head_dim"].or_else(model_["indexer_head_dim"]);
    const std::int64_t head_dim = width.integer(1, max_width).value_or(usual.head_dim);
    if (head_dim < options.dim) {
      width.doubt("the indexer is left out, as its head cannot hold " + std::to_string(options.dim) +
                  " rotated channels");
      return std::nullopt;
    }
    const bool is_interleaved = model_["indexer_rope_interleave"].flag(usual.pairing == Pairing::interleaved);
    options.layout = {is_interleaved ? Pairing::interleaved : Pairing::half, usual.placement};
    return IndexerPositions{create(options, source), head_dim};
  }

  // A raised base covers more than the scaling alone says.
  void note_window(const ScalingRead& scaling, bool has_raised_base) {
    if (!scaling.trained_length) return;
    trained_length_ = (std::min)(*scaling.trained_length, trained_length_.value_or(max_length));
    if (!scaling.stretch || has_raised_base) return;
    const double covered = static_cast<double>(*scaling.trained_length) * *scaling.stretch;
    if (static_cast<double>(model_.sizes.length) <= covered + 1) return;
    model_.findings.warn("max_position_embeddings is " + std::to_string(model_.sizes.length) + ", beyond the " +
                         number_text(covered) + " tokens that the scaling covers (a trained window of " +
                         std::to_string(*scaling.trained_length) + " times " + number_text(*scaling.stretch) + ")");
  }

  const TextModel& model_;
  const Rules& rules_;
  RopeBlocks blocks_;
  Setting new_scaling_;
  std::map<Kind, LayerPositions> built_;
  std::map<std::string, Setting> used_blocks_;
  std::optional<std::int64_t> trained_length_;
  bool took_new_scaling_ = false;
};

}  // namespace posenc::detail
