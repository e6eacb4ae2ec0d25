"""Perplexity over disjoint windows, and whether two of them differ."""

import math
import statistics
from collections.abc import Hashable, Sequence

import torch

from posenc.evaluate._runner import Runner

# Student's t for 95%, on both sides, by the degrees of freedom.
_STUDENT = {1: 12.706, 2: 4.303, 3: 3.182, 4: 2.776, 5: 2.571, 6: 2.447, 8: 2.306, 12: 2.179, 20: 2.086, 60: 2.0}


def perplexity(losses: Sequence[float]) -> float:
    """From each window's mean loss. Infinite if a loss is not a number."""
    mean = statistics.fmean(losses)
    return math.exp(mean) if mean < 700 else math.inf


def standard_error(losses: Sequence[float]) -> float:
    """Of the perplexity, from the spread of the windows."""
    value = perplexity(losses)
    return value * statistics.stdev(losses) / math.sqrt(len(losses)) if math.isfinite(value) else math.inf


def differ(a: Sequence[float], b: Sequence[float]) -> bool:
    """A paired t-test at 95% over the same windows. It is far sharper than the two standard errors."""
    gaps = [x - y for x, y in zip(a, b, strict=True)]
    if not all(map(math.isfinite, gaps)):
        return True
    bound = min(value for freedom, value in _STUDENT.items() if freedom < len(gaps))
    return abs(statistics.fmean(gaps)) > bound * statistics.stdev(gaps) / math.sqrt(len(gaps))


class Scorer:
    """Scores windows of one text. Attention is causal, so a window that opens a longer one needs no run of its own."""

    def __init__(self, tokens: list[int]) -> None:
        self.tokens = torch.tensor(tokens, device="cpu")
        self._losses: dict[tuple[Hashable, int], torch.Tensor] = {}  # By the angles and the window's start.

    def starts(self, length: int) -> range:
        return range(0, len(self.tokens) - length + 1, length)

    def window_losses(self, runner: Runner, angles: Hashable, length: int) -> list[float]:
        """`angles` is the same for two calls only if the model is."""
        new = [start for start in self.starts(length) if len(self._losses.get((angles, start), ())) < length - 1]
        if new:
            windows = torch.stack([self.tokens[start : start + length] for start in new])
            self._losses.update(zip([(angles, start) for start in new], runner.losses(windows), strict=True))
        return [self._losses[angles, start][: length - 1].double().mean().item() for start in self.starts(length)]
