"""Stands in for a Transformers rotary embedding: the module that gives a model its cosines and sines."""

import dataclasses
from collections.abc import Sequence
from typing import Any, Literal, get_args

import torch

import posenc
from posenc.torch._operators import encode, export_table

# How a family lays a token's table out: c0 c1 c0 c1, c0 c0 c1 c1, c0 c1, or as complex numbers.
Arrangement = Literal["twice", "each twice", "once", "complex"]


@dataclasses.dataclass(frozen=True)
class Table:
    """One Rope's cosines and sines, in the form that a family's attention takes."""

    rope: str
    pairs: int
    pin: bool
    backwards: bool
    arrangement: Arrangement
    stays_float32: bool

    @staticmethod
    def of(rope: posenc.Rope, length: int | None, arrangement: Arrangement, stays_float32: bool) -> "Table":
        pinned = rope if length is None else rope.for_length(length)
        pin = length is None and rope.depends_on_length
        backwards = pinned.frequencies.values[0] < 0
        return Table(encode(pinned), rope.dim // 2, pin, backwards, arrangement, stays_float32)

    def __call__(self, x: torch.Tensor, position_ids: torch.Tensor) -> Any:
        """position_ids are [batch, tokens], or [axes, batch, tokens]."""
        by_axis = position_ids if position_ids.ndim == 3 else position_ids[None]
        table = export_table(_exact(by_axis.flatten(1)), self.rope, self.pairs, self.pin)
        table = table.unflatten(1, by_axis.shape[1:]).to(x.device)
        if self.backwards:  # NanoChat's attention changes the sine's sign itself.
            table = torch.stack((table[0], -table[1]))
        if self.arrangement == "complex":
            return torch.complex(table[0], table[1])
        if not self.stays_float32:
            table = table.to(x.dtype)
        if self.arrangement == "twice":
            table = torch.cat((table, table), dim=-1)
        elif self.arrangement == "each twice":
            table = table.repeat_interleave(2, dim=-1)
        return table[0], table[1]


def _exact(positions: torch.Tensor) -> torch.Tensor:
    # Some models keep positions in float32. Not every device has float64.
    return positions.cpu().double() if positions.is_floating_point() else positions


def _as_real(output: Any) -> torch.Tensor:
    return torch.view_as_real(output) if isinstance(output, torch.Tensor) else torch.stack(output).float()


def match(
    module: torch.nn.Module, layer_type: str | None, ropes: Sequence[posenc.Rope], trained_length: int
) -> tuple[posenc.Rope, Arrangement, bool] | None:
    """Finds the Rope and arrangement that give what `module` gives, and whether its tables stay in float32.

    So a patch is checked against the model's own code, whichever version of Transformers that is.
    """
    extra = () if layer_type is None else (layer_type,)
    # Near positions, where float32 angles are good and no scaling has switched yet.
    last = min(trained_length, 500) - 1
    for rope in ropes:
        axes = rope.axes.count
        positions = torch.tensor([[[0, 1, last // 7, last // (axis + 1)]] for axis in range(axes)], device="cpu")
        positions = positions if axes > 1 else positions[0]
        x = torch.zeros(1, 4, 1, dtype=torch.float32, device="cpu")
        theirs = _as_real(module(x, positions, *extra))
        stays_float32 = module(x.bfloat16(), positions, *extra)[0].dtype != torch.bfloat16
        for arrangement in get_args(Arrangement):
            ours = _as_real(Table.of(rope, None, arrangement, stays_float32)(x, positions))
            if ours.shape == theirs.shape and torch.allclose(ours, theirs, rtol=0, atol=2e-4):
                return rope, arrangement, stays_float32
    return None


class PatchedRotaryEmbedding(torch.nn.Module):
    def __init__(self, original: torch.nn.Module, tables: dict[str | None, Table]) -> None:
        super().__init__()
        self.original = original  # A submodule, so that it follows the model from device to device.
        self.tables = tables

    def forward(self, x: torch.Tensor, position_ids: torch.Tensor, layer_type: str | None = None) -> Any:
        return self.tables[layer_type](x, position_ids)
