"""Builds and runs a benchmark, and lays its counters out as Markdown."""

import json
import re
import statistics
import subprocess
import sys
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
RUNS = 3
BUILDS = {"avx2": ["-DPOSENC_ARCH_FLAGS=-march=x86-64-v3"], "native": []}
SIZES = {"1": "1 token", "32": "32, scattered", "512": "512", "8192": "8,192"}

Counters = dict[str, float]


class Results:
    """Each counter's median over several runs of one program."""

    def __init__(self, build: str, program: str, only: str = ".") -> None:
        folder = ROOT / "build" / "figures" / build
        print(f"figures: {program}, {build}", file=sys.stderr)
        configure = ["cmake", "--preset", "release", "-B", str(folder), *BUILDS[build], *sys.argv[1:]]
        for step in (configure, ["cmake", "--build", str(folder), "--target", program]):
            subprocess.run(step, cwd=ROOT, check=True, stdout=subprocess.DEVNULL)
        command = [str(folder / "bin" / program), "--benchmark_format=json", f"--benchmark_filter={only}"]
        runs = [json.loads(subprocess.check_output(command)) for _ in range(RUNS)]
        self.context: dict[str, str] = runs[0]["context"]
        self.cases: dict[str, Counters] = {
            repeats[0]["name"].split("/iterations")[0]: {
                key: statistics.median(repeat[key] for repeat in repeats)
                for key, value in repeats[0].items()
                if isinstance(value, float)
            }
            for repeats in zip(*(run["benchmarks"] for run in runs), strict=True)
        }
        if "handicapped" in self.context.get("ggml", ""):
            for counters in self.cases.values():
                counters.pop("ggml", None)

    def row(self, label: str, case: str, counter: str, sizes: Iterable[str] = SIZES) -> list[str]:
        return [label, *(shown(self.cases[f"{case}/{size}"].get(counter)) for size in sizes)]

    def mean(self, ratio: Callable[[Counters], float | None], pattern: str) -> str:
        ratios = [ratio(counters) for name, counters in self.cases.items() if re.fullmatch(pattern, name)]
        known = [value for value in ratios if value is not None]
        return shown(statistics.geometric_mean(known) if known else None)


def shown(value: float | None) -> str:
    return "–" if value is None else f"{value:.2f}" if value < 10 else f"{value:.0f}"


def words(name: str) -> str:
    return name.replace("_half", " half-split").replace("_", " ")


def table(header: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    return "\n".join("| " + " | ".join(cells) + " |" for cells in [header, *rows]).replace(
        "\n", "\n" + "|---" * len(header) + "|\n", 1
    )
