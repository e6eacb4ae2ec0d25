"""The judge is the same model in Transformers, with the scaling in its config."""

import copy

import pytest
import torch
import transformers

import posenc
import posenc.torch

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

pytestmark = pytest.mark.filterwarnings("ignore::posenc.ModelWarning")


def build(family="llama", block=None, kind=transformers.AutoModel):
    config = transformers.AutoConfig.for_model(family, **copy.deepcopy(TINY | FAMILIES.get(family, {})))
    if block:
        config.rope_parameters.get("full_attention", config.rope_parameters).update(block)
    torch.manual_seed(0)
    return kind.from_config(config).eval().requires_grad_(False)


def run(model, **arguments):
    return model(TOKENS, use_cache=False, **arguments)[0]


def gap(a, b):
    return (a - b).abs().max().item()


@pytest.mark.parametrize("family", FAMILIES)
def test_own_angles_a_scaling_and_undo(family):
    model = build(family)
    before, keys, scaled = run(model), list(model.state_dict()), run(build(family, YARN))
    assert gap(before, scaled) > 0.1
    with posenc.torch.patch(model):
        assert gap(run(model), before) < 5e-4
        assert list(model.state_dict()) == keys
    for scaling in (YARN, posenc.Yarn(4, 64)):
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


def test_tables_take_the_models_dtype_and_device():
    model = build().bfloat16()
    posenc.torch.patch(model)
    assert run(model).dtype == torch.bfloat16
    cos, sin = model.to("meta").rotary_emb(torch.empty(1, dtype=torch.float16, device="meta"), torch.arange(5)[None])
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
