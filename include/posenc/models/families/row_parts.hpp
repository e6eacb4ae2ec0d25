// What several rows of the family tables share. Not public.
// A row says only how a family differs from Llama. Its sizes are {hidden, heads, layers, length, head_dim}.
#pragma once

#include "posenc/models/families/family.hpp"

namespace posenc::detail::table {

using enum Full;
inline constexpr Pairing interleaved = Pairing::interleaved;
inline constexpr HeadWidth derived = HeadWidth::derived;
inline constexpr HeadWidth mla = HeadWidth::latent;

inline constexpr Keys gpt_keys{"n_embd", "n_head", "n_layer", "n_positions"};
inline constexpr Keys gptj_keys{"n_embd", "n_head", "n_layer", "n_positions", "", "", "", "rotary_dim"};
inline constexpr Keys counted_keys{.rotated = "rotary_dim"};
inline constexpr Keys mosaic_keys{"d_model", "n_heads", "n_layers", "max_seq_len"};
inline constexpr Keys neox_keys{.base = "rotary_emb_base", .share = "rotary_pct"};
inline constexpr Keys bart_keys{"d_model", "decoder_attention_heads", "decoder_layers"};
inline constexpr Keys t5_keys{"d_model", "num_heads", "num_layers", "n_positions", "d_kv"};

inline constexpr Pattern cohere2_layers{last_of_period, 4, "sliding_window_pattern"};
inline constexpr Pattern gemma3_layers{last_of_period, 6, "sliding_window_pattern"};
inline constexpr Pattern modernbert_layers{first_of_period, 3, "global_attn_every_n_layers"};
inline constexpr Pattern nope_layers{last_of_period, 4, "no_rope_layer_interval"};
inline constexpr Pattern qwen3_next_layers{last_of_period, 4, "full_attention_interval", linear_attention};
inline constexpr Pattern attention_layers{.full = all, .other = linear_attention};
inline constexpr Pattern recurrent_layers{.full = none, .other = linear_attention};

inline constexpr Sliding gemma3_sliding{1e4, "rope_local_base_freq"};

inline constexpr Multimodal glm4v_axes{AxisOrder::blocks, {8, 12, 12}};
inline constexpr Multimodal qwen2_axes{AxisOrder::blocks, {16, 24, 24}};
inline constexpr Multimodal qwen3_axes{AxisOrder::interleaved, {24, 20, 20}};
inline constexpr Multimodal qwen3_5_axes{AxisOrder::interleaved, {11, 11, 10}};

inline constexpr Windows if_stated{0, {none}};
inline constexpr Windows qwen2_windows{4096, {none}, true, 28};

}  // namespace posenc::detail::table
