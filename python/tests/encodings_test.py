"""The encodings beside RoPE, against Transformers' and PyTorch's own code."""

import numpy as np
import pytest
import torch
from reference import close, geometric, noise
from transformers.models.bloom.modeling_bloom import build_alibi_tensor
from transformers.models.m2m_100.modeling_m2m_100 import M2M100SinusoidalPositionalEmbedding
from transformers.models.t5.modeling_t5 import T5Attention

import posenc

QUERIES, KEYS = range(290, 300), range(300)
DISTANCES = np.array(KEYS) - np.array(QUERIES)[:, None]


def test_sinusoidal():
    x, table = noise(2, 40, 32), np.empty((40, 32), np.float32)
    phases = np.outer(range(40), geometric(32))
    expected = x + np.stack([np.sin(phases), np.cos(phases)], -1).reshape(40, 32)
    posenc.Sinusoidal(32).add(range(40), x)
    close(x, expected)
    posenc.Sinusoidal(32, layout="sines_first", exponent="fairseq", padding_row=1).fill(range(40), table)
    close(table, M2M100SinusoidalPositionalEmbedding.get_embedding(40, 32, 1), 1e-5)


def test_learned_takes_a_parameter():
    table, x, positions = torch.nn.Parameter(torch.tensor(noise(12, 8))), noise(2, 3, 8), [[0, 9, 4], [1, 1, 2]]
    learned = posenc.Learned(table, offset=2)
    expected = x + noise(12, 8)[np.array(positions) + 2]
    learned.add(positions, x)
    close(x, expected)
    with pytest.raises(ValueError, match="10"):
        learned.add([[0, 1, 2], [0, 1, 10]], x)
    close(x, expected)


def test_resizing():
    table, longer, larger = noise(12, 8), np.empty((31, 8), np.float32), np.empty((35, 8), np.float32)
    channels = torch.tensor(table).T[None]
    posenc.resize_table(table, longer, "corners")
    close(longer, torch.nn.functional.interpolate(channels, 31, mode="linear", align_corners=True)[0].T, 5e-6)
    posenc.resize_grid(table, posenc.Grid(3, 4), larger, posenc.Grid(5, 7), posenc.ResizeGridOptions("bicubic"))
    close(
        larger, torch.nn.functional.interpolate(channels.view(1, 8, 3, 4), (5, 7), mode="bicubic").view(8, 35).T, 5e-6
    )


def test_alibi():
    slopes = build_alibi_tensor(torch.ones(1, 2), 12, torch.float32)[:, 0, 1].numpy()
    close(posenc.Alibi(12).slopes, slopes)
    scores = np.zeros((2, 4, 10, 300), np.float32)
    posenc.Alibi(12, form="causal").add(QUERIES, KEYS, scores, first_head=7, heads_first=True)
    expected = np.where(DISTANCES > 0, -np.inf, slopes[7:11, None, None] * DISTANCES)
    np.testing.assert_allclose(scores, np.broadcast_to(expected, scores.shape), rtol=1e-6)


@pytest.mark.parametrize("bidirectional", [False, True])
def test_t5_buckets(bidirectional):
    buckets = T5Attention._relative_position_bucket(torch.tensor(DISTANCES), bidirectional, 32, 128).numpy()
    assert posenc.RelativeBuckets(32, 128, bidirectional).bucket(-50) == buckets[0, 240]
    table, scores = noise(32, 4), np.zeros((2, 10, 4, 300), np.float32)
    posenc.BucketBias(table, 32, 128, bidirectional).add(QUERIES, KEYS, scores)
    close(scores[1], table[buckets].swapaxes(1, 2), 0)


def test_shaw():
    table, q, weights = noise(8, 16), noise(2, 10, 3, 16), noise(2, 10, 3, 300) / 300
    shaw, rows = posenc.Shaw(table, left=5, right=2, scale=0.25), table[DISTANCES.clip(-5, 2) + 5]
    scores, output = np.zeros_like(weights), np.zeros_like(q)
    shaw.add_key_term(QUERIES, KEYS, q, scores)
    shaw.add_value_term(QUERIES, KEYS, weights, output)
    close(scores, np.einsum("bqhd,qkd->bqhk", q, rows) / 4)
    close(output, np.einsum("bqhk,qkd->bqhd", weights, rows))


def test_query_temperature():
    factors = posenc.QueryTemperature(beta=0.1, trained_length=8, offset=1).factors(range(40))
    close(factors, 1 + 0.1 * np.log1p(np.arange(1, 41) // 8))


def test_positions_from_mask():
    mask = torch.tensor([[0, 0, 1, 1], [1, 1, 1, 0]], dtype=torch.bool)
    assert posenc.positions_from_mask(mask, first=2, padding=1).tolist() == [[1, 1, 2, 3], [2, 3, 4, 1]]
