// What several rows of the family tables share. Not public.
#pragma once

#include "posenc/models/families/family.hpp"

namespace posenc::detail::table {

using enum Blocks;
using enum Full;
using NormForm::rms, NormForm::layer;
using enum PromptStyle;
using Encoding::rotary_unscaled, Encoding::alibi, Encoding::buckets, Encoding::learned, Encoding::learned_from_2,
    Encoding::learned_after_pad, Encoding::sinusoidal, Encoding::sinusoidal_fairseq, Encoding::sinusoidal_after_pad;
inline constexpr Pairing interleaved = Pairing::interleaved;
inline constexpr HeadWidth derived = HeadWidth::derived;
inline constexpr HeadWidth mla = HeadWidth::latent;

// clang-format off
inline constexpr Keys gpt_keys{.hidden = "n_embd", .heads = "n_head", .layers = "n_layer", .length = "n_positions"};
inline constexpr Keys gptj_keys{.hidden = "n_embd", .heads = "n_head", .layers = "n_layer", .length = "n_positions",
    .base = "", .share = "", .rotated = "rotary_dim"};
inline constexpr Keys counted_keys{.rotated = "rotary_dim"};
inline constexpr Keys mosaic_keys{.hidden = "d_model", .heads = "n_heads", .layers = "n_layers",
    .length = "max_seq_len"};
inline constexpr Keys neox_keys{.base = "rotary_emb_base", .share = "rotary_pct"};
inline constexpr Keys bart_keys{.hidden = "d_model", .heads = "decoder_attention_heads", .layers = "decoder_layers"};
inline constexpr Keys t5_keys{.hidden = "d_model", .heads = "num_heads", .layers = "num_layers",
    .length = "n_positions", .head_dim = "d_kv"};
inline constexpr Keys llada_keys{.hidden = "d_model", .heads = "n_heads", .layers = "n_layers",
    .length = "max_sequence_length"};
inline constexpr Keys params_keys{.hidden = "dim", .heads = "n_heads", .layers = "n_layers",
    .fallback_length = "max_seq_len"};

inline constexpr Pattern all_full{.full = all};
inline constexpr Pattern every_layer{.full = none};
inline constexpr Pattern cohere2_layers{.full = last_of_period, .period = 4, .period_key = "sliding_window_pattern"};
inline constexpr Pattern gemma3_layers{.full = last_of_period, .period = 6, .period_key = "sliding_window_pattern"};
inline constexpr Pattern modernbert_layers{.full = first_of_period, .period = 3,
    .period_key = "global_attn_every_n_layers"};
inline constexpr Pattern nope_layers{.full = last_of_period, .period = 4, .period_key = "no_rope_layer_interval"};
inline constexpr Pattern qwen3_next_layers{.full = last_of_period, .period = 4, .period_key = "full_attention_interval",
    .other = linear_attention};
inline constexpr Pattern attention_layers{.full = all, .other = linear_attention};
inline constexpr Pattern recurrent_layers{.full = none, .other = linear_attention};

inline constexpr Sliding gemma3_sliding{.base = 1e4, .base_key = "rope_local_base_freq"};

inline constexpr Multimodal glm4v_axes{.order = AxisOrder::blocks, .sections = {8, 12, 12}};
inline constexpr Multimodal qwen2_axes{.order = AxisOrder::blocks, .sections = {16, 24, 24}};
inline constexpr Multimodal qwen3_axes{.order = AxisOrder::interleaved, .sections = {24, 20, 20}};
inline constexpr Multimodal qwen3_5_axes{.order = AxisOrder::interleaved, .sections = {11, 11, 10}};

inline constexpr Windows if_stated{.layers = every_layer};
inline constexpr Windows qwen2_windows{.size = 4096, .layers = every_layer, .needs_switch = true, .first_layer = 28};

inline constexpr std::string_view apertus_block = R"({"rope_type": "llama3", "rope_theta": 12e6, "factor": 8,
    "original_max_position_embeddings": 8192, "low_freq_factor": 1, "high_freq_factor": 4})";
inline constexpr std::string_view cwm_block = R"({"rope_type": "llama3", "rope_theta": 1e6, "factor": 16,
    "original_max_position_embeddings": 8192, "low_freq_factor": 1, "high_freq_factor": 4})";
inline constexpr std::string_view gemma4_block = R"({"sliding_attention": {"rope_theta": 1e4},
    "full_attention": {"rope_type": "proportional", "rope_theta": 1e6, "partial_rotary_factor": 0.25}})";
inline constexpr std::string_view gpt_oss_block = R"({"rope_type": "yarn", "factor": 32,
    "original_max_position_embeddings": 4096, "truncate": false})";
inline constexpr std::string_view higgs_block = R"({"rope_type": "llama3", "rope_theta": 5e5, "factor": 32,
    "original_max_position_embeddings": 1024, "low_freq_factor": 0.125, "high_freq_factor": 0.5})";
inline constexpr std::string_view laguna_block = R"({"sliding_attention": {"rope_theta": 1e4},
    "full_attention": {"rope_theta": 5e5, "partial_rotary_factor": 0.5}})";
inline constexpr std::string_view mellum_block = R"({"sliding_attention": {"rope_theta": 1e4},
    "full_attention": {"rope_theta": 5e5}})";
inline constexpr std::string_view mimo_block = R"({"sliding_attention": {"rope_theta": 1e4},
    "full_attention": {"rope_theta": 5e6}})";
inline constexpr std::string_view ministral3_block = R"({"rope_type": "yarn", "rope_theta": 1e6, "factor": 16,
    "original_max_position_embeddings": 16384, "mscale": 1, "mscale_all_dim": 1, "llama_4_scaling_beta": 0.1})";
inline constexpr std::string_view mistral4_block = R"({"rope_type": "yarn", "rope_theta": 1e4, "factor": 128,
    "original_max_position_embeddings": 8192, "mscale": 1, "mscale_all_dim": 1, "llama_4_scaling_beta": 0.1})";
inline constexpr std::string_view zaya_block = R"({"hybrid": {"rope_theta": 5e6, "partial_rotary_factor": 0.5},
    "hybrid_sliding": {"rope_theta": 1e4, "partial_rotary_factor": 0.5}})";
inline constexpr std::string_view lfm3_block = R"({"sliding_attention": {"rope_theta": 1e4},
    "full_attention": {"rope_type": "proportional", "rope_theta": 1e6, "partial_rotary_factor": 0.5}})";
inline constexpr std::string_view ultrabert_block = R"({"sliding_attention": {"rope_theta": 1e4},
    "full_attention": {"rope_theta": 256e4}})";
inline constexpr std::string_view mistral_large4_block = R"({"rope_type": "yarn", "rope_theta": 1e4, "factor": 2048,
    "original_max_position_embeddings": 512, "attention_factor": 1})";
inline constexpr std::string_view dory_block = R"({"sliding_attention": {"rope_theta": 1e4},
    "full_attention": {"rope_theta": 1e7}})";
inline constexpr std::string_view embedding_gemma2_block = R"({"sliding_attention": {"rope_theta": 1e4},
    "full_attention": {"rope_theta": 1e6}})";
// clang-format on

}  // namespace posenc::detail::table
