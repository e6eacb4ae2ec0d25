"""extend with a policy, against Transformers' own rotary modules, and saving its result."""

import copy
import json
import pickle

import pytest

import posenc

pytestmark = pytest.mark.filterwarnings("ignore::posenc.ModelWarning")

SIZES = {"hidden_size": 64, "num_attention_heads": 4, "num_hidden_layers": 2, "max_position_embeddings": 256}
LLAMA = {"model_type": "llama", "rope_theta": 5000.0, **SIZES}
RISING = [1 + pair / 2 for pair in range(8)]
# Each with the type of block that it becomes.
POLICIES = [
    (posenc.Scaling(), "default"),
    (posenc.Linear(3), "linear"),
    (posenc.Ntk(5), "default"),
    (posenc.DynamicNtk(2, 200), "dynamic"),
    (posenc.NtkByParts(4, 256, beta_fast=8, truncate=False), "yarn"),
    (posenc.Yarn(4, 256), "yarn"),
    (posenc.Scaling() | posenc.Yarn(6, 128, beta_fast=8, beta_slow=2, attention_factor=1.5), "yarn"),
    (posenc.Yarn(4, 256, mscale=2, mscale_all_dim=0.5), "yarn"),
    (posenc.Yarn(4, 256, mscale=2), "yarn"),
    (posenc.Yarn(4, 256, ramp="turns"), "longrope"),
    (posenc.Llama3(8, 256, low_freq_factor=2, high_freq_factor=6), "llama3"),
    (posenc.LongRope(4, 256, short_factors=[1.1] * 8, long_factors=RISING), "longrope"),
    (posenc.Divisors(RISING), "longrope"),
    (posenc.Ntk(2) | posenc.Linear(2) | posenc.Magnitude(1.2), "longrope"),
]


def expect_policy_in_transformers(config, module, policy, base=5000, layer_type=None):
    torch = pytest.importorskip("torch")
    arguments, prefix = ((layer_type,), f"{layer_type}_") if layer_type else ((), "")
    for length in (100, 201, 256, 257, 1024):
        rotary = module(config)
        rotary(torch.zeros(1), torch.tensor([[length - 1]]), *arguments)
        expected = posenc.Rope(16, base, policy).for_length(length).frequencies
        assert getattr(rotary, f"{prefix}inv_freq").tolist() == pytest.approx(list(expected.values), rel=2e-6)
        assert getattr(rotary, f"{prefix}attention_scaling") == pytest.approx(expected.magnitude, rel=1e-12)


@pytest.mark.parametrize(("policy", "block_type"), POLICIES, ids=repr)
def test_transformers_has_the_policy(policy, block_type):
    llama = pytest.importorskip("transformers.models.llama.modeling_llama")
    longer = posenc.extend_json(LLAMA, "1k", policy)
    assert longer.text == posenc.extend_json(LLAMA, 1024, scaling=policy).text
    assert posenc.diff(posenc.read_json(LLAMA, scaling=longer.scaling), longer.model).same
    config = llama.LlamaConfig.from_dict(longer.config)
    assert config.rope_parameters["rope_type"] == block_type
    expect_policy_in_transformers(config, llama.LlamaRotaryEmbedding, policy)


def test_a_family_that_lacks_the_block_gets_divisors():
    phi3 = pytest.importorskip("transformers.models.phi3.modeling_phi3")
    gemma3 = pytest.importorskip("transformers.models.gemma3.modeling_gemma3")
    policy = posenc.Yarn(4, 256, truncate=False)
    fields = LLAMA | {"model_type": "phi3", "original_max_position_embeddings": 256}
    config = phi3.Phi3Config.from_dict(posenc.extend_json(fields, 1024, policy).config)
    expect_policy_in_transformers(config, phi3.Phi3RotaryEmbedding, policy)
    fields = LLAMA | {"model_type": "gemma3_text", "head_dim": 16, "num_hidden_layers": 6}
    config = gemma3.Gemma3TextConfig.from_dict(posenc.extend_json(fields, 1024, policy).config)
    expect_policy_in_transformers(config, gemma3.Gemma3RotaryEmbedding, policy, layer_type="full_attention")
    expect_policy_in_transformers(config, gemma3.Gemma3RotaryEmbedding, None, 10000, "sliding_attention")


def test_divisors_are_those_of_the_layers_that_take_the_scaling():
    fields = {"model_type": "deepseek_v4", "num_hidden_layers": 2, "compress_ratios": [0, 4], "rope_theta": 5000}
    policy = posenc.Yarn(4, 65536, ramp="turns")
    plain, scaled = posenc.extend_json(fields | {"compress_rope_theta": 40000}, "4m", policy).model.layers
    for layer, expected in ((plain, posenc.Rope(64, 5000)), (scaled, posenc.Rope(64, 40000, policy))):
        assert list(layer.rope.for_length(1).frequencies.values) == pytest.approx(list(expected.frequencies.values))


@pytest.mark.parametrize(
    ("policy", "family", "cause"),
    [
        (posenc.DynamicYarn(256), "llama", "many lengths"),
        (posenc.DynamicNtk(2, 256) | posenc.Linear(2), "llama", "many lengths"),
        (posenc.LongRope(4, 256, [1] * 8, RISING), "phimoe", "never turns"),
        (posenc.Proportional(0.5), "llama", "stops a pair"),
        (posenc.LongRope(4, 256, RISING, RISING, short_magnitude=1), "llama", "magnitudes differ"),
        (posenc.Yarn(4, 256, ramp="turns"), "modernbert", "the layers' differ"),  # It has two bases.
    ],
)
def test_a_policy_that_no_config_holds_is_refused(policy, family, cause):
    with pytest.raises(ValueError, match=f"no config.json can express this policy: .*{cause}"):
        posenc.extend_json(SIZES | {"model_type": family}, 1024, policy)


def test_bad_arguments():
    with pytest.raises(ValueError, match="Yarn.factor is -1"):
        posenc.extend_json(LLAMA, 1024, posenc.Yarn(-1, 256))
    with pytest.raises(ValueError, match="not both"):
        posenc.extend_json(LLAMA, 1024, "yarn", scaling=posenc.Linear(2))
    with pytest.raises(ValueError, match="such as 32768 or 32k"):
        posenc.extend_json(LLAMA, "1kb")
    with pytest.raises(TypeError, match="method is a int"):
        posenc.extend_json(LLAMA, 1024, 4)


def test_save_keeps_the_rules_of_the_command(tmp_path, monkeypatch, capfd):
    (tmp_path / "config.json").write_text(json.dumps(LLAMA))
    (tmp_path / "tokenizer.json").write_text('{"version": "1.0"}')
    monkeypatch.chdir(tmp_path)
    longer = posenc.extend(".", 1024)
    longer.save("long/")
    assert (tmp_path / "long" / "config.json").read_text() == longer.text
    monkeypatch.chdir(tmp_path / "long")
    with pytest.raises(ValueError, match="is an input"):
        longer.save(tmp_path)
    with pytest.raises(ValueError, match="is an input"):
        longer.save("config.json", inputs=["."])
    with pytest.raises(ValueError, match="not a model's config"):
        longer.save(tmp_path / "tokenizer.json")
    longer.save("-")
    assert capfd.readouterr().out == longer.text


@pytest.mark.parametrize("duplicate", [copy.deepcopy, lambda value: pickle.loads(pickle.dumps(value))])
def test_results_can_be_copied(tmp_path, duplicate):
    (tmp_path / "config.json").write_text(json.dumps(LLAMA))
    longer = posenc.extend(tmp_path, 1024, "linear")
    found = posenc.diff(tmp_path, longer.model)
    assert found.notes and str(duplicate(found)) == str(found) and not duplicate(found).same
    again = duplicate(longer)
    assert (again.text, again.scaling, again.warnings) == (longer.text, longer.scaling, longer.warnings)
    assert posenc.diff(again.model, longer.model).same
    with pytest.raises(ValueError, match="is an input"):
        again.save(tmp_path)
