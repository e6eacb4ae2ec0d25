"""Reads and writes the C++ tables of records, whose rows have only named members."""

from __future__ import annotations

import re
from pathlib import Path

MODELS = Path(__file__).resolve().parents[2] / "include" / "posenc" / "models"
WIDTH = 120
Row = dict[str, str]  # Each member's C++ text.


def split(text: str) -> list[str]:
    """At the commas that are outside all brackets and strings."""
    parts, depth, start = [], 0, 0
    for token in re.finditer(r'R"\(.*?\)"|"[^"]*"|[{}(),]', text, re.DOTALL):
        depth += (token[0] in ("{", "(")) - (token[0] in ("}", ")"))
        if token[0] == "," and depth == 0:
            parts.append(text[start : token.start()])
            start = token.end()
    return [" ".join(part.split()).replace('" "', "") for part in [*parts, text[start:]] if part.strip()]


def parse(braced: str) -> Row:
    return dict(member[1:].split(" = ", 1) for member in split(braced[1:-1]))


def braced(row: Row) -> str:
    return "{" + ", ".join(f".{name} = {value}" for name, value in row.items()) + "}"


def quoted(text: str) -> str:
    return f'"{text}"'


def number(value: float) -> str:
    """The shortest spelling, such as 5e5."""
    if value == int(value):
        return re.sub(r"(?<=[1-9])0{4,}$", lambda zeros: f"e{len(zeros[0])}", str(int(value)))
    return re.sub(r"e-0", "e-", repr(value))


def wrapped(text: str, indent: str) -> str:
    """Breaks lines between members, and between the words of a string that is too long for a line."""
    lines = [""]
    for member in re.split(r"(?<=,) (?=\.)", text):
        for piece in re.split(r"(?<=[\w,] )(?=[\w\"])", member) if len(member) > WIDTH - 4 else [member]:
            glue = " " if piece.startswith(".") else ""
            if lines[-1] and len(lines[-1] + glue + piece) > WIDTH - (not glue):
                quote = '"' if not glue and 'R"(' not in member else ""
                lines[-1] = lines[-1] + quote if quote else lines[-1].rstrip()
                lines.append(indent + quote + piece)
            else:
                lines[-1] += glue + piece
    return "\n".join(lines) + "\n"


class Table:
    """The array `name` of a header. Saving sorts each row's members as the struct declares them."""

    def __init__(self, header: str, name: str) -> None:
        self.path = MODELS / header
        self.pattern = re.compile(rf"(inline constexpr (\w+) {name}\[\] = {{[^\n]*\n)(.*?)(^}};)", re.DOTALL | re.M)
        found = self.pattern.search(self.path.read_text())
        assert found is not None, name
        self.struct = found[2]
        self.rows = [parse(row) for row in split(re.sub(r"//.*", "", found[3]))]

    def save(self) -> None:
        source = "".join(path.read_text() for path in sorted(MODELS.rglob("*.hpp")))
        declared = source.split(f"struct {self.struct} {{")[1].split("\n};")[0]
        order = re.findall(r"(\w+)(?:\{.*\}| = .*|\)\(.*);", declared)
        rows = [{name: row[name] for name in sorted(row, key=order.index)} for row in self.rows]
        body = "".join(wrapped(f"  {braced(row)},", "   ") for row in rows)
        self.path.write_text(self.pattern.sub(lambda found: found[1] + body + found[4], self.path.read_text()))
