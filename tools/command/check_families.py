"""Extends configs of every family in tests/data/models/sweep.json, and loads each result in Transformers.

Usage: python check_families.py [FAMILY...]    (needs the posenc package)

A result must load, and the family's rotary module must then have the frequencies and the magnitude that
posenc reads from it, and that a policy has. A dynamic scaling is compared at the trained window;
record_extend.py tries it beyond that.
"""

import importlib
import json
import math
import sys
import warnings
from collections import Counter
from pathlib import Path
from typing import Any

from torch import nn
from transformers import PreTrainedConfig

import posenc

sys.path.append(str(Path(__file__).resolve().parents[1] / "models"))

import generate  # noqa: E402
import probe  # noqa: E402
import sweep  # noqa: E402

METHODS = ("yarn", "ntk", "ntk_by_parts", "linear", "llama3", "dynamic")


def policies(trained: int) -> list[posenc.Scaling]:
    """One that has a type of block, and one that needs a table of divisors."""
    return [posenc.Yarn(3, trained, beta_fast=16, truncate=False), posenc.Ntk(2) | posenc.Magnitude(1.25)]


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


def agree(rope: posenc.Rope, theirs: list[float], tolerance: float) -> bool:
    frequencies = rope.for_length(1).frequencies
    ours = [frequencies.magnitude, *sorted(map(abs, frequencies.values), reverse=True)]
    return len(ours) == len(theirs) and all(
        math.isclose(a, b, rel_tol=tolerance) for a, b in zip(ours, theirs, strict=True)
    )


def extend(fields: dict[str, Any], length: int, method: str | posenc.Scaling) -> posenc.ExtendedConfig:
    try:
        return posenc.extend_json(fields, length, method)
    except ValueError as error:
        if "To replace it, give a whole block" not in str(error):
            raise
    return posenc.extend_json(fields, length, scaling={"rope_type": method})


def mismatch(fields: dict[str, Any], model: posenc.ModelPositions, method: str | posenc.Scaling = "") -> str:
    """Empty if Transformers rotates `fields` as `model` says."""
    try:
        expected = rotations_in_transformers(fields)
    except Exception as error:
        return f"{type(error).__name__}: {' '.join(str(error).split())[:200]}"
    for layer in {layer.angles_group: layer for layer in model.layers if layer.rope.dim}.values():
        # Llama 3's blend adds 1 / factor to a share that has float32's error, so that error grows with the factor.
        tolerance = max(1e-5, 2**-22 * layer.factor if layer.scaling == "llama3" else 0)
        ropes = [layer.rope]
        if isinstance(method, posenc.Scaling) and layer.scaling in ("yarn", "longrope"):
            ropes.append(posenc.Rope(layer.rope.dim, layer.base, method))
        if not any(all(agree(rope, theirs, tolerance) for rope in ropes) for theirs in expected):
            return f"the layers of angles group {layer.angles_group} differ"
    return ""


def check(fields: dict[str, Any], model: posenc.ModelPositions, method: str | posenc.Scaling) -> str:
    try:
        result = extend(fields, 3 * max(model.trained_length, model.configured_length), method)
    except ValueError as error:
        return f"refused: {error}"
    if not (cause := mismatch(result.config, result.model, method)):
        return "agreed"
    if result.model.family == "olmo3" and "rope_theta" in fields:
        return "unchecked: Transformers drops its rope_theta from the sliding layers, in the original too"
    return f"unchecked: as with the original, {cause}" if mismatch(fields, model) == cause else f"wrong: {cause}"


def main() -> int:
    generate.prepare_transformers()
    warnings.simplefilter("ignore", posenc.ModelWarning)
    recorded = json.loads((generate.DATA / "sweep.json").read_text())
    runs = [run for run in recorded["runs"] if run[1].startswith(("sizes", "saved_yarn", "flat", "own"))]
    runs = [run for run in runs if run[0] in sys.argv[1:] or len(sys.argv) == 1]
    outcomes: Counter[str] = Counter()
    for family, variant, index, *_ in runs:
        fields = {**recorded["configs"][index], "model_type": family}
        if variant == "flat":  # Without this key, GLM-4V gives the text model's scaling to its tower as well.
            fields["vision_config"] = {}
        try:
            model = posenc.read_json(fields)
        except ValueError:
            outcomes["unread files"] += 1
            continue
        methods: list[str | posenc.Scaling] = [*METHODS, *policies(model.trained_length)]
        for method in methods:
            outcome = check(fields, model, method)
            outcomes[outcome.split(":")[0]] += 1
            if outcome != "agreed":
                print(family, variant, method, outcome, flush=True)
    print(f"{len(runs)} configs of {len({run[0] for run in runs})} families:", dict(outcomes))
    return int(outcomes["wrong"] > 0)


if __name__ == "__main__":
    sys.exit(main())
