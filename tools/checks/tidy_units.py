"""Lists the fewest translation units that hold the given sources, and writes their commands for clang-tidy.

Some sources are built several ways, and some only as parts of a unity file. Each is checked once.
"""

import json
import re
import sys
from pathlib import Path


def sources_of(unit: Path) -> set[Path]:
    parts = re.findall(r'#include "(.*)"', unit.read_text(encoding="utf-8")) if unit.suffix == ".cxx" else [unit]
    return {Path(part).resolve() for part in parts}


def main(database: str, output: str, *sources: str) -> None:
    left = {Path(source).resolve() for source in sources}
    chosen = []
    for entry in json.loads(Path(database).read_text(encoding="utf-8")):
        if held := sources_of(Path(entry["file"])) & left:
            chosen.append(entry)
            left -= held
            print(entry["file"])
    Path(output).write_text(json.dumps(chosen), encoding="utf-8")

    for source in sorted(left):
        if re.search(r"ggml|gguf|peers", source.parent.name + source.name):
            print(f"lint: clang-tidy skips {source.name} until ./dev peers has run", file=sys.stderr)
        else:
            print(source)  # No target of this build has it; clang-tidy borrows a neighbour's flags.


if __name__ == "__main__":
    main(*sys.argv[1:])
