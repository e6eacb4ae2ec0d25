"""posenc.torch.Rope.apply_, against the plain fused call, which layer_test.py judges."""

import re

import pytest
import torch
from reference import noise
from torch._inductor.utils import run_and_get_code
from torch.fx.experimental.proxy_tensor import make_fx
from torch.utils._python_dispatch import TorchDispatchMode

import posenc
import posenc.torch

ROPE = posenc.Rope(32, scaling=posenc.Yarn(4, 64))
PAGES = 37  # No other size is this.


class Layer(torch.nn.Module):
    def __init__(self, dtype, apply=None):
        super().__init__()
        self.rope = posenc.torch.Rope(ROPE)
        self.q_weight = torch.nn.Parameter(torch.tensor(noise(32)))
        self.k_weight = torch.nn.Parameter(torch.tensor(noise(2, 32)))
        self.register_buffer("keys", torch.zeros(PAGES, 4, 2, 32).to(dtype))
        self.register_buffer("values", torch.zeros(PAGES, 4, 2, 32, dtype=torch.uint8))
        self.register_buffer("scale", torch.tensor(0.05) if dtype.itemsize == 1 else None)
        self.call = apply

    def forward(self, positions, x, slots):
        q, k, v = (x * 2).split([128, 64, 64], -1)
        q, k = (self.call or self.rope.apply_)(
            positions, q, k, v, head_dim=32, q_norm=posenc.RmsNorm(self.q_weight), q_factor=0.5,
            k_norm=posenc.LayerNorm(self.k_weight), k_cache=self.keys, k_scale=self.scale,
            v_cache=posenc.Cache(self.values, "fp8", scale=0.1), slots=slots,
        )  # fmt: skip
        return torch.cat([q, k, v], -1)


def inputs(tokens):
    return torch.arange(tokens) * 1000, torch.tensor(noise(tokens, 256, seed=tokens)), torch.arange(tokens) * 3 - 1


def assert_same(layer, function, tokens):
    plain = Layer(layer.keys.dtype, ROPE.apply)
    plain.load_state_dict(layer.state_dict())
    assert torch.equal(function(*inputs(tokens)), plain(*inputs(tokens)))
    for name in ("keys", "values"):
        ours, theirs = (getattr(one, name).view(torch.uint8) for one in (layer, plain))
        assert theirs.any() and torch.equal(ours, theirs)


@torch.no_grad()
@pytest.mark.parametrize("dtype", [torch.bfloat16, torch.float8_e4m3fn])
def test_inductor_compiles_it_once_and_copies_no_cache(dtype):
    torch.compiler.reset()
    layer = Layer(dtype)
    compiled = torch.compile(layer, fullgraph=True, dynamic=True)
    _, (code,) = run_and_get_code(compiled, *inputs(5))
    assert "posenc.apply_" in code
    assert not re.findall(rf"empty_strided\w*\(\({PAGES}|empty_strided.*(uint8|float8|bfloat16)|clone|copy_", code)
    with torch.compiler.set_stance("fail_on_recompile"):
        for tokens in (7, 40):
            assert_same(layer, compiled, tokens)


@torch.no_grad()
def test_views_whose_offsets_depend_on_dynamic_sizes_are_written_in_their_place():
    def step(apply, positions, qkv, keys, values):
        q, k, v = qkv.unbind()
        apply(positions, q, k, v, k_cache=keys[2], v_cache=values[1], slots=positions)

    def arrays(tokens):
        return torch.arange(tokens), torch.tensor(noise(3, tokens, 2, 32)), *map(torch.zeros, [(4, 5, 6, 2, 32)] * 2)

    torch.compiler.reset()
    module = posenc.torch.Rope(ROPE)
    compiled = torch.compile(lambda *given: step(module.apply_, *given), fullgraph=True, dynamic=True)
    for tokens in (7, 20):
        found, expected = arrays(tokens), arrays(tokens)
        compiled(*found)
        step(ROPE.apply, *expected)
        assert expected[2][2].any() and all(map(torch.equal, found, expected))


@torch.no_grad()
@pytest.mark.parametrize(
    "trace",
    [
        lambda layer: layer,
        lambda layer: make_fx(layer)(*inputs(6)),
        lambda layer: torch.export.export(layer, inputs(6)).module(),
    ],
    ids=["eager", "make_fx", "export"],
)
def test_tracers_record_it(trace):
    layer = Layer(torch.float16)
    traced = trace(layer)
    layer.keys.zero_()
    assert_same(layer, traced, 6)


@torch.no_grad()
def test_opcheck():
    calls = []

    class Recorder(TorchDispatchMode):
        def __torch_dispatch__(self, function, types, arguments=(), keywords=None):
            calls.append((function, arguments))
            return function(*arguments, **(keywords or {}))

    with Recorder():
        Layer(torch.float16)(*inputs(6))
    (arguments,) = [arguments for function, arguments in calls if function is torch.ops.posenc.apply_.default]
    torch.library.opcheck(torch.ops.posenc.apply_, arguments)


@pytest.mark.parametrize("compiled", [False, True])
def test_a_gradient_is_never_dropped(compiled):
    def function(x):
        return posenc.torch.Rope.apply_(module, torch.arange(3), x * 1)

    module = posenc.torch.Rope(ROPE)
    with pytest.raises(ValueError, match="gradient"):
        (torch.compile(function, backend="aot_eager") if compiled else function)(torch.ones(3, 1, 32).requires_grad_())
