"""The posenc-evaluate command. It is outside posenc.evaluate, so that --help and a typo need no PyTorch."""

import argparse
import importlib
import json
import sys
import warnings
from collections.abc import Sequence
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING, Any

import posenc

if TYPE_CHECKING:
    from posenc.evaluate import Report

_core: Any = importlib.import_module("posenc._core")  # Its stubs leave out private names.

_NAME = "posenc-evaluate"
_INTERRUPTED = 130  # As a shell reports Ctrl-C.


def _length(text: str) -> int:
    try:
        return _core._parse_length(text)
    except ValueError as error:
        raise argparse.ArgumentTypeError(str(error)) from error


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog=_NAME,
        description="Finds the RoPE scaling that works for a model at a longer window, and how far it really reads.",
        argument_default=argparse.SUPPRESS,  # The defaults are those of posenc.evaluate.evaluate.
    )
    parser.set_defaults(json=False, plot=None, output=None, device=None, dtype=None, trust_remote_code=False)
    add = parser.add_argument
    add("model", metavar="MODEL", help="a folder or a hub id")
    add("--to", required=True, type=_length, metavar="LENGTH", help="the target, in tokens: 32768 or 32k")
    add("--text", type=Path, metavar="FILE", help="UTF-8 text; by default a packaged one that the model may have seen")
    add(
        "--methods",
        nargs="+",
        metavar="METHOD",
        help="by default none, linear, ntk, dynamic and yarn; also ntk_by_parts, llama3, longrope (a search) and "
        "configured (the model as it is)",
    )
    add("--tokens", type=_length, metavar="N", help="the most to score at each length (4 windows, and at least 32k)")
    add("--trained-length", type=_length, metavar="N", help="where the scalings start, if the config has it wrong")
    add("--search-rounds", type=int, metavar="N", help="of the LongRoPE search, with 16 candidates each (10)")
    add("--json", action="store_true", help="print JSON in place of the tables")
    add("--plot", metavar="FILE", help="draw the results, as .svg, .png or .pdf")
    add("-o", "--output", metavar="DIR_OR_CONFIG", help="write the best method's config.json")
    add("--version", action="version", version=f"{_NAME} {posenc.__version__}")

    add = parser.add_argument_group("retrieval").add_argument
    add("--keys", type=int, nargs="+", metavar="N", help="the keys in a text, with a task for each count (1 4)")
    add("--trials", type=int, metavar="N", help="the keys to ask for at each depth (5); 0 leaves retrieval out")
    add("--retrieve", nargs="+", metavar="METHOD", help="the methods to test (the unscaled model and the best)")

    add = parser.add_argument_group("loading").add_argument
    add("--device", help="such as cpu or cuda:1; by default a GPU if there is one")
    add("--dtype", choices=["float32", "bfloat16", "float16"], help="by default float32 on a CPU, else the model's")
    add("--as", dest="family", help="read the config as that of this family, such as llama")
    add("--ignore-key", dest="ignored_keys", action="append", metavar="KEY", help="go on without a key of the config")
    add("--trust-remote-code", action="store_true", help="run the model's own code, if it has any")
    return parser


def _read_text(path: Path) -> str:
    try:
        return path.read_text(encoding="utf-8-sig")
    except UnicodeDecodeError as error:
        raise ValueError(f"{path} is not UTF-8 text; save it in that encoding") from error


def _print(report: "Report", arguments: argparse.Namespace) -> None:
    stream = sys.stderr if arguments.output == "-" else sys.stdout
    print(json.dumps(report.as_dict(), indent=2) if arguments.json else report, file=stream, flush=True)


def _run(arguments: argparse.Namespace) -> None:
    given = dict(vars(arguments))
    inputs = [path for path in (arguments.model, given.get("text")) if path and Path(path).exists()]
    if "text" in given:
        given["text"] = _read_text(arguments.text)
    if arguments.output is not None:
        _core._check_output(arguments.output, "config", inputs)
    needed = ["torch", "transformers", "tqdm", *(["matplotlib"] if arguments.plot else [])]
    if missing := [package for package in needed if find_spec(package) is None]:
        raise ValueError(f'it needs {", ".join(missing)}; install the extra with pip install "posenc[torch]"')
    if arguments.plot is not None:
        from posenc.evaluate._plot import picture_kind

        _core._check_output(arguments.plot, picture_kind(arguments.plot), inputs)

    from posenc.evaluate._loading import load_study
    from posenc.evaluate._plan import Options

    options = Options(**{name: value for name, value in given.items() if name in Options.__dataclass_fields__})
    loading = {name: given[name] for name in ("device", "dtype", "trust_remote_code")}
    report = load_study(arguments.model, arguments.to, options, **loading).run(progress=True)
    _print(report, arguments)
    if report.best is None:
        raise ValueError("no method gave a finite perplexity")
    if arguments.output is not None:
        if report.best.extended is None:
            _say("the model is best as it is configured, so no config was written")
        else:
            report.best.extended.save(arguments.output, inputs)
            for warning in report.best.extended.warnings:
                _say(f"warning: {warning}")
    if arguments.plot is not None:
        report.plot(arguments.plot)


def _say(message: object) -> None:
    print(f"{_NAME}: {message}", file=sys.stderr)


def main(argv: Sequence[str] | None = None) -> int:
    arguments = _parser().parse_args(argv)
    said: set[str] = set()

    def warn_once(message: object, *_: object, **__: object) -> None:
        if str(message) not in said:
            said.add(str(message))
            _say(f"warning: {message}")

    try:
        with warnings.catch_warnings():
            warnings.showwarning = warn_once
            _run(arguments)
    except (KeyboardInterrupt, MemoryError, OSError, ValueError) as error:
        if report := getattr(error, "report", None):
            _print(report, arguments)
        is_interrupt = isinstance(error, KeyboardInterrupt)
        _say("interrupted" if is_interrupt else error)
        return _INTERRUPTED if is_interrupt else 2
    return 0


if __name__ == "__main__":
    sys.exit(main())
