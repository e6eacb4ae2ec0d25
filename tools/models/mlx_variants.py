"""The configs that sweep_mlx.py measures, under the keys that each family is published with."""

from __future__ import annotations

from typing import Any

Json = dict[str, Any]

FULL, SLIDING = "full_attention", "sliding_attention"

# What mlx-lm needs to build a model, beside its position settings.
SMALL: Json = {
    **dict.fromkeys(
        ["vocab_size", "num_vocab", "intermediate_size", "moe_intermediate_size", "ff_intermediate_size"], 64
    ),
    **dict.fromkeys(["kv_lora_rank", "q_lora_rank", "v_head_dim", "swa_v_head_dim", "o_lora_rank"], 32),
    **dict.fromkeys(["ffn_hidden_size", "expert_ffn_hidden_size", "share_expert_dim"], 32),
    **dict.fromkeys(["rms_norm_eps", "layer_norm_epsilon", "layer_norm_eps", "layernorm_epsilon"], 1e-5),
    **dict.fromkeys(["num_key_value_heads", "n_kv_heads", "num_kv_heads", "swa_num_key_value_heads"], 4),
    **dict.fromkeys(["swa_num_attention_heads", "num_attention_groups", "num_experts", "n_routed_experts"], 4),
    **dict.fromkeys(["num_experts_per_tok", "moe_topk", "moe_top_k", "conv_window", "index_topk", "index_n_heads"], 2),
    **dict.fromkeys(["n_group", "topk_group", "n_shared_experts", "num_shared_experts", "num_shared_expert"], 1),
    **dict.fromkeys(["decoder_sparse_step", "routed_scaling_factor", "scale_depth", "scale_emb", "group_norm_size"], 1),
    **dict.fromkeys(["first_k_dense_replace", "dim_model_base", "n_shared_head", "ffn_dim_divisor"], 1),
    **dict.fromkeys(["moe_layer_freq", "cla_share_factor"], 1),
    **dict.fromkeys(["attention_bias", "tie_word_embeddings", "use_qk_norm", "use_cla", "mlp_bias"], False),
    **dict.fromkeys(["norm_topk_prob", "use_mixed_mlp_moe", "add_swa_attention_sink_bias"], False),
    **dict.fromkeys(["add_full_attention_sink_bias"], False),
    "mlp_only_layers": [],
    "topk_method": "noaux_tc",
    "scoring_func": "sigmoid",
    "gegelu_limit": 20.0,
    "dense_attention_every_n_layers": 2,
}

BARE = {"hidden_size": 256, "num_attention_heads": 4, "num_hidden_layers": 4, "max_position_embeddings": 8192}
SIZES = BARE | {"rope_theta": 250000.0}
WIDE = SIZES | {"head_dim": 96}
YARN = {"rope_scaling": {"rope_type": "yarn", "factor": 4.0, "original_max_position_embeddings": 2048}}
LINEAR = {"rope_scaling": {"type": "linear", "rope_type": "linear", "factor": 2.0}}
LLAMA3 = {"rope_scaling": YARN["rope_scaling"] | {"rope_type": "llama3", "low_freq_factor": 1, "high_freq_factor": 4}}
# mlx-lm always takes the long factors, so the trained length is below that of the sweep.
LONGROPE = {
    "rope_scaling": {
        "rope_type": "longrope",
        "original_max_position_embeddings": 1024,
        "short_factor": [1.0] * 32,
        "long_factor": [1 + pair / 4 for pair in range(32)],
    }
}
MLA = SIZES | {"qk_nope_head_dim": 32, "qk_rope_head_dim": 16}
DEEPSEEK_YARN = {"rope_scaling": YARN["rope_scaling"] | {"rope_type": "deepseek_yarn", "mscale": 0.7}}
INDEXED = MLA | {"index_head_dim": 48}
TYPES = {"layer_types": [SLIDING, FULL, SLIDING, FULL], "sliding_window": 100}
EXAONE = {key.replace("num_hidden_layers", "num_layers"): value for key, value in SIZES.items()}
NAS_BLOCKS = [
    {"attention": attention, "ffn": {"ffn_mult": 1.0}}
    for attention in ({"n_heads_in_group": 2}, {"no_op": True}, {"replace_with_linear": True}, {"n_heads_in_group": 1})
]
LING = SIZES | {"head_dim": 64, "partial_rotary_factor": 0.5, "layer_group_size": 3}


def scaled(sizes: Json, *scalings: Json) -> list[Json]:
    return [sizes, *(sizes | scaling for scaling in scalings)]


FAMILIES: dict[str, list[Json]] = {
    "afm7": [{"hidden_dim": 256, "num_heads": 4, "num_layers": 4, "num_kv_reuse_layers": 1}],
    "baichuan_m1": [SIZES | {"sliding_window": 100, "sliding_window_layers": [1, 3], "num_swa_attention_heads": 8}],
    "bailing_hybrid": [
        *scaled(MLA | LING, {"rope_interleave": False}),
        MLA | LING | {"architectures": ["BailingMoeV3ForCausalLM"]},
    ],
    "bailing_moe": scaled(SIZES, YARN, {"partial_rotary_factor": 0.5}, {"rotary_dim": 16}),
    "bailing_moe_linear": scaled(LING, YARN),
    "deepseek": scaled(SIZES, LINEAR),
    "deepseek_v32": scaled(INDEXED, DEEPSEEK_YARN, {"indexer_rope_interleave": True}),
    "deepseek_v41": scaled(
        WIDE
        | {"qk_rope_head_dim": 32, "compress_rope_theta": 40000.0, "compress_ratios": [0, 0, 1, 1]}
        | {"kv_source_layer_ids": [2], "index_source_layer_ids": [2], "o_groups": 2},
        YARN,
    ),
    "exaone": scaled(EXAONE, LLAMA3),
    "gear": scaled(WIDE | TYPES | {"rope_local_base_freq": 20000.0}, LINEAR, {"layer_types": ["conv_mixer", FULL] * 2}),
    "glm_moe_dsa": [INDEXED | {"rope_parameters": {"rope_theta": 250000.0, "rope_type": "default"}}],
    "hunyuan": [SIZES | {"rope_scaling": {"type": "dynamic", "alpha": 1000.0, "factor": 1.0}}],
    "internlm2": scaled(SIZES, LINEAR),
    "iquestcoder": scaled(WIDE, YARN),
    "iquestloopcoder": scaled(BARE | {"head_dim": 96}, YARN),
    "joyai_llm_flash": scaled(MLA, DEEPSEEK_YARN),
    "kimi_k2": scaled(MLA, DEEPSEEK_YARN),
    "Klear": [SIZES],
    "lille-130m": [{"n_embd": 256, "n_head": 4, "n_layer": 4, "block_size": 512, "rope_theta": 20000.0}],
    "llama": [SIZES | {"rope_traditional": True}, SIZES | TYPES],
    "mimo": scaled(SIZES, YARN),
    "mimo_v2_flash": [
        WIDE
        | {"swa_rope_theta": 20000.0, "swa_head_dim": 128, "partial_rotary_factor": 0.334}
        | {"hybrid_layer_pattern": [0, 1, 1, 0], "moe_layer_freq": [0] * 4, "sliding_window_size": 100}
    ],
    "minicpm": scaled(SIZES, LONGROPE),
    "nanbeige": scaled(WIDE, YARN),
    "nemotron-nas": scaled(SIZES | {"block_configs": NAS_BLOCKS}, LLAMA3),
    "openelm": [
        {"model_dim": 256, "head_dim": 48, "num_transformer_layers": 2, "rope_freq_constant": 20000}
        | {"num_query_heads": [4, 8], "num_kv_heads": [2, 2], "ffn_multipliers": [1, 1], "max_context_length": 2048}
    ],
    "phi-msft": [{"rotary_dim": 48}],
    "phi3small": scaled(BARE, {"rope_embedding_base": 50000, "rope_position_scale": 0.5}),
    "plamo": [BARE],
    "plamo2": scaled(BARE | {"hidden_size_per_head": 96}, {"mamba_step": 4}),
    "plamo3": scaled(WIDE | {"sliding_window_pattern": 2, "window_size": 100}, {"rope_local_theta": 20000}),
    "qwen": [{"hidden_size": 256, "num_attention_heads": 4, "num_hidden_layers": 4, "kv_channels": 64}],
    "spark2_5": [
        BARE
        | {"head_dim": 96, "sliding_window": 100}
        | {"rope_parameters": {FULL: {"rope_theta": 5e6, "partial_rotary_factor": 0.25}, SLIDING: {"rope_theta": 1e4}}}
    ],
    "talkie": [BARE | {"head_dim": 64}],
    # mlx-lm reads telechat3-yarn as plain YaRN, with 0.1 where the model's own code has 0.07.
    "telechat3": scaled(WIDE, YARN),
    "xverse": [SIZES],
    "youtu_llm": scaled(MLA, YARN),
}
