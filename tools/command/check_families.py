"""Extends configs of every family in tests/data/models/sweep.json, and loads each result in Transformers.

Usage: python check_families.py POSENC

A result must load, and the family's rotary module must then have the frequencies and the magnitude that
`posenc inspect` shows. A dynamic scaling is compared at the trained window; record_extend.py tries it beyond that.
"""

import importlib
import json
import math
import subprocess
import sys
import tempfile
from collections import Counter
from pathlib import Path
from typing import Any

from torch import nn
from transformers import PreTrainedConfig

sys.path.append(str(Path(__file__).resolve().parents[1] / "models"))

import generate  # noqa: E402
import probe  # noqa: E402
import sweep  # noqa: E402

METHODS = ("yarn", "ntk", "ntk_by_parts", "linear", "llama3", "dynamic")


def rotary_modules(config: PreTrainedConfig) -> list[nn.Module]:
    module = importlib.import_module(type(config).__module__.replace("configuration_", "modeling_"))
    names = [name for name in vars(module) if name.endswith("RotaryEmbedding") and "Vis" not in name]
    if len(names) == 1 and not hasattr(config, "layer_rope_theta"):
        return [getattr(module, names[0])(config)]
    # Only the whole model, which is slower to build, shows which modules it has.
    parts = probe.build(config).modules()
    return [part for part in parts if type(part).__name__ in names]


def rotations_in_transformers(fields: dict[str, Any]) -> list[list[float]]:
    """For each type of layer: the magnitude, then the frequencies in falling order."""
    return [
        [getattr(rotary, name.replace("inv_freq", "attention_scaling"), 1), *sorted(values.tolist(), reverse=True)]
        for rotary in rotary_modules(sweep.load(fields))
        for name, values in rotary.named_buffers()
        if name.endswith("inv_freq") and "original" not in name
    ]


def agree(layer: dict[str, Any], theirs: list[float]) -> bool:
    ours = [layer["attention_factor"], *sorted(map(abs, layer["inverse_frequencies"]), reverse=True)]
    # Llama 3's blend adds 1 / factor to a share that has float32's error, so its relative error grows with the factor.
    tolerance = max(1e-5, 2**-22 * layer["factor"] if layer["scaling"] == "llama3" else 0)
    return len(ours) == len(theirs) and all(
        math.isclose(a, b, rel_tol=tolerance) for a, b in zip(ours, theirs, strict=True)
    )


def check(posenc: str, fields: dict[str, Any], method: str, folder: Path) -> str:
    def inspect(path: Path, layer: int = 0) -> Any:
        return json.loads(subprocess.check_output([posenc, "inspect", path, "--json", "--layer", str(layer)]))

    source, result = folder / "source.json", folder / "result.json"
    source.write_text(json.dumps(fields))
    read = subprocess.run([posenc, "inspect", source, "--json"], capture_output=True, text=True, check=False)
    if read.returncode != 0:
        return "refused: the file itself"
    length = 3 * max(json.loads(read.stdout)[key] for key in ("trained_length", "configured_length"))
    for choice in (["--method", method], ["--scaling", json.dumps({"rope_type": method})]):
        command: list[str | Path] = [posenc, "extend", source, "--to", str(length), "-o", result, *choice]
        run = subprocess.run(command, capture_output=True, text=True, check=False)
        if "To replace it, give a whole block" not in run.stderr:
            break
    if run.returncode != 0:
        return f"refused: {run.stderr.split(': ', 2)[-1].strip()}"
    try:
        expected = rotations_in_transformers(json.loads(result.read_text()))
    except Exception as error:
        return f"wrong: {type(error).__name__}: {' '.join(str(error).split())[:200]}"
    for kind in inspect(result)["layer_kinds"]:
        layer = inspect(result, kind["layers"][0])
        if layer["rotary_dim"] > 0 and not any(agree(layer, theirs) for theirs in expected):
            return f"wrong: layer {layer['layer']} differs"
    return "agreed"


def main() -> int:
    generate.prepare_transformers()
    recorded = json.loads((generate.DATA / "sweep.json").read_text())
    runs = [run for run in recorded["runs"] if run[1].startswith(("sizes", "saved_yarn", "flat", "own"))]
    outcomes: Counter[str] = Counter()
    with tempfile.TemporaryDirectory() as folder:
        for family, variant, index, *_ in runs:
            fields = {**recorded["configs"][index], "model_type": family}
            if variant == "flat":  # Without this key, GLM-4V gives the text model's scaling to its tower as well.
                fields["vision_config"] = {}
            for method in METHODS:
                outcome = check(sys.argv[1], fields, method, Path(folder))
                outcomes[outcome.split(":")[0]] += 1
                if outcome != "agreed":
                    print(family, variant, method, outcome, flush=True)
    print(f"{len(runs)} configs of {len({run[0] for run in runs})} families:", dict(outcomes))
    return int(outcomes["wrong"] > 0)


if __name__ == "__main__":
    sys.exit(main())
