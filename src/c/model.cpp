// Reading model files.
#include <cstring>
#include <string>
#include <vector>

#include "arguments.hpp"
#include "errors.hpp"
#include "handles.hpp"
#include "layer_arguments.hpp"
#include "posenc/adapters/read.hpp"

using namespace posenc;
using namespace posenc::c;

// The settings, and the forms in which C borrows them. It never moves, so the pointers stay good.
struct posenc_model {  // NOLINT(readability-identifier-naming)
  struct LayerRopes {
    posenc_rope attention;
    posenc_rope indexer;
  };

  explicit posenc_model(ModelPositions settings) : positions(std::move(settings)) {
    for (const LayerPositions& layer : positions.layers) {
      ropes.push_back({{layer.rope}, {layer.indexer ? layer.indexer->rope : layer.rope}});
    }
    for (const std::string& warning : positions.warnings) warnings.push_back(warning.c_str());
    for (const std::string& doubt : positions.doubts) doubts.push_back(doubt.c_str());
  }

  ModelPositions positions;
  std::vector<LayerRopes> ropes;
  std::vector<const char*> warnings;
  std::vector<const char*> doubts;
};

namespace {

ReadOptions to_read_options(const posenc_read_options* options, const char* const* ignored_keys) {
  const posenc_read_options usual{};
  if (options == nullptr) options = &usual;
  ReadOptions converted{.family = options->family == nullptr ? "" : options->family,
                        .scaling = options->scaling == nullptr ? "" : options->scaling,
                        .strict = options->strict != 0};
  for (; ignored_keys != nullptr && *ignored_keys != nullptr; ++ignored_keys)
    converted.ignored_keys.emplace_back(*ignored_keys);
  return converted;
}

Status check_layer(const posenc_model* model, std::int64_t index) noexcept {
  POSENC_CHECK(model);
  if (index >= 0 && index < std::ssize(model->ropes)) return {};
  return Status::error("there is no layer {}; the model has {} layers", index, model->ropes.size());
}

}  // namespace

posenc_model* posenc_read(const char* path, const posenc_read_options* options, posenc_error* error) {
  return posenc_read_ignoring(path, options, nullptr, error);
}

posenc_model* posenc_read_ignoring(const char* path, const posenc_read_options* options,
                                   const char* const* ignored_keys, posenc_error* error) {
  if (run(error, [&] { return check("path", path); }) != POSENC_OK) return nullptr;
  // As char, Windows would take the path to be in its code page.
  const auto make = [&] {
    return posenc::read(std::u8string(path, path + std::strlen(path)), to_read_options(options, ignored_keys));
  };
  return create<posenc_model>(error, make, POSENC_BAD_MODEL);
}

posenc_model* posenc_read_text(const char* text, const posenc_read_options* options, posenc_error* error) {
  return posenc_read_text_ignoring(text, options, nullptr, error);
}

posenc_model* posenc_read_text_ignoring(const char* text, const posenc_read_options* options,
                                        const char* const* ignored_keys, posenc_error* error) {
  if (run(error, [&] { return check("text", text); }) != POSENC_OK) return nullptr;
  const auto make = [&] { return hugging_face::read_text(text, to_read_options(options, ignored_keys)); };
  return create<posenc_model>(error, make, POSENC_BAD_MODEL);
}

void posenc_model_free(posenc_model* model) { delete model; }

posenc_status posenc_model_describe(const posenc_model* model, posenc_model_info* info, posenc_error* error) {
  return run(error, [&] {
    POSENC_CHECK(model);
    POSENC_CHECK(info);
    const ModelPositions& own = model->positions;
    const PromptRule& rule = own.prompt_rule;
    const AlibiOptions alibi = own.added.alibi.value_or(AlibiOptions());
    *info = {.family = own.family.c_str(),
             .layers = std::ssize(own.layers),
             .trained_length = own.trained_length,
             .configured_length = own.configured_length,
             .warnings = model->warnings.data(),
             .warning_count = std::ssize(own.warnings),
             .doubts = model->doubts.data(),
             .doubt_count = std::ssize(own.doubts),
             .prompt_rule = {static_cast<posenc_prompt_style>(rule.style), rule.positions_per_second,
                             rule.seconds_per_chunk},
             .alibi = {alibi.heads, alibi.max_bias, alibi.scale, alibi.factor, alibi.shard, alibi.shards},
             .added = (own.added.learned ? POSENC_ADDED_LEARNED : 0) |
                      (own.added.sinusoidal ? POSENC_ADDED_SINUSOIDAL : 0) |
                      (own.added.alibi ? POSENC_ADDED_ALIBI : 0) | (own.added.buckets ? POSENC_ADDED_BUCKETS : 0),
             .permuted_weights = own.permuted_weights};
    return Status();
  });
}

posenc_status posenc_model_layer(const posenc_model* model, int64_t index, posenc_layer* layer, posenc_error* error) {
  return run(error, [&] {
    POSENC_TRY(check_layer(model, index));
    POSENC_CHECK(layer);
    const LayerPositions& own = model->positions.layers[detail::to_size(index)];
    const posenc_model::LayerRopes& ropes = model->ropes[detail::to_size(index)];
    *layer = {.rope = &ropes.attention,
              .layout = from_layout(own.rope.layout()),
              .head_dim = own.head_dim,
              .softmax_scale_factor = own.softmax_scale_factor,
              .sliding_window = own.sliding_window,
              .attention_chunk = own.attention_chunk,
              .angles_group = own.angles_group,
              .type = own.type.c_str(),
              .scaling = own.scaling.c_str(),
              .factor = own.factor,
              .base = own.base,
              .trained_base = own.trained_base,
              .indexer_rope = own.indexer ? &ropes.indexer : nullptr,
              .indexer_head_dim = own.indexer ? own.indexer->head_dim : 0,
              .indexer_angles_group = own.indexer ? own.indexer->angles_group : -1,
              .has_query_temperature = own.query_temperature.options().beta != 0};
    return Status();
  });
}

posenc_status posenc_model_attention(const posenc_model* model, int64_t index, posenc_attention* attention,
                                     posenc_error* error) {
  return run(error, [&] {
    POSENC_TRY(check_layer(model, index));
    POSENC_CHECK(attention);
    const Result<Attention>& read = model->positions.layers[detail::to_size(index)].attention;
    if (!read.ok()) return Status::error("layer {}: {}", index, read.message().c_str());
    const Attention& own = read.value();
    *attention = {.q_heads = own.q_heads,
                  .kv_heads = own.kv_heads,
                  .v_head_dim = own.v_head_dim,
                  .softmax_scale = own.softmax_scale,
                  .q_norm = from_norm(own.q_norm),
                  .k_norm = from_norm(own.k_norm),
                  .v_norm = from_norm(own.v_norm),
                  .q_lora_rank = own.q_lora_rank,
                  .kv_lora_rank = own.kv_lora_rank,
                  .qk_nope_head_dim = own.qk_nope_head_dim,
                  .qk_rope_head_dim = own.qk_rope_head_dim,
                  .latent_norm = from_norm(own.latent_norm),
                  .shares_cache_of = own.shares_cache_of.value_or(-1)};
    return Status();
  });
}

posenc_status posenc_model_query_temperature(const posenc_model* model, int64_t index,
                                             const posenc_positions* positions, float* factors, posenc_error* error) {
  return run(error, [&] {
    POSENC_TRY(check_layer(model, index));
    POSENC_CHECK(positions);
    if (positions->count > 0) POSENC_CHECK(factors);
    const LayerPositions& layer = model->positions.layers[detail::to_size(index)];
    return layer.query_temperature.factors(to_positions(positions), span_of(factors, positions->count));
  });
}
