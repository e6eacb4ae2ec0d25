"""The judge is the same model in Transformers, with the scaling in its config."""

import numpy as np
import pytest
import torch
import transformers
from tiny_models import FAMILIES, TOKENS, YARN, build, gap, run
from torch.utils._python_dispatch import TorchDispatchMode

import posenc
import posenc.torch

pytestmark = pytest.mark.filterwarnings("ignore::posenc.ModelWarning")


@pytest.mark.parametrize("family", FAMILIES)
def test_own_angles_a_scaling_and_undo(family):
    model = build(family)
    before, keys, scaled = run(model), list(model.state_dict()), run(build(family, YARN))
    assert gap(before, scaled) > 0.1
    with posenc.torch.patch(model):
        assert gap(run(model), before) < 5e-4
        assert list(model.state_dict()) == keys
    for scaling in (YARN, posenc.Yarn(4, 64), posenc.extend_json(model.config.to_dict(), 256, scaling=YARN)):
        with posenc.torch.patch(model, scaling):
            assert gap(run(model), scaled) < 5e-4
    assert torch.equal(run(model), before)


def test_deepseeks_yarn_changes_the_softmax_scale():
    block, model = YARN | {"mscale": 1.0, "mscale_all_dim": 1.0}, build("deepseek_v3")
    before = run(model)
    with posenc.torch.patch(model, block):
        assert gap(run(model), run(build("deepseek_v3", block))) < 5e-4
    assert torch.equal(run(model), before)


def test_the_length_comes_from_each_call_or_is_pinned():
    model, scaling = build(), posenc.DynamicNtk(factor=2, trained_length=64)
    expected = run(build(block={"rope_type": "dynamic", "factor": 2.0}))
    with posenc.torch.patch(model, scaling):
        assert gap(run(model), expected) < 5e-4
        assert gap(model(TOKENS[:, :50])[0], run(build())[:, :50]) < 5e-4
    with posenc.torch.patch(model, scaling, length=100):
        assert gap(model(TOKENS[:, :50])[0], expected[:, :50]) < 5e-4


def test_an_offset_changes_nothing_once_patched():
    model, far = build(), torch.arange(100)[None] + 2**30
    assert gap(run(model, position_ids=far), run(model)) > 0.1
    posenc.torch.patch(model)
    assert gap(run(model, position_ids=far), run(model)) < 1e-4
    posenc.torch.unpatch(model)
    assert gap(run(model, position_ids=far), run(model)) > 0.1


def test_generate_and_compile():
    model = build(kind=transformers.AutoModelForCausalLM)
    judge = build(block=YARN, kind=transformers.AutoModelForCausalLM)
    with posenc.torch.patch(model, YARN):
        ours, theirs = (one.generate(TOKENS[:, :60], max_new_tokens=12, do_sample=False) for one in (model, judge))
        assert torch.equal(ours, theirs)
        assert gap(run(torch.compile(model, fullgraph=True, backend="aot_eager")), run(judge)) < 5e-4


def test_a_scaling_that_depends_on_the_length_compiles():
    model = build(num_hidden_layers=1)
    expected = run(build(block={"rope_type": "dynamic", "factor": 2.0}, num_hidden_layers=1))
    with posenc.torch.patch(model, posenc.DynamicNtk(2, 64)):
        assert gap(run(torch.compile(model, fullgraph=True, backend="eager")), expected) < 5e-4


@pytest.mark.parametrize("dtype", [torch.int32, torch.int64, torch.float32, torch.float64])
def test_angles_are_exact_at_any_position(dtype):
    model = build().bfloat16()
    posenc.torch.patch(model, posenc.Linear(3))
    model.half()
    positions = torch.tensor([[0, 1, 2.25, -7.5, 2**24 + 1, 123_456_789.125, 2**31 - 1, -(2**31)]], dtype=torch.float64)
    positions = positions.to(dtype)
    frequencies = np.longdouble(10000) ** (-np.arange(16) / np.longdouble(16)) / 3
    angles = positions.numpy().astype(np.longdouble)[..., None] * np.tile(frequencies, 2)
    cos, sin = model.rotary_emb(torch.empty(1), positions)
    assert max(np.abs(cos.numpy() - np.cos(angles)).max(), np.abs(sin.numpy() - np.sin(angles)).max()) < 5e-7


class OnlyOnTheDevice(TorchDispatchMode):
    def __torch_dispatch__(self, operation, types, args=(), kwargs=None):
        result = operation(*args, **kwargs or {})
        for tensor in (one for one in (*args, result) if isinstance(one, torch.Tensor)):
            assert tensor.is_meta and tensor.dtype != torch.float64, operation
        return result


@pytest.mark.parametrize("family", ["llama", "qwen2_vl_text"])
@pytest.mark.parametrize("dtype", [torch.int64, torch.float32])
def test_angles_need_neither_the_host_nor_float64(family, dtype):
    """The meta device has no values, so a trip to the host raises."""
    x = torch.empty(1, dtype=torch.float16, device="meta")
    positions = torch.zeros((1, 5) if family == "llama" else (3, 1, 5), dtype=dtype, device="meta")
    moved_first, moved_later = build(family).to("meta"), build(family)
    posenc.torch.patch(moved_first, YARN)
    posenc.torch.patch(moved_later, posenc.DynamicNtk(2, 64), length=100)
    for model in (moved_first, moved_later.to("meta")):
        with OnlyOnTheDevice():
            cos, sin = model.rotary_emb(x, positions)
        assert (cos.device.type, sin.dtype, cos.shape) == ("meta", torch.float16, (1, 5, 32))


def test_the_search_runs_on_a_model():
    model = build(kind=transformers.AutoModelForCausalLM)

    def loss(policy):
        with posenc.torch.patch(model, policy):
            return run(model, labels=TOKENS)

    fit = posenc.search_long_rope(loss, dim=32, trained_length=64, length=100, population=4, rounds=0, progress=False)
    factors = {"short_factor": fit.policy.short_factors, "long_factor": fit.policy.long_factors}
    block = YARN | {"rope_type": "longrope", "factor": 100 / 64} | factors
    judge = build(block=block, kind=transformers.AutoModelForCausalLM)
    assert run(judge, labels=TOKENS).item() == pytest.approx(fit.loss, abs=1e-4)


@pytest.mark.parametrize("family", ["gpt2", "bloom", "gptj"])
def test_a_family_that_cannot_be_patched_is_refused_by_name(family):
    with pytest.raises(ValueError, match=f"cannot patch this {family} model"):
        posenc.torch.patch(build(family))


def test_a_refusal_changes_nothing():
    model = build()
    before = run(model)
    for error, scaling in [(ValueError, posenc.Linear(-1)), (ValueError, {"rope_type": "what"}), (TypeError, 4)]:
        with pytest.raises(error):
            posenc.torch.patch(model, scaling)
    with posenc.torch.patch(model), pytest.raises(ValueError, match="patched already"):
        posenc.torch.patch(model)
    assert torch.equal(run(model), before)
