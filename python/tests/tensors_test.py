"""Tensors whose memory is not their values, tracers, and objects that are kept or copied."""

import copy
import gc
import pickle
import weakref

import ml_dtypes
import numpy as np
import pytest
import torch
from reference import close, noise, rotated
from torch._subclasses import FakeTensorMode
from torch.fx.experimental.proxy_tensor import make_fx

import posenc

ROPE = posenc.Rope(8)
CALLS = {
    "apply": lambda x: ROPE.apply(range(4), x),
    "shift": lambda x: ROPE.shift(1, x),
    "store": lambda x: posenc.store(x, np.zeros((4, 2, 8), np.float32), range(4)),
    "a bias": lambda x: posenc.Alibi(2).add(range(4), range(8), x),
}


def freed():
    whole = torch.ones(4, 4, 8)
    part = whole[:, 2:]
    whole.untyped_storage().resize_(0)
    return part


def fake():
    with FakeTensorMode():
        return torch.empty(4, 4, 8)[:, 2:]


@pytest.mark.parametrize("call", CALLS)
@pytest.mark.parametrize(
    ("error", "words", "make"),
    [
        (ValueError, "no memory", freed),
        (RuntimeError, "FakeTensor", fake),
        (ValueError, "resolve_neg", lambda: torch._neg_view(torch.ones(4, 2, 8))),
        (TypeError, "byte order", lambda: np.ones((4, 2, 8), np.dtype(ml_dtypes.bfloat16).newbyteorder(">"))),
    ],
)
def test_memory_that_is_not_the_values_is_refused(call, error, words, make):
    with pytest.raises(error, match=words):
        CALLS[call](make())


@pytest.mark.filterwarnings("ignore::DeprecationWarning")
@pytest.mark.parametrize("call", CALLS)
@pytest.mark.parametrize(
    "trace",
    [
        lambda f, x: make_fx(f)(x),
        lambda f, x: make_fx(f, pre_dispatch=True)(x),
        torch.jit.trace,
        lambda f, x: torch.func.jvp(f, (x,), (x,)),
        lambda f, x: torch.vmap(f)(x[None]),
    ],
)
def test_a_tracer_never_loses_a_call(call, trace):
    def function(x):
        CALLS[call](y := x * 1)
        return y

    with pytest.raises((RuntimeError, ValueError), match=r"posenc\.torch\.Rope"):
        trace(function, torch.ones(4, 2, 8))


def test_a_tangent_is_not_left_unrotated():
    with torch.autograd.forward_ad.dual_level(), pytest.raises(ValueError, match="gradient"):
        ROPE.apply(range(4), torch.autograd.forward_ad.make_dual(torch.ones(4, 2, 8), torch.ones(4, 2, 8)))


def test_a_default_device_is_no_tracer():
    with torch.device("cpu"):
        close(ROPE.apply(range(4), torch.ones(4, 2, 8)).numpy(), rotated(range(4), np.ones((4, 2, 8))))


@pytest.mark.filterwarnings("ignore:Dynamo does not know")
def test_plain_calls_break_a_compiled_graph_and_stay_right():
    def function(x):
        y = ROPE.for_length(9).apply(torch.arange(4), x * 2)
        ROPE.shift(3, y)
        return y + 1

    result = torch.compile(function, backend="aot_eager")(torch.ones(4, 2, 8))
    close(result.numpy(), rotated(range(3, 7), np.full((4, 2, 8), 2.0)) + 1, 1e-6)


@pytest.mark.parametrize(
    "call", [lambda x: ROPE.apply(range(5), x), lambda x: posenc.Alibi(3).add(range(4), range(8), x)]
)
def test_a_refused_call_leaves_autograd_alone(call):
    x, weights = torch.ones(4, 2, 8), torch.ones(8, requires_grad=True)
    loss = (x * weights).sum()
    with pytest.raises(ValueError):
        call(x)
    loss.backward()
    assert weights.grad.tolist() == [8] * 8


def test_a_scale_is_read_by_each_call():
    pool, scale = torch.zeros(1, 1, 8, dtype=torch.float8_e4m3fn), torch.tensor(1.0)
    cache = posenc.Cache(pool, scale=scale)
    scale.fill_(0.25)
    posenc.store(torch.ones(1, 1, 8), cache, [0])
    assert pool.float().unique().tolist() == [4]


@pytest.mark.parametrize("view", [posenc.Cache, posenc.RmsNorm, posenc.LayerNorm, posenc.Learned])
def test_a_tensor_that_holds_its_own_view_is_collected(view):
    tensor = torch.zeros(4, 2, 8) if view is posenc.Cache else torch.zeros(4, 8)
    tensor.view_of_it = view(tensor)
    alive = weakref.ref(tensor)
    del tensor
    gc.collect()
    assert alive() is None


def added(encoding, shape):
    x = np.zeros(shape, np.float32)
    encoding.add(*[range(3)] * (len(shape) - 1), x)
    return x


@pytest.mark.parametrize("clone", [copy.deepcopy, lambda x: pickle.loads(pickle.dumps(x))])
@pytest.mark.parametrize(
    ("make", "use"),
    [
        (lambda: posenc.Alibi(2, max_bias=4), lambda x: added(x, (3, 2, 3))),
        (lambda: posenc.BucketBias(noise(32, 2)), lambda x: added(x, (3, 2, 3))),
        (lambda: posenc.RelativeBuckets(16, 64), lambda x: x.bucket(-40)),
        (lambda: posenc.Shaw(noise(4, 8), 1, 2), repr),
        (lambda: posenc.Learned(noise(5, 8), offset=2), lambda x: added(x, (3, 8))),
        (lambda: posenc.Sinusoidal(8, scaling=posenc.DynamicNtk(2, 4)).for_length(9), lambda x: added(x, (3, 8))),
        (lambda: ROPE.angles([1, 5]), lambda x: x.sin),
        (lambda: posenc.RmsNorm(noise(8), 0.5), lambda x: ROPE.apply([1], noise(1, 1, 8), norm=x)),
        (lambda: posenc.Cache(np.zeros((2, 1, 34), np.uint8), "q8_0"), repr),
        (
            lambda: posenc.search_long_rope(
                lambda p: 1.0, dim=8, trained_length=8, length=32, rounds=1, progress=False
            ),
            repr,
        ),
    ],
)
def test_everything_can_be_pickled(clone, make, use):
    assert np.array_equal(use(clone(make())), use(make()))


def test_float8_names_the_pytorch_that_it_needs(monkeypatch):
    from posenc._tensors import check_tensor

    monkeypatch.setattr(torch, "__version__", torch.torch_version.TorchVersion("2.9.1"))
    with pytest.raises(TypeError, match="k_cache is torch.float8_e4m3fn, which needs PyTorch 2.10"):
        check_tensor("k_cache", torch.zeros(1, dtype=torch.float8_e4m3fn), False)
