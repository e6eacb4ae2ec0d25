import copy
import pickle

import numpy as np
import pytest
import transformers
from reference import close, geometric, noise, rotated, rotated_by
from transformers.modeling_rope_utils import ROPE_INIT_FUNCTIONS

import posenc

SHORT, LONG = np.linspace(1, 1.5, 32).tolist(), np.linspace(1, 9, 32).tolist()
WINDOW = {"original_max_position_embeddings": 1024}
IN_TRANSFORMERS = [
    (posenc.Linear(factor=4), {"rope_type": "linear"}),
    (posenc.DynamicNtk(factor=4, trained_length=4096), {"rope_type": "dynamic"}),
    (posenc.Yarn(factor=4, trained_length=1024), {"rope_type": "yarn", **WINDOW}),
    (
        posenc.Yarn(4, 1024, beta_fast=16, beta_slow=2, truncate=False, mscale=0.7, mscale_all_dim=1.2),
        {"rope_type": "yarn", "beta_fast": 16, "beta_slow": 2, "truncate": False, "mscale": 0.7, "mscale_all_dim": 1.2}
        | WINDOW,
    ),
    (
        posenc.Llama3(factor=4, trained_length=1024, low_freq_factor=2, high_freq_factor=6),
        {"rope_type": "llama3", "low_freq_factor": 2, "high_freq_factor": 6, **WINDOW},
    ),
    (
        posenc.LongRope(factor=4, trained_length=1024, short_factors=SHORT, long_factors=np.array(LONG)),
        {"rope_type": "longrope", "short_factor": SHORT, "long_factor": LONG, **WINDOW},
    ),
]


@pytest.mark.parametrize("length", [100, 9000])
@pytest.mark.parametrize(("policy", "block"), IN_TRANSFORMERS)
def test_policies_agree_with_transformers(policy, block, length):
    block = {"rope_theta": 5e4, "factor": 4.0, **block}
    config = transformers.LlamaConfig(head_dim=64, max_position_embeddings=4096, rope_parameters=block)
    values, magnitude = ROPE_INIT_FUNCTIONS[block["rope_type"]](config, "cpu", seq_len=length)
    ours = posenc.Rope(dim=64, base=5e4, scaling=policy).for_length(length).frequencies
    assert ours.values == pytest.approx(values.tolist(), rel=2e-6)
    assert ours.magnitude == pytest.approx(magnitude)


def test_policies_multiply():
    scaling = posenc.Ntk(3) | posenc.Divisors([1, 2, 3, 4]) | posenc.Magnitude(1.5) | posenc.Proportional(0.75)
    ours = posenc.Rope(8, scaling=scaling).frequencies
    assert ours.values == pytest.approx(geometric(8, 10000 * 3 ** (8 / 6)) / [1, 2, 3, np.inf])
    assert ours.magnitude == 1.5
    assert scaling.policies[::2] == [posenc.Ntk(3), posenc.Magnitude(1.5)]


@pytest.mark.parametrize("pairing", ["half", "interleaved"])
def test_rotates_q_and_k_exactly_at_far_positions(pairing):
    rope = posenc.Rope(dim=96, base=1e6, scaling=posenc.Yarn(factor=4, trained_length=32768), pairing=pairing)
    positions = np.random.default_rng(0).integers(-(2**31), 2**31, 100)
    q, k = noise(100, 4, 128), noise(100, 2, 96)
    expected = [rotated(positions, x, rope.frequencies.values, 1 + 0.1 * np.log(4), pairing) for x in (q, k)]
    results = rope.apply(positions, q, k)
    assert results[0] is q and results[1] is k
    close(q, expected[0])
    close(k, expected[1])


def test_rotates_the_back_of_a_head():
    x = noise(5, 2, 24)
    expected = np.concatenate([x[..., :16], rotated(range(5), x[..., 16:])], axis=-1)
    posenc.Rope(8, placement="back").apply(range(5), x)
    close(x, expected)


def test_each_pair_follows_its_axis():
    rope = posenc.Rope(16, axes=posenc.mrope_blocks([2, 3, 3]))
    coordinates, x = np.arange(21).reshape(3, 7) * 11, noise(7, 2, 16)
    expected = rotated_by((coordinates[[0, 0, 1, 1, 1, 2, 2, 2]].T * geometric(16))[:, None], x)
    rope.apply(coordinates, x)
    close(x, expected)


def test_axial_rope_has_frequencies_for_each_axis():
    rope = posenc.axial_rope([posenc.RopeAxis(4), posenc.RopeAxis(8, base=100)], "interleaved")
    assert rope.frequencies.values == pytest.approx([*geometric(4), *geometric(8, 100)])
    assert rope.axes.axis_of_pair == [0, 0, 1, 1, 1, 1]


def test_inverse_and_transpose_differ_in_the_magnitude():
    rope, x = posenc.Rope(16, scaling=posenc.Magnitude(0.5)), noise(40, 2, 16)
    inverted, transposed = x.copy(), x.copy()
    rope.invert(range(40), inverted)
    rope.transpose(range(40), transposed)
    close(inverted, rotated(-np.arange(40), x, magnitude=2))
    close(transposed, rotated(-np.arange(40), x, magnitude=0.5))


@pytest.mark.parametrize("deltas", [-7, 2.5, np.int32(9), np.arange(40) % 5])
def test_shift(deltas):
    rope, x, moved = posenc.Rope(16, scaling=posenc.Magnitude(2)), noise(40, 2, 16), np.empty((40, 2, 16), np.float32)
    expected = rotated(np.broadcast_to(deltas, 40), x)
    rope.shift_into(deltas, x, moved)
    rope.shift(deltas, x)
    close(x, expected)
    close(moved, expected)


def test_rescale_gives_the_keys_of_the_new_scaling():
    old, new, x = posenc.Rope(16), posenc.Rope(16, scaling=posenc.Linear(2)), noise(40, 2, 16)
    expected = rotated(np.arange(40) / 2, x)
    old.apply(range(40), x)
    posenc.rescale(old, new, range(40), x)
    close(x, expected)


def test_a_rope_that_depends_on_the_length_must_be_pinned():
    rope = posenc.Rope(16, scaling=posenc.DynamicYarn(trained_length=32))
    assert rope.depends_on_length and rope.next_change(5) == 33
    assert rope.same_mapping(5, 32) and not rope.same_mapping(5, 33)
    assert rope.scaling.at_length(128) == posenc.Yarn(4, 32)
    assert rope.for_length(128).frequencies == posenc.Rope(16, scaling=posenc.Yarn(4, 32)).frequencies
    with pytest.raises(ValueError, match="for_length"):
        rope.apply(range(3), noise(3, 1, 16))


def test_angles_serve_many_calls():
    rope, q, k = posenc.Rope(20), noise(70, 4, 20), noise(70, 2, 20)
    expected, copied = [rotated(range(9, 79), x) for x in (q, k)], np.empty_like(k)
    angles = rope.angles(range(9, 79))
    posenc.rotate_into(angles, rope.layout, k, copied)
    posenc.rotate(angles, rope.layout, q, k)
    close(q, expected[0])
    close(k, expected[1])
    close(copied, expected[1])
    cos, sin = angles.cos, angles.sin
    del angles
    close(cos + 2 * sin, np.cos(phases := np.outer(range(9, 79), geometric(20))) + 2 * np.sin(phases))
    assert not cos.flags.writeable
    assert rope.angles([]).cos.shape == (0, 10)


def test_ragged_angles_give_each_sequence_its_own_length():
    rope = posenc.Rope(8, scaling=posenc.DynamicNtk(factor=1, trained_length=16))
    angles = rope.ragged_angles([(range(3), 3), ([63], 64)])
    close(angles.sin, np.sin([*np.outer(range(3), geometric(8)), 63 * geometric(8, 10000 * 4 ** (8 / 6))]))


def test_tables_are_exported_and_looked_up():
    rope, table, x = posenc.Rope(16), np.empty((50, 16), np.float32), noise(3, 2, 16)
    posenc.export_table(rope, range(50), table[:, :8], table[:, 8:])
    phases = np.outer(range(50), geometric(16))
    close(table, np.hstack([np.cos(phases), np.sin(phases)]))
    expected = rotated([49, 0, 7], x)
    posenc.rotate(posenc.look_up(table[:, :8], table[:, 8:], [49, 0, 7]), rope.layout, x)
    close(x, expected)
    with pytest.raises(ValueError, match="50"):
        posenc.look_up(table[:, :8], table[:, 8:], [50])


def test_norm_and_factors():
    x, weights, factors = noise(2, 40, 3, 16), noise(16), noise(2, 40)
    normed = x / np.sqrt((x.astype(float) ** 2).mean(-1, keepdims=True) + 1e-3) * (1 + weights)
    expected = rotated(range(40), normed) * 0.25 * factors[..., None, None]
    norm = posenc.RmsNorm(weights, epsilon=1e-3, weight_offset=1)
    posenc.Rope(16).apply(range(40), x, norm=norm, factor=0.25, token_factors=factors)
    close(x, expected)
    with pytest.raises(ValueError, match="use q_norm, k_norm"):
        posenc.Rope(16).apply(range(40), x, x.copy(), norm=norm)


def test_bands():
    bands = posenc.analyze_bands(posenc.Rope(64, scaling=posenc.Yarn(4, 2048)), trained_length=2048, length=8192)
    assert (bands[0].band, bands[14].band, bands[-1].band) == ("kept", "blended", "interpolated")
    assert [band.trained_wavelength for band in bands] == pytest.approx(2 * np.pi / geometric(64))
    assert bands[-1].stretch == pytest.approx(4)


ROPES = [
    posenc.Rope(8),
    posenc.Rope.none(),
    posenc.Rope(8, 500.0, posenc.Yarn(4, 64, ramp="turns", attention_factor=1.25), "interleaved", "back"),
    posenc.Rope(8, scaling=posenc.NtkByParts(2, 64) | posenc.Magnitude(3), axes=posenc.mrope_interleaved([2, 1, 1])),
    posenc.Rope(8, scaling=posenc.DynamicNtk(2, 16)),
    posenc.Rope(8, scaling=posenc.LongRope(2, 16, [1] * 4, [2] * 4)).for_length(32),
    posenc.Rope.from_frequencies(posenc.Frequencies([0.5, 0.1, 0, 0.3], 2), axes=posenc.image_axes(8, "alternating")),
    posenc.Rope.from_frequencies(posenc.Frequencies([1, 0.01], 2)),
]


@pytest.mark.parametrize("rope", ROPES, ids=repr)
def test_a_rope_survives_pickle_copy_and_repr(rope):
    for twin in (pickle.loads(pickle.dumps(rope)), copy.deepcopy(rope), eval(repr(rope), vars(posenc).copy())):
        assert twin == rope and hash(twin) == hash(rope)
        assert (twin.frequencies, twin.layout, twin.axes) == (rope.frequencies, rope.layout, rope.axes)
        assert twin.for_length(99).frequencies == rope.for_length(99).frequencies
    assert sum(other == rope for other in ROPES) == 1


@pytest.mark.parametrize("scaling", [posenc.Scaling(), posenc.Yarn(2, 64), posenc.Ntk(2) | posenc.Linear(3)], ids=repr)
def test_a_scaling_is_a_value(scaling):
    assert pickle.loads(pickle.dumps(scaling)) == scaling == eval(repr(scaling), vars(posenc).copy())
    assert scaling != posenc.Linear(3) and scaling != 3


@pytest.mark.parametrize(
    ("error", "words", "arguments"),
    [
        (ValueError, "dim is 7", {"dim": 7}),
        (ValueError, "base", {"dim": 8, "base": float("nan")}),
        (ValueError, "'half', 'interleaved'", {"dim": 8, "pairing": "neox"}),
        (ValueError, "factor", {"dim": 8, "scaling": posenc.Linear(-1)}),
        (TypeError, "dim", {"dim": 8.5}),
        (TypeError, "scaling", {"dim": 8, "scaling": 4}),
        (ValueError, "scaling: it is not valid JSON", {"dim": 8, "scaling": "yarn"}),
        (TypeError, "pairing", {"dim": 8, "pairing": 1}),
    ],
)
def test_bad_settings(error, words, arguments):
    with pytest.raises(error, match=words):
        posenc.Rope(**arguments)
