"""The configs that the sweep measures: what each family needs to build, and the settings tried on it."""

from __future__ import annotations

from generate import Json

FULL, SLIDING, LINEAR = "full_attention", "sliding_attention", "linear_attention"

# Families outside the two text-generation mappings that are swept too.
ENCODERS = ["esm", "esmc", "eurobert", "jina_embeddings_v3", "modernbert", "modernvbert", "nomic_bert"]
ENCODERS += ["embedding_gemma2_text", "ultrabert"]
# Each is several transformers, and is refused.
SEVERAL_MODELS = {"blt", "pi0", "pi05"}
# Only a tower beside these text models rotates.
TOWER_ROTATES = ["inkling2_text", "inkling2_loop_text"]
SPEECH_AND_OTHERS = [
    "csm",
    "csm_depth_decoder_model",
    "dia_decoder",
    "dia_encoder",
    "glm_image_text",
    "higgs_audio_v2",
    "kyutai_speech_to_text",
    "mimi",
    "moonshine",
    "moonshine_streaming",
    "openai_privacy_filter",
    "t5_gemma_module",
    "t5gemma2_text",
    "voxtral_realtime_text",
]
# They hold no rotary code, but wrap a text model that does.
ASSISTANTS = ["gemma4_assistant", "gemma4_unified_assistant"]
# Wrappers that take the text model's settings at the top level when there is no "text_config".
FLAT = ["fuyu", "glm4v", "glm4v_moe", "paddleocr_vl", "qwen2_5_vl", "qwen2_vl"]

# Transformers cannot build these from their defaults alone.
EXPERTS = {"num_experts": 2, "top_k_experts": 1, "moe_intermediate_size": 8}
NEEDED: dict[str, Json] = {
    "chameleon": {"vocabulary_map": {}},
    "cohere_compass_text": {"rope_parameters": {FULL: {"rope_theta": 50000}}},
    "dbrx": {"attn_config": {"rope_theta": 500000, "clip_qkv": 1000}},
    "deepseek_ocr2_text": {"num_hidden_layers": 7, "mlp_layer_types": ["dense"] * 7},
    "diffusion_gemma_text": EXPERTS,
    "dots1": {"n_routed_experts": 2, "n_shared_experts": 1, "num_experts_per_tok": 1},
    "esm": {"vocab_size": 33, "pad_token_id": 1, "position_embedding_type": "rotary"},
    "glm4_moe": {"head_dim": 128},
    "glm_image_text": {"partial_rotary_factor": 0.5},
    "glm4v_moe_text": {"head_dim": 128},
    "glm4v_text": {"partial_rotary_factor": 0.5},
    "hunyuan_v1_dense": {"head_dim": 128},
    "hunyuan_v1_moe": {"head_dim": 128},
    "hunyuan_vl_text": {"head_dim": 128, "rope_parameters": {"mrope_section": [22, 21, 21]}},
    "lfm2_moe": {"num_hidden_layers": 7, "layer_types": ["conv", "conv", FULL] * 2 + ["conv"]},
    "minimax": {"head_dim": 128},
    "ministral": {"head_dim": 128},
    "mixtral": {"head_dim": 128},
    "moonshine_streaming": {"num_key_value_heads": 8},
    "nemotron": {"num_key_value_heads": 2},
    "qwen3_omni_moe_text": {"head_dim": 128},
    "qwen4_exp_text": {
        "indexer_n_heads": 2,
        "indexer_kv_heads": 1,
        "indexer_head_dim": 256,
        "indexer_budget": 8,
        "indexer_compress_ratio": 2,
    },
    "recurrent_gemma": {"max_position_embeddings": 8192},
    "roformer": {"max_position_embeddings": 2048},
    "step3p5": {"sliding_window": 512},
    "t5_gemma_module": {"dropout_rate": 0.0, "cross_attention_hidden_size": 2304},
    "t5gemma2_decoder": {"dropout_rate": 0.0},
    "t5gemma2_text": {"dropout_rate": 0.0},
    # These rotate only when asked to.
    "bamba": {"attn_layer_indices": [2, 5]},
    "granitemoehybrid": {
        "position_embedding_type": "rope",
        "num_hidden_layers": 7,
        "layer_types": ["mamba", "attention"] * 3 + ["mamba"],
    },
    "zamba2": {"use_mem_rope": True},
}

YARN = {"rope_type": "yarn", "factor": 4.0, "original_max_position_embeddings": 2048}
SIZES = {
    "hidden_size": 3072,
    "num_attention_heads": 24,
    "num_key_value_heads": 4,
    "num_hidden_layers": 7,
    "max_position_embeddings": 1500,
}
LLAMA3 = {"rope_type": "llama3", "factor": 8, "low_freq_factor": 1, "high_freq_factor": 4}

# Tried on every text model. Transformers rejects some of these for some families.
COMMON: dict[str, Json] = {
    "defaults": {},
    "yarn": {"rope_scaling": YARN},
    "sizes": {**SIZES, "rope_theta": 250000.0},
    "head_dim": {**SIZES, "head_dim": 96},
    "partial": {**SIZES, "partial_rotary_factor": 0.75},
    "mscale": {**SIZES, "rope_scaling": {**YARN, "mscale": 1.0, "mscale_all_dim": 0.707, "beta_fast": 16}},
    "dynamic": {**SIZES, "rope_scaling": {"rope_type": "dynamic", "factor": 2.0}},
    "parameters": {**SIZES, "rope_parameters": {**LLAMA3, "rope_theta": 75000.0}},
}

BY_TYPE = {
    "num_hidden_layers": 4,
    "sliding_window": 512,
    "layer_types": [FULL, SLIDING, SLIDING, FULL],
    "rope_parameters": {FULL: {**YARN, "rope_theta": 300000.0}, SLIDING: {"rope_type": "default", "rope_theta": 20000}},
}
PARTIAL_BY_TYPE = {
    **BY_TYPE,
    "rope_parameters": {
        FULL: {**YARN, "rope_theta": 300000.0, "partial_rotary_factor": 0.5},
        SLIDING: {"rope_type": "default", "rope_theta": 20000, "partial_rotary_factor": 0.25},
    },
}
LISTED = {"num_hidden_layers": 4, "layer_types": [FULL, SLIDING, SLIDING, FULL]}
HYBRID = {"num_hidden_layers": 4, "layer_types": [FULL, LINEAR, FULL, LINEAR]}
MLA = {"qk_nope_head_dim": 96, "qk_rope_head_dim": 32}
GEMMA3: list[Json] = [
    {"sliding_window_pattern": 3, "rope_local_base_freq": 20000, "rope_theta": 300000},
    BY_TYPE,
    {"rope_scaling": {"type": "linear", "factor": 8.0}},
]
GEMMA4: list[Json] = [
    {**BY_TYPE, "global_head_dim": 384},
    {"num_hidden_layers": 6, "per_layer_config": {"05": {"head_dim": 128}}},
    {"num_hidden_layers": 3, "layer_types": [SLIDING] * 3},
]
NEOX: list[Json] = [{"rotary_emb_base": 40000, "rotary_pct": 1.0}, {"rotary_pct": 0.5, "rope_scaling": YARN}]
GPTJ: list[Json] = [{"n_embd": 1024, "n_head": 8, "n_layer": 3, "n_positions": 4096, "rotary_dim": 32}]
MODERNBERT: list[Json] = [
    {"global_attn_every_n_layers": 4, "global_rope_theta": 80000, "local_rope_theta": 5000},
    BY_TYPE,
]
NOPE_LISTS: list[Json] = [{"no_rope_layer_interval": 3}, {"num_hidden_layers": 4, "no_rope_layers": [0, 1, 1, 0]}]
LAYER_BASES = {"num_hidden_layers": 4, "layer_rope_theta": [10000, 0, 50000, 10000], "rope_scaling": YARN}
INTERVAL: list[Json] = [{"full_attention_interval": 3}, HYBRID]
EXAONE: list[Json] = [
    {"sliding_window_pattern": 3},
    LISTED,
    {"sliding_window": None, "num_hidden_layers": 1, "layer_types": [FULL]},
]
HUNYUAN: list[Json] = [
    {"rope_scaling": {"type": "dynamic", "alpha": 1000.0, "factor": 1.0}, "max_position_embeddings": 4096}
]
LONGROPE = {
    "short_factor": [1 + pair / 64 for pair in range(12)],
    "long_factor": [1 + pair / 2 for pair in range(12)],
}
PHI3: list[Json] = [
    {
        "partial_rotary_factor": 0.25,
        "original_max_position_embeddings": trained,
        "rope_scaling": {**LONGROPE, "type": name},
    }
    | {"max_position_embeddings": 32768}
    for trained, name in ((1024, "longrope"), (4096, "yarn"))
]
PHIMOE = {
    "rope_type": "longrope",
    "original_max_position_embeddings": 1024,
    "short_mscale": 1.1,
    "long_mscale": 1.3,
    **{name: [1 + pair // 8 for pair in range(64)] for name in ("short_factor", "long_factor")},
}


def sections(*sizes: int, **more: object) -> Json:
    return {"rope_scaling": {"rope_type": "default", "mrope_section": list(sizes)}, **more}


# The keys that only some families have.
OWN: dict[str, list[Json]] = {
    "afmoe": [{"global_attn_every_n_layers": 3}, LISTED],
    "axk1": [MLA, {"rope_interleave": False}],
    "axk2": [MLA, {"rope_interleave": False}],
    "codegen": GPTJ,
    "cohere2": [{"sliding_window_pattern": 3}, LISTED],
    "cohere2_moe": [
        {"rope_scaling": {"rope_type": "linear", "factor": 2.0}},
        {"first_k_dense_replace": 2, "sliding_window_pattern": 3},
        {"first_k_dense_replace": 3, "prefix_dense_sliding_window_pattern": 2},
        {**LISTED, "mlp_layer_types": ["dense", "sparse", "sparse", "sparse"]},
    ],
    "cohere_compass_text": [{**LISTED, "rope_parameters": {FULL: None, SLIDING: {"rope_theta": 50000}}}, BY_TYPE],
    "cosmos3_edge_text": [sections(32, 16, 16)],
    "dbrx": [{"d_model": 1024, "n_heads": 16, "n_layers": 3, "max_seq_len": 4096}],
    "deepseek_v2": [MLA, {"rope_interleave": False}],
    "deepseek_v3": [MLA, {"rope_interleave": False}],
    "deepseek_v32": [MLA, {"rope_interleave": False}],
    "deepseek_v4": [
        {
            "num_hidden_layers": 4,
            "compress_ratios": [0, 4, 128, 0, 0],
            "compress_rope_theta": 40000,
            "rope_theta": 5000,
        },
        {"num_hidden_layers": 2, "compress_ratios": [0, 4], "qk_rope_head_dim": 32, "rope_scaling": YARN},
        {"num_hidden_layers": 2, "original_max_position_embeddings": 512, "rope_scaling": YARN},
    ],
    "diffusion_gemma_text": GEMMA4,
    "ernie4_5_vl_moe_text": [sections(16, 16, 32)],
    "exaone4": EXAONE,
    "exaone_moe": EXAONE[:2],
    "falcon": [{"n_embed": 2048, "num_attention_heads": 16}, {"alibi": True}],
    "gemma3_text": GEMMA3,
    "gemma3n_text": [GEMMA3[0], {**BY_TYPE, "num_kv_shared_layers": 0}],
    "gemma4_text": GEMMA4,
    "gemma4_unified_text": GEMMA4,
    "glm4_moe_lite": [MLA, {"rope_interleave": False}],
    "glm4v_moe_text": [sections(16, 8, 8)],
    "glm4v_text": [sections(16, 8, 8)],
    "glm_moe_dsa": [MLA, {"rope_interleave": False}],
    "glm_ocr_text": [sections(16, 24, 24, head_dim=128)],
    "gpt_neox": NEOX,
    "gpt_neox_japanese": NEOX,
    "gptj": GPTJ,
    "granite_swa": [LAYER_BASES],
    "granitemoe_swa": [LAYER_BASES],
    "granitemoehybrid": [{"position_embedding_type": "nope"}, {"position_embedding_type": None}],
    "hrm_text": [{"num_layers_per_stack": 3, "num_hidden_layers": 24}],
    "hunyuan_v1_dense": HUNYUAN,
    "hunyuan_v1_moe": HUNYUAN,
    "hy_v4": [MLA, {"rope_interleave": True}],
    "jetmoe": [{"kv_channels": 64}],
    "laguna": [BY_TYPE, PARTIAL_BY_TYPE, LISTED],
    "lfm2": [{"full_attn_idxs": [2, 5]}],
    "llama4_text": [*NOPE_LISTS, {"no_rope_layers": []}],
    "longcat_flash": [{**MLA, "head_dim": 32, "num_layers": 3}],
    "mellum": [BY_TYPE, LISTED],
    "mimo_v2_flash": [PARTIAL_BY_TYPE, LISTED],
    "minicpm3": [MLA, {"rope_interleave": True}],
    "minimax": [HYBRID],
    "minimax_m2": [{"rotary_dim": 64}],
    "ministral3": [{"rope_parameters": {**YARN, "original_max_position_embeddings": 256, "llama_4_scaling_beta": 0.2}}],
    "mistral4": [
        MLA,
        {"rope_interleave": False},
        {"rope_parameters": {**YARN, "original_max_position_embeddings": 256, "llama_4_scaling_beta": 0.2}},
    ],
    "mllama_text_model": [{"cross_attention_layers": [1, 4]}],
    "modernbert": MODERNBERT,
    "modernbert-decoder": MODERNBERT,
    "muse_glimmer_text": [{"num_hidden_layers": 4, "layer_rope_theta": [10000, 0, 0, 10000]}, LISTED],
    "olmo3": [BY_TYPE, LISTED, GEMMA3[2]],
    "olmo_hybrid": [
        HYBRID,
        {"num_hidden_layers": 2},
        {"rope_theta": None},
        {"rope_parameters": {"rope_theta": None}},
        {"rope_theta": None, "rope_scaling": {**YARN, "rope_theta": 30000.0}},
    ],
    "paddleocr_vl_text": [sections(32, 16, 16)],
    "phi3": PHI3,
    "phi4_multimodal": PHI3,
    "phimoe": [{"rope_scaling": {**PHIMOE, "original_max_position_embeddings": 4096}}],
    "qwen2_5_omni_text": [sections(32, 16, 16)],
    "qwen2_5_vl_text": [sections(32, 16, 16)],
    "qwen2_vl_text": [{"rope_scaling": {"type": "mrope", "mrope_section": [32, 16, 16]}}],
    "qwen3_5_moe_text": [*INTERVAL, sections(16, 8, 8)],
    "qwen3_5_text": [*INTERVAL, sections(16, 8, 8)],
    "qwen3_next": INTERVAL,
    "qwen3_omni_moe_text": [sections(32, 16, 16)],
    "qwen3_vl_moe_text": [sections(32, 16, 16)],
    "qwen3_vl_text": [sections(32, 16, 16), sections(16, 24, 24)],
    "qwen4_exp_text": [*INTERVAL, sections(16, 8, 8, partial_rotary_factor=0.25)],
    "recurrent_gemma": [{"block_types": ["attention", "recurrent"]}],
    "smollm3": NOPE_LISTS,
    "step3p5": [
        BY_TYPE,
        {
            **LISTED,
            "rope_theta": [5e6, 1e4, 1e4, 5e6],
            "partial_rotary_factors": [0.5, 1, 1, 0.5],
            "rope_scaling": YARN,
        },
        {**LISTED, "num_hidden_layers": 3, "num_nextn_predict_layers": 1, "rope_theta": [5e6, 1e4, 1e4, 5e6]},
    ],
    "t5gemma2_decoder": GEMMA3,
    "youtu": [MLA, {"rope_interleave": False}],
    "zamba2": [{"use_mem_rope": False}, {"num_hidden_layers": 3, "layers_block_type": ["mamba", "hybrid", "mamba"]}],
    "qwen4_text": [*INTERVAL, sections(16, 8, 8, partial_rotary_factor=0.25)],
    "molmo2_text": [{"rope_scaling": YARN, "rope_scaling_layers": [1, 3]}],
    "mistral_large4_text": NOPE_LISTS,
    "ergo": [{"global_attention_every_n_layers": 3}, LISTED],
    "dots3_note_text": [{"swa_rope_theta": 20000, "swa_qk_nope_head_dim": 224}],
    "zaya": [{"num_hidden_layers": 2, "sliding_window": 512, "layer_types": ["hybrid", "hybrid_sliding"]}],
}

# Settings of attention that differ from layer to layer, or that no change of one number or flag would try.
SHARED_CACHE = {"num_hidden_layers": 7, "layer_types": [SLIDING, FULL] * 3 + [FULL], "num_kv_shared_layers": 3}
GEMMA4_ATTENTION: list[Json] = [SHARED_CACHE, {"attention_k_eq_v": True, "num_global_key_value_heads": 1}]
OF_ATTENTION: dict[str, list[Json]] = {
    "dbrx": [{"attn_config": {"rope_theta": 500000, "clip_qkv": 1000, "kv_n_heads": 4}}],
    "diffusion_gemma_text": [{"num_global_key_value_heads": 1}],
    "embedding_gemma2_text": [{"num_global_key_value_heads": 2}],
    "falcon": [
        {"multi_query": False},
        {"new_decoder_architecture": True, "num_attention_heads": 16, "num_kv_heads": 2},
    ],
    "gemma3n_text": [SHARED_CACHE],
    "gemma4_text": GEMMA4_ATTENTION,
    "gemma4_unified_text": GEMMA4_ATTENTION,
    "kolibri1_1": [{"num_hidden_layers": 20}],
    "laguna": [{**LISTED, "num_attention_heads_per_layer": [48, 64, 64, 48]}],
    "mistral_large4_text": [
        {"kv_source_layers": [0, 0, 2, 3, 2, 2, 6], "indexer_types": ["full", "shared"] * 3 + ["full"]}
    ],
    "molmo2_text": [{"qk_norm_type": "olmo"}],
    "molmo3_text": [{"qk_norm_type": "olmo"}],
    "step3p5": [
        {**LISTED, "num_attention_groups": 4, "attention_other_setting": {"num_attention_heads": 96}},
        {**LISTED, "num_sliding_attention_heads": 96},
    ],
}


def as_transformers_reads(fields: Json) -> Json:
    """Respells a setting that Transformers drops, so that it is measured as the file means it."""
    family = fields["model_type"]
    text = fields.get("decoder") or fields.get("text_config") or fields
    if family == "dbrx":
        fields.setdefault("rope_theta", fields["attn_config"]["rope_theta"])
        if "max_position_embeddings" in fields:  # Its alias is resolved only after the scaling has read the window.
            fields["max_seq_len"] = fields.pop("max_position_embeddings")
    if family == "fuyu" and text is fields:
        return {"model_type": family, "text_config": fields | {"model_type": "persimmon"}}
    if family == "minimax_m2" and "rotary_dim" in fields:
        fields.setdefault("partial_rotary_factor", fields["rotary_dim"] / fields.get("head_dim", 128))
    if ("gemma" in family or family == "olmo3") and "type" in text.get("rope_scaling", {}):
        text["rope_scaling"]["rope_type"] = text["rope_scaling"]["type"]
    return fields
