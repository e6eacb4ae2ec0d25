"""Qwen2.5-VL: a prompt with an image is rotated, and a bug in a hand-written kernel is found."""

import json

import numpy as np
import pytest

import posenc

CONFIG = {
    "model_type": "qwen2_5_vl",
    "hidden_size": 2048,
    "num_attention_heads": 16,
    "num_hidden_layers": 36,
    "max_position_embeddings": 128000,
    "rope_theta": 1000000.0,
    "rope_scaling": {"type": "mrope", "mrope_section": [16, 24, 24]},
    "vision_config": {"hidden_size": 1280, "num_heads": 16, "spatial_merge_size": 2, "tokens_per_second": 2},
}


def kernel(coordinates, x, sections=(16, 24, 24), base=1e6):
    angles = (np.repeat(coordinates, sections, axis=0).T * base ** (-np.arange(64) / 64))[:, None]
    a, b = x[..., :64], x[..., 64:]
    return np.concatenate([a * np.cos(angles) - b * np.sin(angles), b * np.cos(angles) + a * np.sin(angles)], -1)


@pytest.fixture
def model(tmp_path):
    (tmp_path / "config.json").write_text(json.dumps(CONFIG))
    return posenc.read(tmp_path, strict=True)


def test_a_prompt_with_an_image(model):
    coordinates, next_position = model.prompt_positions(
        [posenc.Text(2), posenc.Image(rows=2, columns=3), posenc.Text(1)]
    )
    assert coordinates.tolist() == [
        [0, 1, 2, 2, 2, 2, 2, 2, 5],
        [0, 1, 2, 2, 2, 3, 3, 3, 5],
        [0, 1, 2, 3, 4, 2, 3, 4, 5],
    ]
    assert next_position == 6

    q = np.random.default_rng(0).uniform(-1, 1, (9, 16, 128)).astype(np.float32)
    expected = kernel(coordinates, q)
    model.layers[0].rope.for_length(9).apply(coordinates, q)
    np.testing.assert_allclose(q, expected, atol=1e-6)


def test_a_bug_in_a_kernel(model):
    rope = model.layers[0].rope
    assert posenc.diagnose(kernel, rope, head_dim=128, length=32768, dtype="float32", exact_angles=True, heads=4).ok

    report = posenc.diagnose(lambda at, x: kernel(at, x, base=1e4), rope, head_dim=128, length=32768, dtype="bfloat16")
    assert isinstance(report, posenc.Diagnosis) and not report.ok
    assert [fault.kind for fault in report.faults] == ["frequencies"]
    assert isinstance(report.faults[0], posenc.Fault) and report.faults[0].message in str(report)
    assert not posenc.diagnose(lambda at, x: kernel(at, x, (24, 24, 16)), rope, head_dim=128, length=32768).ok
    assert 0 < posenc.rotation_tolerance(rope, "float32", position=1000, exact_angles=True) < 1e-5
