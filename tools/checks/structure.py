"""Checks the shape of the repository: the direction of includes, macro names, and the snippets in the manual."""

import graphlib
import re
import sys
from collections.abc import Iterator
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
HEADERS = ROOT / "include" / "posenc"

# The folders that each folder may include, beside itself.
MAY_INCLUDE = {
    "core": set(),
    "scaling": {"core"},
    "detail": {"core"},
    "cache": {"core", "detail", "layer"},
    "layer": {"core", "detail", "cache"},
    "rope": {"core", "scaling", "detail", "cache", "layer"},
    "relative": {"core", "detail"},
    "absolute": {"core", "scaling", "detail"},
    "multimodal": {"core", "scaling", "detail", "rope", "absolute"},
    "testing": {"core", "scaling", "detail", "rope"},
    "cuda": {"core", "scaling", "detail", "rope", "cache", "layer"},
    "models": {"core", "scaling", "detail", "layer", "rope", "relative", "absolute", "multimodal", "adapters"},
    "adapters": {"core", "scaling", "detail", "layer", "rope", "relative", "absolute", "multimodal", "models"},
}
OUTSIDE_POSENC_HPP = {"adapters", "models", "testing", "cuda"}


def header_faults() -> Iterator[str]:
    graph: dict[str, list[str]] = {}
    for header in sorted(path for path in HEADERS.rglob("*") if path.is_file()):
        name = header.relative_to(HEADERS).as_posix()
        text = header.read_text(encoding="utf-8")
        graph[name] = re.findall(r'#include "posenc/(.*)"', text)
        folder = name.split("/")[0]
        allowed = MAY_INCLUDE.get(folder, set(MAY_INCLUDE) - OUTSIDE_POSENC_HPP) | {folder}
        for included in graph[name]:
            if "/" in included and included.split("/")[0] not in allowed:
                yield f"{name} may not include {included}"
        for macro in re.findall(r"^\s*#\s*define\s+(\w+)", text, re.MULTILINE):
            if not macro.startswith("POSENC_"):
                yield f"{name} defines {macro}, without the POSENC_ prefix"
    try:
        graphlib.TopologicalSorter(graph).prepare()
    except graphlib.CycleError as error:
        yield f"includes form a cycle: {error.args[1]}"


def without_layout(text: str) -> str:
    return " ".join(text.split())


def anchors_of(page: Path) -> set[str]:
    headings = re.findall(r"^#+ (.*)", page.read_text(encoding="utf-8"), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings}


def manual_faults() -> Iterator[str]:
    compiled = [
        without_layout(source.read_text(encoding="utf-8"))
        for folder in ("examples", "tests")
        for source in (ROOT / folder).rglob("*")
        if source.suffix in (".cpp", ".hpp", ".cu", ".cuh", ".c")
    ]
    for page in [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]:
        text = page.read_text(encoding="utf-8")
        for snippet in re.findall(r"```(?:cpp|cuda|c)\n(.*?)```", text, re.DOTALL):
            if not any(without_layout(snippet) in source for source in compiled):
                yield f"{page.name}: no example or test holds the snippet that starts {snippet.splitlines()[0]!r}"
        prose = re.sub(r"```.*?```", "", text, flags=re.DOTALL)  # A lambda looks like a link.
        for target, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)", prose):
            linked = page.parent / target if target else page
            if not linked.exists() or (anchor and anchor not in anchors_of(linked)):
                yield f"{page.name}: the link to {target}#{anchor} is broken"


if __name__ == "__main__":
    sys.exit("\n".join([*header_faults(), *manual_faults()]) or None)
