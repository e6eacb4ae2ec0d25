"""Position encodings for LLM inference, in place on NumPy arrays and PyTorch tensors.

    rope = posenc.Rope(dim=128, base=1e6, scaling=posenc.Yarn(factor=4, trained_length=32768))
    rope.apply(range(tokens), q, k)

Bad values raise ValueError, and wrong types TypeError. `posenc.torch` has a differentiable operator, and patches
Transformers models.
"""

from importlib import metadata as _metadata

from posenc import _core
from posenc._core import *  # noqa: F403
from posenc._layer import Cache as Cache
from posenc._layer import LayerNorm as LayerNorm
from posenc._layer import RmsNorm as RmsNorm

__version__ = _metadata.version("posenc")


def _bind_methods() -> None:
    """torch.compile does not know that nanobind's methods take `self`, and calls them without it. It knows Python's."""
    for kind in vars(_core).values():
        for name, member in list(vars(kind).items()) if isinstance(kind, type) else []:
            if type(member).__name__ == "nb_method" and not name.startswith("_"):
                setattr(kind, name, _core._as_method(member))


_bind_methods()
