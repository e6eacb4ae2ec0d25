"""Prints the greatest error of Transformers' float32 RoPE, in the setting of bench/rope/accuracy_bench.cpp."""

import numpy as np
import torch
from transformers import LlamaConfig
from transformers.models.llama.modeling_llama import LlamaRotaryEmbedding, apply_rotary_pos_emb


def error_below(length: int) -> float:
    heads = torch.rand(1, 1, 512, 128, generator=torch.Generator().manual_seed(1)) * 2 - 1
    positions = torch.arange(length - 512, length)[None]
    config = LlamaConfig(head_dim=128, rope_parameters={"rope_type": "default", "rope_theta": 10000.0})
    turned, _ = apply_rotary_pos_emb(heads, heads, *LlamaRotaryEmbedding(config)(heads, positions))

    frequencies = np.longdouble(10000) ** (-np.arange(64, dtype=np.longdouble) / 64)
    angles = positions[0].numpy()[:, None] * frequencies
    x, y = np.split(heads[0, 0].numpy(), 2, axis=1)
    exact = np.hstack([x * np.cos(angles) - y * np.sin(angles), y * np.cos(angles) + x * np.sin(angles)])
    return float(np.abs(turned[0, 0].numpy() - exact).max())


if __name__ == "__main__":
    for power in (12, 17, 21, 31):
        print(f"2^{power}: {error_below(2**power):.2g}")
