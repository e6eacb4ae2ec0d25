"""Checked by mypy, as a user's code is. An ignore that is not needed is an error too."""

import numpy as np
import torch

import posenc
import posenc.torch


def right() -> tuple[float, bool, list[str]]:
    rope = posenc.Rope(dim=128, base=1e6, scaling=posenc.Yarn(factor=4, trained_length=8) | posenc.Magnitude(2))
    rope.apply(range(2), np.zeros((2, 1, 128), np.float32), torch.zeros(2, 1, 128))
    model = posenc.read("folder")
    coordinates, next_position = model.prompt_positions([posenc.Text(5), posenc.Image(rows=4, columns=6)])
    model.layers[0].rope.for_length(9).apply(coordinates, torch.zeros(2, 1, 128))
    fit = posenc.search_long_rope(lambda policy: sum(policy.long_factors), dim=8, trained_length=8, length=16)
    posenc.torch.patch(torch.nn.Module(), fit.policy).undo()
    report = posenc.diagnose(lambda positions, x: x, rope, head_dim=128, length=9, dtype="bfloat16")
    return next_position, report.ok, [fault.kind for fault in report.faults]


def wrong(rope: posenc.Rope) -> None:
    posenc.Rope(dim=128, pairing="neox")  # type: ignore[arg-type]
    posenc.Yarn(factr=4)  # type: ignore[call-arg]
    rope.apply(range(2), [1.0, 2.0])  # type: ignore[arg-type]
    rope.dim = 4  # type: ignore[misc]
