"""Random Transformers models with a window of 64 tokens."""

import copy

import torch
import transformers

TINY = {
    "vocab_size": 64,
    "hidden_size": 64,
    "intermediate_size": 32,
    "num_hidden_layers": 2,
    "num_attention_heads": 2,
    "num_key_value_heads": 2,
    "max_position_embeddings": 64,
    "initializer_range": 0.2,
    "pad_token_id": 0,
    "bos_token_id": 1,
    "eos_token_id": 2,
}
BOTH_TYPES = {"head_dim": 32, "layer_types": ["sliding_attention", "full_attention"]}
FAMILIES = {
    "llama": {},
    "qwen3": {"head_dim": 32},
    "cohere": {},
    "nanochat": {},
    "gpt_neox": {},
    "gemma3_text": BOTH_TYPES,
    "gpt_oss": BOTH_TYPES | {"num_local_experts": 2, "num_experts_per_tok": 2},
    "llama4_text": {"head_dim": 32, "intermediate_size_mlp": 32, "num_local_experts": 2},
    "deepseek_v3": {"q_lora_rank": 16, "kv_lora_rank": 16, "qk_rope_head_dim": 16, "qk_nope_head_dim": 16},
    "qwen2_vl_text": {"rope_parameters": {"rope_type": "default", "rope_theta": 1e4, "mrope_section": [4, 6, 6]}},
}
TOKENS = torch.randint(3, 64, (2, 100), generator=torch.Generator().manual_seed(0))
YARN = {"rope_type": "yarn", "factor": 4.0, "original_max_position_embeddings": 64, "truncate": True}


def build(family="llama", block=None, kind=transformers.AutoModel, **settings):
    config = transformers.AutoConfig.for_model(family, **copy.deepcopy(TINY | FAMILIES.get(family, {}) | settings))
    if block:
        config.rope_parameters.get("full_attention", config.rope_parameters).update(block)
    torch.manual_seed(0)
    return kind.from_config(config).eval().requires_grad_(False)


def run(model, **arguments):
    return model(TOKENS, use_cache=False, **arguments)[0]


def gap(a, b):
    return (a - b).abs().max().item()
