"""Measure the models that mlx-lm has and Transformers lacks or reads differently; write tests/data/models/mlx.json.

Usage: python sweep_mlx.py

Each model is built small, with random weights, and run on a few tokens. A run is [config, layers]. A layer is null if
it rotates nothing. Otherwise it describes its first call of MLX's RoPE, with the members that sweep.py describes, and
has the "window" of its cache if that has one. "indexer" describes a call from within a sparse indexer.
"""

from __future__ import annotations

import copy
import dataclasses
import inspect
import json
import math
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any
from unittest import mock

import mlx.core as mx
import mlx_lm
from mlx import nn
from mlx_lm.models.cache import make_prompt_cache
from mlx_lm.utils import _get_classes
from mlx_variants import FAMILIES, SMALL, Json

DATA = Path(__file__).resolve().parents[2] / "tests" / "data" / "models"
SAMPLES = 7
TOKENS = 6


def rounded(value: float) -> float:
    return float(f"{value:.8g}")


def callers() -> Iterator[Any]:
    """The objects whose methods are running, innermost first."""
    frame = inspect.currentframe()
    while frame is not None:
        if "self" in frame.f_locals:
            yield frame.f_locals["self"]
        frame = frame.f_back


def describe(rope: Any, dims: int, settings: Json) -> Json:
    """Rotates the first channel of each pair by one position, with the model's own arguments."""
    pairs, stride = dims // 2, 1 if settings["traditional"] else dims // 2
    firsts = range(0, dims, 2) if stride == 1 else range(pairs)
    head = mx.array([[[[float(channel in firsts) for channel in range(dims)]]]])
    turned = rope(head, dims, **(settings | {"offset": 1}))[0, 0, 0].tolist()
    frequencies = [math.atan2(turned[first + stride], turned[first]) for first in firsts]
    return {
        "pairs": pairs,
        "stride": stride,
        "samples": [rounded(frequencies[(pairs - 1) * index // (SAMPLES - 1)]) for index in range(SAMPLES)],
        "mean_log": rounded(sum(math.log(abs(frequency)) for frequency in frequencies) / pairs),
    }


def measure(config: Json) -> list[Json | None]:
    model_class, arguments_class = _get_classes(config)
    # Settings that do not bear on positions are only for mlx-lm, and stay out of the record.
    wanted = {field.name for field in dataclasses.fields(arguments_class)}
    fields = {key: value for key, value in SMALL.items() if key in wanted} | copy.deepcopy(config)
    model = model_class(arguments_class.from_dict(fields))
    blocks = list({id(block): block for block in model.layers}.values())  # A looped model lists them again.
    layers: list[Json | None] = [None] * len(blocks)
    modules = [{id(module) for module in block.modules()} for block in blocks]
    real_rope = mx.fast.rope

    def rope(heads: mx.array, dims: int, **settings: Any) -> mx.array:
        stack = [caller for caller in callers() if isinstance(caller, nn.Module)]
        index = next(index for caller in stack for index, ids in enumerate(modules) if id(caller) in ids)
        rotation = describe(real_rope, dims, settings)
        # mlx-lm multiplies by the magnitude just before the call.
        rotation["magnitude"] = rounded(getattr(stack[0], "mscale", getattr(stack[0], "_scale", 1.0)))
        layer = layers[index] = layers[index] or {}
        if any(type(caller).__name__ == "Indexer" for caller in stack):
            layer.setdefault("indexer", rotation)
        elif "pairs" not in layer:
            layer.update(rotation)
        return real_rope(heads, dims, **settings)

    caches = make_prompt_cache(model)
    with mock.patch.object(mx.fast, "rope", rope):
        model(mx.ones((1, TOKENS), dtype=mx.int32), cache=caches)  # MLX is lazy, so no weight is ever computed.
    for layer, cache in zip(layers, caches, strict=False):
        sizes = [part.max_size for part in getattr(cache, "caches", [cache]) if hasattr(part, "max_size")]
        if layer is not None and sizes:
            layer["window"] = sizes[0]
    return layers


def main() -> int:
    runs, failures = [], 0
    for family, variants in FAMILIES.items():
        for fields in variants:
            config = {"model_type": family, **fields}
            try:
                runs.append(json.dumps([config, measure(config)], separators=(",", ":")))
            except Exception as error:  # Whatever mlx-lm raises for a config that it cannot run.
                print(family, repr(error)[:300], file=sys.stderr)
                failures += 1
    (DATA / "mlx.json").write_text(f'{{"oracle":"mlx-lm {mlx_lm.__version__}","runs":[\n' + ",\n".join(runs) + "\n]}\n")
    return int(failures > 0)


if __name__ == "__main__":
    sys.exit(main())
