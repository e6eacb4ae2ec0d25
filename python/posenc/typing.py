"""The types of posenc's arguments, for annotations."""

from collections.abc import Sequence
from typing import Any, Protocol, TypeAlias


class Array(Protocol):
    """A NumPy array, a PyTorch tensor, or any other array on the CPU that numpy.from_dlpack takes."""

    def __dlpack_device__(self) -> Any: ...


Positions: TypeAlias = Array | Sequence[float] | Sequence["Positions"]
"""A range, a list, or an array of integers or float64."""
