// A model's position settings, as every reader of model files gives them. Needs no JSON library.
#pragma once

#include <cstdint>
#include <initializer_list>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "posenc/absolute/learned.hpp"
#include "posenc/absolute/sinusoidal.hpp"
#include "posenc/core/detail/isa.hpp"
#include "posenc/core/layout.hpp"
#include "posenc/layer/norm.hpp"
#include "posenc/multimodal/prompt.hpp"
#include "posenc/multimodal/vision_tower.hpp"
#include "posenc/relative/alibi.hpp"
#include "posenc/relative/buckets.hpp"
#include "posenc/rope/query_temperature.hpp"
#include "posenc/rope/rope.hpp"

namespace posenc {

/// The indexer of sparse attention (DeepSeek V3.2, GLM-5), which picks the keys that a query attends to. It has queries
/// and keys of its own, and their pairing and rotated channels are not always the attention's.
struct IndexerPositions {
  Rope rope = Rope::none();
  /// Channels of an indexer head.
  std::int64_t head_dim = 0;
  /// As LayerPositions::angles_group, in the same numbering.
  std::int64_t angles_group = -1;
};

/// A layer's heads, softmax scale and QK-norms: all but RoPE that lies between its projections and its softmax.
struct Attention {
  std::int64_t q_heads = 0;
  /// The heads of K and of V; under MLA, after the latent is expanded.
  std::int64_t kv_heads = 0;
  std::int64_t v_head_dim = 0;
  /// The whole constant factor on the scores q . k, softmax_scale_factor included. The magnitude is in the Rope.
  double softmax_scale = 0;
  /// Without their weights: call with_weights. A layer that shares a cache has no norm for K or V.
  Norm q_norm{};
  Norm k_norm{};
  Norm v_norm{};
  /// MLA's widths; all 0 in other attention. q_lora_rank is also 0 where the queries have no latent.
  std::int64_t q_lora_rank = 0;
  std::int64_t kv_lora_rank = 0;
  std::int64_t qk_nope_head_dim = 0;
  std::int64_t qk_rope_head_dim = 0;
  /// The norm of the latent of K and V. As the k_norm of a whole latent row, it leaves the rotated channels alone.
  Norm latent_norm{};
  /// The earlier layer whose cached keys and values this one reads, if it has none of its own.
  std::optional<std::int64_t> shares_cache_of{};
};

/// What one layer does to its queries and keys.
struct LayerPositions {
  /// Rope::none() if the layer does not rotate. Call for_length before use: some scalings depend on the length.
  Rope rope = Rope::none();
  /// Channels of a query head. Under MLA, the plain and the rotated ones together.
  std::int64_t head_dim = 0;
  /// What the scaling puts on the softmax scale. Attention::softmax_scale is the whole scale.
  double softmax_scale_factor = 1;
  QueryTemperature query_temperature = QueryTemperature::none();
  /// The base before scaling; 0 if the layer does not rotate.
  double base = 0;
  /// The scaling's name, such as "yarn"; empty if there is none.
  std::string scaling{};
  /// The scaling's factor; 1 if it has none.
  double factor = 1;
  /// Such as "sliding_attention" or "linear_attention". Empty if the file lists no types and positions need none.
  std::string type{};
  /// A query sees only keys with |query - key| < sliding_window, in tokens. 0 if the layer has no sliding window.
  std::int64_t sliding_window = 0;
  /// A query sees only keys with the same position / attention_chunk, as in Llama 4. 0 if the layer has no chunks.
  std::int64_t attention_chunk = 0;
  /// Layers with the same number can share one Angles, at any length. Numbers count from 0 in the order of first use;
  /// -1 if the layer does not rotate. Each layer still rotates with its own layout.
  std::int64_t angles_group = -1;
  /// Nothing if the layer has no indexer of its own, or one that does not rotate.
  std::optional<IndexerPositions> indexer{};
  /// The base that the weights were trained with. It differs from `base` if a given scaling has its own rope_theta, or
  /// if the file records original_rope_theta, as posenc::extend does. 0 if the layer does not rotate.
  double trained_base = 0;
  /// An error that says why, if the layer has no self-attention or posenc has not checked it against the model's code.
  Result<Attention> attention = Error{"this layer's attention was not read"};

  /// The first rotated channel of a head.
  [[nodiscard]] std::int64_t rotary_offset() const noexcept {
    return rope.layout().placement == Placement::back ? head_dim - rope.dim() : 0;
  }
};

/// Encodings that are added to the embeddings or to the scores, as settings for their `create`. A rotary model has
/// none.
struct AddedPositions {
  std::optional<LearnedOptions> learned{};
  std::optional<SinusoidalOptions> sinusoidal{};
  std::optional<AlibiOptions> alibi{};
  std::optional<RelativeBucketsOptions> buckets{};
};

struct ModelPositions;

/// A part of the model that `layers` and `vision` do not describe, such as T5Gemma's encoder or a talker.
struct OtherStack {
  std::string key{};                                  ///< Its place in the config.json.
  std::string settings{};                             ///< Its keys that may bear on positions, as JSON text.
  std::shared_ptr<const ModelPositions> positions{};  ///< Null if posenc cannot read it.
  bool rotates = false;                               ///< Whether it has RoPE along a sequence, not over an image.
};

struct ModelPositions {
  /// The model type that the text model was read as.
  std::string family{};
  /// Of the decoder, in a model that has an encoder too. Empty for a file that holds only a vision tower.
  std::vector<LayerPositions> layers{};
  AddedPositions added{};
  /// The encoder's, in a model such as T5 or Whisper.
  std::optional<AddedPositions> encoder{};
  /// The window that the scaling starts from. Where the file does not tell, the configured one.
  std::int64_t trained_length = 0;
  /// The window that the file declares. It is a setting, not a measure of quality.
  std::int64_t configured_length = 0;
  /// Settings that were ignored, or that look like mistakes. Show them to the user.
  std::vector<std::string> warnings{};
  /// Those of the warnings that mean that the result may be wrong. With the option `strict`, each is an error.
  std::vector<std::string> doubts{};
  /// How the tokens of a prompt with images, video or audio are numbered.
  PromptRule prompt_rule{};
  /// The vision tower, if the file has one. Check its `unsupported` before use.
  std::optional<VisionTower> vision{};
  /// Whether this format's Q and K weights are permuted from the Hugging Face checkpoint's, so that the same model has
  /// the other pairing there: Llama in GGUF, or in Meta's params.json.
  bool permuted_weights = false;
  /// The other parts of a config.json that have positions, except those that ReadOptions::ignored_keys names.
  std::vector<OtherStack> other_stacks{};

  /// Each token's coordinates, and the position at which decoding goes on. See posenc::prompt_positions.
  [[nodiscard]] Result<PromptPositions> prompt_positions(std::span<const Segment> prompt) const {
    return posenc::prompt_positions(prompt_rule, prompt);
  }
  [[nodiscard]] Result<PromptPositions> prompt_positions(std::initializer_list<Segment> prompt) const {
    return posenc::prompt_positions(prompt_rule, {prompt.begin(), prompt.size()});
  }

  /// The coordinates of some of the tokens, into the caller's buffer and without allocating.
  template <detail::PositionList Buffer>
  POSENC_ISA_TAG Status prompt_positions(std::span<const Segment> prompt, const Range& tokens, Buffer&& buffer,
                                         std::int64_t axis_stride = 0) const noexcept {
    return posenc::prompt_positions(prompt_rule, prompt, tokens, buffer, axis_stride);
  }
};

}  // namespace posenc
