"""An operator takes only tensors, numbers and text, so a Rope and the fused call's keywords travel as those."""

import functools
import json
from typing import Any

import torch

import posenc


def encode(rope: posenc.Rope) -> str:
    return json.dumps(rope.__getstate__())


@functools.cache  # For good: a captured CUDA graph may use a Rope's device memory for as long as it lives.
def decode(text: str) -> posenc.Rope:
    rope = posenc.Rope.__new__(posenc.Rope)
    rope.__setstate__(json.loads(text))
    return rope


_MEMBERS = {
    "RmsNorm": ("weights", "epsilon", "weight_offset", "after_rotation", "across_heads"),
    "LayerNorm": ("weights", "bias", "epsilon", "across_heads"),
    "Cache": ("data", "_format", "order", "scale", "head_scales", "token_scales", "hadamard"),
}
_WRITTEN = ("q_out", "k_out", "v_out", "k_cache", "v_cache", "data", "token_scales")


class Packed:
    """Keywords as lists of operands, and JSON that says where each belongs. torch.compile traces this."""

    def __init__(self, keywords: dict[str, Any]) -> None:
        self.written: list[torch.Tensor] = []
        self.read: list[torch.Tensor] = []
        self.integers: list[int] = []
        self.floats: list[float] = []
        q_in_place = keywords.get("q_out") is None
        k_in_place = keywords.get("k_out") is None and not keywords.get("cache_only", False)
        self._written = _WRITTEN + (("q",) if q_in_place else ()) + (("k",) if k_in_place else ())
        self.json = "{" + ",".join([f'"{name}":{self._add(name, value)}' for name, value in keywords.items()]) + "}"

    def _add(self, name: str, value: Any) -> str:
        if value is None:
            return "null"
        if isinstance(value, bool):
            return "true" if value else "false"
        if isinstance(value, str):
            return f'"{value}"'
        if isinstance(value, (posenc.RmsNorm, posenc.LayerNorm, posenc.Cache)):
            kind = (
                "Cache"
                if isinstance(value, posenc.Cache)
                else "RmsNorm"
                if isinstance(value, posenc.RmsNorm)
                else "LayerNorm"
            )
            members = [self._add(member, getattr(value, member)) for member in _MEMBERS[kind]]
            return f'["{kind}",[' + ",".join(members) + "]]"
        if isinstance(value, (int, torch.SymInt)):
            return self._append("integers", value)
        if isinstance(value, (float, torch.SymFloat)):
            return self._append("floats", value)
        if not isinstance(value, torch.Tensor):
            raise TypeError(f"{name} is a {type(value).__name__}; in a traced call it must be a tensor")
        if name in ("weights", "bias", "scale", "head_scales", "q_scale", "k_scale", "v_scale"):
            return self._append("read", value.detach() if value.requires_grad else value)
        if value.requires_grad:
            raise ValueError(f"{name} requires a gradient, which apply_ would not record; call the module instead")
        return self._append("written" if name in self._written else "read", value)

    def _append(self, operands: str, value: Any) -> str:
        getattr(self, operands).append(value)
        return f'["{operands}",{len(getattr(self, operands)) - 1}]'


_parse = functools.lru_cache(maxsize=1024)(json.loads)


def unpack(text: str, **operands: list[Any]) -> dict[str, Any]:
    """The keywords that a Packed was made from."""

    def value_of(entry: Any) -> Any:
        if type(entry) is not list:
            return entry
        kind, where = entry
        if kind in operands:
            return operands[kind][where]
        made = object.__new__(getattr(posenc, kind))  # The call checks it.
        made.__dict__.update(zip(_MEMBERS[kind], map(value_of, where), strict=True))
        return made

    return {name: value_of(entry) for name, entry in _parse(text).items()}
