"""Cached decoding under a scaling that depends on the length.

A first layer's keys do not depend on their context. So in a model of one layer, a cache that is rescaled must give
what a call without a cache gives, and the judge is Transformers with the scaling in its config.
"""

import copy
import gc
import pickle
import weakref
from concurrent.futures import ThreadPoolExecutor

import pytest
import torch
import transformers
from reference import ROOT
from tiny_models import FAMILIES, TOKENS, build, gap

import posenc
import posenc.torch

DYNAMIC = {"rope_type": "dynamic", "factor": 4.0}
pytestmark = pytest.mark.filterwarnings("ignore::posenc.ModelWarning", "ignore:.*past_key_values:FutureWarning")


def one_layer(family="llama", block=None, **settings):
    if "layer_types" in FAMILIES.get(family, {}):
        settings["layer_types"] = ["full_attention"]
    return build(family, block, num_hidden_layers=1, **settings)


def decode(model, first, last, cache=None, tokens=TOKENS):
    """Feeds the tokens before `first` at once, unless the cache has them, and the others one by one."""
    if cache is None or cache.get_seq_length() == 0:
        cache = model(tokens[:, :first], past_key_values=cache, use_cache=True).past_key_values
    for at in range(first, last):
        output = model(tokens[:, at : at + 1], past_key_values=cache, use_cache=True)
    return output[0][:, -1], cache


def judged(length, family="llama", block=DYNAMIC, tokens=TOKENS, **settings):
    return one_layer(family, block, **settings)(tokens[:, :length], use_cache=False)[0][:, -1]


@pytest.mark.parametrize("family", [*FAMILIES, "granite_swa"])  # The last has a list of rotary embeddings.
def test_every_layout_of_cached_keys(family):
    model = one_layer(family)
    with posenc.torch.patch(model, DYNAMIC):
        assert gap(decode(model, 62, 72)[0], judged(72, family)) < 5e-4
    assert gap(decode(one_layer(family, DYNAMIC), 62, 72)[0], judged(72, family)) > 0.01


@pytest.mark.parametrize("family", ["llama", "nanochat"])  # The second has a norm after the rotation.
def test_a_magnitude_that_changes(family):
    model = one_layer(family)
    yarn = {"rope_type": "yarn", "factor": 100 / 64, "original_max_position_embeddings": 64}
    with posenc.torch.patch(model, posenc.DynamicYarn(64)):
        assert gap(decode(model, 90, 100)[0], judged(100, family, yarn)) < 5e-4


def test_the_configs_own_longrope():
    factors = {"short_factor": [1.0] * 16, "long_factor": [1.0 + pair for pair in range(16)]}
    block = {"rope_type": "longrope", "factor": 4.0, "original_max_position_embeddings": 64} | factors
    model = one_layer(block=block)
    with posenc.torch.patch(model):
        assert gap(decode(model, 62, 68)[0], judged(68, block=block)) < 5e-4


@pytest.mark.parametrize("window", [None, 20, 70])
@pytest.mark.parametrize("is_static", [False, True])
def test_static_and_sliding_caches(is_static, window):
    model = one_layer("mistral", sliding_window=window)
    cache = transformers.StaticCache(model.config, 100) if is_static else None
    with posenc.torch.patch(model, DYNAMIC):
        for first in (66, 62):
            assert gap(decode(model, first, 75, cache)[0], judged(75, "mistral", sliding_window=window)) < 5e-4
            if is_static:
                cache.reset()


def test_a_cache_that_is_cropped_copied_or_filled_before():
    model = one_layer()
    _, before = decode(model, 60, 64)
    _, too_long = decode(model, 70, 71)
    with posenc.torch.patch(model, DYNAMIC):
        assert gap(decode(model, 64, 70, before)[0], judged(70)) < 5e-4
        _, cache = decode(model, 80, 90)
        for again in (copy.deepcopy(cache), pickle.loads(pickle.dumps(cache))):
            again.batch_select_indices(torch.tensor([1]))
            assert gap(decode(model, 90, 92, again, TOKENS[1:])[0], judged(92)[1:]) < 5e-4
        cache.crop(-50)
        assert gap(decode(model, 40, 42, cache)[0], judged(42)) < 5e-4
        with pytest.raises(ValueError, match="without this patch.*length="):
            decode(model, 71, 72, too_long)


@pytest.mark.parametrize(("family", "shape"), [("llama", (2, 80)), ("qwen2_vl_text", (3, 2, 80))])
def test_rows_keep_their_own_positions_when_they_move(family, shape):
    positions = torch.randint(1, 3, shape, generator=torch.Generator().manual_seed(0)).cumsum(-1)
    mask = torch.ones(2, 80, dtype=torch.long)
    mask[0, :7] = mask[1, 30:35] = 0
    expected = one_layer(family, DYNAMIC)(TOKENS[:, :80], mask, positions, use_cache=False)[0][:, -1]
    model = one_layer(family)
    with posenc.torch.patch(model, DYNAMIC):
        cache = model(TOKENS[:, :70], mask[:, :70], positions[..., :70], use_cache=True).past_key_values
        cache.batch_repeat_interleave(2)
        cache.reorder_cache(torch.tensor([3, 2, 1, 0]))
        cache.batch_select_indices(torch.tensor([0, 3]))
        found = model(TOKENS[:, 70:80].flip(0), mask.flip(0), positions[..., 70:].flip(-2), past_key_values=cache)
    assert gap(found[0][:, -1].flip(0), expected) < 5e-4


@pytest.mark.parametrize("options", [{}, {"num_beams": 2}, {"cache_implementation": "static"}])
def test_generate_with_padding(options):
    model = one_layer(kind=transformers.AutoModelForCausalLM)
    judge = one_layer(block=DYNAMIC, kind=transformers.AutoModelForCausalLM)
    mask = torch.ones(2, 60, dtype=torch.long)
    mask[0, :9] = 0
    settings = {"attention_mask": mask, "min_new_tokens": 14, "max_new_tokens": 14, "do_sample": False}
    expected = judge.generate(TOKENS[:, :60], use_cache=False, num_beams=options.get("num_beams", 1), **settings)
    with posenc.torch.patch(model, DYNAMIC):
        assert torch.equal(model.generate(TOKENS[:, :60], **settings, **options), expected)


def test_threads_do_not_see_each_others_positions():
    model = one_layer()
    with posenc.torch.patch(model, DYNAMIC):
        _, cache = decode(model, 70, 71)

        def let_another_thread_decode(*_):
            hook.remove()
            with ThreadPoolExecutor() as pool:
                assert gap(pool.submit(decode, model, 90, 92).result()[0], judged(92)) < 5e-4

        hook = model.layers[0].register_forward_pre_hook(let_another_thread_decode)
        assert gap(decode(model, 71, 72, cache)[0], judged(72)) < 5e-4


def test_a_compiled_model_rescales_too():
    model = one_layer()
    with posenc.torch.patch(model, DYNAMIC):
        assert gap(decode(torch.compile(model, backend="eager"), 66, 68)[0], judged(68)) < 5e-4


def test_keys_that_are_no_plain_rotation_are_refused_until_the_length_is_pinned():
    model = one_layer("hunyuan_v1_dense", head_dim=32)  # Its norm, with weights, comes after the rotation.
    model.layers[0].self_attn.key_layernorm.weight.copy_(torch.linspace(0.5, 2, 32))
    with posenc.torch.patch(model, DYNAMIC):
        _, cache = decode(model, 60, 64)
        with pytest.raises(ValueError, match="cannot rescale the cached keys.*length="):
            decode(model, 64, 65, cache)
    with posenc.torch.patch(model, DYNAMIC, length=70):
        assert gap(decode(model, 60, 70)[0], model(TOKENS[:, :70])[0][:, -1]) < 5e-4


def test_nothing_is_left_behind():
    model = one_layer()
    stale = decode(model, 62, 70)[0]
    with posenc.torch.patch(model, DYNAMIC):
        twin = copy.deepcopy(model)
        gc.disable()
        try:
            cache = weakref.ref(decode(model, 62, 68)[1])
            assert cache() is None
        finally:
            gc.enable()
    assert gap(decode(twin, 62, 70)[0], judged(70)) < 5e-4
    posenc.torch.unpatch(twin)
    assert torch.equal(decode(model, 62, 70)[0], stale) and torch.equal(decode(twin, 62, 70)[0], stale)


def test_bfloat16_does_not_drift():
    """After 250 steps that each change the frequencies, attention still gets keys within three roundings."""
    tokens = torch.randint(3, 64, (1, 314), generator=torch.Generator().manual_seed(1))
    seen = []

    def attention(module, query, keys, *rest, **options):
        seen.append(keys.float())
        return query.transpose(1, 2), None

    transformers.AttentionInterface.register("shows_keys", attention)
    model = one_layer().bfloat16()
    model.config._attn_implementation = "shows_keys"
    with posenc.torch.patch(model, DYNAMIC):
        decode(model, 64, 314, tokens=tokens)
        model(tokens, use_cache=False)
    assert ((seen[-2] - seen[-1]).norm(dim=-1) / seen[-1].norm(dim=-1)).max() < 3 * 2**-8


def test_a_trained_model_decodes_as_well_as_it_would_without_a_cache():
    folder = ROOT / "examples" / "engine" / "model"
    model = transformers.AutoModelForCausalLM.from_pretrained(folder, dtype=torch.float32).requires_grad_(False)
    tokens = torch.tensor(list((folder / "evaluation.txt").read_bytes()[:2048])).view(2, 1024)
    with posenc.torch.patch(model, posenc.DynamicNtk(8, 128)):
        cached = decode(model, 128, 200, tokens=tokens)[0]
        fresh = model(tokens[:, :200], use_cache=False).logits[:, -1]
    assert gap(cached.softmax(-1), fresh.softmax(-1)) < 0.05
