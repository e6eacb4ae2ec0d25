"""Every name of the Python package. With one pair, the frequency is 1: (1, 0) at position p becomes (cos p, sin p)."""

import json
import math
import pickle

import numpy as np
import pytest
import torch
import transformers

import posenc
import posenc.torch
import posenc.typing

ROPE = posenc.Rope(dim=2)
LLAMA = {"model_type": "llama", "head_dim": 4, "num_hidden_layers": 2, "rope_theta": 100, "max_position_embeddings": 64}


def near(expected, tolerance=1e-5):
    return pytest.approx(np.asarray(expected, float), abs=tolerance)


def unit():
    return np.array([[[1, 0]]], np.float32)


def at(position, size=1):
    return near([[[size * math.cos(position), size * math.sin(position)]]])


def zeros(*shape):
    return np.zeros(shape, np.float32)


def members(record, **expected):
    assert {name: getattr(record, name) for name in expected} == expected


def made(kind, **fields):
    record = kind(**fields)
    members(record, **fields)
    return record


def test_policies():
    ramp = {"trained_length": 64, "beta_fast": 8, "beta_slow": 1, "truncate": False, "ramp": "turns"}
    magnitude = {"attention_factor": 1.5, "mscale": 1, "mscale_all_dim": 1}
    both = {"short_factors": [1, 1], "long_factors": [1, 4], "short_magnitude": 1, "long_magnitude": 1}
    slowed_by_4 = [
        made(posenc.Linear, factor=4),
        made(posenc.Ntk, factor=4),
        made(posenc.DynamicNtk, factor=1, trained_length=64).at_length(256),
        made(posenc.NtkByParts, factor=4, **ramp),
        made(posenc.Yarn, factor=4, **ramp, **magnitude),
        made(posenc.DynamicYarn, **ramp, **magnitude).at_length(256),
        made(posenc.Llama3, factor=4, trained_length=64, low_freq_factor=1, high_freq_factor=4),
        made(posenc.LongRope, factor=4, trained_length=64, **both),
        made(posenc.Divisors, factors=[1, 4]) | made(posenc.Proportional, share=1) | made(posenc.Magnitude, factor=2),
    ]
    for scaling in slowed_by_4:
        assert isinstance(scaling, posenc.Scaling)
        assert posenc.Rope(4, base=1e4, scaling=scaling).for_length(256).frequencies.values[1] == near(0.0025, 1e-9)
    assert len(slowed_by_4[-1].policies) == 3
    assert slowed_by_4[-2].depends_on_length and slowed_by_4[-2].next_change(length=1) == 65
    assert posenc.Yarn(math.e, 64, mscale_all_dim=1).softmax_scale_factor == near(1.21)


def test_settings():
    rope = posenc.Rope(4, 100, posenc.DynamicNtk(2, 64), pairing="interleaved", placement="back", axes=None)
    members(rope, dim=4, base=100, scaling=posenc.DynamicNtk(2, 64), depends_on_length=True)
    assert rope.layout == made(posenc.Layout, pairing="interleaved", placement="back")
    assert rope.with_layout(posenc.Layout()).layout.pairing == "half" and rope.trained_frequencies == near([1, 0.1])
    assert rope.next_change(1) == 65 and not rope.same_mapping(length=64, other_length=65)
    assert pickle.loads(pickle.dumps(rope)) == rope and posenc.Rope.none().dim == 0

    axes = made(posenc.Axes, count=2, axis_of_pair=[0, 1], frequency_of_pair=[0, 0])
    own = posenc.Rope.from_frequencies(made(posenc.Frequencies, values=[2, 3], magnitude=4), "half", "front", axes)
    assert own.axes == axes == posenc.image_axes(dim=4, frequencies="shared")
    assert posenc.mrope_blocks(sections=[2, 1, 1]).axis_of_pair == [0, 0, 1, 2]
    assert posenc.mrope_interleaved(sections=[2, 1, 1]).axis_of_pair == [0, 1, 2, 0]

    band = posenc.analyze_bands(posenc.Rope(4, 400), trained_length=8, length=8, factor=0, base_ratio=4)[1]
    assert isinstance(band, posenc.PairBand) and band.band == "interpolated" and not band.reaches_unseen_angles
    assert [band.trained_wavelength, band.wavelength, band.stretch] == near([20 * math.pi, 40 * math.pi, 2])
    assert posenc.instruction_set() and posenc.__version__


def test_rotation():
    q: posenc.typing.Array = unit()
    positions: posenc.typing.Positions = [3]
    k, out = unit(), unit()
    ROPE.apply(positions=positions, q=q, k=k, heads_first=True)
    ROPE.shift(deltas=2, keys=k)
    assert q == at(3) and k == at(5)
    ROPE.invert([1], heads=q)
    ROPE.transpose([1], q=q, k=k)
    ROPE.shift_into([6], source=q, destination=out)
    assert out == at(7) and k == at(4)
    posenc.rescale(from_rope=ROPE, to_rope=posenc.Rope(2, scaling=posenc.Linear(2)), positions=[4], keys=k)
    norm = posenc.RmsNorm(weights=np.ones(2, np.float32), epsilon=1e-12, weight_offset=1)
    ROPE.apply_into([1], source=k, destination=out, norm=norm, factor=0.5, token_factors=np.float32([3]))
    assert out == at(3, 3 * math.sqrt(2))
    assert norm.weights.size == 2 and norm.epsilon < 1e-11 and norm.weight_offset == 1

    angles = ROPE.angles(range(2, 3))
    assert isinstance(angles, posenc.Angles) and (angles.tokens, angles.dim) == (1, 2)
    assert [angles.cos[0, 0], angles.sin[0, 0]] == near([math.cos(2), math.sin(2)])
    cos, sin = zeros(8, 1), zeros(8, 1)
    posenc.export_table(ROPE, range(8), cos=cos, sin=sin)
    posenc.rotate(posenc.look_up(cos, sin, positions=[7], axes=None), layout=ROPE.layout, q=q)
    posenc.rotate_into(ROPE.ragged_angles([([2], 3)]), ROPE.layout, source=q, destination=out)
    assert out == at(10)


def test_caches():
    pool, out = zeros(2, 1, 4, 2), unit()
    cache = posenc.Cache(data=pool, format="f32", order="head_slot_channel")
    members(cache, format="f32", order="head_slot_channel", pages=2, page_size=4, heads=1, dim=2, scale=1)
    assert cache.data is pool
    posenc.store(source=unit(), cache=cache, slots=[0])
    ROPE.apply_into([2], source=unit(), cache=cache, slots=[1])
    posenc.rotate_into(ROPE.angles([3]), ROPE.layout, source=unit(), cache=cache, slots=[2])
    ROPE.shift([1, 2, 3], cache=cache, slots=range(3))
    posenc.rescale(ROPE, posenc.Rope(2, scaling=posenc.Linear(2)), [6], cache=cache, slots=[2])
    ROPE.shift_into(5, source=cache, source_slots=[2], destination=cache, destination_slots=[7])
    posenc.load(cache=cache, slots=[7], destination=out)
    assert out == at(8)
    ROPE.apply_into([1], cache=cache, slots=[1], destination=out)
    assert out == at(5)
    posenc.rotate_into(ROPE.angles([1]), ROPE.layout, cache=cache, slots=[0], destination=out)
    assert out == at(2)

    codes = np.zeros((1, 1, 1, 2), np.uint8)
    fp8 = posenc.Cache(codes, "f8_e4m3", head_scales=np.float32([0.5]))
    posenc.store(unit(), fp8, [0])
    assert codes.item(0) == 0x40 and fp8.head_scales[0] == 0.5
    i8 = posenc.Cache(codes, "i8", token_scales=zeros(1, 1, 1))
    posenc.store(unit(), i8, [0])
    assert codes.item(0) == 127 and i8.token_scales.item() == near(1 / 127)


def test_added_encodings():
    x = zeros(1, 2)
    sinusoidal = posenc.Sinusoidal(2, 1e4, None, layout="cosines_first", exponent="paper", offset=1, padding_row=None)
    members(sinusoidal, dim=2, depends_on_length=False)
    sinusoidal.for_length(4).fill([1], table=x)
    sinusoidal.add([1], embeddings=x)
    assert x[None] == at(2, 2) and sinusoidal.frequencies.values == [1]

    table, x = np.float32([[9], [0], [2]]), zeros(1, 1)
    learned = posenc.Learned(table=table, offset=1, rows=3)
    learned.add([1], embeddings=x)
    assert (learned.dim, learned.length, x.item()) == (1, 2, 2)
    longer = zeros(4, 1)
    posenc.resize_table(source=table, destination=longer, alignment="corners", offset=1)
    assert longer[:, 0] == near([9, 0, 1, 2])
    assert posenc.positions_from_mask(mask=[0, 1, 1], first=2, padding=1).tolist() == [1, 2, 3]

    scores = zeros(1, 1, 1)
    alibi = posenc.Alibi(heads=1, max_bias=1, scale=1, factor=1, form="symmetric", shard=0, shards=1)
    alibi.add(queries=[4], keys=[0], scores=scores, first_head=0, heads_first=True)
    assert alibi.slopes[0] == 0.5 and scores.item() == -2
    buckets = {"buckets": 4, "max_distance": 8, "bidirectional": False}
    assert posenc.RelativeBuckets(**buckets).bucket(distance=-1) == 1
    posenc.BucketBias(table=longer, **buckets).add([0], [0], scores)
    shaw = posenc.Shaw(table=table, left=1, right=1, scale=1)
    shaw.add_key_term([0], [5], q=np.ones((1, 1, 1), np.float32), scores=scores)
    output = zeros(1, 1, 1)
    shaw.add_value_term([0], [5], weights=scores, output=output)
    assert (shaw.dim, scores.item(), output.item()) == (1, 9, 18)

    temperature = made(posenc.QueryTemperature, beta=0.5, trained_length=8, offset=1)
    assert temperature.factors([7]) == near([1 + math.log(2) / 2]) and posenc.QueryTemperature.none().factors([7]) == 1


def test_prompts_and_towers():
    rule = made(posenc.PromptRule, style="qwen3_omni", positions_per_second=1.5, seconds_per_chunk=2)
    members(rule, axes=3, fractional=True)
    video = made(posenc.Video, frames=2, rows=1, columns=1, seconds_per_frame=1, audio_tokens=0)
    assert posenc.prompt_positions(rule=rule, prompt=[made(posenc.Audio, tokens=1), video])[0][0, 2] == 2.5
    assert (
        posenc.prompt_positions(
            posenc.PromptRule(), [made(posenc.Text, tokens=2), made(posenc.Image, rows=2, columns=3)]
        )[1]
        == 8
    )

    vision = {"model_type": "qwen3_vl", "hidden_size": 1024, "num_heads": 16, "num_position_embeddings": 2304}
    tower = posenc.read_json({"model_type": "qwen3_vl", "text_config": {}, "vision_config": vision}).vision
    members(tower, family="qwen3_vl_vision", unsupported="", patch_size=16, width=1024, head_dim=64, base=10000)
    assert isinstance(tower, posenc.VisionTower) and tower.ropes[0].dim == 64 and tower.axis_table_rows == 0
    assert isinstance(tower.table, posenc.GridTable) and tower.table.grid == made(posenc.Grid, rows=48, columns=48)
    assert tower.table.resize.interpolation == "bilinear" and tower.patches.merge == 2
    assert tower.patch_coordinates(grid=posenc.Grid(2, 4))[1].tolist() == [0, 1, 0, 1, 2, 3, 2, 3]
    extra = {"leading_tokens": 1, "trailing_tokens": 0}
    layout = made(posenc.PatchLayout, merge=1, attention_window=2, numbering="from_0", **extra)
    assert posenc.patch_coordinates(layout, posenc.Grid(2, 4), frames=2, by_attention_window=True)[1, 14] == 2

    options, resized = (
        made(posenc.ResizeGridOptions, interpolation="bicubic", alignment="corners", antialias=False, **extra),
        zeros(4, 1),
    )
    posenc.resize_grid(
        np.float32([[7], [0], [1]]),
        from_grid=posenc.Grid(1, 2),
        destination=resized,
        to_grid=posenc.Grid(1, 3),
        options=options,
    )
    assert resized[:, 0] == near([7, 0, 0.5, 1])
    slow = made(posenc.RopeAxis, dim=4, base=100, scaling=posenc.Linear(2))
    assert posenc.axial_rope(
        [posenc.RopeAxis(2), slow], pairing="interleaved", placement="front"
    ).frequencies.values == near([1, 0.5, 0.05])


def test_models(tmp_path):
    (tmp_path / "config.json").write_text(json.dumps(LLAMA))
    model = posenc.read(path=tmp_path, family="llama", scaling={"rope_type": "linear", "factor": 2}, strict=False)
    members(model, family="llama", trained_length=64, warnings=[], doubts=[], vision=None, permuted_weights=False)
    assert isinstance(model, posenc.ModelPositions) and model.configured_length >= 64 and model.prompt_rule.axes == 1
    layer = model.layers[1]
    members(layer, head_dim=4, rotary_offset=0, softmax_scale_factor=1, base=100, trained_base=100, type="")
    members(layer, scaling="linear", factor=2, sliding_window=0, attention_chunk=0, angles_group=0, indexer=None)
    assert isinstance(layer, posenc.LayerPositions) and layer.query_temperature.beta == 0

    indexer = posenc.read_json({"model_type": "deepseek_v32"}).layers[0].indexer
    assert isinstance(indexer, posenc.IndexerPositions) and indexer.head_dim == 128 and indexer.angles_group >= 0
    assert indexer.rope.layout.pairing == "half"
    t5 = posenc.read_json(config='{"model_type": "t5"}')
    members(t5.added, learned=None, sinusoidal=None, alibi=None)
    assert isinstance(t5.added, posenc.AddedPositions) and t5.encoder.buckets["bidirectional"]
    with pytest.raises(ValueError, match="rope_wobble"):  # A warning in 0.2. The changelog has this break.
        posenc.read_json(LLAMA | {"rope_wobble": 3})

    longer = posenc.extend(tmp_path, length=256, method="yarn", scaling=None, family=None, strict=True)
    assert isinstance(longer, posenc.ExtendedConfig) and json.loads(longer.text)["rope_scaling"]["factor"] == 4
    assert longer.warnings == [] and posenc.diff(a=longer.model, b=posenc.extend_json(LLAMA, 256).model).same
    found = posenc.diff(tmp_path, longer.model)
    assert isinstance(found, posenc.ModelDiff) and not found.same and found.notes
    first = found.differences[0]
    assert isinstance(first, posenc.Difference) and first.layers == [0, 1] and first.subject and first.message


def test_search():
    sizes = {"population": 4, "rounds": 2, "survivors": 2, "mutants": 2, "crossovers": 2, "patience": 0}
    rest = {"base": 100, "previous": None, "magnitude": 1, "seed": 1, "mutation_probability": 0.5, "headroom": 1.25}
    fit = posenc.search_long_rope(
        lambda policy: policy.long_factors[1], dim=4, trained_length=64, length=256, progress=False, **sizes, **rest
    )
    assert isinstance(fit, posenc.LongRopeFit) and fit.rounds == 2 and fit.evaluations >= 3
    assert fit.loss == json.loads(posenc.long_rope_json(policy=fit.policy, base=100))["long_factor"][1]


def test_torch():
    x = torch.tensor(unit(), requires_grad=True)
    posenc.torch.Rope(ROPE, heads_first=False)(torch.tensor([3]), x)[..., 0].sum().backward()
    assert x.grad.numpy() == at(-3)

    sizes = {"vocab_size": 8, "hidden_size": 4, "intermediate_size": 4, "num_hidden_layers": 1}
    model = transformers.LlamaModel(transformers.LlamaConfig(num_attention_heads=2, **sizes))

    def cosine():
        return model.rotary_emb(x, torch.tensor([[4]]))[0][0, 0, 0].item()

    with posenc.torch.patch(model, scaling=posenc.Linear(2), length=8) as patch:
        assert isinstance(patch, posenc.torch.Patch) and cosine() == near(math.cos(2))
        patch.undo()
    posenc.torch.patch(model, {"rope_type": "linear", "factor": 4})
    assert cosine() == near(math.cos(1))
    posenc.torch.unpatch(model)
    assert cosine() == near(math.cos(4))
