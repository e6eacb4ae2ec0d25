"""Draws a Report."""

import importlib
import io
import os
from pathlib import Path
from typing import TYPE_CHECKING, Any

import matplotlib
from matplotlib.figure import Figure
from matplotlib.ticker import LogFormatter

if TYPE_CHECKING:
    from posenc.evaluate._report import Report, Retrieval

_core: Any = importlib.import_module("posenc._core")  # Its stubs leave out private names.

# Okabe and Ito's colours, which colour-blind readers can tell apart, and a grey.
_COLOURS = ["#555555", "#CC79A7", "#E69F00", "#D55E00", "#0072B2", "#009E73", "#56B4E9", "#F0E442", "#000000"]
_MARKERS = "ovs^DPX*p"
_CLOSE_UP = 1.4  # Times the lowest perplexity.


def picture_kind(path: str | os.PathLike[str]) -> str:
    kind = Path(path).suffix.lower().lstrip(".")
    if kind not in ("svg", "png", "pdf"):
        raise ValueError(f"{path}: the name of a plot must end in .svg, .png or .pdf")
    return kind


def save_plot(report: "Report", path: str | os.PathLike[str]) -> None:
    kind = picture_kind(path)
    tasks = [task for task in report.retrieval if task.found]
    picture = io.BytesIO()
    with matplotlib.rc_context({"svg.fonttype": "none", "svg.hashsalt": "posenc", "font.size": 10}):
        figure = Figure(figsize=(9.5, 6.8 if tasks else 3.8), layout="constrained")
        top, *bottom = figure.subfigures(2 if tasks else 1, squeeze=False, height_ratios=[4, 3] if tasks else None)[
            :, 0
        ]
        _draw_perplexity(top, report)
        for axes, task in zip(bottom[0].subplots(1, len(tasks), squeeze=False)[0] if tasks else (), tasks, strict=True):
            _draw_retrieval(axes, task)
        figure.savefig(picture, format=kind, dpi=150, metadata={"Date": None, "Creator": None} if kind == "svg" else {})
    _core._write_output(path, kind, picture.getvalue())


def _draw_perplexity(figure: Any, report: "Report") -> None:
    whole, close = figure.subplots(1, 2)
    for axes, title in ((whole, "Perplexity by length"), (close, "Close up")):
        for method, colour, marker in zip(report.methods, _COLOURS, _MARKERS, strict=False):
            values, errors = method.perplexity, list(method.standard_error.values())
            axes.errorbar(list(values), list(values.values()), errors, color=colour, marker=marker, label=method.name)
        axes.set_xscale("log", base=2)
        axes.set_xticks(report.lengths, [f"{length:,}" for length in report.lengths])
        axes.set(title=title, xlabel="tokens in a window")
        axes.spines[["top", "right"]].set_visible(False)
        axes.grid(axis="y", color="#E5E5E5")
    whole.set(yscale="log", ylabel="perplexity (lower is better)")
    whole.yaxis.set_major_formatter(LogFormatter())
    whole.yaxis.set_minor_formatter(LogFormatter(minor_thresholds=(2, 0.5)))
    if report.best:
        lowest = min(value for method in report.methods for value in method.perplexity.values())
        close.set_ylim(0.95 * lowest, max(_CLOSE_UP * lowest, 1.1 * report.best.perplexity[report.lengths[-1]]))
    close.legend(loc="center left", bbox_to_anchor=(1, 0.5), frameon=False)


def _draw_retrieval(axes: Any, task: "Retrieval") -> None:
    rows = {f"{name}, {n:,}": counts for name, by_length in task.found.items() for n, counts in by_length.items()}
    axes.pcolormesh(list(rows.values()), cmap="Blues", vmin=0, vmax=task.trials, edgecolors="white")
    for row, counts in enumerate(rows.values()):
        for depth, count in enumerate(counts):
            colour = "white" if 2 * count > task.trials else "black"
            axes.text(depth + 0.5, row + 0.5, str(count), ha="center", va="center", color=colour)
    axes.set_xticks(range(task.depths + 1), [f"{depth / task.depths:.0%}" for depth in range(task.depths + 1)])
    axes.set_yticks([row + 0.5 for row in range(len(rows))], list(rows))
    axes.invert_yaxis()
    verdict = "" if task.is_informative else "\nThe model cannot do it, so it tells nothing"
    axes.set(title=f"{task.title}: found of {task.trials}{verdict}", xlabel="distance back from the question")
