"""Measure the attention of each rotary text model of Transformers, and write tests/data/models/attention.json.

Usage: python sweep_attention.py [FAMILY ...]    (default: all; the others keep their recorded results)

Each family runs on its defaults, and again with each number or flag changed that its attention's code names. A run is
[config, key, layers]: "key" is the changed one, and "layers" index "attentions", with null for no self-attention.
A change that has no effect is left out. "undescribed" gives the reason for each family that has no run.
"""

from __future__ import annotations

import inspect
import json
import re
import sys
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

import transformers
from generate import DATA, Json, prepare_transformers
from handover import NotDescribed, hand_over
from sweep import Table, compact, families, load
from variants import NEEDED, OF_ATTENTION, SEVERAL_MODELS

PATH = DATA / "attention.json"
# What sweep.py tries, or what cannot bear on the heads.
NOT_TRIED = re.compile(
    "rope|rotary|position|sliding|window|dropout|pdrop|bias|^hidden_size|_attn_impl|causal|layer|attention_heads|n_head"
    "|embd|^head_dim|bidirectional|index|alibi|softcap|decoder$|initializer|d_model|max_seq"
)


def describe(config: Json) -> tuple[list[Json | None], Any]:
    _, layers, attention_class = hand_over(load(config))
    return [layer.description if layer else None for layer in layers], attention_class


def changes(config: Json, attention_class: Any, first: Json) -> Iterator[tuple[str, Any]]:
    loaded = load(config)
    named = set(re.findall(r"config(?:\.|, \")(\w+)", inspect.getsource(attention_class)))
    heads = first["q_heads"]
    yield "num_key_value_heads", next((n for n in range(2, heads) if heads % n == 0 and n != first["kv_heads"]), 1)
    for key in sorted(key for key in named - {"num_key_value_heads"} if "norm" in key or not NOT_TRIED.search(key)):
        value = getattr(loaded, key, None)
        if isinstance(value, bool):
            yield key, not value
        elif isinstance(value, int | float):
            yield key, value * 3
        elif value is None and "rank" in key:
            yield key, 96
        elif value is None and re.search("scal|multipl", key):
            yield key, 0.37
    if first.get("q_rank"):
        yield "q_lora_rank", None


def measure(family: str) -> Iterator[tuple[Json, str, list[Json | None]]]:
    base = {"model_type": family, "num_hidden_layers": 7, **NEEDED.get(family, {})}
    try:
        usual, attention_class = describe(base)
    except NotDescribed:
        raise
    except Exception:  # It does not build with so few layers.
        base = {"model_type": family, **NEEDED.get(family, {})}
        usual, attention_class = describe(base)
    yield base, "", usual
    first = next(layer for layer in usual if layer)
    tried = list(changes(base, attention_class, first))
    # An epsilon shows only once the norms are switched on.
    switches = {key: value for key, value in tried if value is True and "norm" in key}
    for key, value in tried:
        config = base | (switches if "eps" in key else {}) | {key: value}
        with suppress(Exception):  # Whatever Transformers raises for a config that it cannot run.
            if (layers := describe(config)[0]) != usual:
                yield config, key, layers
    for fields in OF_ATTENTION.get(family, []):
        yield base | fields, "several", describe(base | fields)[0]


def main() -> None:
    prepare_transformers()
    transformers.logging.set_verbosity(transformers.logging.CRITICAL)
    chosen = sys.argv[1:]
    old = json.loads(PATH.read_text()) if chosen else {"runs": [], "undescribed": {}}
    attentions, runs = Table(), []
    undescribed = {family: why for family, why in old["undescribed"].items() if family not in chosen}
    for family in sorted(set(families().values()) - SEVERAL_MODELS):
        measured = [
            (config, key, [index if index is None else old["attentions"][index] for index in layers])
            for config, key, layers in old["runs"]
            if config["model_type"] == family
        ]
        if not chosen or family in chosen:
            try:
                measured = list(measure(family))
            except NotDescribed as error:
                measured, undescribed[family] = [], str(error)
            except Exception as error:  # The probe must learn of something new.
                print(f"{family} was not measured: {error!r}"[:300], file=sys.stderr)
        for config, key, layers in measured:
            runs.append(compact([config, key, [layer and attentions.index(layer) for layer in layers]]))
    lists = {"runs": runs, "attentions": list(attentions.rows)}
    body = ",\n".join(f'"{name}":[\n' + ",\n".join(rows) + "\n]" for name, rows in lists.items())
    reasons = json.dumps(undescribed, indent=0, sort_keys=True)
    PATH.write_text(f'{{"oracle":"transformers {transformers.__version__}","undescribed":{reasons},\n{body}}}\n')


if __name__ == "__main__":
    main()
