// Text models that Transformers 5.17 lacks: their code is published with their weights, or is part of vLLM or mlx-lm.
// tools/models/sweep_mlx.py measures those that mlx-lm has. Not public.
#pragma once

#include <string_view>

#include "posenc/models/families/row_parts.hpp"

namespace posenc::detail::table {

inline constexpr Keys llada_keys{"d_model", "n_heads", "n_layers", "max_sequence_length"};
inline constexpr Keys params_keys{
    .hidden = "dim", .heads = "n_heads", .layers = "n_layers", .fallback_length = "max_seq_len"};

inline constexpr std::string_view lfm3_block = R"({"sliding_attention": {"rope_theta": 1e4},
    "full_attention": {"rope_type": "proportional", "rope_theta": 1e6, "partial_rotary_factor": 0.5}})";
inline constexpr std::string_view ultrabert_block = R"({"sliding_attention": {"rope_theta": 1e4},
    "full_attention": {"rope_theta": 256e4}})";

// clang-format off
inline constexpr Family own_code_families[] = {  // NOLINT(modernize-avoid-c-arrays): a std::array this long is slow.
  // Plain: every layer rotates the whole head, in halves.
  {.name = "aquila"},
  {.name = "arctic", .base = 1e6},
  {.name = "baichuan", .head = derived, .keys = {.fallback_length = "model_max_length"}},
  {.name = "baichuan_m1", .head = derived},
  {.name = "deepseek", .head = derived},
  {.name = "Dream", .windows = qwen2_windows},
  {.name = "exaone", .keys = {.layers = "num_layers"}},
  {.name = "flint", .sizes = {2048, 32, 49, 262144, 128}, .windows = {513}},
  {.name = "grok-1"},
  {.name = "hunyuan", .keys = {.head_dim = "attention_head_dim"}},
  {.name = "internlm", .head = derived},
  {.name = "internlm2", .sizes = {4096, 32, 32, 2048}, .head = derived},
  {.name = "internlm3"},
  {.name = "iquestcoder"},
  {.name = "iquestloopcoder", .base = 5e5},
  {.name = "k2_horizon"},
  {.name = "Klear"},
  {.name = "llada", .head = derived, .keys = llada_keys},
  {.name = "mimo", .windows = qwen2_windows},
  {.name = "minicpm"},
  {.name = "minicpm5_moe", .sizes = {2048, 32, 28, 524288, 128}, .base = 5e6},
  {.name = "molmo", .head = derived},
  {.name = "molmo2_text", .base = 1e6},
  {.name = "Motif"},
  {.name = "nanbeige"},
  {.name = "nemotron-nas"},
  {.name = "nemotron_labs_diffusion", .sizes = {3072, 32, 26, 262144, 128}, .base = 1e6},
  {.name = "new", .sizes = {768, 12, 12, 2048}, .head = derived},
  {.name = "openelm",
   .keys = {"model_dim", "", "num_transformer_layers", "max_context_length", "", "rope_freq_constant"}},
  {.name = "orion", .head = derived},
  {.name = "ouro", .windows = qwen2_windows},
  {.name = "PanguEmbedded"},
  {.name = "phi3small", .base = 1e6, .head = derived, .keys = {.base = "rope_embedding_base"}},
  {.name = "plamo", .head = derived},
  {.name = "solar"},
  {.name = "step3_text", .sizes = {7168, 64, 61, 65536, 256}, .base = 5e5,
   .keys = {.fallback_length = "max_position_embedding"}},
  {.name = "talkie", .sizes = {5120, 40, 40, 2048, 128}, .base = 1e6, .backwards = true},
  {.name = "telechat", .keys = {.heads = "n_head", .layers = "n_layer", .fallback_length = "seq_length"}},
  {.name = "telechat3"},
  {.name = "TeleFLM"},
  {.name = "xverse", .head = derived},

  // Interleaved pairs.
  {.name = "afm7", .base = 5e4, .pairing = interleaved, .keys = {"hidden_dim", "num_heads", "num_layers"}},
  {.name = "lille-130m", .pairing = interleaved, .keys = {"n_embd", "n_head", "n_layer", "block_size"}},
  {.name = "meta_params", .pairing = interleaved, .keys = params_keys},
  {.name = "mistral_params", .base = 1e6, .pairing = interleaved, .keys = params_keys, .windows = if_stated},

  // Part of the head.
  {.name = "alice_ai", .share = 1},
  {.name = "bailing_moe", .share = 1, .keys = counted_keys},
  {.name = "bailing_moe_linear", .share = 1, .keys = counted_keys},
  {.name = "chatglm", .sizes = {4096, 32, 28, 2048}, .share = 0.5, .pairing = interleaved,
   .keys = {.layers = "num_layers", .head_dim = "kv_channels", .share = "", .fallback_length = "seq_length"}},
  {.name = "param2moe", .share = 1},
  {.name = "phi-msft", .sizes = {2560, 32, 32, 2048}, .rotated = 32, .keys = gptj_keys},
  {.name = "qwen", .sizes = {4096, 32, 32, 8192, 128}, .share = 1,
   .keys = {"n_embd", "n_head", "n_layer", "", "kv_channels", "rotary_emb_base", "rotary_pct", "", "n_positions"}},
  {.name = "sarvam_moe", .share = 1, .keys = counted_keys},
  {.name = "stablelm_epoch", .share = 0.25, .head = derived, .keys = {.share = "rope_pct"}},

  // Multi-head latent attention.
  {.name = "bailing_hybrid", .pairing = interleaved, .head = mla, .latent = {128, 64, true}},
  {.name = "dots3_note", .pairing = interleaved, .head = mla, .latent = {128, 64}, .pattern = {all},
   .blocks = Blocks::scaled_full, .sliding = {1e4, "swa_rope_theta"}, .windows = {.key = "sliding_window_size"},
   .indexer = {128, interleaved}},
  {.name = "hy_v4_flash", .pairing = interleaved, .head = mla, .latent = {192, 64}, .windows = {512}},
  {.name = "kimi_k2", .sizes = {7168, 128, 61, 4096}, .pairing = interleaved, .head = mla, .latent = {128, 64, true}},
  {.name = "pangu_ultra_moe", .pairing = interleaved, .head = mla, .latent = {128, 64}},
  {.name = "sarvam_mla", .sizes = {4096, 64, 32, 4096}, .pairing = interleaved, .head = mla, .latent = {128, 64}},
  {.name = "youtu_llm", .sizes = {2048, 16, 32, 131072}, .base = 16e5, .pairing = interleaved, .head = mla,
   .latent = {128, 64, true}},

  // Some attention layers do not rotate.
  {.name = "beam", .sizes = {2048, 32, 24, 32768}, .pattern = {none}, .rotating = Rotating::sliding, .windows = {4096}},
  {.name = "domyn_edge"},
  {.name = "kolibri1", .rotating = Rotating::sliding},
  {.name = "muse_spark_text", .pattern = {all}, .rotating = Rotating::listed, .keys = {.rotating = "layer_rope_theta"}},
  {.name = "ricursive", .sizes = {5120, 80, 80, 2097152, 128}, .pattern = {last_of_period, 5},
   .rotating = Rotating::sliding, .windows = {1024}},

  // Settings for each type of layer.
  {.name = "deepseek_v41_text", .sizes = {5120, 64, 40, 1048576, 512}, .base = 16e4, .share = 0.125,
   .pairing = interleaved, .placement = Placement::back, .pattern = {all}, .blocks = Blocks::scaled_full,
   .sliding = {1e4, "rope_theta"}, .keys = {.base = "compress_rope_theta", .rotated = "qk_rope_head_dim"},
   .windows = {128}, .indexer = {128, interleaved, Placement::back}},
  {.name = "dory", .sizes = {2560, 16, 72, 8192, 256}, .share = 1, .windows = {1024}},
  {.name = "embedding_gemma2_text", .blocks = Blocks::by_type},
  {.name = "gear", .base = 1e6, .pattern = {all}, .blocks = Blocks::scaled_full, .sliding = gemma3_sliding,
   .windows = {512}},
  {.name = "lfm3", .sizes = {2048, 16, 24, 128000, 128}, .blocks = Blocks::by_type, .default_block = lfm3_block,
   .windows = {256}},
  {.name = "mimo_v2", .base = 1e6, .share = 1, .pattern = {all}, .blocks = Blocks::by_type, .windows = {128}},
  {.name = "plamo2", .sizes = {4096, 32, 32, 2048, 128}, .keys = {.head_dim = "hidden_size_per_head"},
   .windows = {.size = 2048, .key = "attention_window_size"}},
  {.name = "plamo3", .sizes = {4096, 32, 32, 2048, 128}, .base = 1e6,
   .pattern = {last_of_period, 8, "sliding_window_pattern"}, .blocks = Blocks::scaled_full,
   .sliding = {1e4, "rope_local_theta"}, .windows = {.size = 2048, .key = "window_size"}},
  {.name = "spark2_5", .share = 1, .pattern = {last_of_period, 4}, .blocks = Blocks::by_type},
  {.name = "step5", .base = 5e5, .share = 1, .pattern = {all}, .blocks = Blocks::scaled_full,
   .sliding = {5e5, "rope_theta"}, .keys = {.share = "partial_rotary_factors", .fallback_length = "max_seq_len"}},
  {.name = "ultrabert", .sizes = {768, 6, 24, 32768}, .pattern = {last_of_period, 3}, .blocks = Blocks::by_type,
   .default_block = ultrabert_block, .windows = {128}},

  // They do not rotate.
  {.name = "jais", .encoding = Encoding::learned, .keys = gpt_keys},
};
// clang-format on

}  // namespace posenc::detail::table
