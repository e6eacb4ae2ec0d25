"""What was measured, what follows from it, and both in words and as JSON."""

import dataclasses
import math
import os
import textwrap
from collections.abc import Iterator
from typing import Any, ClassVar

import posenc
from posenc.evaluate._perplexity import differ, perplexity, standard_error
from posenc.evaluate._retrieval import DEPTHS, reach
from posenc.evaluate._text import PACKAGED_TEXT

EFFECTIVE_WINDOW = (
    "The effective window is the greatest distance back from the question up to which more than half of the keys "
    "are found at every depth, in a text of any one length."
)


@dataclasses.dataclass
class Method:
    """One scaling. `extended` is its config, for `patch` or to save; it is None for the model as it is."""

    name: str
    extended: posenc.ExtendedConfig | None
    losses: dict[int, list[float]] = dataclasses.field(default_factory=dict, repr=False)  # Each window's, by length.

    @property
    def perplexity(self) -> dict[int, float]:
        return {length: perplexity(self.losses[length]) for length in sorted(self.losses)}

    @property
    def standard_error(self) -> dict[int, float]:
        return {length: standard_error(self.losses[length]) for length in sorted(self.losses)}


@dataclasses.dataclass
class Retrieval:
    """The task with `keys` keys in a text. found[method][length] counts, of `trials`, from the nearest depth."""

    depths: ClassVar[int] = DEPTHS
    keys: int
    trials: int
    baseline: str
    trained_length: int
    found: dict[str, dict[int, list[int]]] = dataclasses.field(default_factory=dict)
    fits: bool = True

    @property
    def is_informative(self) -> bool:
        """Whether the model as it is can do the task within its trained window, at the nearest depth at least."""
        control = self.found.get(self.baseline, {}).get(self.trained_length, [])
        return reach(control, self.trials, self.trained_length) > 0

    @property
    def effective_window(self) -> dict[str, int]:
        """In tokens, by method. It is empty if the test tells nothing."""
        return {
            name: max(reach(counts, self.trials, length) for length, counts in by_length.items())
            for name, by_length in (self.found if self.is_informative else {}).items()
        }

    @property
    def title(self) -> str:
        return "Retrieval with one key" if self.keys == 1 else f"Retrieval with {self.keys} keys"


@dataclasses.dataclass
class Report:
    """The result of `evaluate`. str() gives the tables and the recommendation."""

    trained_length: int
    lengths: list[int]  # The last is the target.
    tokens: int
    is_packaged_text: bool
    baseline: Method  # The model as it is, at its trained length.
    methods: list[Method]
    skipped: dict[str, str]  # Default methods that the model cannot take, and why.
    retrieval: list[Retrieval] = dataclasses.field(default_factory=list)
    is_complete: bool = False

    def _ranked(self) -> list[Method]:
        target = self.lengths[-1]
        finite = [method for method in self.methods if math.isfinite(method.perplexity.get(target, math.inf))]
        return sorted(finite, key=lambda method: method.perplexity[target])

    @property
    def best(self) -> Method | None:
        """The method with the lowest perplexity at the target, if any has one."""
        return next(iter(self._ranked()), None)

    @property
    def ties(self) -> list[Method]:
        """The methods that cannot be told apart from the best at the target."""
        ranked, target = self._ranked(), self.lengths[-1]
        return [other for other in ranked[1:] if not differ(ranked[0].losses[target], other.losses[target])]

    @property
    def recommendation(self) -> str:
        return " ".join(self._reasons())

    def _reasons(self) -> Iterator[str]:
        best, target, trained = self.best, self.lengths[-1], self.trained_length
        if best is None:
            cause = "; if the dtype is float16, try bfloat16" if self.is_complete else " yet"
            yield f"No method has a finite perplexity at the target{cause}."
            return
        ranked = self._ranked()
        figure = f"{_figure(best.perplexity[target])} at {target:,} tokens"
        if len(ranked) == 1:
            yield f"Only {best.name} was measured: its perplexity is {figure}."
        else:
            yield f"Use {best.name}." if self.is_complete else f"So far, {best.name} is the best."
            yield f"It has the lowest perplexity, {figure}, against {_figure(ranked[1].perplexity[target])}"
            yield f"for {ranked[1].name}."
        if ties := ", ".join(method.name for method in self.ties):
            yield f"It cannot be told apart from {ties} (a paired t-test at 95%, over {len(best.losses[target])}"
            yield "windows); more tokens may settle that."
        if (usual := self.baseline.perplexity.get(trained)) and math.isfinite(usual):
            yield f"At the trained length it has {_figure(best.perplexity[trained])}, where the model as it is has"
            yield f"{_figure(usual)} ({best.perplexity[trained] / usual - 1:+.1%})."
            if best.perplexity[target] > 1.5 * usual:
                yield "Even so the model is far worse at the target: choose a shorter one, or fine-tune."
        for task in self.retrieval if self.is_complete else ():
            if (window := task.effective_window.get(best.name, target)) < target:
                yield f"{task.title} reaches back only {window:,} tokens under it."
        if best.name in ("dynamic", "longrope"):
            yield "Its frequencies change with the length, so an engine must pin them or rescale its cached keys."
            yield "posenc.torch.patch does; plain Transformers does not."

    def as_dict(self) -> dict[str, Any]:
        """What --json prints. A figure that is not finite is None."""

        def by_length(figures: dict[int, float]) -> dict[str, float | None]:
            return {str(length): value if math.isfinite(value) else None for length, value in figures.items()}

        return {
            "best": self.best.name if self.best else None,
            "ties": [method.name for method in self.ties],
            "recommendation": self.recommendation,
            "complete": self.is_complete,
            "trained_length": self.trained_length,
            "target": self.lengths[-1],
            "tokens": self.tokens,
            "notes": list(self._notes()),
            "methods": [
                {
                    "name": method.name,
                    "scaling": method.extended.scaling if method.extended else None,
                    "perplexity": by_length(method.perplexity),
                    "standard_error": by_length(method.standard_error),
                }
                for method in self.methods
                if method.losses
            ],
            "retrieval": [
                {
                    "keys": task.keys,
                    "trials": task.trials,
                    "informative": task.is_informative,
                    "found": {name: {str(n): row for n, row in rows.items()} for name, rows in task.found.items()},
                    "effective_window": task.effective_window,
                }
                for task in self.retrieval
            ],
        }

    def plot(self, path: str | os.PathLike[str]) -> None:
        """Draws the perplexity by length and the retrieval maps, as an .svg, .png or .pdf file."""
        from posenc.evaluate._plot import save_plot  # Matplotlib is slow to import.

        save_plot(self, path)

    def _notes(self) -> Iterator[str]:
        if self.is_packaged_text:
            yield (
                f"The text is from {PACKAGED_TEXT}, which is in the public domain. The model may have seen it in "
                "training, so try a text of your own too."
            )
        for name, cause in self.skipped.items():
            yield f"The method {name} was left out: {cause}."
        for task in self.retrieval:
            if not task.fits:
                yield f"{task.title} tells nothing: the task does not fit in {self.trained_length:,} tokens."
            elif task.found and not task.is_informative:
                model = "the unscaled model" if task.baseline == "none" else "the model as it is"
                yield f"{task.title} tells nothing: {model} cannot do the task within its trained window."
        if any(task.is_informative for task in self.retrieval):
            yield EFFECTIVE_WINDOW
        if not self.is_complete:
            yield "The run was cut short; this is what was finished."

    def __str__(self) -> str:
        rows = [["tokens", *(f"{length:,}" for length in self.lengths)]]
        rows.append(["windows", *(f"{self.tokens // length:,}" for length in self.lengths)])
        for method in (method for method in self.methods if method.losses):
            errors = method.standard_error
            cells = {n: f"{_figure(value)} +- {_figure(errors[n])}" for n, value in method.perplexity.items()}
            rows.append([method.name, *(cells.get(length, "") for length in self.lengths)])
        parts = ["Perplexity and its standard error, by length\n" + _table(rows)]
        for task in (task for task in self.retrieval if task.found):
            bands = [f"{100 * depth // DEPTHS}-{100 * (depth + 1) // DEPTHS}%" for depth in range(DEPTHS)]
            rows = [["", "tokens", *bands]]
            for name, by_length in task.found.items():
                rows += [[name, f"{length:,}", *map(str, counts)] for length, counts in by_length.items()]
            part = f"{task.title}: keys found of {task.trials}, by distance back from the question\n{_table(rows)}"
            windows = "; ".join(f"{name} {window:,}" for name, window in task.effective_window.items())
            parts.append(part + (f"\n  effective window, in tokens: {windows}" if windows else ""))
        notes = "\n".join(textwrap.fill(note, 100) for note in self._notes())
        return "\n\n".join(filter(None, [*parts, notes, textwrap.fill("Recommendation: " + self.recommendation, 100)]))


def _figure(value: float) -> str:
    return f"{value:.3f}" if value < 100 else f"{value:.4g}"


def _table(rows: list[list[str]]) -> str:
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return "\n".join(
        "  " + "   ".join([first.ljust(widths[0]), *map(str.rjust, rest, widths[1:])]).rstrip() for first, *rest in rows
    )
