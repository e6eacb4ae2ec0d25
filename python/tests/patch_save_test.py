"""A model that is saved while patched. The judge is plain Transformers, on what was saved."""

import copy
import json
import pickle

import pytest
import transformers
from tiny_models import BOTH_TYPES, FAMILIES, TINY, TOKENS, YARN, build, gap, run

import posenc
import posenc.torch

pytestmark = pytest.mark.filterwarnings("ignore::posenc.ModelWarning")
TOWER = {"hidden_size": 16, "intermediate_size": 16, "num_hidden_layers": 1, "num_attention_heads": 1}
RISING = [1.0 + pair / 4 for pair in range(16)]
LONG_ROPE = {"factor": 4, "trained_length": 64, "short_factors": [1.1] * 16, "long_factors": RISING}


def expect_to_load_as_it_runs(model, folder):
    model.save_pretrained(folder)
    loaded = type(model).from_pretrained(folder).requires_grad_(False)
    for length in (30, 100):
        assert gap(loaded(TOKENS[:, :length])[0], model(TOKENS[:, :length])[0]) < 5e-4
    return json.loads((folder / "config.json").read_text())


@pytest.mark.parametrize(
    ("scaling", "length", "rope_type", "window"),
    [
        (posenc.Yarn(4, 64), None, "yarn", 256),
        (posenc.Yarn(4, 32, beta_fast=8, attention_factor=1.3), None, "yarn", 128),
        (YARN, None, "yarn", 256),
        ('{"rope_theta": 1e6}', None, "default", 64),
        (posenc.Linear(2), None, "linear", 128),
        (posenc.Linear(0.5), None, "linear", 64),
        (posenc.Ntk(2), None, "default", 128),
        (posenc.NtkByParts(2, 64), None, "yarn", 128),
        (posenc.Llama3(2, 64), None, "llama3", 128),
        (posenc.DynamicNtk(2, 64), None, "dynamic", 64),
        (posenc.DynamicNtk(2, 40), None, "dynamic", 40),
        (posenc.DynamicNtk(2, 64), 100, "default", 100),
        (posenc.DynamicYarn(64), 100, "yarn", 100),
        (posenc.LongRope(**LONG_ROPE), None, "longrope", 256),
        (posenc.LongRope(**LONG_ROPE, short_magnitude=1, long_magnitude=1.2), 100, "longrope", 100),
        (posenc.Divisors(RISING), None, "longrope", 64),
        (posenc.Linear(2) | posenc.Magnitude(1.2), None, "longrope", 128),
        (posenc.Proportional(0.5), None, "longrope", 64),
    ],
    ids=repr,
)
def test_each_scaling_is_saved(scaling, length, rope_type, window, tmp_path):
    model = build()
    before = run(model)
    with posenc.torch.patch(model, scaling, length=length):
        assert gap(run(model), before) > 0.01
        saved = expect_to_load_as_it_runs(model, tmp_path)
        assert model.config.rope_parameters == {"rope_type": "default", "rope_theta": 10000}
    assert (saved["rope_parameters"]["rope_type"], saved["max_position_embeddings"]) == (rope_type, window)
    assert expect_to_load_as_it_runs(model, tmp_path)["rope_parameters"]["rope_type"] == "default"


@pytest.mark.parametrize("family", FAMILIES)
def test_each_family_is_saved(family, tmp_path):
    model = build(family)
    posenc.torch.patch(model, YARN | {"mscale": 1.0, "mscale_all_dim": 0.5})
    expect_to_load_as_it_runs(model, tmp_path)


def test_a_scaling_that_is_kept_removed_or_from_extend(tmp_path):
    model = build(block=YARN)
    for scaling, rope_type in [(None, "yarn"), (posenc.Scaling(), "default")]:
        with posenc.torch.patch(model, scaling):
            assert expect_to_load_as_it_runs(model, tmp_path)["rope_parameters"]["rope_type"] == rope_type
    model = build()
    with posenc.torch.patch(model, posenc.extend_json(model.config.to_dict(), 200, "ntk")):
        assert expect_to_load_as_it_runs(model, tmp_path)["max_position_embeddings"] == 200


def test_a_copy_a_part_and_a_model_around_the_patched_one(tmp_path):
    model = build(kind=transformers.AutoModelForCausalLM)
    posenc.torch.patch(model.model, YARN)
    for saved in (model, model.model, copy.deepcopy(model), pickle.loads(pickle.dumps(model))):
        assert expect_to_load_as_it_runs(saved, tmp_path)["rope_parameters"]["rope_type"] == "yarn"


def test_the_text_model_in_a_multimodal_one(tmp_path):
    vision = transformers.CLIPVisionConfig(image_size=28, patch_size=14, **TOWER)
    config = transformers.LlavaConfig(vision_config=vision, text_config=build().config, image_token_index=0)
    model = transformers.LlavaModel(config).eval().requires_grad_(False)
    posenc.torch.patch(model, YARN)
    assert expect_to_load_as_it_runs(model, tmp_path)["text_config"]["rope_parameters"]["rope_type"] == "yarn"


def test_an_encoder_that_is_not_patched_is_saved_as_it_is(tmp_path):
    text = TINY | BOTH_TYPES
    encoder = {"text_config": dict(text), "vision_config": TOWER}
    model = transformers.T5Gemma2Model(transformers.T5Gemma2Config(encoder=encoder, decoder=text, vocab_size=64)).eval()
    posenc.torch.patch(model, YARN)
    model.save_pretrained(tmp_path)
    loaded = type(model).from_pretrained(tmp_path)
    assert gap(run(loaded, decoder_input_ids=TOKENS), run(model, decoder_input_ids=TOKENS)) < 5e-4


@pytest.mark.parametrize(
    "scaling",
    [
        posenc.DynamicYarn(64),
        posenc.LongRope(**LONG_ROPE, short_magnitude=1, long_magnitude=1.2),
        posenc.DynamicNtk(2, 64) | posenc.Linear(2),
    ],
    ids=repr,
)
def test_what_no_config_can_hold_is_not_saved(scaling, tmp_path):
    model = build()
    with posenc.torch.patch(model, scaling), pytest.raises(ValueError, match="no llama config can hold.*unpatch"):
        model.save_pretrained(tmp_path / "saved")
    assert not (tmp_path / "saved").exists()


def test_a_family_that_takes_only_longrope_gets_yarn_as_that(tmp_path):
    model = build("phi3", original_max_position_embeddings=64)
    posenc.torch.patch(model, posenc.Yarn(4, 64))
    assert expect_to_load_as_it_runs(model, tmp_path)["rope_parameters"]["rope_type"] == "longrope"
