"""Arrays are written where they lie, or the call raises and writes nothing."""

import sys
import threading

import ml_dtypes
import numpy as np
import pytest
import torch
from reference import close, noise, rotated

import posenc

ROPE = posenc.Rope(16)
TOKENS = 300  # More than a tile.


@pytest.mark.parametrize("dtype", [np.float16, ml_dtypes.bfloat16, torch.float32, torch.float16, torch.bfloat16])
def test_each_type_gets_the_float32_result_rounded_once(dtype):
    def cast(x):
        return torch.tensor(x).to(dtype) if isinstance(dtype, torch.dtype) else x.astype(dtype)

    def widen(x):
        return x.float().numpy().copy() if isinstance(dtype, torch.dtype) else x.astype(np.float32)

    q = cast(noise(TOKENS, 3, 16))
    k = widen(q)
    expected = rotated(range(TOKENS), k)
    ROPE.apply(range(TOKENS), q, k)
    close(k, expected)
    assert np.array_equal(widen(q), widen(cast(k)))


VIEWS = {
    "every other token": lambda x: x[0, ::2, :, :16],
    "some heads and channels": lambda x: x[1, :, 1:3, 3:19],
    "heads outermost": lambda x: x[:, :, 0, :16].swapaxes(0, 1),
    "tokens reversed": lambda x: x[0, ::-1, :, :16],
    "heads reversed": lambda x: x[0, :, ::-1, :16],
    "a batch": lambda x: x[..., :16],
    "a batch, all reversed": lambda x: x[::-1, ::-1, ::-1, :16],
    "a batch inside the tokens": lambda x: x[..., :16].swapaxes(0, 2),
    "one new head": lambda x: x[0, :, 0, None, :16],
    "no tokens": lambda x: x[0, :0, :, :16],
    "no sequences": lambda x: x[:0, ..., :16],
}


@pytest.mark.parametrize("name", VIEWS)
def test_any_strides_with_contiguous_channels(name):
    whole = noise(2, TOKENS, 4, 20)
    expected, view = whole.astype(float), VIEWS[name](whole)
    positions = range(5, 5 + view.shape[-3])
    VIEWS[name](expected)[...] = rotated(positions, view)
    ROPE.apply(positions, view)
    close(whole, expected)


def test_q_and_k_inside_one_projection():
    qkv = torch.tensor(noise(3, 40, 8 * 16))
    heads = qkv.view(3, 40, 8, 16)
    expected = heads.numpy().astype(float)
    expected[:, :, :6] = rotated(range(40), expected[:, :, :6])
    ROPE.apply(range(40), heads[:, :, :4], heads[:, :, 4:6])
    close(heads.numpy(), expected)


@pytest.mark.parametrize("shape", [(4,), (1, 4), (2, 4)])
def test_transformers_order_when_heads_and_tokens_are_as_many(shape):
    q, positions = torch.tensor(noise(2, 4, 4, 16)), torch.arange(np.prod(shape)).view(shape) * 9
    expected = rotated(positions.numpy(), q.transpose(1, 2).numpy()).swapaxes(1, 2)
    ROPE.apply(positions, q, heads_first=True)
    close(q.numpy(), expected)


def test_coordinates_for_each_sequence():
    rope, x = posenc.Rope(16, axes=posenc.mrope_blocks([2, 3, 3])), noise(3, 5, 2, 16)
    coordinates, expected = np.arange(45).reshape(3, 3, 5), x.copy()
    for sequence in range(3):
        rope.apply(coordinates[:, sequence], expected[sequence])
    rope.apply(coordinates, x)
    assert np.array_equal(x, expected)
    with pytest.raises(ValueError, match=r"could be \[axes, tokens\] or \[batch, tokens\]"):
        rope.apply(coordinates[0], x)


def test_any_other_producer_of_dlpack():
    class Foreign:
        def __dlpack__(self, **options):
            return x.__dlpack__(**options)

        def __dlpack_device__(self):
            return x.__dlpack_device__()

    x = noise(3, 2, 16)
    expected = rotated(range(3), x)
    ROPE.apply(range(3), Foreign())
    close(x, expected)


POSITIONS = [
    [9, 6, 3],
    (9, 6, 3),
    range(9, 0, -3),
    [9.0, 6, 3],
    *(np.array([9, 6, 3], dtype) for dtype in ["i1", "u1", "i2", "u2", "i4", "u4", "i8", "u8", "f8", ">i4", ">f8"]),
    *(torch.tensor([9, 6, 3], dtype=dtype) for dtype in [torch.uint8, torch.int32, torch.int64, torch.float64]),
    np.arange(10)[:0:-3],
    torch.tensor([9, 0, 6, 0, 3])[::2],
    np.broadcast_to(np.array([9, 6, 3]), 3),
]


@pytest.mark.parametrize("positions", POSITIONS, ids=repr)
def test_forms_of_positions(positions):
    x = noise(3, 2, 16)
    expected = rotated([9, 6, 3], x)
    ROPE.apply(positions, x)
    close(x, expected)


@pytest.mark.parametrize(
    ("error", "words", "positions"),
    [
        (ValueError, "3 tokens, but there are 4", range(4)),
        (ValueError, "heads_first", range(2)),
        (ValueError, r"2\^31", [0, 1, 2**40]),
        (ValueError, r"2\^31", range(2**70, 2**70 + 3)),
        (ValueError, r"2\^31", [0, 1, 2**70]),
        (ValueError, r"2\^31", np.array([0, 1, 2**64 - 1], np.uint64)),
        (ValueError, "nan", [0, 1, float("nan")]),
        (ValueError, "nan", [[0, 1, 2], [0, 1, float("nan")]]),
        (TypeError, "int64 or float64", np.zeros(3, np.float32)),
        (TypeError, "int64 or float64", [True, False, True]),
        (TypeError, "one per token", 3),
        (TypeError, "positions", ["a", "b", "c"]),
        (TypeError, "positions", None),
    ],
    ids=repr,
)
def test_bad_positions_write_nothing(error, words, positions):
    q = noise(2, 3, 2, 16)
    with pytest.raises(error, match=words):
        ROPE.apply(positions, q)
    assert np.array_equal(q, noise(2, 3, 2, 16))


def read_only():
    x = noise(3, 2, 16)
    x.flags.writeable = False
    return x


@pytest.mark.parametrize(
    ("error", "words", "make"),
    [
        (ValueError, r"read-only.*k\.copy\(\)", read_only),
        (TypeError, "float64; convert it to float32", lambda: np.zeros((3, 2, 16))),
        (TypeError, "int32; convert it to float32", lambda: torch.zeros(3, 2, 16, dtype=torch.int32)),
        (TypeError, "byte order", lambda: np.zeros((3, 2, 16), ">f4")),
        (TypeError, "list; it must be a NumPy array", lambda: noise(3, 2, 16).tolist()),
        (TypeError, "to_dense", lambda: torch.ones(3, 2, 16).to_sparse()),
        (ValueError, "channels must be contiguous", lambda: noise(3, 2, 32)[..., ::2]),
        (ValueError, "channels must be contiguous", lambda: np.asfortranarray(noise(3, 2, 16))),
        (ValueError, "channels must be contiguous", lambda: torch.ones(3, 16, 2).mT),
        (ValueError, "device meta.*Move it", lambda: torch.ones(3, 2, 16, device="meta")),
        (ValueError, r"gradient.*posenc\.torch\.Rope", lambda: torch.ones(3, 2, 16, requires_grad=True)),
        (ValueError, "gradient", lambda: torch.ones(3, 2, 16, requires_grad=True) * 2),
        (ValueError, "overlap", lambda: torch.ones(1, 2, 16).expand(3, 2, 16)),
        (ValueError, r"view it as \[tokens, heads, dim\]", lambda: noise(3, 16)),
        (ValueError, "batch axes must agree", lambda: noise(1, 3, 2, 16)),
        (ValueError, "narrower", lambda: noise(3, 2, 8)),
        (ValueError, "4 tokens", lambda: noise(4, 2, 16)),
    ],
)
def test_a_bad_k_leaves_q_as_it_was(error, words, make):
    q = noise(3, 4, 16)
    with pytest.raises(error, match=words):
        ROPE.apply(range(3), q, make())
    assert np.array_equal(q, noise(3, 4, 16))


def test_a_gpu_array_is_refused_before_it_is_exported():
    class OnCuda:
        def __dlpack_device__(self):
            return 2, 0

    with pytest.raises(ValueError, match="runs on the CPU"):
        ROPE.apply(range(3), OnCuda())


def test_sequences_that_share_memory_are_refused():
    x = torch.tensor(noise(3, 3, 2, 16))
    for arrays in [(x[:1].expand(2, 3, 2, 16),), (x[:2], x[1:]), (x, x)]:
        with pytest.raises(ValueError, match="overlap"):
            ROPE.apply(range(3), *arrays)
    assert np.array_equal(x, noise(3, 3, 2, 16))


def test_a_read_only_source_is_fine():
    result = np.empty((3, 2, 16), np.float32)
    ROPE.apply_into(range(3), read_only(), result)
    close(result, rotated(range(3), read_only()))


def test_autograd_notices_that_saved_values_were_overwritten():
    weight, x = torch.ones(3, 2, 16, requires_grad=True), torch.ones(3, 2, 16)
    loss = (weight * x).sum()
    ROPE.apply(range(3), x)
    with pytest.raises(RuntimeError, match="modified by an inplace operation"):
        loss.backward()


def test_inference_mode():
    with torch.inference_mode():
        x = torch.tensor(noise(3, 2, 16))
        ROPE.apply(torch.arange(3), x)
    close(x.numpy(), rotated(range(3), noise(3, 2, 16)))


def test_no_reference_is_kept():
    x, positions = noise(3, 2, 16), np.arange(3)
    before = sys.getrefcount(x), sys.getrefcount(positions)
    ROPE.apply(positions, x)
    with pytest.raises(ValueError):
        ROPE.apply(positions, x, x)
    assert (sys.getrefcount(x), sys.getrefcount(positions)) == before


def test_the_gil_is_released():
    """The interpreter is told never to switch by itself, so the other thread runs only if a call lets go."""
    x, go, seen = noise(4096, 8, 16), threading.Event(), []
    thread = threading.Thread(target=lambda: seen.append(go.wait()))
    interval = sys.getswitchinterval()
    sys.setswitchinterval(1000)
    try:
        thread.start()
        go.set()
        for _ in range(20000):
            ROPE.apply(range(4096), x)
            if seen:
                break
        assert seen
    finally:
        sys.setswitchinterval(interval)
        thread.join()
