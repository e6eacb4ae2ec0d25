import gguf
import ml_dtypes
import numpy as np
import pytest
import torch
from reference import close, noise, rotated

import posenc

ROPE = posenc.Rope(64)
PAGES, PAGE_SIZE, HEADS, DIM, TOKENS = 9, 16, 3, 64, 100
SLOTS = np.random.default_rng(0).permutation(PAGES * PAGE_SIZE)[:TOKENS]
X = noise(TOKENS, HEADS, DIM)


def pool(dtype, row=DIM):
    return np.zeros((PAGES, PAGE_SIZE, HEADS, row), dtype)


def by_slot(pages):
    return pages.reshape(PAGES * PAGE_SIZE, HEADS, -1)


def loaded(cache, slots=SLOTS):
    result = np.zeros_like(X)
    posenc.load(cache, slots, result)
    return result


# The shape of the pool, how it is handed over, and how it is seen as [pages, page_size, heads, ...].
POOLS = {
    "NHD": ((PAGES, PAGE_SIZE, HEADS, DIM), "slot_head_channel", lambda a: a, lambda a: a),
    "one page": ((PAGES * PAGE_SIZE, HEADS, DIM), "slot_head_channel", lambda a: a, lambda a: a),
    "HND": ((PAGES, HEADS, PAGE_SIZE, DIM), "head_slot_channel", lambda a: a, lambda a: a.swapaxes(1, 2)),
    "HND, permuted": ((PAGES, HEADS, PAGE_SIZE, DIM), "slot_head_channel", lambda a: a.swapaxes(1, 2), lambda a: a),
    "K beside V": ((PAGES, 2, PAGE_SIZE, HEADS, DIM), "slot_head_channel", lambda a: a[:, 1], lambda a: a),
    "vLLM's CPU pool": (
        (PAGES, HEADS, 2, PAGE_SIZE, DIM),
        "head_slot_channel",
        lambda a: a[:, :, 1],
        lambda a: a.swapaxes(1, 2),
    ),
    "every other slot": ((PAGES, 2 * PAGE_SIZE, HEADS, DIM), "slot_head_channel", lambda a: a[:, ::2], lambda a: a),
    "heads outermost": (
        (HEADS, PAGES, PAGE_SIZE, DIM),
        "slot_head_channel",
        lambda a: a.transpose(1, 2, 0, 3),
        lambda a: a,
    ),
    "transposed, permuted": (
        (PAGES, HEADS, DIM, PAGE_SIZE),
        "slot_head_channel",
        lambda a: a.transpose(0, 3, 1, 2),
        lambda a: a,
    ),
    "padded": ((PAGES, PAGE_SIZE, HEADS, 2 * DIM), "slot_head_channel", lambda a: a[..., DIM:], lambda a: a),
    "transposed": ((PAGES, HEADS, DIM, PAGE_SIZE), "head_channel_slot", lambda a: a, lambda a: a.transpose(0, 3, 1, 2)),
    "grouped": (
        (PAGES, HEADS, 8, PAGE_SIZE, 8),
        "head_channel_slot",
        lambda a: a,
        lambda a: a.transpose(0, 3, 1, 2, 4),
    ),
}


@pytest.mark.parametrize("name", POOLS)
def test_keys_land_in_their_slots_and_nowhere_else(name):
    shape, order, given, plain = POOLS[name]
    whole = np.zeros(shape, np.float32)
    cache = posenc.Cache(given(whole), order=order)
    ROPE.apply_into(range(TOKENS), X, cache, SLOTS)
    close(by_slot(plain(given(whole)))[SLOTS], rotated(range(TOKENS), X))
    assert np.count_nonzero(whole) == X.size
    assert (cache.pages * cache.page_size, cache.heads, cache.dim, cache.format) == (144, HEADS, DIM, "f32")


@pytest.mark.parametrize("name", ["float8_e4m3fn", "float8_e5m2"])
def test_fp8_has_the_codes_of_pytorch(name):
    dtype = getattr(torch, name)
    codes = (torch.tensor(X) * 32).to(dtype).view(torch.uint8).numpy()
    as_bytes, as_numpy, as_tensor = (
        pool(np.uint8),
        pool(getattr(ml_dtypes, name)),
        torch.zeros(pool("u1").shape).to(dtype),
    )
    for data, format in [(as_bytes, "f8_" + name[7:11]), (as_numpy, None), (as_tensor, None)]:
        posenc.store(X, posenc.Cache(data, format, scale=1 / 32), SLOTS)
    for stored in (as_bytes, as_numpy.view(np.uint8), as_tensor.view(torch.uint8).numpy()):
        assert np.array_equal(by_slot(stored)[SLOTS], codes)


def test_fp8_with_a_scale_for_each_head():
    scales = np.array([0.5, 2**-4, 2**-8], np.float32)
    cache = posenc.Cache(pool(ml_dtypes.float8_e4m3fn), head_scales=scales)
    posenc.store(X, cache, SLOTS)
    close(loaded(cache), (X / scales[:, None]).astype(ml_dtypes.float8_e4m3fn).astype(float) * scales[:, None], 0)


@pytest.mark.parametrize("format", ["q8_0", "q4_0"])
def test_blocks_have_the_bytes_of_the_gguf_package(format):
    kind = gguf.GGMLQuantizationType[format.upper()]
    blocks = gguf.quantize(X, kind)
    cache = posenc.Cache(data := pool(np.uint8, blocks.shape[-1]), format)
    posenc.store(X, cache, SLOTS)
    assert np.array_equal(by_slot(data)[SLOTS], blocks)
    close(loaded(cache), gguf.dequantize(blocks, kind), 0)


def test_i8_with_scales_apart_or_after_each_head():
    scales = np.zeros((PAGES, PAGE_SIZE, HEADS), np.float32)
    apart, joined = posenc.Cache(pool(np.int8), "i8", token_scales=scales), posenc.Cache(pool(np.int8, DIM + 4), "i8")
    for cache in (apart, joined):
        posenc.store(X, cache, SLOTS)
        close(loaded(cache), X, 0.5001 / 127)
    close(scales.reshape(-1, HEADS)[SLOTS], np.abs(X).max(-1) / 127, 1e-9)


def test_shift_rescale_and_rotate_on_read():
    keys, others, result = posenc.Cache(pool(np.float32)), posenc.Cache(pool(np.float32)), np.empty_like(X)
    positions, angles = np.arange(TOKENS), ROPE.angles(range(TOKENS))
    posenc.rotate_into(angles, ROPE.layout, X, keys, SLOTS)
    ROPE.shift(-5, keys, SLOTS)
    ROPE.shift_into(positions, keys, SLOTS, others, range(TOKENS))
    close(loaded(others, range(TOKENS)), rotated(2 * positions - 5, X), 2e-6)
    posenc.rescale(ROPE, posenc.Rope(64, scaling=posenc.Linear(2)), positions - 5, keys, SLOTS)
    close(loaded(keys), rotated((positions - 5) / 2, X), 2e-6)

    posenc.store(X, keys, SLOTS)
    ROPE.apply_into(positions, keys, SLOTS, result)
    close(result, rotated(positions, X))
    posenc.rotate_into(ROPE.angles(-positions), ROPE.layout, keys, SLOTS, result)
    close(result, rotated(-positions, X))


@pytest.mark.parametrize("format", ["f32", "i8"])
def test_a_batch_in_transformers_order_with_a_norm_and_padding(format):
    cache = posenc.Cache(pool(np.float32)) if format == "f32" else posenc.Cache(pool(np.int8, DIM + 4), "i8")
    slots = np.where(np.arange(TOKENS) % 7 == 0, -1, SLOTS)
    source, positions = X.reshape(2, 50, HEADS, DIM).swapaxes(1, 2), np.arange(TOKENS).reshape(2, 50)
    ROPE.apply_into(positions, source, cache, slots.reshape(2, 50), heads_first=True, norm=posenc.RmsNorm())
    expected = rotated(range(TOKENS), X / np.sqrt((X**2).mean(-1, keepdims=True) + 1e-6)) * (slots >= 0)[:, None, None]
    close(loaded(cache), expected, 2e-6 if format == "f32" else 0.011)


@pytest.mark.parametrize(
    ("error", "words", "slots"),
    [
        (ValueError, "144", [[0, 1], [2, 144]]),
        (ValueError, "same slots", [0, 1]),
        (ValueError, "2 tokens, but there are 3 slots", [[0, 1, 2], [3, 4, 5]]),
        (TypeError, "integers", [[0, 1], [2, 3.5]]),
    ],
)
def test_bad_slots_write_nothing(error, words, slots):
    data = pool(np.float16)
    with pytest.raises(error, match=words):
        posenc.store(noise(2, 2, HEADS, DIM), posenc.Cache(data), slots)
    assert not data.any()


@pytest.mark.parametrize(
    ("error", "words", "make"),
    [
        (ValueError, "give its format", lambda: posenc.Cache(pool(np.uint8))),
        (TypeError, "cannot hold", lambda: posenc.Cache(pool(np.float16), "q8_0")),
        (ValueError, "34 for every 32", lambda: posenc.Cache(pool(np.uint8), "q8_0")),
        (ValueError, "backwards", lambda: posenc.Cache(pool(np.float32)[:, ::-1])),
        (ValueError, "overlap", lambda: posenc.Cache(torch.zeros(PAGES, 1, HEADS, DIM).expand(-1, PAGE_SIZE, -1, -1))),
        (ValueError, "none of", lambda: posenc.Cache(pool(np.uint8), "fp4")),
        (ValueError, "scale", lambda: posenc.Cache(pool(np.uint8), "f8_e4m3", scale=0)),
        (ValueError, "read-only", lambda: posenc.Cache(np.broadcast_to(pool(np.float32), pool("u1").shape))),
    ],
)
def test_bad_caches(error, words, make):
    with pytest.raises(error, match=words):
        posenc.store(X, make(), SLOTS)
