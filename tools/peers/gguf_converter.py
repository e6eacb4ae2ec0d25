"""Records the position keys that llama.cpp's converter writes for the configs of tests/data/models.

    gguf_converter.py LLAMA_CPP_FOLDER [--all]

It needs PyTorch and Transformers, and no weights. tests/gguf then reads each model in both formats, and compares.
--all takes every variant of the sweep, which is too much to keep.
"""

import argparse
import copy
import importlib
import json
import logging
import re
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import torch
from transformers import AutoConfig
from transformers.models.auto import modeling_auto

DATA = Path(__file__).resolve().parents[2] / "tests" / "data"
KEPT_VARIANTS = ("defaults", "yarn")
KEPT_KEYS = re.compile(
    r"rope|alibi|sliding|relative|temperature|indexer\.(key|types|source)|compress|recurrent|interval|nextn|"
    r"block_count|context_length|\.embedding_length$|attention\.(head_count|key_length)"
)

Config = dict[str, Any]


def configs(variants: tuple[str, ...] | None) -> Iterator[tuple[str, Config]]:
    for path in sorted((DATA / "models" / "cases").glob("*.json")):
        yield path.stem, json.loads(path.read_text(encoding="utf-8"))["config"]
    sweep = json.loads((DATA / "models" / "sweep.json").read_text(encoding="utf-8"))
    for family, variant, index, *_ in sweep["runs"]:
        if variants is None or variant in variants:
            yield f"{family} {variant}", {**sweep["configs"][index], "model_type": family}


def class_names(model_type: str) -> list[str]:
    """What a published config.json of this type has under "architectures"."""
    tasks = ("FOR_IMAGE_TEXT_TO_TEXT_", "FOR_SEQ_TO_SEQ_CAUSAL_LM_", "FOR_CAUSAL_LM_", "")
    names = [getattr(modeling_auto, f"MODEL_{task}MAPPING_NAMES").get(model_type) for task in tasks]
    return [name for name in names if isinstance(name, str)]


def completed(config: Config) -> Config:
    """The config with Transformers' defaults, and with the keys that only published files have."""
    full: Config = {**config, **AutoConfig.for_model(**copy.deepcopy(config)).to_dict()}
    full |= {key: config[key] for key in ("layer_types",) if key in config}  # Transformers renames some types.
    text = full.get("text_config") or full
    share = (text.get("rope_parameters") or {}).get("partial_rotary_factor", 1.0)
    head_dim = text.get("head_dim") or text.get("hidden_size", 0) // (text.get("num_attention_heads") or 1)
    published = {"rotary_pct": share, "num_hash_layers": 0, "mtp_num_hidden_layers": 1}
    if text.get("model_type") in ("falcon_h1", "minimax_m2"):
        published |= {"head_dim": head_dim, "rotary_dim": int(head_dim * share)}
    if text.get("model_type") == "bamba":
        published["attn_rotary_emb"] = int(head_dim * share)
    if text.get("model_type") == "deepseek_v4":
        rates = text["compress_rates"]
        published["compress_ratios"] = [rates.get(kind, 0) for kind in text["layer_types"]]
    for key, value in published.items():
        text.setdefault(key, value)
    return full


def reorders_queries(model: Any, keys: Config) -> bool:
    """Whether the converter changes the order of the rows of Q, which changes the pairing."""
    heads = keys.get("attention.head_count", 1)
    heads = max(heads) if isinstance(heads, list) else heads
    rows = heads * keys.get("attention.key_length", keys["embedding_length"] // heads)
    weight = torch.arange(rows, dtype=torch.float32).reshape(rows, 1)
    kv_heads = keys.get("attention.head_count_kv")
    layer = kv_heads.index(max(kv_heads)) if isinstance(kv_heads, list) else 0  # One that attends.
    prefix = "language_model." if "Llama4" in model.hf_arch else ""
    try:
        converted = list(model.modify_tensors(weight, f"{prefix}model.layers.{layer}.self_attn.q_proj.weight", layer))
    except ValueError:  # The model has no tensor of that name.
        return False
    return any(bool((tensor.flatten().diff() < 0).any()) for _, tensor in converted if tensor.shape == weight.shape)


def convert(config: Config) -> Config:
    conversion = importlib.import_module("conversion")
    gguf = importlib.import_module("gguf")
    name = next(name for name in class_names(config["model_type"]) if name in conversion.TEXT_MODEL_MAP)
    hparams = {**completed(config), "architectures": [name]}
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "config.json").write_text(json.dumps(hparams), encoding="utf-8")
        output = Path(folder, "model.gguf")
        model = conversion.get_model_class(name)(Path(folder), gguf.LlamaFileType.ALL_F32, output, hparams=hparams)
        model = getattr(model, "impl", model)  # Mistral's class only picks another.
        extra = [] if config["model_type"] == "deepseek_v4" else model.generate_extra_tensors()  # Those need weights.
        tensors = {name: [float(f"{x:.9g}") for x in values.tolist()] for name, values in extra}
        model.set_gguf_parameters()
    written = model.gguf_writer.kv_data[0]
    keys = {key.split(".", 1)[1]: entry.value for key, entry in written.items() if KEPT_KEYS.search(key)}
    record = {"architecture": written["general.architecture"].value, "keys": keys}
    return record | {"tensors": tensors, "reordered": reorders_queries(model, keys)}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("llama_cpp", type=Path)
    parser.add_argument("--all", action="store_true")
    arguments = parser.parse_args()
    sys.path[:0] = [str(arguments.llama_cpp), str(arguments.llama_cpp / "gguf-py")]
    logging.disable(logging.WARNING)
    lines = []
    for name, config in configs(None if arguments.all else KEPT_VARIANTS):
        try:
            lines.append(json.dumps({"name": name, "config": config, **convert(config)}, separators=(",", ":")))
        except StopIteration:
            continue  # llama.cpp does not have this model.
        except Exception as error:  # The converter fails in many ways on a config without weights.
            print(f"{name}: not converted: {error!r:.200}", file=sys.stderr)
    (DATA / "gguf" / "converted.json").write_text("[\n" + ",\n".join(lines) + "\n]\n", encoding="utf-8")
    print(f"{len(lines)} configs converted")


if __name__ == "__main__":
    main()
