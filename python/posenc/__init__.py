"""Position encodings for LLM inference, in place on NumPy arrays and PyTorch tensors.

    layer = posenc.read(folder).layers[0]
    q, k = layer.rope.apply(positions, q, k, v, q_norm=layer.q_norm.with_weights(q_weight),
                            k_norm=layer.k_norm.with_weights(k_weight), k_cache=keys, v_cache=values, slots=slots)

Bad values raise ValueError, and wrong types TypeError. `posenc.torch` has that call for torch.compile, a
differentiable rotation, and `patch` for Transformers models.
"""

import ctypes as _ctypes
from importlib import metadata as _metadata

from posenc import _core
from posenc._core import *  # noqa: F403
from posenc._layer import Cache as Cache
from posenc._layer import LayerNorm as LayerNorm
from posenc._layer import RmsNorm as RmsNorm

__version__ = _metadata.version("posenc")


def _bind_methods() -> None:
    """torch.compile does not know that nanobind's methods take `self`, and calls them without it. It knows Python's."""
    # The stable ABI lacks this function, so the extension cannot call it.
    as_method = _ctypes.PYFUNCTYPE(_ctypes.py_object, _ctypes.py_object)(("PyInstanceMethod_New", _ctypes.pythonapi))
    for kind in vars(_core).values():
        for name, member in list(vars(kind).items()) if isinstance(kind, type) else []:
            if type(member).__name__ == "nb_method" and not name.startswith("_"):
                setattr(kind, name, as_method(member))


_bind_methods()
