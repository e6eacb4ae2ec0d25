"""Runs the RoPE benchmarks and rewrites the tables and the chart of docs/performance.md: ./dev figures."""

import json
import re
import statistics
import subprocess
import sys
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path

from chart import draw
from compile_time import compile_rows

ROOT = Path(__file__).resolve().parents[2]
PAGE = ROOT / "docs" / "performance.md"
RUNS = 5
AVX2 = "-DPOSENC_ARCH_FLAGS=-march=x86-64-v3"
BUILDS = {"avx2": [AVX2], "clang": [AVX2, "-DCMAKE_CXX_COMPILER=clang++-19"], "native": []}
SIZES = {"1": "decode, 1 token", "32": "batch, 32 scattered", "512": "prefill, 512", "8192": "long, 8,192"}
KINDS = [f"{element}_{pairing}" for element in ("f32", "f16", "bf16") for pairing in ("half", "interleaved")]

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
    return "\n".join("| " + " | ".join(cells) + " |" for cells in [header, ["---"] * len(header), *rows])


def best_peer(counters: Counters) -> float | None:
    return min((counters[peer] for peer in ("onnxruntime", "ggml") if peer in counters), default=None)


def lead(counters: Counters) -> float | None:
    peer = best_peer(counters)
    return None if peer is None else peer / counters["apply"]


def main_table(results: Results) -> str:
    rows = [results.row(f"**posenc**, {words(kind)}", f"main/{kind}", "apply") for kind in KINDS]
    for label, counter, kinds in (
        ("posenc with reused `Angles`", "reused", KINDS[:2]),
        ("table loop", "table", KINDS[:2]),
        ("ONNX Runtime", "onnxruntime", KINDS[:4]),
        ("ggml", "ggml", KINDS[:4]),
    ):
        rows += [results.row(f"{label}, {words(kind)}", f"main/{kind}", counter) for kind in kinds]
    rows.append(results.row("f16's second floor: the conversions alone", "main/f16_half", "conversions"))
    floors = [f"{results.cases[f'main/f32_half/{size}']['floor_ns'] / int(size):.0f}" for size in SIZES]
    return table(["", *SIZES.values()], [*rows, ["the f32 floor, in ns per token", *floors]])


def avx512_table(results: Results) -> str:
    rows = [results.row(words(kind), f"main/{kind}", "apply") for kind in KINDS]
    return table(["AVX-512, against a floor of that width", *SIZES.values()], rows)


def corner_table(results: Results) -> str:
    def cell(case: str) -> str:
        counters = results.cases[case]
        values = (counters["apply"], counters["reused"], counters.get("table"), best_peer(counters))
        return " / ".join(shown(value) for value in values)

    corners = dict.fromkeys(name.split("/")[1] for name in results.cases if name.startswith("corner/"))
    sizes = list(SIZES)[:3]
    rows = [[words(corner), *(cell(f"corner/{corner}/{size}") for size in sizes)] for corner in corners]
    return table(["f32", *(SIZES[size] for size in sizes)], rows)


def losses(results: Results) -> str:
    rows = []
    for name, counters in results.cases.items():
        for rival, label in (("table", "table loop"), ("onnxruntime", "ONNX Runtime"), ("ggml", "ggml")):
            ours = "reused" if rival == "table" else "apply"  # The table loop is given its angles too.
            if rival in counters and counters[ours] > 1.05 * counters[rival]:
                _, kind, tokens = name.split("/")
                extra = (counters[ours] - counters[rival]) * counters["floor_ns"] / int(tokens)
                call = "`rotate`" if ours == "reused" else "`apply`"
                rows.append([words(kind), tokens, call, label, shown(counters[ours] / counters[rival]), f"{extra:.0f}"])
    return table(["case", "tokens", "call", "against", "times slower", "ns more per token"], rows)


def builds_table(avx2: Results, clang: Results, native: Results) -> str:
    groups = {"f32": r"main/f32.*", "f16": r"main/f16.*", "bf16": r"main/bf16.*", "corners": r"corner/.*"}

    def row(label: str, results: Results, counter: str, over: str | None = None) -> list[str]:
        def ratio(counters: Counters) -> float:
            return counters[counter] / (counters[over] if over else 1)

        return [label, *(results.mean(ratio, pattern) for pattern in groups.values())]

    rows = [
        row(f"{name} {level}, AVX2, over the floor", results, counter)
        for name, results in (("g++", avx2), ("clang", clang))
        for level, counter in (("`-O3`", "apply"), ("`-O2`", "O2"))
    ]
    rows.append(row("`posenc::dispatch`, over `-march=native`", native, "dispatch", "apply"))
    rows.append(row("no `-m` flags, over `-march=native`", native, "no_flags", "apply"))
    return table(["`apply`, geometric mean", *groups], rows)


def serving_tables(serving: Results) -> dict[str, str]:
    cases = serving.cases
    threads = [
        [name.split("/")[1], shown(counters["apply"] / counters["apply_2"]), shown(1 / counters["floor_2"])]
        for name, counters in cases.items()
        if name.startswith("threads/")
    ]
    stores = [
        serving.row(f"f32 into {kind}", f"store/{kind}", "rotate_then_copy", ("32", "512")) for kind in ("f16", "bf16")
    ]
    strategies = cases["strategies"]
    costs = [
        [words(name), shown(float(f"{strategies[name] * strategies['floor_ns'] / 1000:.3g}"))]
        for name in ("pinned", "rescale", "rotate_on_read")
    ]
    coordinates, ragged = cases["coordinates"], cases["ragged"]
    angles = [
        ["one whole coordinate", f"{coordinates['one_axis_ns'] / 512:.0f}", "1"],
        *(
            [label, f"{coordinates[name] * coordinates['one_axis_ns'] / 512:.0f}", shown(coordinates[name])]
            for name, label in (
                ("three_axes", "three whole coordinates (M-RoPE)"),
                ("fractions", "one fractional coordinate"),
                ("three_fractions", "three fractional coordinates"),
            )
        ),
        ["`append_angles`, one token per sequence", f"{ragged['fixed_ns'] / 32:.0f}", ""],
        ["the same under dynamic NTK", f"{ragged['dynamic_ntk'] * ragged['fixed_ns'] / 32:.0f}", ""],
    ]
    return {
        "angles": table(["64 angles", "ns per token", "over the first"], angles),
        "threads": table(["tokens", "`apply`, two threads' speed over one's", "the floor's"], threads),
        "stores": table(["rotate then copy, over one pass", "32 tokens", "512 tokens"], stores),
        "strategies": table(["strategy", "µs per layer and step"], costs),
    }


def main() -> None:
    cpu_info = Path("/proc/cpuinfo").read_text()
    cpu = re.findall(r"^(?:cpu family|model|model name)\s*: (.*)", cpu_info, re.MULTILINE)
    avx2, clang = Results("avx2", "rope_bench"), Results("clang", "rope_bench", "^(main|corner)/")
    has_avx512 = "avx512bw" in cpu_info
    native = Results("native", "rope_bench") if has_avx512 else avx2
    setup = [
        ["CPU", f"{cpu[2]} (family {cpu[0]}, model {cpu[1]}), {avx2.context['num_cpus']} cores"],
        ["compilers", f"g++ {avx2.context['compiler']}; {clang.context['compiler']}"],
        ["`-march=native` gives", native.context["posenc"]],
        ["ONNX Runtime", avx2.context["onnxruntime"]],
        ["ggml", avx2.context["ggml"]],
    ]
    leads = [
        [label, results.mean(lead, r"main/.*/(1|32|512)"), results.mean(lead, r"main/.*/8192")]
        for label, results in [("AVX2", avx2)] + [("AVX-512", native)] * has_avx512
    ]
    flat = [
        [*words(name).split("/")[1:], shown(counters["apply"]), f"{per_token:.0f}"]
        for name, counters in avx2.cases.items()
        if name.startswith("flat/")
        for per_token in [counters["apply"] * counters["floor_ns"] / int(name.split("/")[2])]
    ]
    sections = {
        "setup": table(["", ""], setup),
        "main": main_table(avx2),
        "native": avx512_table(native) if has_avx512 else "This CPU has no AVX-512, so those kernels are not timed.",
        "lead": table(["posenc's build", "in cache (1 to 512 tokens)", "from memory (8,192)"], leads),
        "corners": corner_table(avx2),
        "losses": losses(avx2),
        "builds": builds_table(avx2, clang, native),
        "flat": table(["positions", "tokens", "`apply` over the floor", "ns per token"], flat),
        "compile": table(["", "xsimd alone", "`posenc.hpp` and one `apply`", "the README's example"], compile_rows()),
        **serving_tables(Results("avx2", "serving_bench")),
    }
    page = PAGE.read_text(encoding="utf-8")
    for name, text in sections.items():
        before, start, rest = page.partition(f"<!-- {name} -->\n")
        page = f"{before}{start}{text}\n{rest[rest.index('<!-- end -->') :]}"
    PAGE.write_text(page, encoding="utf-8")
    PAGE.with_suffix(".svg").write_text(draw(avx2.cases, SIZES), encoding="utf-8")


if __name__ == "__main__":
    main()
