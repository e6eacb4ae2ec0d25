"""The fused call, against the modules of Transformers' families and against NumPy."""

import importlib

import ml_dtypes
import numpy as np
import pytest
import torch
from reference import close, noise, rotated

import posenc

TOKENS, Q_HEADS, KV_HEADS, DIM = 70, 12, 3, 128  # More than a run of tokens, and than a tile of heads.
ROPE = posenc.Rope(DIM, scaling=posenc.Yarn(factor=8, trained_length=64))
POSITIONS = np.arange(TOKENS) * 1001
SLOTS = np.where(np.arange(TOKENS) % 9 == 4, -1, np.random.default_rng(0).permutation(96)[:TOKENS])
STORED = SLOTS >= 0


def turn(x, rope=ROPE, positions=POSITIONS):
    frequencies = rope.frequencies
    return rotated(positions, np.asarray(x), frequencies.values, frequencies.magnitude, rope.layout.pairing)


def module(family, name, *arguments, **keywords):
    modeling = importlib.import_module(f"transformers.models.{family}.modeling_{family}")
    made = (getattr(modeling, name, None) or getattr(torch.nn, name))(*arguments, **keywords)
    for seed, parameter in enumerate(made.parameters()):
        parameter.data = torch.tensor(noise(*parameter.shape, seed=seed + 5)) / 2 + 1
    return made.requires_grad_(False)


def run(norm, x):
    return norm(torch.tensor(np.asarray(x, np.float32))).numpy()


def stablelm(heads):
    norms = module("stablelm", "StableLmLayerNormPerHead", DIM, heads)
    weights = torch.stack([norm.weight for norm in norms.norms])
    return lambda x: norms(x.transpose(0, 1)[None])[0].transpose(0, 1), posenc.LayerNorm(weights)


def across(norm):
    return lambda x: norm(x.flatten(1)).view(x.shape)


# For a count of heads: the family's module, and the same as posenc's norm.
FAMILIES = {
    "Qwen3": lambda h: (m := module("qwen3", "Qwen3RMSNorm", DIM), posenc.RmsNorm(m.weight)),
    "Gemma 3": lambda h: (m := module("gemma3", "Gemma3RMSNorm", DIM), posenc.RmsNorm(m.weight, weight_offset=1)),
    "Gemma 3n": lambda h: (m := module("gemma3n", "Gemma3nRMSNorm", DIM), posenc.RmsNorm(m.weight)),
    "Gemma 4": lambda h: (m := module("gemma4", "Gemma4RMSNorm", DIM), posenc.RmsNorm(m.weight)),
    "Qwen3.5": lambda h: (m := module("qwen3_5", "Qwen3_5RMSNorm", DIM), posenc.RmsNorm(m.weight, weight_offset=1)),
    "Llama 4": lambda h: (module("llama4", "Llama4TextL2Norm", 1e-5), posenc.RmsNorm(None, 1e-5, after_rotation=True)),
    "Hunyuan": lambda h: (
        m := module("hunyuan_v1_dense", "HunYuanDenseV1RMSNorm", DIM),
        posenc.RmsNorm(m.weight, after_rotation=True),
    ),
    "OLMo 2": lambda h: (
        across(m := module("olmo2", "Olmo2RMSNorm", h * DIM)),
        posenc.RmsNorm(m.weight, across_heads=True),
    ),
    "MiniMax-M2": lambda h: (
        across(m := module("minimax_m2", "MiniMaxM2RMSNorm", h * DIM)),
        posenc.RmsNorm(m.weight, across_heads=True),
    ),
    "Cohere": lambda h: (m := module("cohere", "CohereLayerNorm", (h, DIM)), posenc.LayerNorm(m.weight)),
    "Chameleon": lambda h: (
        m := module("chameleon", "ChameleonLayerNorm", (h, DIM)),
        posenc.LayerNorm(m.weight, m.bias),
    ),
    "Phi": lambda h: (m := module("phi", "LayerNorm", DIM), posenc.LayerNorm(m.weight, m.bias)),
    "StableLM": stablelm,
    "InternVL's tower": lambda h: (
        across(m := module("internvl", "LayerNorm", h * DIM)),
        posenc.LayerNorm(m.weight, m.bias, across_heads=True),
    ),
}


def expected_of(x, their, ours):
    return run(their, turn(x)) if getattr(ours, "after_rotation", False) else turn(run(their, x))


@pytest.mark.parametrize("family", FAMILIES)
def test_each_norm_is_that_of_its_family(family):
    heads = 40 if family == "OLMo 2" else Q_HEADS  # The 13B model has 5,120 channels.
    qkv = noise(TOKENS, (heads + 2 * KV_HEADS) * DIM) * 3 + 0.5
    q, k, v = np.split(qkv, [heads * DIM, (heads + KV_HEADS) * DIM], 1)
    q0, k0, v0 = (x.reshape(TOKENS, -1, DIM).copy() for x in (q, k, v))
    (their_q, q_norm), (their_k, k_norm) = FAMILIES[family](heads), FAMILIES[family](KV_HEADS)
    pool = np.zeros((6, 2, 16, KV_HEADS, DIM), np.float32)

    results = ROPE.apply(
        POSITIONS, q, k, v, head_dim=DIM, q_norm=q_norm, k_norm=k_norm, q_factor=0.25,
        k_cache=pool[:, 0], v_cache=pool[:, 1], slots=SLOTS,
    )  # fmt: skip

    assert results[0] is q and results[1] is k
    close(q.reshape(q0.shape), expected_of(q0, their_q, q_norm) / 4, 1e-6)
    close(k.reshape(k0.shape), expected_of(k0, their_k, k_norm), 3e-6)
    assert np.array_equal(v.reshape(v0.shape), v0)
    by_slot = pool.swapaxes(0, 1).reshape(2, 96, -1)
    assert np.array_equal(by_slot[0, SLOTS[STORED]], k[STORED]) and np.array_equal(by_slot[1, SLOTS[STORED]], v[STORED])
    assert np.count_nonzero(pool) == 2 * k[STORED].size


def test_gemma_4_normalises_a_v_that_is_also_k():
    k = noise(TOKENS, KV_HEADS, DIM)
    their_k, their_v = module("gemma4", "Gemma4RMSNorm", DIM), module("gemma4", "Gemma4RMSNorm", DIM, with_scale=False)
    expected_k, expected_v = turn(run(their_k, k)), run(their_v, k)
    keys, values = np.zeros((2, 96, KV_HEADS, DIM), np.float32)
    ROPE.apply(
        POSITIONS, noise(TOKENS, 1, DIM), k, k, k_norm=posenc.RmsNorm(their_k.weight), v_norm=posenc.RmsNorm(),
        k_cache=keys, v_cache=values, slots=SLOTS,
    )  # fmt: skip
    close(k, expected_k, 2e-6)
    close(values[SLOTS[STORED]], expected_v[STORED])


def test_mla_normalises_the_latent_and_rotates_the_rest():
    rope = posenc.Rope(64, pairing="interleaved", placement="back")
    norm = module("deepseek_v3", "DeepseekV3RMSNorm", 512)
    q, row = noise(TOKENS, 4, 192), noise(TOKENS, 1, 576, seed=1)
    expected_q = np.concatenate([q[..., :128], turn(q[..., 128:], rope)], -1)
    expected = np.concatenate([run(norm, row[..., :512]), turn(row[..., 512:], rope)], -1)
    pool = np.zeros((6, 16, 1, 576), np.float32)
    rope.apply(POSITIONS, q, row, k_norm=posenc.RmsNorm(norm.weight), k_cache=pool, slots=SLOTS, cache_only=True)
    close(q, expected_q)
    close(pool.reshape(96, 1, 576)[SLOTS[STORED]], expected[STORED], 1e-6)
    assert np.array_equal(row, noise(TOKENS, 1, 576, seed=1))


@pytest.mark.parametrize("family", ["Hunyuan", "Llama 4", "Qwen3"])
def test_keys_move_as_if_they_had_been_made_there(family):
    their, norm = FAMILIES[family](KV_HEADS)
    x, plain = noise(TOKENS, KV_HEADS, DIM), posenc.Rope(DIM)
    keys = ROPE.apply(POSITIONS, x.copy(), norm=norm)
    ROPE.shift(-700, keys, norm=norm)
    close(keys, ROPE.apply(POSITIONS - 700, x.copy(), norm=norm), 3e-6)
    posenc.rescale(ROPE, plain, POSITIONS - 700, keys, range(TOKENS), norm=norm)
    moved = turn(x if norm.after_rotation else run(their, x), plain, POSITIONS - 700)
    close(keys, run(their, moved) if norm.after_rotation else moved, 3e-5)  # The last is epsilon's share.


@pytest.mark.parametrize("heads_first", [False, True])
@pytest.mark.parametrize("positions", [POSITIONS[:35], POSITIONS.reshape(2, 35), POSITIONS.reshape(35, 2).T])
def test_a_batch_is_its_sequences(heads_first, positions):
    def arrays():
        made = [noise(2, 35, heads, DIM, seed=heads) for heads in (Q_HEADS, KV_HEADS, KV_HEADS)]
        return [x.swapaxes(1, 2).copy() if heads_first else x for x in made] + list(
            np.zeros((2, 96, KV_HEADS, DIM), "f2")
        )

    def call(at, q, k, v, keys, values, slots):
        ROPE.apply(
            at, q, k, v, heads_first=heads_first, q_norm=posenc.RmsNorm(), q_token_factors=noise(35),
            k_cache=keys, v_cache=values, slots=slots,
        )  # fmt: skip

    whole, parts = arrays(), arrays()
    call(positions, *whole, SLOTS.reshape(2, 35))
    for i in range(2):
        call(np.broadcast_to(positions, (2, 35))[i], *(x[i] for x in parts[:3]), *parts[3:], SLOTS.reshape(2, 35)[i])
    assert all(np.array_equal(a, b) for a, b in zip(whole, parts, strict=True))


def test_flat_batches_with_one_kv_head_and_narrower_values():
    q, k, v = noise(2, 5, 4 * DIM), noise(2, 5, DIM), noise(2, 5, 64)
    expected, values = turn(k[:, :, None], positions=np.arange(5)), np.zeros((10, 1, 64), np.float32)
    ROPE.apply(range(5), q, k, v, head_dim=DIM, v_cache=values, slots=np.arange(10).reshape(2, 5))
    close(k, expected[:, :, 0])
    assert np.array_equal(values.ravel(), v.ravel())


def test_angles_and_a_table_give_the_same_bits():
    cos, sin = np.empty((2, TOKENS, DIM // 2), np.float32)
    posenc.export_table(ROPE, POSITIONS[::-1], cos, sin)
    norm = {"q_norm": posenc.RmsNorm(noise(DIM))}
    expected = ROPE.apply(POSITIONS, noise(TOKENS, 2, DIM), **norm)
    assert np.array_equal(posenc.rotate(ROPE.angles(POSITIONS), ROPE.layout, noise(TOKENS, 2, DIM), **norm), expected)
    rows = range(TOKENS - 1, -1, -1)
    assert np.array_equal(posenc.rotate((cos, sin), rows, ROPE.layout, noise(TOKENS, 2, DIM), **norm), expected)


@pytest.mark.parametrize(
    "scale", [0.03, np.float32([0.03]), np.array(0.03, "f4"), np.float32([0.03, 0.5, 0.007])], ids=repr
)
def test_fp8_results_and_their_scales(scale):
    q, k = noise(TOKENS, KV_HEADS, DIM), noise(TOKENS, KV_HEADS, DIM, seed=1)
    q8, pool = np.zeros(q.shape, ml_dtypes.float8_e4m3fn), np.zeros((96, KV_HEADS, DIM), np.uint8)
    results = ROPE.apply(
        POSITIONS, q, k, q_out=q8, q_scale=scale, k_cache=posenc.Cache(pool, "fp8"), k_scale=scale, slots=SLOTS
    )
    assert results[0] is q8 and np.array_equal(q, noise(TOKENS, KV_HEADS, DIM))

    def codes(x):
        return (torch.tensor(x) / torch.tensor(scale).view(-1, 1)).to(torch.float8_e4m3fn).view(torch.uint8).numpy()

    assert np.array_equal(q8.view("u1"), codes(ROPE.apply(POSITIONS, q)))
    assert np.array_equal(pool[SLOTS[STORED]], codes(k)[STORED])


def test_a_hadamard_transform_keeps_the_scores():
    matrix = np.array([[(-1) ** bin(i & j).count("1") for j in range(64)] for i in range(64)]) / 8
    q, k = noise(TOKENS, 2, DIM), noise(TOKENS, 1, DIM, seed=1)
    expected = [turn(x) for x in (q, k)]
    keys = posenc.Cache(np.zeros((TOKENS, 1, DIM), np.float32), hadamard=64)
    ROPE.apply(POSITIONS, q, k, k_cache=keys, slots=range(TOKENS))
    for got, plain in zip((q, k, keys.data), (*expected, expected[1]), strict=True):
        close(got, (plain.reshape(-1, 64) @ matrix).reshape(got.shape), 2e-6)
    ROPE.shift(9, keys, range(TOKENS))
    posenc.load(keys, range(TOKENS), k)
    close(k, turn(noise(TOKENS, 1, DIM, seed=1), positions=POSITIONS + 9), 2e-6)


@pytest.mark.parametrize(
    ("error", "words", "change"),
    [
        (ValueError, "no slots", lambda a: {"slots": None}),
        (ValueError, "past the end of v_cache", lambda a: {"v_cache": a["v_cache"][:2]}),
        (ValueError, "k has 3 heads, but k_cache has 2", lambda a: {"k_cache": a["k_cache"][:, :2]}),
        (ValueError, "k_cache and v_cache overlap", lambda a: {"v_cache": a["k_cache"]}),
        (ValueError, "k_norm.weights and q overlap", lambda a: {"k_norm": posenc.RmsNorm(a["q"][1, :DIM])}),
        (ValueError, "slots and k_cache overlap", lambda a: {"slots": a["k_cache"].view("i8").ravel()[:TOKENS]}),
        (ValueError, "positions and v_cache", lambda a: {"positions": a["v_cache"].view("i8").ravel()[:TOKENS]}),
        (ValueError, "across_heads", lambda a: {"k_norm": posenc.RmsNorm(noise(KV_HEADS * DIM))}),
        (ValueError, r"\[heads, dim\]", lambda a: {"k_norm": posenc.RmsNorm(noise(DIM, KV_HEADS))}),
        (ValueError, "v is only read", lambda a: {"v_cache": None, "v_norm": posenc.RmsNorm()}),
        (ValueError, "v is left out", lambda a: {"v": None}),
        (ValueError, "only the fp8", lambda a: {"k_scale": 0.5}),
        (ValueError, "q_scale is given", lambda a: {"q_scale": 0.5}),
        (ValueError, "no multiple of head_dim", lambda a: {"head_dim": 100}),
        (ValueError, "with head_dim", lambda a: {"head_dim": None}),
        (TypeError, "q_norm is a ndarray", lambda a: {"q_norm": noise(DIM)}),
    ],
)
def test_a_bad_part_leaves_every_part_as_it_was(error, words, change):
    def arrays():
        made = {
            name: noise(TOKENS, heads * DIM) for name, heads in zip("qkv", (Q_HEADS, KV_HEADS, KV_HEADS), strict=True)
        }
        return made | {name: np.zeros((96, KV_HEADS, DIM), np.float32) for name in ("k_cache", "v_cache")}

    given = arrays()
    with pytest.raises(error, match=words):
        ROPE.apply(**{"positions": POSITIONS, "slots": SLOTS, "head_dim": DIM} | given | change(given))
    assert all(np.array_equal(given[name], before) for name, before in arrays().items())
