"""Norms and caches as plain Python objects, so that torch.compile can trace them. Each call reads and checks them."""

import sys
from dataclasses import dataclass
from typing import Literal

from posenc._core import _describe_cache
from posenc.typing import Array

_VLLM_FORMATS = {
    "auto": None,
    "float32": "f32",
    "float16": "f16",
    "bfloat16": "bf16",
    "fp8": "f8_e4m3",
    "fp8_e4m3": "f8_e4m3",
    "fp8_e5m2": "f8_e5m2",
    "int8_per_token_head": "i8",
}


@dataclass(frozen=True, eq=False)
class RmsNorm:
    """Channel c of each head x becomes x[c] / sqrt(mean(x^2) + epsilon) * (weight_offset + weights[c]).

    The weights are borrowed. They are [dim] or [heads, dim]; with across_heads, which takes one mean over all heads of
    a token, [heads * dim]. For MLA, weights for just the channels before the rotated ones normalise those alone.
    """

    weights: Array | None = None
    epsilon: float = 1e-6
    weight_offset: float = 0
    after_rotation: bool = False
    across_heads: bool = False

    def with_weights(self, weights: Array | None) -> "RmsNorm":
        """The same norm with a checkpoint's weights."""
        return RmsNorm(weights, self.epsilon, self.weight_offset, self.after_rotation, self.across_heads)


@dataclass(frozen=True, eq=False)
class LayerNorm:
    """Channel c of each head x becomes (x[c] - mean(x)) / sqrt(variance(x) + epsilon) * weights[c] + bias[c].

    It comes before the rotation. The weights and the bias are as an RmsNorm's weights.
    """

    weights: Array | None = None
    bias: Array | None = None
    epsilon: float = 1e-5
    across_heads: bool = False

    def with_weights(self, weights: Array | None, bias: Array | None = None) -> "LayerNorm":
        """The same norm with a checkpoint's weights."""
        return LayerNorm(weights, bias, self.epsilon, self.across_heads)


class Cache:
    """A view of one layer's keys or values, in an array that it keeps without a copy.

    A slot holds one token, and slot = page * page_size + offset. `data` is [pages, page_size, heads, dim] with any
    strides, and the last three axes in the given order; without the first, it is one page. The format follows from the
    dtype, unless that is int8 or uint8: then give it, by posenc's name or vLLM's, and the last axis counts a head's
    bytes. `scale` is for fp8: a number, or a borrowed float32 array of one value or one for each head. token_scales is
    for i8. With `hadamard`, runs of that many channels are stored times the Hadamard matrix, as in llama.cpp.
    """

    def __init__(
        self,
        data: Array,
        format: str | None = None,
        order: Literal["slot_head_channel", "head_slot_channel", "head_channel_slot"] = "slot_head_channel",
        *,
        scale: float | Array = 1.0,
        head_scales: Array | None = None,
        token_scales: Array | None = None,
        hadamard: int = 0,
    ) -> None:
        self.data = data
        self._format = _VLLM_FORMATS.get(format, format) if format is not None else None
        self.order = order
        self.scale = scale
        self.head_scales = head_scales
        self.token_scales = token_scales
        self.hadamard = hadamard
        # A tensor that is being traced has no memory to check.
        if "torch" not in sys.modules or not sys.modules["torch"].compiler.is_compiling():
            _describe_cache(self)

    @property
    def format(self) -> str:
        return _describe_cache(self)[0]

    @property
    def pages(self) -> int:
        return _describe_cache(self)[1]

    @property
    def page_size(self) -> int:
        return _describe_cache(self)[2]

    @property
    def heads(self) -> int:
        return _describe_cache(self)[3]

    @property
    def dim(self) -> int:
        return _describe_cache(self)[4]

    def __repr__(self) -> str:
        return "<Cache of {}: {} pages of {} slots, {} heads of dim {}, {}>".format(*_describe_cache(self), self.order)
