// What a model's type implies about its positions, whatever file format names it. Not public.
#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <span>
#include <string_view>

#include "posenc/core/layout.hpp"
#include "posenc/multimodal/prompt_rule.hpp"

namespace posenc::detail {

// A family's own names for settings in config.json. The usual names of the sizes are always read as well.
struct Keys {
  std::string_view hidden{};
  std::string_view heads{};
  std::string_view layers{};
  std::string_view length{};
  std::string_view head_dim{};
  std::string_view base = "rope_theta";
  std::string_view share = "partial_rotary_factor";
  std::string_view rotated{};          // The rotated width in channels, such as rotary_dim.
  std::string_view fallback_length{};  // Read only if the file gives no length under another name.
  std::string_view rotating = "no_rope_layers";
};

enum class Encoding : std::uint8_t {
  rotary,
  rotary_unscaled,  // Its code knows no scaling block.
  none,
  alibi,
  learned,
  learned_from_2,     // Position 0 is row 2, and the table is two rows longer than the window.
  learned_after_pad,  // Position 0 is the row after the padding token's, and the window is shorter for it.
  sinusoidal,         // Sines, then cosines.
  sinusoidal_interleaved,
  sinusoidal_fairseq,    // Sines, then cosines, with fairseq's exponent, from row 2.
  sinusoidal_after_pad,  // The same, from the row after the padding token's.
  buckets,
};

enum class HeadWidth : std::uint8_t {
  stated,   // head_dim, if the file gives it.
  derived,  // Always hidden / heads.
  doubled,  // Twice hidden / heads, unless the file gives it.
  latent,   // MLA: Latent::plain channels, then Latent::rotated ones.
};

struct Latent {
  std::int64_t plain = 0;
  std::int64_t rotated = 0;
  std::int64_t value = 0;
  std::int64_t q_rank = 0;
  std::int64_t kv_rank = 0;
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
  listed,   // Those not marked 0 in Keys::rotating; by default, all but the full layers of the pattern.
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
};

struct Multimodal {
  AxisOrder order = AxisOrder::none;
  std::array<std::int64_t, 3> sections{};
};

// The layers that see only the latest keys. A layer whose type is known follows that type instead.
struct Windows {
  std::int64_t size = 0;         // If the file does not give it; 0 for no window.
  Pattern layers{Full::all};     // Those that are not full have the window.
  bool needs_switch = false;     // Only with use_sliding_window.
  std::int64_t first_layer = 0;  // Unless 0, the default of max_window_layers, below which layers are full.
  std::string_view key = "sliding_window";
};

// The indexer of sparse attention. It has its layer's frequencies.
struct Indexer {
  std::int64_t head_dim = 0;  // 0 if there is none.
  Pairing pairing = Pairing::half;
  Placement placement = Placement::front;
  std::int64_t period = 1;  // Layers 0, 1 and every period-th after that have one; the others reuse its choice.
};

enum class NormForm : std::uint8_t { absent, rms, layer };

struct NormRule {
  NormForm form = NormForm::absent;
  double weight_offset = 0;
  bool has_weights = true;
  bool after_rotation = false;
  bool across_heads = false;
  bool per_head = false;
};

// What the attention does beside the rotation. The softmax scale is gain / sqrt(head_dim), or `scale` unless that is 0.
struct AttentionForm {
  NormRule qk_norm{};
  NormRule v_norm{};
  std::string_view norm_switch{};  // A key that turns qk_norm on or off.
  bool norms_by_default = true;
  std::string_view epsilon_key = "rms_norm_eps";
  bool groups_heads = true;        // num_key_value_heads counts the heads of K and V.
  std::string_view scale_key{};    // Gives the scale.
  std::string_view divisor_key{};  // Gives 1 / scale^2.
  std::string_view gain_key{};
  double scale = 0;
  double gain = 1;
};

// All that posenc knows of a text model, in any format. What a record cannot say is a function in config/rules.
struct Family {
  std::string_view name{};  // model_type
  // The sizes hold where a file gives none. 0 if the family has no default.
  std::int64_t hidden = 0;
  std::int64_t heads = 0;
  std::int64_t kv_heads = 0;  // 0: as many as `heads`.
  std::int64_t layers = 0;
  std::int64_t length = 0;
  std::int64_t head_dim = 0;  // 0: hidden / heads.
  double base = 10000;
  double share = 0;          // The rotated share of the head. 0: always the whole head.
  std::int64_t rotated = 0;  // Unless 0, the default of Keys::rotated.
  Pairing pairing = Pairing::half;
  Placement placement = Placement::front;  // Under MLA it is always the back.
  bool backwards = false;                  // It rotates by the negative angle.
  Encoding encoding = Encoding::rotary;
  HeadWidth head = HeadWidth::stated;
  Latent latent{};
  std::optional<AttentionForm> attention{};  // Nothing if it was not checked against the family's code.
  double epsilon = 1e-6;
  Pattern pattern{};
  Rotating rotating = Rotating::all;
  Blocks blocks = Blocks::one;
  Sliding sliding{};
  Multimodal axes{};
  PromptRule prompt{.style = PromptStyle::images_only};  // Under M-RoPE. All families place images alike.
  std::string_view default_block{};                      // The rope_parameters, as JSON text, of a file that has none.
  Keys keys{};
  bool has_encoder = false;   // Beside the decoder that the rest describes.
  bool scales_alibi = false;  // The bias is divided by sqrt(head_dim) along with the scores.
  Windows windows{};
  Indexer indexer{};
  std::string_view classes{};  // vLLM picks a model by its class, and some files have no model_type, or a wrong one.
  std::string_view gguf{};     // Its architecture there. Only one with rules of its own also has a row in gguf/.
  bool gguf_permutes = false;  // The converter turns its halves into interleaved pairs.
};

// Single spaces separate the words.
template <class Test>
constexpr bool any_word(std::string_view words, Test passes) {
  while (!words.empty()) {
    const std::string_view word = words.substr(0, words.find(' '));
    if (passes(word)) return true;
    words.remove_prefix(word.size() + (word.size() < words.size() ? 1 : 0));
  }
  return false;
}

constexpr bool is_listed(std::string_view name, std::string_view names) {
  return any_word(names, [name](std::string_view word) { return word == name; });
}

constexpr bool contains(std::string_view text, std::string_view part) { return text.find(part) != text.npos; }

// Whether `text` contains one of the words of `parts`.
constexpr bool mentions(std::string_view text, std::string_view parts) {
  return any_word(parts, [text](std::string_view part) { return contains(text, part); });
}

// The row that lists `name` in that member, or null.
template <class Row>
const Row* find_row(std::span<const Row> rows, std::string_view name, std::string_view Row::* list = &Row::name) {
  for (const Row& row : rows) {
    if (is_listed(name, row.*list)) return &row;
  }
  return nullptr;
}

constexpr bool counts_seconds(PromptStyle style) {
  return style == PromptStyle::qwen2_5_vl || style == PromptStyle::qwen2_5_omni || style == PromptStyle::qwen3_omni;
}

}  // namespace posenc::detail
