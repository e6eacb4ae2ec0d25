"""posenc in PyTorch: a differentiable rotation, and exact angles with any scaling for a Transformers model."""

from importlib.util import find_spec as _find_spec

if _find_spec("torch") is None:
    raise ModuleNotFoundError("posenc.torch needs PyTorch; install the extra, posenc[torch]", name="torch")

from posenc.torch._operators import Rope
from posenc.torch._patch import Patch, patch, unpatch

__all__ = ["Patch", "Rope", "patch", "unpatch"]
