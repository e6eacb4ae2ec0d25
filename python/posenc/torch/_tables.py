"""Exact cosines and sines on a model's device, in the form that its Transformers code takes."""

import inspect
import math
from collections.abc import Iterator
from typing import Any, Literal

import numpy as np
import torch

import posenc
from posenc.torch._encoding import decode, encode

# How a family lays a token's table out: c0 c1 c0 c1, c0 c0 c1 c1, c0 c1, or as complex numbers.
Arrangement = Literal["twice", "each twice", "once", "complex"]

# A phase counts units of 2^-31 turns, so that its product with a position fits in int64.
_BITS = 31
_TURN = 1 << _BITS


def frequencies_by_pair(rope: posenc.Rope) -> np.ndarray:
    """The radians by which each pair turns from one position to the next."""
    values = np.array(rope.frequencies.values)
    return values[rope.axes.frequency_of_pair] if rope.axes.frequency_of_pair else values


def phase_steps(frequencies: np.ndarray) -> torch.Tensor:
    """Frequencies in fixed point, as int64 [2, pairs]: the whole units of phase a token, and 2^-31 of a unit."""
    whole, rest = np.divmod(frequencies * (_TURN / math.tau), 1)
    return torch.from_numpy(np.stack((whole, rest * _TURN)).astype(np.int64))


def cos_sin(positions: torch.Tensor, steps: torch.Tensor) -> torch.Tensor:
    """Float32 [2, ..., pairs], from positions of [..., 1] or [..., pairs].

    Whole turns drop out of an integer product exactly, on any device; some have no float64.
    """
    whole = positions.long()
    phase = whole * steps[0] + ((whole * steps[1]) >> _BITS)
    phase = (((phase + _TURN // 2) & (_TURN - 1)) - _TURN // 2).float()
    if positions.is_floating_point():
        phase = phase + positions.frac().float() * steps[0]
    angles = phase * (math.tau / _TURN)
    return torch.stack((angles.cos(), angles.sin()))


def length_of(positions: torch.Tensor) -> int:
    """One past the greatest position. It waits for the device."""
    return max(int(positions.max()) + 1, 0) if positions.numel() else 0


# The copy to the host cannot be captured in a CUDA graph. Older versions of PyTorch have no way to say so.
_UNCAPTURED: dict[str, Any] = {"tags": (torch.Tag.cudagraph_unsafe,)} if hasattr(torch.Tag, "cudagraph_unsafe") else {}


@torch.library.custom_op("posenc::steps_for_length", mutates_args=(), **_UNCAPTURED)
def _steps_for_length(positions: torch.Tensor, rope: str, pairs: int) -> tuple[torch.Tensor, torch.Tensor]:
    """The phase steps and the magnitude at the length of these positions, on their device."""
    pinned = decode(rope).for_length(length_of(positions))
    magnitude = positions.new_full((), pinned.frequencies.magnitude, dtype=torch.float32)
    return phase_steps(frequencies_by_pair(pinned)).to(positions.device), magnitude


@_steps_for_length.register_fake
def _(positions: torch.Tensor, rope: str, pairs: int) -> tuple[torch.Tensor, torch.Tensor]:
    return positions.new_empty(2, pairs, dtype=torch.int64), positions.new_empty((), dtype=torch.float32)


class Table(torch.nn.Module):
    """One Rope's cosines and sines, in the form that a family's attention takes."""

    steps: torch.Tensor
    axis_of_pair: torch.Tensor

    def __init__(self, rope: posenc.Rope, arrangement: Arrangement, stays_float32: bool) -> None:
        super().__init__()
        self.pairs = rope.dim // 2
        self.magnitude = rope.frequencies.magnitude
        self.backwards = rope.frequencies.values[0] < 0
        self.unpinned_rope = encode(rope) if rope.depends_on_length else None
        self.arrangement = arrangement
        self.stays_float32 = stays_float32
        # Buffers follow the model from device to device, and integer ones are not rounded with its weights.
        self.register_buffer("steps", phase_steps(frequencies_by_pair(rope)), persistent=False)
        axes = torch.tensor(rope.axes.axis_of_pair or [0] * self.pairs, device="cpu")
        self.register_buffer("axis_of_pair", axes, persistent=False)

    def forward(self, x: torch.Tensor, positions: torch.Tensor) -> Any:
        """positions are [axes, batch, tokens], on x's device."""
        steps, magnitude = self.steps.to(x.device), self.magnitude
        if self.unpinned_rope is not None:
            steps, magnitude = _steps_for_length(positions, self.unpinned_rope, self.pairs)
        return self.arrange(cos_sin(self.by_pair(positions), steps) * magnitude, x.dtype)

    def by_pair(self, positions: torch.Tensor) -> torch.Tensor:
        """From [axes, batch, tokens] to [batch, tokens, pairs], or to [batch, tokens, 1] if there is one axis."""
        last = positions.movedim(0, -1)
        return last if len(positions) == 1 else last.index_select(-1, self.axis_of_pair.to(last.device))

    def arrange(self, table: torch.Tensor, dtype: torch.dtype) -> Any:
        if self.backwards:  # NanoChat's attention changes the sine's sign itself.
            table = torch.stack((table[0], -table[1]))
        if self.arrangement == "complex":
            return torch.complex(table[0], table[1])
        if not self.stays_float32:
            table = table.to(dtype)
        if self.arrangement == "twice":
            table = torch.cat((table, table), dim=-1)
        elif self.arrangement == "each twice":
            table = table.repeat_interleave(2, dim=-1)
        return table[0], table[1]


def fixed_at(rope: posenc.Rope, length: int) -> posenc.Rope:
    """What `rope` is at `length`, as a Rope that does not depend on the length."""
    pinned = rope.for_length(length)
    if not rope.depends_on_length:
        return rope
    return posenc.Rope.from_frequencies(pinned.frequencies, rope.layout.pairing, rope.layout.placement, rope.axes)


def _as_real(output: Any) -> torch.Tensor:
    """[2, batch, tokens, channels]."""
    return torch.stack((output.real, output.imag) if isinstance(output, torch.Tensor) else output).float()


def _match(
    module: torch.nn.Module, layer_type: str | None, rope: posenc.Rope, length: int
) -> tuple[Arrangement, bool] | None:
    extra = () if layer_type is None else (layer_type,)
    near = min(length, 500) - 1  # Where float32 angles are good. The last position only sets the length.
    rows = [[[0, 1, near // 7, near // (axis + 1), length - 1]] for axis in range(rope.axes.count)]
    positions = torch.tensor(rows)
    position_ids = positions if len(rows) > 1 else positions[0]
    x = torch.zeros(1, 5, 1, dtype=torch.float32)
    output = module(x, position_ids, *extra)
    theirs = _as_real(output)[:, :, :-1]
    stays_float32 = module(x.bfloat16(), position_ids, *extra)[0].dtype != torch.bfloat16
    forms: list[Arrangement] = ["complex"] if isinstance(output, torch.Tensor) else ["twice", "each twice", "once"]
    for arrangement in forms:
        ours = _as_real(Table(rope, arrangement, stays_float32)(x, positions))[:, :, :-1]
        if ours.shape == theirs.shape and torch.allclose(ours, theirs, rtol=0, atol=2e-4):
            return arrangement, stays_float32
    return None


def matches(
    kind: Any, config: Any, read: posenc.ModelPositions, length: int | None = None
) -> list[tuple[str | None, int, Arrangement, bool]]:
    """Checks posenc's reading of a config against the model's own code, whichever version of Transformers that is.

    For each layer type that a rotary embedding of the class `kind` serves, it gives a layer that has the same angles
    at `length`, their arrangement, and whether they stay in float32. Raises ValueError if there is no such layer.
    """
    rotating = [(index, layer) for index, layer in enumerate(read.layers) if layer.rope.dim]

    def candidates(module: Any, layer_type: str | None) -> Iterator[tuple[str | None, int, Arrangement, bool]]:
        served = [(index, layer) for index, layer in rotating if layer.type == layer_type] or rotating
        for rope, index in {layer.rope: index for index, layer in served}.items():
            if form := _match(module, layer_type, rope, length or min(read.trained_length, 500)):
                yield layer_type, index, *form
        raise ValueError(f"{kind.__name__} does not give the angles that posenc reads from the config")

    # A new module, because the model's may be on any device, rounded to 16 bits, or left scaled by a long call.
    with torch.device("cpu"):
        module = kind(config)
        by_type = "layer_type" in inspect.signature(kind.forward).parameters
        layer_types = getattr(module, "layer_types", None) if by_type else None
        return [next(candidates(module, layer_type)) for layer_type in layer_types or [None]]
