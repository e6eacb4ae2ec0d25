"""posenc's calls as PyTorch operators, which autograd, torch.compile and torch.export can see."""

import functools
import json
from typing import Any

import torch

import posenc


def encode(rope: posenc.Rope) -> str:
    """An operator takes only tensors and plain values, so a Rope travels as text."""
    return json.dumps(rope.__getstate__())


@functools.lru_cache(maxsize=64)
def decode(text: str) -> posenc.Rope:
    rope = posenc.Rope.__new__(posenc.Rope)
    rope.__setstate__(json.loads(text))
    return rope


@torch.library.custom_op("posenc::apply", mutates_args=())
def apply(positions: torch.Tensor, x: torch.Tensor, rope: str, heads_first: bool, transposed: bool) -> torch.Tensor:
    x = x.detach()
    result = x.new_empty(x.shape)
    if transposed:
        decode(rope).transpose(positions, result.copy_(x), heads_first=heads_first)
    else:
        source = x if x.stride(-1) == 1 else x.contiguous()
        decode(rope).apply_into(positions, source, result, heads_first=heads_first)
    return result


@apply.register_fake
def _(positions: torch.Tensor, x: torch.Tensor, rope: str, heads_first: bool, transposed: bool) -> torch.Tensor:
    return x.new_empty(x.shape)


def _save(ctx: Any, inputs: tuple[Any, ...], output: torch.Tensor) -> None:
    positions, _, ctx.rope, ctx.heads_first, ctx.transposed = inputs
    ctx.save_for_backward(positions)


def _backward(ctx: Any, gradient: torch.Tensor) -> tuple[torch.Tensor | None, ...]:
    (positions,) = ctx.saved_tensors
    return None, apply(positions, gradient, ctx.rope, ctx.heads_first, not ctx.transposed), None, None, None


apply.register_autograd(_backward, setup_context=_save)


# The copy to the CPU cannot be captured in a CUDA graph. Older versions of PyTorch have no way to say so.
_UNCAPTURED: dict[str, Any] = {"tags": (torch.Tag.cudagraph_unsafe,)} if hasattr(torch.Tag, "cudagraph_unsafe") else {}


@torch.library.custom_op("posenc::export_table", mutates_args=(), **_UNCAPTURED)
def export_table(positions: torch.Tensor, rope: str, pairs: int, pin: bool) -> torch.Tensor:
    """[2, tokens, pairs] cosines and sines of [axes, tokens] positions, on their device.

    With `pin`, the length is one past the greatest position.
    """
    on_cpu = positions.cpu()
    pinned = decode(rope)
    if pin:
        pinned = pinned.for_length(max(int(on_cpu.max()) + 1, 0) if on_cpu.numel() else 0)
    table = torch.empty(2, positions.shape[-1], pairs, dtype=torch.float32, device="cpu")
    posenc.export_table(pinned, on_cpu, table[0], table[1])
    return table.to(positions.device)


@export_table.register_fake
def _(positions: torch.Tensor, rope: str, pairs: int, pin: bool) -> torch.Tensor:
    return positions.new_empty(2, positions.shape[-1], pairs, dtype=torch.float32)


class Rope(torch.nn.Module):
    """A posenc.Rope as a differentiable module, for tensors on the CPU. It works under torch.compile.

    `module(positions, x)` returns x rotated, and leaves x as it was. Shapes are those of posenc.Rope.apply, and the
    positions are a tensor. Pin a Rope that depends on the length first.
    """

    def __init__(self, rope: posenc.Rope, *, heads_first: bool = False) -> None:
        super().__init__()
        if not isinstance(rope, posenc.Rope):
            raise TypeError(f"rope is a {type(rope).__name__}; it must be a posenc.Rope")
        self._encoded = encode(rope)
        self.heads_first = heads_first

    @property
    def rope(self) -> posenc.Rope:
        return decode(self._encoded)

    def forward(self, positions: torch.Tensor, x: torch.Tensor) -> torch.Tensor:
        if not isinstance(positions, torch.Tensor) or not isinstance(x, torch.Tensor):
            raise TypeError("positions and x must be tensors; convert them with torch.as_tensor")
        if positions.requires_grad:
            raise ValueError("posenc has no gradient for positions; pass positions.detach()")
        return apply(positions, x, self._encoded, self.heads_first, False)

    def extra_repr(self) -> str:
        return f"{self.rope!r}, heads_first={self.heads_first}"
