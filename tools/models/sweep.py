"""Measure every rotary family of Hugging Face Transformers and write tests/data/models/sweep.json.

Usage: python sweep.py [--check] [FAMILY ...]    (default: all; the others keep their recorded results)

The families are the model types in the causal-LM and image-text-to-text mappings whose text model
holds rotary code, the common encoders, and the speech models. A run is [family, variant, config, layers, cycle]:
"config" indexes "configs", to which the family is added as "model_type", and layer i does what
"rotations"[cycle[i % len(cycle)]] says, in a sequence of "length" tokens. "respelt" names the runs
in which Transformers got a setting under another key, because it drops the file's.

A rotation turns "pairs" pairs: channel "offset" with channel "offset" + "stride", and so on. Pairs
of frequency 0 are left out. "temperature" is the factor on the query at the last position.
"""

from __future__ import annotations

import argparse
import copy
import importlib.util
import json
import re
import sys
from collections.abc import Iterator
from pathlib import Path

import transformers
from generate import DATA, Json, load_text_config, prepare_transformers
from probe import measure_model
from transformers.models.auto import modeling_auto
from transformers.models.auto.configuration_auto import CONFIG_MAPPING, model_type_to_module_name
from variants import (
    ASSISTANTS,
    COMMON,
    ENCODERS,
    FLAT,
    NEEDED,
    OWN,
    PHIMOE,
    SIZES,
    SPEECH_AND_OTHERS,
    TOWER_ROTATES,
    YARN,
    as_transformers_reads,
)

LENGTH = 2000
POSITION_KEY = re.compile(
    r"[rn]ope|rotary|alibi|^(hidden_size|head_dim|n_\w+|d_model|kv_channels|max_seq_len|sliding_window|attn_config)$"
    r"|attention_head|position_embedding|layer_types|block_type|^num_(hidden_)?layers|per_stack|per_layer_config"
    r"|attn_layer|attention_layers|_pattern$"
)


def text_type_of(family: str) -> str:
    if family in ASSISTANTS:
        return family.replace("assistant", "text")
    try:
        return CONFIG_MAPPING[family]().get_text_config().model_type
    except Exception:  # Composites such as MusicGen have no default.
        return family


def holds_rotary_code(text_type: str) -> bool:
    module = CONFIG_MAPPING[text_type].__module__ if text_type in CONFIG_MAPPING else ""
    if module and importlib.util.find_spec(module.replace("configuration_", "modeling_")) is None:
        module = getattr(transformers.MODEL_MAPPING.get(CONFIG_MAPPING[text_type], None), "__module__", module)
    name = module.split(".")[2] if module else model_type_to_module_name(text_type)
    files = (Path(transformers.__file__).parent / "models" / name).glob("modeling_*.py")
    return any(re.search(r"[^f] apply_rotary\w*\(|self\.apply_rotary", file.read_text()) for file in files)


def families() -> dict[str, str]:
    """Each swept model type, with the model type of its text model."""
    names = {
        *modeling_auto.MODEL_FOR_CAUSAL_LM_MAPPING_NAMES,
        *modeling_auto.MODEL_FOR_IMAGE_TEXT_TO_TEXT_MAPPING_NAMES,
        *ENCODERS,
        *SPEECH_AND_OTHERS,
    }
    text_types = {name: text_type_of(name) for name in sorted(names)}
    return {name: text for name, text in text_types.items() if holds_rotary_code(text) and text not in TOWER_ROTATES}


def variants(family: str, text_type: str, with_all: bool) -> Iterator[tuple[str, Json]]:
    """Yields named configs. The long list is tried once for each text model, through its first wrapper."""
    needed = NEEDED.get(text_type, {})
    tried = {name: COMMON[name] for name in (COMMON if with_all else ("defaults", "yarn"))}
    if family != text_type:
        tried["sizes"] = COMMON["sizes"]
    if with_all:
        tried |= {f"own{index}": fields for index, fields in enumerate(OWN.get(text_type, []))}
    for name, fields in tried.items():
        fields = with_own_spelling(text_type, needed | fields)
        yield name, wrapped(family, text_type, fields) if fields or family in ASSISTANTS else {}
    if family in FLAT:
        yield "flat", needed | SIZES | {"rope_theta": 250000.0}


def with_own_spelling(text_type: str, fields: Json) -> Json:
    """Rewrites a flat scaling block for the families that take only one for each layer type."""
    block = fields.get("rope_scaling")
    if block != YARN:
        return fields
    rest = {key: value for key, value in fields.items() if key != "rope_scaling"}
    if text_type == "cohere2_moe":
        return rest | {"rope_parameters": YARN | {"rope_theta": 10000.0}}
    if text_type in ("ministral3", "mistral4"):
        return rest | {"rope_parameters": YARN | {"llama_4_scaling_beta": 0.1}}
    if text_type == "recurrent_gemma":  # It has no window for YaRN to start from.
        return fields | {"rope_scaling": {"rope_type": "linear", "factor": 4.0}}
    if text_type == "phimoe":
        return fields | {"rope_scaling": PHIMOE}
    if text_type in ("phi3", "phi4_multimodal"):  # They know only LongRoPE.
        return fields | OWN[text_type][0]
    if re.match(
        "gemma4|diffusion_gemma|laguna|mellum|mimo_v2|zaya|cohere_compass|beam|dory|lfm3|ultrabert|embedding_gemma2",
        text_type,
    ):
        full, sliding = ("hybrid", "hybrid_sliding") if text_type == "zaya" else ("full_attention", "sliding_attention")
        plain = {"rope_type": "default", "rope_theta": 20000.0}
        share = {"partial_rotary_factor": 0.5} if text_type == "mimo_v2_flash" else {}
        return rest | {"rope_parameters": {full: plain | block | share, sliding: plain}}
    return fields


def wrapped(family: str, text_type: str, fields: Json) -> Json:
    if family == text_type:
        return fields
    if family in ("minicpmv4_6", "video_llama_3", "aria", "granite4_vision", "exaone4_5"):  # They need it named.
        fields = {"model_type": text_type, **fields}
    if family in ASSISTANTS:
        fields = {"hidden_size_per_layer_input": 0, "vocab_size_per_layer_input": 0, **fields}
    if family == "t5gemma2":
        return {"decoder": fields, "encoder": {"text_config": {"hidden_size": fields.get("hidden_size", 2304)}}}
    return {"text_config": fields}


def load(fields: Json) -> transformers.PreTrainedConfig:
    return load_text_config(as_transformers_reads(copy.deepcopy(fields)))


def as_saved(family: str, text_type: str, fields: Json) -> Json:
    """The position settings of the file that Transformers writes after reading `fields`."""
    saved = json.loads(load({"model_type": family, **fields}).to_json_string(use_diff=False))
    kept = {key: value for key, value in saved.items() if POSITION_KEY.search(key)}
    return wrapped(family, text_type, NEEDED.get(text_type, {}) | kept)


def shortest_cycle(items: list[int]) -> list[int]:
    size = next(size for size in range(1, len(items) + 1) if items[size:] == items[: len(items) - size])
    return items[:size]


class Table:
    """Stores each distinct object once."""

    def __init__(self) -> None:
        self.rows: dict[str, int] = {}

    def index(self, value: Json) -> int:
        return self.rows.setdefault(compact(value), len(self.rows))


def compact(value: object) -> str:
    return json.dumps(value, separators=(",", ":"))


class Record:
    """The contents of sweep.json."""

    def __init__(self) -> None:
        self.configs, self.rotations = Table(), Table()
        self.runs: list[str] = []
        self.unmeasured: list[str] = []
        self.respelt: list[str] = []

    def add(self, family: str, name: str, fields: Json, layers: list[Json]) -> None:
        cycle = shortest_cycle([self.rotations.index(layer) for layer in layers])
        self.runs.append(compact([family, name, self.configs.index(fields), len(layers), cycle]))
        config = {"model_type": family, **fields}
        if as_transformers_reads(copy.deepcopy(config)) != config:
            self.respelt.append(compact(f"{family} {name}"))

    def measure(self, family: str, name: str, fields: Json) -> bool:
        try:
            layers = measure_model(load({"model_type": family, **fields}), LENGTH)
        except Exception as error:  # Whatever Transformers raises for a config that it cannot run.
            if name in ("defaults", "yarn") or name.startswith(("own", "saved")):
                cause = " ".join(f"{type(error).__name__}: {error}".split())[:160]
                self.unmeasured.append(compact([family, name, cause]))
            return False
        self.add(family, name, fields, layers)
        return True

    def keep(self, family: str, old: Json) -> None:
        self.unmeasured += [compact(row) for row in old["unmeasured"] if row[0] == family]
        for _, name, config, count, cycle in (run for run in old["runs"] if run[0] == family):
            layers = [old["rotations"][cycle[layer % len(cycle)]] for layer in range(count)]
            self.add(family, name, old["configs"][config], layers)

    def text(self) -> str:
        lists = {
            "unmeasured": self.unmeasured,
            "respelt": self.respelt,
            "runs": self.runs,
            "configs": list(self.configs.rows),
            "rotations": list(self.rotations.rows),
        }
        body = ",\n".join(f'"{name}":[\n' + ",\n".join(rows) + "\n]" for name, rows in lists.items())
        return f'{{"oracle":"transformers {transformers.__version__}","length":{LENGTH},\n{body}}}\n'


def sweep(chosen: list[str], old: Json) -> str:
    record = Record()
    swept = families()
    if unknown := set(chosen) - set(swept):
        sys.exit(f"not swept: {', '.join(sorted(unknown))}")
    covered = {text for family, text in swept.items() if family == text}
    for family, text_type in swept.items():
        with_all = (family == text_type or text_type not in covered) and family != "blt"
        covered.add(text_type)
        if chosen and family not in chosen:
            record.keep(family, old)
            continue
        for name, fields in variants(family, text_type, with_all):
            if record.measure(family, name, fields) and with_all and name in ("yarn", "own0"):
                record.measure(family, f"saved_{name}", as_saved(family, text_type, fields))
    return record.text()


def main() -> int:
    parser = argparse.ArgumentParser(description="Measure every rotary family of Transformers.")
    parser.add_argument("families", nargs="*", help="model types to measure again (default: all)")
    parser.add_argument("--check", action="store_true", help="write nothing; fail if the file would change")
    arguments = parser.parse_args()

    prepare_transformers()
    transformers.logging.set_verbosity(transformers.logging.CRITICAL)
    path = DATA / "sweep.json"
    text = sweep(arguments.families, json.loads(path.read_text()))
    if arguments.check:
        return int(text != path.read_text())
    path.write_text(text)
    return 0


if __name__ == "__main__":
    sys.exit(main())
