"""Records the position keys that llama.cpp's converter writes for the configs in tests/data.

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
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import Any
from unittest import mock

import torch
from transformers import AutoConfig
from transformers.models.auto import modeling_auto

DATA = Path(__file__).resolve().parents[2] / "tests" / "data"
KEPT_VARIANTS = ("defaults", "yarn")
KEPT_KEYS = re.compile(
    r"rope|alibi|sliding|relative|temperature|indexer\.(key|types|source)|compress|recurrent|interval|nextn|"
    r"block_count|context_length|\.embedding_length$|attention\.(head_count|key_length)"
)

# The classes of models that Transformers lacks.
OWN_CLASSES = {
    "baichuan": "BaichuanForCausalLM",
    "bailing_moe": "BailingMoeForCausalLM",
    "chatglm": "ChatGLMModel",
    "deepseek": "DeepseekForCausalLM",
    "exaone": "ExaoneForCausalLM",
    "internlm2": "InternLM2ForCausalLM",
    "internlm3": "InternLM3ForCausalLM",
    "iquestcoder": "IQuestCoderForCausalLM",
    "jais": "JAISLMHeadModel",
    "kimi_k2": "DeepseekV3ForCausalLM",
    "llada": "LLaDAModelLM",
    "minicpm": "MiniCPMForCausalLM",
    "nanbeige": "NanbeigeForCausalLM",
    "orion": "OrionForCausalLM",
    "plamo2": "Plamo2ForCausalLM",
    "plamo3": "Plamo3ForCausalLM",
    "qwen": "QWenLMHeadModel",
    "spark2_5": "Spark2_5ForCausalLM",
    "talkie": "TalkieForCausalLM",
    "xverse": "XverseForCausalLM",
    "youtu_llm": "YoutuForCausalLM",
}
# The converter needs these, and they say nothing of positions.
OTHER_KEYS: dict[str, Any] = {"vocab_size": 256, "intermediate_size": 256}
OTHER_KEYS |= {"rms_norm_eps": 1e-5, "layer_norm_epsilon": 1e-5}
OTHER_KEYS |= {"moe_intermediate_size": 64, "num_experts": 4, "n_routed_experts": 4, "num_experts_per_tok": 2}
OTHER_KEYS |= {"first_k_dense_replace": 1, "n_shared_experts": 1, "num_shared_experts": 1, "norm_topk_prob": True}
OTHER_KEYS |= {"scale_emb": 1, "scale_depth": 1, "dim_model_base": 256, "routed_scaling_factor": 1}
OTHER_KEYS |= {"kv_lora_rank": 64, "v_head_dim": 64, "activation_function": "silu"}
# Where Q has another name than in Llama, and how many of Q, K and V that tensor holds.
QUERY_TENSORS = {
    "BaichuanForCausalLM": ("model.layers.{}.self_attn.W_pack.weight", 3),
    "BailingMoeForCausalLM": ("model.layers.{}.attention.query_key_value.weight", 3),
    "InternLM2ForCausalLM": ("model.layers.{}.attention.wqkv.weight", 3),
    "LLaDAModelLM": ("model.transformer.blocks.{}.q_proj.weight", 1),
    "Llama4ForCausalLM": ("language_model.model.layers.{}.self_attn.q_proj.weight", 1),
    "Llama4ForConditionalGeneration": ("language_model.model.layers.{}.self_attn.q_proj.weight", 1),
}

Config = dict[str, Any]


def configs(variants: tuple[str, ...] | None) -> Iterator[tuple[str, Config]]:
    for path in sorted((DATA / "models" / "cases").glob("*.json")):
        yield path.stem, json.loads(path.read_text(encoding="utf-8"))["config"]
    sweep = json.loads((DATA / "models" / "sweep.json").read_text(encoding="utf-8"))
    for family, variant, index, *_ in sweep["runs"]:
        if variants is None or variant in variants:
            yield f"{family} {variant}", {**sweep["configs"][index], "model_type": family}
    own = json.loads((DATA / "gguf" / "configs.json").read_text(encoding="utf-8"))
    missing = OWN_CLASSES.keys() - {config["model_type"] for config in own}
    mlx_runs = json.loads((DATA / "models" / "mlx.json").read_text(encoding="utf-8"))["runs"]
    seen: Counter[str] = Counter()
    for config in [config for config, *_ in mlx_runs if config["model_type"] in missing] + own:
        seen[config["model_type"]] += 1
        yield f"{config['model_type']} {seen[config['model_type']]}", config


def class_names(model_type: str) -> list[str]:
    """What a published config.json of this type has under "architectures"."""
    if model_type in OWN_CLASSES:
        return [OWN_CLASSES[model_type]]
    tasks = ("FOR_IMAGE_TEXT_TO_TEXT_", "FOR_SEQ_TO_SEQ_CAUSAL_LM_", "FOR_CAUSAL_LM_", "")
    names = [getattr(modeling_auto, f"MODEL_{task}MAPPING_NAMES").get(model_type) for task in tasks]
    return [name for name in names if isinstance(name, str)]


def completed(config: Config) -> Config:
    """The config with Transformers' defaults, and with the keys that only published files have."""
    if config["model_type"] in OWN_CLASSES:
        return {**OTHER_KEYS, "num_key_value_heads": config.get("num_attention_heads"), **config}
    full: Config = {**config, **AutoConfig.for_model(**copy.deepcopy(config)).to_dict()}
    full |= {key: config[key] for key in ("layer_types",) if key in config}  # Transformers renames some types.
    text = full.get("text_config") or full
    share = (text.get("rope_parameters") or {}).get("partial_rotary_factor", 1.0)
    head_dim = text.get("head_dim") or text.get("hidden_size", 0) // (text.get("num_attention_heads") or 1)
    published = {"rotary_pct": share, "num_hash_layers": 0, "mtp_num_hidden_layers": 1}
    if text.get("model_type") in ("falcon_h1", "minimax_m2"):
        published |= {"head_dim": head_dim, "rotary_dim": int(head_dim * share)}
    if text.get("model_type") == "hunyuan_v1_moe":
        published |= {"moe_intermediate_size": [64], "num_shared_expert": [1]}
        text["moe_topk"] = [1]
    if text.get("model_type") == "eurobert":
        text["classifier_pooling"] = "mean"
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
    kv_heads = keys.get("attention.head_count_kv")
    layer = kv_heads.index(max(kv_heads)) if isinstance(kv_heads, list) else 0  # One that attends.
    name, parts = QUERY_TENSORS.get(model.hf_arch, ("model.layers.{}.self_attn.q_proj.weight", 1))
    columns = keys["embedding_length"] if parts > 1 else 1
    weight = torch.arange(parts * rows, dtype=torch.float32).reshape(-1, 1).expand(-1, columns)
    try:
        converted = list(model.modify_tensors(weight, name.format(layer), layer))
    except ValueError:  # The model has no tensor of that name.
        return False
    return any(bool((tensor[:, 0].diff() < 0).any()) for _, tensor in converted if tensor.shape == (rows, columns))


def convert(config: Config) -> Config:
    conversion = importlib.import_module("conversion")
    gguf = importlib.import_module("gguf")
    name = next(name for name in class_names(config["model_type"]) if name in conversion.TEXT_MODEL_MAP)
    hparams = {**completed(config), "architectures": [name]}
    # Some architectures change the table of tensor names that all share.
    with tempfile.TemporaryDirectory() as folder, mock.patch.dict(gguf.TensorNameMap.block_mappings_cfg):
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
