"""RoPE from its definition, in NumPy's widest floats, and what the tests share."""

from pathlib import Path

import numpy as np

ROOT = Path(__file__).resolve().parents[2]
DATA = ROOT / "tests" / "data"


def noise(*shape, seed=0):
    return np.random.default_rng([seed, *shape]).uniform(-1, 1, shape).astype(np.float32)


def geometric(dim, base=10000.0):
    return base ** (-np.arange(0, dim, 2) / dim)


def rotated(positions, x, frequencies=None, magnitude=1.0, pairing="half"):
    """x is [..., tokens, heads, dim]. The positions are [..., tokens]."""
    frequencies = geometric(x.shape[-1]) if frequencies is None else np.asarray(frequencies)
    angles = np.asarray(positions, np.longdouble)[..., None, None] * frequencies
    return rotated_by(angles, x, magnitude, pairing)


def rotated_by(angles, x, magnitude=1.0, pairing="half"):
    pairs = angles.shape[-1]
    halves = np.s_[:pairs], np.s_[pairs : 2 * pairs]
    first, second = halves if pairing == "half" else (np.s_[: 2 * pairs : 2], np.s_[1 : 2 * pairs : 2])
    cos, sin = magnitude * np.cos(angles), magnitude * np.sin(angles)
    result = np.array(x, np.float64)
    a, b = result[..., first].copy(), result[..., second].copy()
    result[..., first], result[..., second] = a * cos - b * sin, b * cos + a * sin
    return result


def close(actual, expected, tolerance=1e-6):
    assert tuple(actual.shape) == tuple(expected.shape)
    np.testing.assert_allclose(np.asarray(actual, np.float64), np.asarray(expected, np.float64), rtol=0, atol=tolerance)
