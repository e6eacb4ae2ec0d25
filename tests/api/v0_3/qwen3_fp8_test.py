"""Qwen3's layer with an fp8 paged cache under torch.compile, from its config, against Transformers' modules."""

import pytest
import torch
import transformers
from transformers.models.qwen3 import modeling_qwen3 as qwen3

import posenc
import posenc.torch

PAGES, PAGE_SIZE = 6, 16


class BeforeAttention(torch.nn.Module):
    def __init__(self, layer, original):
        super().__init__()
        self.rope = posenc.torch.Rope(layer.rope)
        self.head_dim = layer.head_dim
        self.widths = [heads * layer.head_dim for heads in (layer.q_heads, layer.kv_heads, layer.kv_heads)]
        self.q_norm = layer.q_norm.with_weights(original.q_norm.weight)
        self.k_norm = layer.k_norm.with_weights(original.k_norm.weight)
        self.pool = torch.zeros(2, PAGES, PAGE_SIZE, layer.kv_heads, layer.head_dim, dtype=torch.float8_e4m3fn)
        self.k_scale, self.v_scale = torch.ones(1), torch.ones(1)

    def forward(self, qkv, positions, slots):
        q, k, v = qkv.split(self.widths, dim=-1)
        return self.rope.apply_(
            positions, q, k, v, head_dim=self.head_dim, q_norm=self.q_norm, k_norm=self.k_norm,
            k_cache=self.pool[0], v_cache=self.pool[1], slots=slots, k_scale=self.k_scale, v_scale=self.v_scale,
        )  # fmt: skip


@pytest.mark.parametrize("mode", [torch.no_grad, torch.inference_mode])
def test_a_prefill_and_then_decoding(mode, tmp_path):
    torch.manual_seed(0)
    config = transformers.Qwen3Config(hidden_size=64, num_attention_heads=4, num_key_value_heads=2, head_dim=128)
    config.save_pretrained(tmp_path)
    original = qwen3.Qwen3Attention(config, 0)
    for norm in (original.q_norm, original.k_norm):
        torch.nn.init.uniform_(norm.weight, 0.5, 1.5)
    module = BeforeAttention(posenc.read(tmp_path).layers[0], original)
    compiled = torch.compile(module, fullgraph=True, dynamic=True)
    module.k_scale.fill_(0.03)  # A checkpoint is loaded after the module is made.
    module.v_scale.fill_(0.02)

    for first, tokens in ((0, 40), (40, 3)):
        qkv, positions = torch.randn(tokens, 8 * 128), torch.arange(first, first + tokens)
        slots = PAGES * PAGE_SIZE - 1 - 2 * positions
        with mode():
            q, k, v = qkv.view(1, tokens, 8, 128).clone().split([4, 2, 2], dim=2)
            cos, sin = qwen3.Qwen3RotaryEmbedding(config)(q, positions[None])
            q, k = qwen3.apply_rotary_pos_emb(original.q_norm(q), original.k_norm(k), cos, sin, unsqueeze_dim=2)
            results = compiled(qkv, positions, slots)
        for result, expected in zip(results, (q, k), strict=True):
            torch.testing.assert_close(result, expected[0].flatten(1), rtol=0, atol=3e-5)
        keys, values = module.pool.float().flatten(1, 2)[:, slots]
        torch.testing.assert_close(keys * 0.03, k[0], rtol=2**-4, atol=1e-4)
        torch.testing.assert_close(values * 0.02, v[0], rtol=2**-4, atol=1e-4)
    assert module.pool.float().flatten(1, 2)[:, ::2].count_nonzero() == 0
