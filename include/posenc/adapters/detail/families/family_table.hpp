// Every text model that posenc knows, with the defaults and the rules of Transformers 5.17. Not public.
// tools/models/sweep.py measures them, and tests/config compares.
#pragma once

#include <string_view>

#include "posenc/adapters/detail/families/family.hpp"

namespace posenc::detail {
namespace table {

using enum Full;
inline constexpr Pairing interleaved = Pairing::interleaved;
inline constexpr HeadWidth derived = HeadWidth::derived;
inline constexpr HeadWidth mla = HeadWidth::latent;

inline constexpr Keys gpt_keys{"n_embd", "n_head", "n_layer", "n_positions"};
inline constexpr Keys gptj_keys{"n_embd", "n_head", "n_layer", "n_positions", "", ""};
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

inline constexpr std::string_view apertus_block = R"({"rope_type": "llama3", "rope_theta": 12e6, "factor": 8,
    "original_max_position_embeddings": 8192, "low_freq_factor": 1, "high_freq_factor": 4})";
inline constexpr std::string_view cwm_block = R"({"rope_type": "llama3", "rope_theta": 1e6, "factor": 16,
    "original_max_position_embeddings": 8192, "low_freq_factor": 1, "high_freq_factor": 4})";
inline constexpr std::string_view gemma4_block = R"({"sliding_attention": {"rope_theta": 1e4},
    "full_attention": {"rope_type": "proportional", "rope_theta": 1e6, "partial_rotary_factor": 0.25}})";
inline constexpr std::string_view gpt_oss_block = R"({"rope_type": "yarn", "factor": 32,
    "original_max_position_embeddings": 4096, "truncate": false})";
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

// A row says only how a family differs from Llama. Sizes are {hidden, heads, layers, length, head_dim}.
// clang-format off
inline constexpr Family families[] = {  // NOLINT(modernize-avoid-c-arrays): deducing a std::array this long is slow.
  // Plain: every layer rotates the whole head, in halves.
  {.name = "arcee", .sizes = {2560, 32, 32, 4096}},
  {.name = "aria_text", .sizes = {4096, 32, 32, 2048}},
  {.name = "bitnet", .sizes = {2560, 20, 30, 2048}, .base = 5e5},
  {.name = "chameleon", .sizes = {4096, 32, 32, 4096}, .head = derived},
  {.name = "dbrx", .sizes = {2048, 16, 24, 2048}, .head = derived, .keys = mosaic_keys, .quirk = Quirk::dbrx},
  {.name = "deepseek_ocr2_text", .sizes = {4096, 32, 32, 2048}, .head = derived},
  {.name = "diffllama", .sizes = {2048, 32, 16, 2048}},
  {.name = "doge", .sizes = {1024, 8, 32, 2048}},
  {.name = "dots1", .sizes = {4608, 32, 62, 2048}},
  {.name = "emu3_text_model", .sizes = {4096, 32, 32, 9216}, .base = 1e6},
  {.name = "esm", .sizes = {768, 12, 12, 1026}, .encoding = Encoding::rotary_unscaled, .head = derived,
   .quirk = Quirk::esm},
  {.name = "esmc", .sizes = {2560, 40, 80, 2048}},
  {.name = "eurobert", .sizes = {768, 12, 12, 8192}},
  {.name = "evolla", .sizes = {4096, 32, 32, 8192}, .base = 5e5},
  {.name = "falcon", .sizes = {4544, 71, 32, 2048}, .head = derived, .keys = {"n_embed", "n_head", "n_layer"},
   .quirk = Quirk::falcon},
  {.name = "falcon_h1", .sizes = {4096, 32, 32, 8192}},
  {.name = "flex_olmo", .sizes = {4096, 32, 32, 4096}, .base = 5e5},
  {.name = "gemma", .sizes = {3072, 16, 28, 8192, 256}},
  {.name = "gemma2", .sizes = {2304, 8, 26, 8192, 256}},
  {.name = "granite", .sizes = {4096, 32, 32, 2048}},
  {.name = "granite4_vision_text", .sizes = {4096, 32, 32, 2048}},
  {.name = "granitemoe", .sizes = {4096, 32, 32, 2048}},
  {.name = "granitemoeshared", .sizes = {4096, 32, 32, 2048}},
  {.name = "hrm_text", .sizes = {1536, 12, 16, 2048, 128}, .keys = {.layers = "num_layers_per_stack"},
   .quirk = Quirk::hrm},
  {.name = "hunyuan_v1_dense", .sizes = {4096, 32, 32, 2048}, .quirk = Quirk::hunyuan},
  {.name = "hunyuan_v1_moe", .sizes = {4096, 32, 32, 2048}, .quirk = Quirk::hunyuan},
  {.name = "hy_v3", .sizes = {4096, 64, 80, 131072, 128}, .base = 11158840},
  {.name = "hyperclovax", .sizes = {4096, 32, 32, 2048}},
  {.name = "idefics", .sizes = {4096, 32, 32, 2048}, .head = derived},
  {.name = "jais2", .sizes = {3328, 26, 32, 8192}},
  {.name = "jetmoe", .sizes = {2048, 32, 12, 4096, 128}, .keys = {.head_dim = "kv_channels"}},
  {.name = "jina_embeddings_v3", .sizes = {1024, 16, 24, 8194}, .base = 2e4},
  {.name = "llama", .sizes = {4096, 32, 32, 2048}},
  {.name = "ministral", .sizes = {4096, 32, 32, 131072}},
  {.name = "mistral", .sizes = {4096, 32, 32, 131072}},
  {.name = "mixtral", .sizes = {4096, 32, 32, 131072}, .base = 1e6},
  {.name = "moshi", .sizes = {4096, 32, 32, 3000}},
  {.name = "nanochat", .sizes = {768, 6, 12, 2048}, .quirk = Quirk::nanochat},
  {.name = "nomic_bert", .sizes = {768, 12, 12, 2048}, .base = 1000, .keys = {"n_embd", "n_head", "n_layer"}},
  {.name = "olmo", .sizes = {4096, 32, 32, 2048}},
  {.name = "olmo2", .sizes = {4096, 32, 32, 2048}},
  {.name = "olmoe", .sizes = {2048, 16, 16, 4096}},
  {.name = "phimoe", .sizes = {4096, 32, 32, 131072}, .base = 1e6, .quirk = Quirk::phimoe},
  {.name = "qwen2", .sizes = {4096, 32, 32, 32768}},
  {.name = "qwen2_moe", .sizes = {2048, 16, 24, 32768}},
  {.name = "qwen3", .sizes = {4096, 32, 32, 32768, 128}},
  {.name = "qwen3_moe", .sizes = {2048, 32, 24, 32768}},
  {.name = "seed_oss", .sizes = {4096, 80, 64, 524288, 128}},
  {.name = "starcoder2", .sizes = {3072, 24, 30, 4096}},
  {.name = "vaultgemma", .sizes = {2304, 8, 26, 8192, 256}},

  // Scaled unless the file says otherwise.
  {.name = "apertus", .sizes = {4096, 32, 32, 65536}, .base = 12e6, .default_block = apertus_block},
  {.name = "cwm", .sizes = {6144, 48, 64, 131072, 128}, .base = 1e6, .default_block = cwm_block},
  {.name = "gpt_oss", .sizes = {2880, 64, 36, 131072, 64}, .base = 15e4, .default_block = gpt_oss_block},
  {.name = "ministral3", .sizes = {4096, 32, 34, 262144, 128}, .default_block = ministral3_block,
   .quirk = Quirk::ministral3},

  // Interleaved pairs.
  {.name = "cohere", .sizes = {8192, 64, 40, 8192}, .base = 5e5, .pairing = interleaved},
  {.name = "ernie4_5", .sizes = {1024, 16, 18, 131072, 128}, .base = 5e5, .pairing = interleaved},
  {.name = "ernie4_5_moe", .sizes = {2560, 20, 28, 131072}, .base = 5e5, .pairing = interleaved},
  {.name = "helium", .sizes = {2560, 20, 24, 4096, 128}, .base = 1e5, .pairing = interleaved},
  {.name = "roformer", .sizes = {768, 12, 12, 1536}, .pairing = interleaved, .encoding = Encoding::rotary_unscaled,
   .head = derived, .keys = {.base = ""}, .quirk = Quirk::roformer},

  // Part of the head.
  {.name = "codegen", .sizes = {4096, 16, 28, 2048}, .pairing = interleaved, .encoding = Encoding::rotary_unscaled,
   .head = derived, .keys = gptj_keys, .quirk = Quirk::gptj},
  {.name = "glm", .sizes = {4096, 32, 40, 131072, 128}, .share = 0.5, .pairing = interleaved},
  {.name = "glm4", .sizes = {4096, 32, 40, 131072, 128}, .share = 0.5, .pairing = interleaved},
  {.name = "glm4_moe", .sizes = {4096, 96, 46, 131072}, .share = 0.5},
  {.name = "gpt_neox", .sizes = {6144, 64, 44, 2048}, .share = 0.25, .head = derived, .keys = neox_keys},
  {.name = "gpt_neox_japanese", .sizes = {2560, 32, 32, 2048}, .share = 1, .head = derived, .keys = neox_keys},
  {.name = "gptj", .sizes = {4096, 16, 28, 2048}, .pairing = interleaved, .encoding = Encoding::rotary_unscaled,
   .head = derived, .keys = gptj_keys, .quirk = Quirk::gptj},
  {.name = "minimax_m2", .sizes = {3072, 48, 62, 196608, 128}, .base = 5e6, .share = 1, .quirk = Quirk::minimax_m2},
  {.name = "minimax_m3_vl_text", .sizes = {6144, 64, 60, 524288, 128}, .base = 5e6, .share = 1},
  {.name = "nemotron", .sizes = {6144, 48, 32, 4096}, .share = 0.5},
  {.name = "persimmon", .sizes = {4096, 64, 36, 16384}, .share = 0.5, .head = derived},
  {.name = "phi", .sizes = {2048, 32, 24, 2048}, .share = 0.5},
  {.name = "phi3", .sizes = {3072, 32, 32, 4096}, .share = 1, .quirk = Quirk::phi3},
  {.name = "phi4_multimodal", .sizes = {3072, 32, 32, 131072}, .share = 1, .quirk = Quirk::phi3},
  {.name = "solar_open", .sizes = {4096, 64, 48, 131072, 128}, .base = 1e6, .share = 1},
  {.name = "stablelm", .sizes = {2560, 32, 32, 4096}, .share = 0.25, .head = derived},

  // Multi-head latent attention.
  {.name = "axk1", .sizes = {7168, 64, 61, 32768}, .pairing = interleaved, .head = mla, .latent = {128, 64, true}},
  {.name = "axk2", .sizes = {2048, 32, 48, 131072}, .pairing = interleaved, .head = mla, .latent = {64, 32}},
  {.name = "deepseek_v2", .sizes = {4096, 32, 32, 2048}, .pairing = interleaved, .head = mla, .latent = {128, 64}},
  {.name = "deepseek_v3", .sizes = {7168, 128, 61, 4096}, .pairing = interleaved, .head = mla,
   .latent = {128, 64, true}},
  {.name = "deepseek_v32", .sizes = {7168, 128, 61, 163840}, .pairing = interleaved, .head = mla, .latent = {128, 64}},
  {.name = "glm4_moe_lite", .sizes = {2048, 20, 47, 202752}, .pairing = interleaved, .head = mla,
   .latent = {192, 64, true}, .keys = {.head_dim = "head_dim"}},
  {.name = "glm_moe_dsa", .sizes = {6144, 64, 78, 202752}, .pairing = interleaved, .head = mla, .latent = {192, 64}},
  {.name = "hy_v4", .sizes = {2816, 32, 34, 262144}, .head = mla, .latent = {192, 64}},
  {.name = "longcat_flash", .sizes = {6144, 64, 28, 131072}, .base = 1e7, .pairing = interleaved, .head = mla,
   .latent = {128, 64}, .keys = {.layers = "num_layers"}, .quirk = Quirk::longcat},
  {.name = "minicpm3", .sizes = {2560, 40, 62, 32768}, .head = mla, .latent = {64, 32}},
  {.name = "mistral4", .sizes = {4096, 32, 36, 1048576}, .pairing = interleaved, .head = mla, .latent = {64, 64, true},
   .default_block = mistral4_block, .quirk = Quirk::ministral3},
  {.name = "youtu", .sizes = {2048, 16, 32, 131072}, .pairing = interleaved, .head = mla, .latent = {128, 64, true}},

  // Some attention layers do not rotate.
  {.name = "afmoe", .sizes = {2048, 16, 32, 16384, 128}, .pattern = {last_of_period, 4, "global_attn_every_n_layers"},
   .rotating = Rotating::sliding},
  {.name = "cohere2", .sizes = {8192, 64, 40, 8192}, .pairing = interleaved, .pattern = cohere2_layers,
   .rotating = Rotating::sliding},
  {.name = "cohere2_moe", .sizes = {8192, 64, 40, 8192, 128}, .pairing = interleaved, .pattern = cohere2_layers,
   .rotating = Rotating::sliding, .quirk = Quirk::cohere2_moe},
  {.name = "exaone4", .sizes = {4096, 32, 32, 2048}, .pattern = cohere2_layers, .rotating = Rotating::sliding,
   .quirk = Quirk::exaone4},
  {.name = "exaone_moe", .sizes = {4096, 32, 32, 2048}, .pattern = cohere2_layers, .rotating = Rotating::sliding,
   .quirk = Quirk::exaone4},
  {.name = "granite_swa", .sizes = {2560, 20, 24, 8192}, .quirk = Quirk::granite_swa},
  {.name = "granitemoe_swa", .sizes = {4096, 32, 32, 2048}, .quirk = Quirk::granite_swa},
  {.name = "llama4_text", .sizes = {5120, 40, 48, 131072, 128}, .base = 5e5, .pairing = interleaved,
   .pattern = nope_layers, .rotating = Rotating::listed, .quirk = Quirk::llama4},
  {.name = "mllama_text_model", .sizes = {4096, 32, 40, 131072}, .base = 5e5, .head = derived, .quirk = Quirk::mllama},
  {.name = "muse_glimmer_text", .sizes = {6656, 32, 52, 131072, 128},
   .pattern = {last_of_period_counted_from_the_end, 4}, .rotating = Rotating::listed, .quirk = Quirk::muse_glimmer},
  {.name = "smollm3", .sizes = {2048, 16, 36, 32768}, .base = 2e6, .pattern = nope_layers,
   .rotating = Rotating::listed},

  // Hybrids: some layers are recurrent.
  {.name = "bamba", .sizes = {4096, 32, 32, 262144}, .share = 0.5, .pattern = recurrent_layers,
   .keys = {.share = ""}, .quirk = Quirk::bamba},
  {.name = "granitemoehybrid", .sizes = {4096, 32, 32, 2048}, .pattern = recurrent_layers,
   .quirk = Quirk::granite_hybrid},
  {.name = "lfm2", .sizes = {2560, 32, 32, 128000}, .base = 1e6, .pattern = attention_layers, .quirk = Quirk::lfm2},
  {.name = "lfm2_moe", .sizes = {2048, 32, 32, 128000}, .base = 1e6, .pattern = attention_layers},
  {.name = "minimax", .sizes = {4096, 32, 32, 131072}, .base = 1e6,
   .pattern = {first_of_period, 2, "", linear_attention}},
  {.name = "olmo_hybrid", .sizes = {3840, 30, 32, 65536}, .pattern = {last_of_period, 4, "", linear_attention},
   .quirk = Quirk::olmo_hybrid},
  {.name = "qwen3_next", .sizes = {2048, 16, 48, 32768, 256}, .share = 0.25, .pattern = qwen3_next_layers},
  {.name = "recurrent_gemma", .sizes = {2560, 10, 26, 2048}, .share = 0.5,
   .pattern = {last_of_period, 3, "", linear_attention}, .quirk = Quirk::recurrent_gemma},
  {.name = "zamba2", .sizes = {2560, 32, 54, 4096}, .pattern = recurrent_layers,
   .keys = {.head_dim = "attention_head_dim"}, .quirk = Quirk::zamba2},

  // Settings for each type of layer.
  {.name = "deepseek_v4", .sizes = {4096, 64, 43, 1048576, 512}, .base = 16e4, .share = 0.125, .pairing = interleaved,
   .pattern = {all}, .blocks = Blocks::scaled_full, .sliding = {1e4, "rope_theta"},
   .keys = {.base = "compress_rope_theta"}, .quirk = Quirk::deepseek_v4},
  {.name = "diffusion_gemma_text", .sizes = {2304, 8, 30, 131072, 256}, .pattern = {last_of_period, 6},
   .blocks = Blocks::by_type, .default_block = gemma4_block, .quirk = Quirk::gemma4},
  {.name = "gemma3_text", .sizes = {2304, 8, 26, 131072, 256}, .base = 1e6, .pattern = gemma3_layers,
   .blocks = Blocks::scaled_full, .sliding = gemma3_sliding},
  {.name = "gemma3n_text", .sizes = {2048, 8, 35, 32768, 256}, .base = 1e6, .pattern = {last_of_period, 5},
   .blocks = Blocks::scaled_full, .sliding = gemma3_sliding},
  {.name = "gemma4_text", .sizes = {2304, 8, 30, 131072, 256}, .pattern = {last_of_period, 6},
   .blocks = Blocks::by_type, .default_block = gemma4_block, .quirk = Quirk::gemma4},
  {.name = "gemma4_unified_text", .sizes = {2304, 8, 30, 262144, 256}, .pattern = {last_of_period, 6},
   .blocks = Blocks::by_type, .default_block = gemma4_block, .quirk = Quirk::gemma4},
  {.name = "laguna", .sizes = {2048, 48, 40, 131072, 128}, .share = 1, .pattern = {all}, .blocks = Blocks::by_type,
   .default_block = laguna_block},
  {.name = "mellum", .sizes = {2304, 32, 28, 131072, 128}, .pattern = {all}, .blocks = Blocks::by_type,
   .default_block = mellum_block},
  {.name = "mimo_v2_flash", .sizes = {4096, 64, 48, 131072, 192}, .share = 0.334,
   .pattern = {last_of_period_and_layer_0, 6}, .blocks = Blocks::by_type, .default_block = mimo_block},
  {.name = "modernbert", .sizes = {768, 12, 22, 8192}, .base = 16e4, .head = derived, .pattern = modernbert_layers,
   .blocks = Blocks::scaled_both, .sliding = {1e4, "local_rope_theta"}, .keys = {.base = "global_rope_theta"}},
  {.name = "modernbert-decoder", .sizes = {768, 12, 22, 8192}, .base = 16e4, .head = derived,
   .pattern = modernbert_layers, .blocks = Blocks::scaled_both, .sliding = {1e4, "local_rope_theta"},
   .keys = {.base = "global_rope_theta"}},
  {.name = "olmo3", .sizes = {4096, 32, 32, 2048}, .base = 5e5, .pattern = {last_of_period, 4},
   .blocks = Blocks::scaled_full, .sliding = {5e5}},
  {.name = "step3p5", .sizes = {4096, 64, 45, 128000, 128}, .share = 1, .pattern = {all},
   .blocks = Blocks::scaled_full, .sliding = {1e4, "rope_theta"}, .keys = {.share = "partial_rotary_factors"},
   .quirk = Quirk::step3p5},
  {.name = "t5gemma2_decoder", .sizes = {2304, 8, 26, 131072, 256}, .base = 1e6, .pattern = gemma3_layers,
   .blocks = Blocks::scaled_full, .sliding = gemma3_sliding},
  {.name = "zaya", .sizes = {2048, 8, 40, 131072, 128}, .share = 1, .pattern = {all}, .blocks = Blocks::by_type,
   .default_block = zaya_block, .quirk = Quirk::zaya},

  // M-RoPE.
  {.name = "cohere_compass_text", .sizes = {8192, 64, 40, 8192}, .pattern = {all}, .blocks = Blocks::by_type,
   .axes = {AxisOrder::regrouped_then_t, {22, 22, 20}}},
  {.name = "cosmos3_edge_text", .sizes = {2048, 16, 28, 131072, 128}, .base = 1e8, .axes = qwen3_axes,
   .default_block = R"({"rope_theta": 1e8})"},
  {.name = "ernie4_5_vl_moe_text", .sizes = {2560, 20, 28, 131072}, .base = 5e5, .pairing = interleaved,
   .axes = {AxisOrder::alternating_then_t, {22, 22, 20}}},
  {.name = "glm4v_moe_text", .sizes = {4096, 96, 46, 65536}, .share = 0.5, .axes = glm4v_axes},
  {.name = "glm4v_text", .sizes = {4096, 32, 40, 32768}, .share = 1, .pairing = interleaved, .head = derived,
   .axes = glm4v_axes},
  {.name = "glm_ocr_text", .sizes = {1024, 16, 16, 131072}, .share = 1, .pairing = interleaved, .axes = glm4v_axes},
  {.name = "paddleocr_vl_text", .sizes = {1024, 16, 18, 131072, 128}, .base = 5e5, .axes = qwen2_axes},
  {.name = "qwen2_5_omni_text", .sizes = {3584, 28, 28, 32768}, .base = 1e6, .axes = qwen2_axes},
  {.name = "qwen2_5_vl_text", .sizes = {8192, 64, 80, 32768}, .base = 1e6, .head = derived, .axes = qwen2_axes},
  {.name = "qwen2_vl_text", .sizes = {8192, 64, 80, 32768}, .base = 1e6, .head = derived, .axes = qwen2_axes},
  {.name = "qwen3_5_moe_text", .sizes = {2048, 16, 40, 32768, 256}, .share = 0.25, .pattern = qwen3_next_layers,
   .axes = qwen3_5_axes},
  {.name = "qwen3_5_text", .sizes = {4096, 16, 32, 32768, 256}, .share = 0.25, .pattern = qwen3_next_layers,
   .axes = qwen3_5_axes},
  {.name = "qwen3_omni_moe_text", .sizes = {2048, 28, 28, 32768}, .base = 1e6, .axes = qwen3_axes},
  {.name = "qwen3_vl_moe_text", .sizes = {2048, 16, 24, 128000}, .base = 5e5, .axes = qwen3_axes},
  {.name = "qwen3_vl_text", .sizes = {4096, 32, 32, 128000, 128}, .base = 5e5, .axes = qwen3_axes},
  {.name = "qwen4_exp_text", .sizes = {2048, 16, 40, 32768, 256}, .share = 1, .pattern = qwen3_next_layers,
   .axes = qwen3_5_axes},

  // Their code is published with their weights.
  {.name = "internlm2", .sizes = {4096, 32, 32, 2048}, .head = derived},
  {.name = "kimi_k2", .sizes = {7168, 128, 61, 4096}, .pairing = interleaved, .head = mla, .latent = {128, 64, true}},

  // No position encoding at all.
  {.name = "glm5_next_text", .sizes = {4096, 64, 45, 1048576}, .encoding = Encoding::none, .head = mla,
   .latent = {256, 0}},
  {.name = "jamba", .sizes = {4096, 32, 32, 262144}, .encoding = Encoding::none},
  {.name = "kimi_linear", .sizes = {2304, 32, 27, 1048576}, .encoding = Encoding::none, .head = mla,
   .latent = {128, 64}, .keys = {.length = "model_max_length"}},
  {.name = "nemotron_h", .sizes = {4096, 32, 4, 4096, 128}, .encoding = Encoding::none, .quirk = Quirk::nemotron_h},

  // Biases on the scores.
  {.name = "bloom", .sizes = {64, 8, 2, 2048}, .encoding = Encoding::alibi, .head = derived,
   .keys = {"n_embed", "n_head", "n_layer", "seq_length"}},
  {.name = "mpt", .sizes = {2048, 16, 24, 2048}, .encoding = Encoding::alibi, .head = derived, .keys = mosaic_keys,
   .quirk = Quirk::mpt},
  {.name = "mt5", .sizes = {512, 6, 8, 512, 64}, .encoding = Encoding::buckets, .keys = t5_keys, .has_encoder = true},
  {.name = "t5", .sizes = {512, 8, 6, 512, 64}, .encoding = Encoding::buckets, .keys = t5_keys, .has_encoder = true},
  {.name = "umt5", .sizes = {512, 6, 8, 512, 64}, .encoding = Encoding::buckets, .keys = t5_keys, .has_encoder = true},

  // Added to the embeddings.
  {.name = "albert", .sizes = {4096, 64, 12, 512}, .encoding = Encoding::learned},
  {.name = "bart", .sizes = {1024, 16, 12, 1024}, .encoding = Encoding::learned_from_2, .keys = bart_keys,
   .has_encoder = true},
  {.name = "bert", .sizes = {768, 12, 12, 512}, .encoding = Encoding::learned},
  {.name = "biogpt", .sizes = {1024, 16, 24, 1024}, .encoding = Encoding::learned_from_2},
  {.name = "camembert", .sizes = {768, 12, 12, 512}, .encoding = Encoding::learned_after_pad},
  {.name = "ctrl", .sizes = {1280, 16, 48, 256}, .encoding = Encoding::sinusoidal, .keys = gpt_keys},
  {.name = "distilbert", .sizes = {768, 12, 6, 512}, .encoding = Encoding::learned,
   .keys = {"dim", "n_heads", "n_layers"}},
  {.name = "electra", .sizes = {256, 4, 12, 512}, .encoding = Encoding::learned},
  {.name = "gpt-sw3", .sizes = {768, 12, 12, 1024}, .encoding = Encoding::learned, .keys = gpt_keys},
  {.name = "gpt2", .sizes = {768, 12, 12, 1024}, .encoding = Encoding::learned, .keys = gpt_keys},
  {.name = "gpt_bigcode", .sizes = {768, 12, 12, 1024}, .encoding = Encoding::learned, .keys = gpt_keys},
  {.name = "gpt_neo", .sizes = {2048, 16, 24, 2048}, .encoding = Encoding::learned,
   .keys = {.heads = "num_heads", .layers = "num_layers"}},
  {.name = "m2m_100", .sizes = {1024, 16, 12, 1024}, .encoding = Encoding::sinusoidal_fairseq, .keys = bart_keys,
   .has_encoder = true, .quirk = Quirk::m2m_100},
  {.name = "marian", .sizes = {1024, 16, 12, 1024}, .encoding = Encoding::sinusoidal, .keys = bart_keys,
   .has_encoder = true},
  {.name = "mbart", .sizes = {1024, 16, 12, 1024}, .encoding = Encoding::learned_from_2, .keys = bart_keys,
   .has_encoder = true},
  {.name = "mpnet", .sizes = {768, 12, 12, 512}, .encoding = Encoding::learned_after_pad, .quirk = Quirk::mpnet},
  {.name = "openai-gpt", .sizes = {768, 12, 12, 512}, .encoding = Encoding::learned, .keys = gpt_keys},
  {.name = "opt", .sizes = {768, 12, 12, 2048}, .encoding = Encoding::learned_from_2},
  {.name = "pegasus", .sizes = {1024, 16, 12, 1024}, .encoding = Encoding::sinusoidal, .keys = bart_keys,
   .has_encoder = true},
  {.name = "roberta", .sizes = {768, 12, 12, 512}, .encoding = Encoding::learned_after_pad},
  {.name = "whisper", .sizes = {384, 6, 4, 448}, .encoding = Encoding::learned,
   .keys = {"d_model", "decoder_attention_heads", "decoder_layers", "max_target_positions"}, .has_encoder = true,
   .quirk = Quirk::whisper},
  {.name = "xglm", .sizes = {1024, 16, 24, 2048}, .encoding = Encoding::sinusoidal_fairseq,
   .keys = {"d_model", "attention_heads", "num_layers"}},
  {.name = "xlm-roberta", .sizes = {768, 12, 12, 512}, .encoding = Encoding::learned_after_pad},
  {.name = "xlm-roberta-xl", .sizes = {2560, 32, 36, 514}, .encoding = Encoding::learned_after_pad},
};
// clang-format on

}  // namespace table

// Null if there is none of that name.
inline const Family* find_family(std::string_view name) { return find_row<Family>(table::families, name); }

}  // namespace posenc::detail
