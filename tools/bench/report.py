"""Runs the benchmarks, and rewrites the tables and the chart of docs/performance.md: ./dev figures."""

import re
from pathlib import Path

from chart import draw
from compile_time import compile_rows
from other_tables import c_table, encoding_table, format_table, layer_table
from results import ROOT, SIZES, Counters, Results, shown, table, words

PAGE = ROOT / "docs" / "performance.md"
KINDS = [f"{element}_{pairing}" for element in ("f32", "f16", "bf16") for pairing in ("half", "interleaved")]


def best_peer(counters: Counters) -> float | None:
    return min((counters[peer] for peer in ("onnxruntime", "ggml") if peer in counters), default=None)


def lead(counters: Counters) -> float | None:
    peer = best_peer(counters)
    return None if peer is None else peer / counters["apply"]


def main_table(results: Results, avx2: Results) -> str:
    rows = [results.row(f"**posenc**, {words(kind)}", f"main/{kind}", "apply") for kind in KINDS]
    rows += [avx2.row(f"posenc for AVX2, {words(kind)}", f"main/{kind}", "apply") for kind in KINDS[::2]]
    for label, counter, kinds in (
        ("posenc with shared `Angles`", "reused", KINDS[:1]),
        ("table loop", "table", KINDS[:2]),
        ("ONNX Runtime", "onnxruntime", KINDS[:4]),
        ("ggml", "ggml", KINDS[:4]),
    ):
        rows += [results.row(f"{label}, {words(kind)}", f"main/{kind}", counter) for kind in kinds]
    floors = [f"{results.cases[f'main/f32_half/{size}']['floor_ns'] / int(size):.0f}" for size in SIZES]
    return table(["", *SIZES.values()], [*rows, ["the f32 floor, in ns per token", *floors]])


def corner_table(results: Results) -> str:
    def cell(case: str) -> str:
        counters = results.cases[case]
        values = (counters["apply"], counters["reused"], counters.get("table"), best_peer(counters))
        return "/".join(shown(value) for value in values)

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


def builds_table(native: Results) -> str:
    groups = {"f32": r"main/f32.*", "f16": r"main/f16.*", "bf16": r"main/bf16.*"}

    def row(label: str, counter: str) -> list[str]:
        return [label, *(native.mean(lambda case: case[counter] / case["apply"], each) for each in groups.values())]

    rows = [row("`-O2`", "O2"), row("`posenc::dispatch`", "dispatch"), row("no `-m` flags", "no_flags")]
    return table(["Over `-O3 -march=native`", *groups], rows)


def serving_tables(serving: Results) -> dict[str, str]:
    cases = serving.cases
    threads = [
        [name.split("/")[1], shown(counters["apply"] / counters["apply_2"]), shown(1 / counters["floor_2"])]
        for name, counters in cases.items()
        if name.startswith("threads/")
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
        "strategies": table(["strategy", "µs per layer and step"], costs),
    }


def main() -> None:
    cpu_info = Path("/proc/cpuinfo").read_text()
    cpu = re.findall(r"^(?:cpu family|model|model name)\s*: (.*)", cpu_info, re.MULTILINE)
    native, avx2 = Results("native", "rope_bench"), Results("avx2", "rope_bench", "^main/")
    cache = Results("native", "cache_bench", "^(qwen3|shift|rotate_into|store|load)")
    setup = (
        f"Measured on an {cpu[2]} (family {cpu[0]}, model {cpu[1]}; {native.context['posenc']}) with g++ "
        f"{native.context['compiler']}.\nggml: {native.context['ggml']}. ONNX Runtime: "
        f"{native.context['onnxruntime']}."
    )
    leads = [
        [label, results.mean(lead, r"main/.*/(1|32|512)"), results.mean(lead, r"main/.*/8192")]
        for label, results in (("`-march=native`", native), ("AVX2", avx2))
    ]
    flat = [
        [*words(name).split("/")[1:], shown(counters["apply"])]
        for name, counters in native.cases.items()
        if name.startswith("flat/")
    ]
    sections = {
        "setup": setup,
        "layer": layer_table(cache),
        "formats": format_table(cache),
        "main": main_table(native, avx2),
        "lead": table(["posenc's build", "1 to 512 tokens", "8,192"], leads),
        "corners": corner_table(native),
        "losses": losses(native),
        "builds": builds_table(native),
        "flat": table(["Positions", "Tokens", "Over the floor"], flat),
        "encodings": encoding_table(Results("native", "encodings_bench")),
        "c": c_table(Results("native", "c_bench")),
        "compile": table(["", "xsimd alone", "`apply(positions, q, k)`", "the fused call"], compile_rows()),
        **serving_tables(Results("native", "serving_bench")),
    }
    page = PAGE.read_text(encoding="utf-8")
    for name, text in sections.items():
        before, start, rest = page.partition(f"<!-- {name} -->\n")
        page = f"{before}{start}{text}\n{rest[rest.index('<!-- end -->') :]}"
    PAGE.write_text(page, encoding="utf-8")
    PAGE.with_suffix(".svg").write_text(draw(native.cases, SIZES), encoding="utf-8")


if __name__ == "__main__":
    main()
