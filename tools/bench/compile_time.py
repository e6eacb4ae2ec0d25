"""The processor time to compile a use of posenc, over that to compile only an include of xsimd."""

import resource
import statistics
import subprocess
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
XSIMD_ALONE = "#include <xsimd/xsimd.hpp>\n"
ONE_APPLY = """#include <posenc/posenc.hpp>
posenc::Status step(const posenc::Rope& rope, posenc::Range at, posenc::Heads<float> q, posenc::Heads<float> k) {
  return rope.apply(at, q, k);
}
"""
FUSED = """#include <posenc/posenc.hpp>
posenc::Status step(const posenc::Rope& rope, posenc::Range at, const posenc::Qkv<float>& qkv) {
  return rope.apply(at, qkv);
}
"""


def seconds(command: list[str], source: str) -> float:
    def used() -> float:
        usage = resource.getrusage(resource.RUSAGE_CHILDREN)
        return usage.ru_utime + usage.ru_stime

    before = used()
    flags = ["-std=c++20", f"-I{ROOT / 'include'}", "-c", "-o", "/dev/null", "-x", "c++", "-"]
    subprocess.run([*command, *flags], input=source, text=True, check=True)
    return used() - before


def compile_rows() -> list[list[str]]:
    rows = []
    for command in ("g++ -O2 -march=x86-64-v3", "clang++-19 -O2 -march=x86-64-v3", "g++ -O2 -DPOSENC_DISPATCH"):
        rounds = [[seconds(command.split(), source) for source in (XSIMD_ALONE, ONE_APPLY, FUSED)] for _ in range(3)]
        ratios = [statistics.median(times[index] / times[0] for times in rounds) for index in (1, 2)]
        alone = statistics.median(times[0] for times in rounds)
        rows.append([f"`{command}`", f"{alone:.2f} s", *(f"{ratio:.1f}" for ratio in ratios)])
    return rows
