// What a model's type implies about its positions, whatever file format names it. Not public.
#pragma once

#include <array>
#include <cstdint>
#include <span>
#include <string_view>

#include "posenc/core/layout.hpp"

namespace posenc::detail {

// The sizes that hold where a file gives none.
struct Sizes {
  std::int64_t hidden = 0;
  std::int64_t heads = 0;
  std::int64_t layers = 0;
  std::int64_t length = 0;
  std::int64_t head_dim = 0;  // 0: hidden / heads.
};

// A family's own names for settings in config.json. The usual names of the sizes are always read as well.
struct Keys {
  std::string_view hidden{};
  std::string_view heads{};
  std::string_view layers{};
  std::string_view length{};
  std::string_view head_dim{};
  std::string_view base = "rope_theta";
  std::string_view share = "partial_rotary_factor";
};

enum class Encoding : std::uint8_t {
  rotary,
  rotary_unscaled,  // Its code knows no scaling block.
  none,
  alibi,
  learned,
  learned_from_2,      // Position 0 is row 2, and the table is two rows longer than the window.
  learned_after_pad,   // Position 0 is the row after the padding token's, and the window is shorter for it.
  sinusoidal,          // Sines, then cosines.
  sinusoidal_fairseq,  // The same, with fairseq's exponent, from position 2.
  buckets,
};

enum class HeadWidth : std::uint8_t {
  stated,   // head_dim, if the file gives it.
  derived,  // Always hidden / heads.
  latent,   // MLA: Latent::plain channels, then Latent::rotated ones.
};

struct Latent {
  std::int64_t plain = 0;
  std::int64_t rotated = 0;
  bool switchable = false;  // rope_interleave chooses the pairing.
};

inline constexpr std::string_view full_attention = "full_attention";
inline constexpr std::string_view sliding_attention = "sliding_attention";
inline constexpr std::string_view linear_attention = "linear_attention";

// Which layers have full attention where the file has no list of them.
enum class Full : std::uint8_t {
  irrelevant,  // Positions do not depend on the type of a layer.
  all,
  none,
  last_of_period,
  first_of_period,
  last_of_period_and_layer_0,
  last_of_period_counted_from_the_end,
};

struct Pattern {
  Full full = Full::irrelevant;
  std::int64_t period = 1;
  std::string_view period_key{};
  std::string_view other = sliding_attention;  // The type of the remaining layers.

  [[nodiscard]] constexpr bool is_full(std::int64_t layer, std::int64_t layers) const {
    switch (full) {
      case Full::none:
        return false;
      case Full::last_of_period:
        return (layer + 1) % period == 0;
      case Full::first_of_period:
        return layer % period == 0;
      case Full::last_of_period_and_layer_0:
        return layer == 0 || (layer + 1) % period == 0;
      case Full::last_of_period_counted_from_the_end:
        return (layers - 1 - layer) % period == 0;
      default:
        return true;
    }
  }
};

// Which attention layers rotate.
enum class Rotating : std::uint8_t {
  all,
  sliding,  // Those with a sliding window.
  listed,   // Those marked 1 in no_rope_layers; by default, all but the full layers of the pattern.
};

// How settings are shared between the types of layer.
enum class Blocks : std::uint8_t {
  one,          // All layers have the same.
  scaled_full,  // Sliding layers have a base of their own, and rope_scaling is for the others only.
  scaled_both,  // Sliding layers have a base of their own.
  by_type,      // rope_parameters must hold a block for each type.
};

struct Sliding {
  double base = 0;
  std::string_view base_key{};
};

// How M-RoPE deals the pairs out to time, height and width.
enum class AxisOrder : std::uint8_t {
  none,
  blocks,              // ttt hhh www
  interleaved,         // thw thw t
  alternating_then_t,  // hw hw hw ttt; the sections are given as height, width, time.
  regrouped_then_t,    // As alternating_then_t, with the pairs of each axis moved together: hhh www ttt.
};

struct Multimodal {
  AxisOrder order = AxisOrder::none;
  std::array<std::int64_t, 3> sections{};
};

// Rules that one family, or one with its close relatives, has to itself.
enum class Quirk : std::uint8_t {
  none,
  bamba,            // attn_layer_indices lists the attention layers.
  cohere2_moe,      // Leading dense layers rotate, whatever their type.
  dbrx,             // The base is in attn_config.
  deepseek_v4,      // Compressed layers have their own base and the scaling. The back of the head rotates.
  esm,              // position_embedding_type chooses between learned and rotary.
  exaone4,          // Without a sliding window, every layer rotates.
  falcon,           // alibi replaces the rotation.
  gemma4,           // Full layers have wider heads, and the last layer is one of them.
  gptj,             // rotary_dim gives the rotated width, 64 by default.
  granite_hybrid,   // Rotates only if position_embedding_type is "rope".
  granite_swa,      // layer_rope_theta gives each layer's base, 0 for NoPE.
  hrm,              // num_hidden_layers may count the passes through a stack as well.
  hunyuan,          // "dynamic" with alpha is static NTK.
  lfm2,             // full_attn_idxs lists the attention layers.
  llama4,           // NoPE layers have a query temperature.
  longcat,          // num_hidden_layers counts each layer's two attention blocks.
  m2m_100,          // Position 0 is the row after the padding token's.
  minimax_m2,       // rotary_dim gives the rotated width.
  ministral3,       // llama_4_scaling_beta gives a query temperature.
  mllama,           // cross_attention_layers have no positions.
  mpnet,            // Has T5's buckets as well.
  mpt,              // attn_config holds ALiBi's settings.
  muse_glimmer,     // A 0 in layer_rope_theta marks a NoPE layer.
  nanochat,         // Rotates backwards.
  nemotron_h,       // The list of layer types gives their number.
  olmo_hybrid,      // A null base means NoPE.
  phi3,             // The trained length is 4,096 by default, and "yarn" means LongRoPE.
  phimoe,           // short_mscale and long_mscale are the magnitudes.
  recurrent_gemma,  // block_types repeats through the layers.
  roformer,         // rotary_value would rotate the values too.
  step3p5,          // The base and the share are lists, one entry a layer.
  whisper,          // The encoder is sinusoidal and the decoder learned.
  zamba2,           // Heads are twice as wide, and rotate only with use_mem_rope.
  zaya,             // Its layer types are "hybrid" and "hybrid_sliding".
};

struct Family {
  std::string_view name{};  // model_type
  Sizes sizes{};
  double base = 10000;
  double share = 0;  // The rotated share of the head. 0: always the whole head.
  Pairing pairing = Pairing::half;
  Encoding encoding = Encoding::rotary;
  HeadWidth head = HeadWidth::stated;
  Latent latent{};
  Pattern pattern{};
  Rotating rotating = Rotating::all;
  Blocks blocks = Blocks::one;
  Sliding sliding{};
  Multimodal axes{};
  std::string_view default_block{};  // The rope_parameters, as JSON text, of a file that has none.
  Keys keys{};
  bool has_encoder = false;  // Beside the decoder that the rest describes.
  Quirk quirk = Quirk::none;
};

// Where a multimodal model keeps the settings of its text model.
enum class Nesting : std::uint8_t {
  text_config,
  text_config_or_top,    // Without a text_config, at the top level.
  text_config_then_top,  // The top level fills the gaps of text_config.
  thinker,               // thinker_config.text_config
  decoder,
};

enum class TextType : std::uint8_t {
  fixed,  // Always Wrapper::text.
  any,    // The one that text_config names; Wrapper::text by default.
};

struct Wrapper {
  std::string_view name{};
  std::string_view text{};  // The family of its text model.
  TextType text_model = TextType::fixed;
  Nesting nesting = Nesting::text_config;
  std::string_view default_text{};  // The text_config, as JSON text, of a file that has none.
};

struct Refusal {
  std::string_view name{};
  std::string_view reason{};
};

template <class Row>
const Row* find_row(std::span<const Row> rows, std::string_view name) {
  for (const Row& row : rows) {
    if (row.name == name) return &row;
  }
  return nullptr;
}

}  // namespace posenc::detail
