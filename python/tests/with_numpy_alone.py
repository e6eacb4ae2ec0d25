"""Run by ./dev python in a fresh environment that has only the wheel and NumPy, beside Llama 2's config.json."""

import importlib.resources
import math

import numpy as np

import posenc

x = np.zeros((1, 1, 128), np.float32)
x[..., 0] = 1
posenc.read("config.json").layers[0].rope.apply([2**30], x)
assert np.allclose(x[0, 0, ::64], [math.cos(2**30), math.sin(2**30)], rtol=0, atol=1e-6)
assert all((importlib.resources.files(posenc) / name).is_file() for name in ("py.typed", "_core.pyi"))
try:
    import posenc.torch
except ImportError as error:
    assert "posenc[torch]" in str(error)
else:
    raise AssertionError("this environment has PyTorch")
