"""Lists the fewest translation units that hold the given sources, and writes their commands for clang-tidy.

Nearly all of clang-tidy's time goes on the libraries' headers, once a unit. So a source that is built several ways is
checked once, and the sources of a group are joined: no two of them may define one name, except an entry point.
"""

import json
import re
import shlex
import sys
from pathlib import Path

ENTRY_POINTS = ("main", "LLVMFuzzerTestOneInput")

Entry = dict[str, str]


def sources_of(unit: Path) -> set[Path]:
    parts = re.findall(r'#include "(.*)"', unit.read_text(encoding="utf-8")) if unit.suffix == ".cxx" else [unit]
    return {Path(part).resolve() for part in parts}


def group_of(source: Path) -> str:
    """All benchmarks are one group, and so are the small examples and the tools. Any other folder is its own."""
    folder = source.parent.relative_to(Path.cwd()).parts
    is_small = folder[0] in ("bench", "examples", "tools") and folder[1] not in ("engine", "demo", "serving")
    return folder[0] if is_small else "_".join(folder)


def joined(entries: list[Entry], unit: Path) -> Entry:
    """Writes one unit for the entries' sources. Its command has the flags of them all."""
    lines = []
    for index, entry in enumerate(entries):
        for name in ENTRY_POINTS:
            lines += [f"#undef {name}", f"#define {name} {name.lower()}_{index}  // NOLINT"]
        lines.append(f'#include "{entry["file"]}"')
    unit.write_text("\n".join(lines), encoding="utf-8")

    commands = [shlex.split(entry["command"].replace("-isystem ", "-isystem")) for entry in entries]
    flags = dict.fromkeys(word for words in commands for word in words if word[0] == "-" and word not in ("-o", "-c"))
    # Joining causes these warnings; the build still has them, for each source alone.
    command = [commands[0][0], *flags, "-Wno-return-type", "-Wno-shadow", "-c", str(unit)]
    return {"directory": entries[0]["directory"], "file": str(unit), "command": shlex.join(command)}


def main(database: str, output: str, *sources: str) -> None:
    left = {Path(source).resolve() for source in sources}
    groups: dict[str, list[Entry]] = {}
    for entry in json.loads(Path(database).read_text(encoding="utf-8")):
        if held := sources_of(Path(entry["file"])) & left:
            groups.setdefault(group_of(min(held)), []).append(entry)
            left -= held

    plain = {"directory": str(Path.cwd()), "command": "c++ -std=c++20 -march=native -Iinclude -Itests"}
    for source in sorted(left):
        if re.search(r"ggml|gguf|peers", source.parent.name + source.name):
            print(f"lint: clang-tidy skips {source.name} until ./dev peers has run", file=sys.stderr)
        else:  # No target of this build has it.
            entry = plain | {"file": str(source), "command": f"{plain['command']} {source}"}
            groups.setdefault("others" if source.parts[-2] != "dispatch" else source.stem, []).append(entry)

    folder = Path(output).resolve().parent
    # The largest first, so that no long unit is left to run alone at the end.
    chosen = [
        entries[0] if len(entries) == 1 else joined(entries, folder / f"{key}.cxx")
        for key, entries in sorted(groups.items(), key=lambda group: -len(group[1]))
    ]
    Path(output).write_text(json.dumps(chosen), encoding="utf-8")
    for entry in chosen:
        print(entry["file"])


if __name__ == "__main__":
    main(*sys.argv[1:])
