"""Loads what `posenc extend` writes in Transformers, and records how each model then rotates.

Usage: python record_extend.py POSENC    (writes tests/data/command/extended.json)

Each record has the arguments, the config.json that was loaded, and what Transformers' own attention layers did with it.
"""

import json
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

ROOT = Path(__file__).resolve().parents[2]
sys.path.append(str(ROOT / "tools" / "models"))

import generate  # noqa: E402

KEPT = ("layer", "sequence_length", "inverse_frequencies", "attention_factor", "softmax_scale_factor")
# A file of tests/data/models/cases, the new window, and further arguments.
RUNS: list[tuple[str, int, list[str]]] = [
    ("smollm2-135m", 32768, []),
    ("smollm2-135m", 20000, ["--method", "ntk"]),
    ("smollm2-135m", 32768, ["--method", "ntk_by_parts"]),
    ("smollm2-135m", 32768, ["--method", "linear"]),
    ("smollm2-135m", 32768, ["--method", "llama3"]),
    ("smollm2-135m", 32768, ["--method", "dynamic"]),
    ("smollm2-135m", 32768, ["--scaling", '{"rope_theta": 1e6}']),
    ("smollm2-135m", 32768, ["--scaling", '{"type": "yarn", "factor": 6, "beta_fast": 16, "rope_theta": 2e5}']),
    ("qwen2-5-3b-yarn", 262144, []),
    ("deepseek-v3-1", 327680, []),
    ("gpt-oss-20b", 262144, []),
    ("ministral-3-3b", 524288, []),
    ("llama-3-1-8b", 262144, ["--method", "llama3"]),
    ("llama-3-1-8b-v5", 262144, ["--scaling", '{"rope_type": "yarn"}']),
    ("llama-3-1-8b-v5", 262144, ["--scaling", '{"rope_type": "ntk"}']),
    ("gemma-3-27b", 262144, ["--scaling", '{"rope_type": "yarn", "original_max_position_embeddings": 32768}']),
    ("gemma-3-27b-v5", 524288, ["--scaling", '{"rope_type": "linear", "original_max_position_embeddings": 32768}']),
    ("gemma-4-31b", 524288, ["--method", "linear"]),
    ("gemma-4-31b", 524288, ["--method", "ntk"]),
    ("gpt-neox-20b", 8192, []),
    ("gpt-neox-20b", 8192, ["--method", "ntk"]),
    ("phi-3-mini-4k", 8192, ["--method", "ntk"]),
    ("llava-1-5-7b", 16384, []),
    ("qwen2-vl-2b", 65536, []),
    ("qwen3-vl-8b", 1000000, []),
    ("qwen3-next-80b", 1010000, []),
    ("smollm3-3b", 131072, []),
    ("modernbert-base", 16384, []),
]


def record(posenc: str, name: str, length: int, arguments: list[str]) -> dict[str, Any]:
    case = json.loads((generate.DATA / "cases" / f"{name}.json").read_text())
    arguments = ["--to", str(length), *arguments]
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "config.json").write_text(json.dumps(case["config"]))
        config = json.loads(subprocess.check_output([posenc, "extend", folder, *arguments]))
    layers = sorted({check["layer"] for check in case["checks"]})
    measured = generate.regenerate(
        {"config": config, "checks": [{"layer": layer, "sequence_length": length} for layer in layers]}
    )
    checks = [{key: check[key] for key in KEPT} for check in measured["checks"]]
    return {"case": name, "arguments": arguments, "oracle": measured["oracle"], "config": config, "checks": checks}


def main() -> None:
    generate.prepare_transformers()
    lines = [json.dumps(record(sys.argv[1], *run)) for run in RUNS]
    (ROOT / "tests" / "data" / "command" / "extended.json").write_text("[\n" + ",\n".join(lines) + "\n]\n")


if __name__ == "__main__":
    main()
