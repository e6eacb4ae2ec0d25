"""Measure the sliding window and the sparse indexer of each layer in Transformers; write tests/data/models/layers.json.

Usage: python sweep_layers.py

A run is [config, windows, indexers], with an entry a layer in both lists. A window is the least distance that a query
cannot see, or 0; a negative one is the size of a chunk. It is read off the mask that the model hands to the layer.
An indexer is null, true where it has not been run, or its head_dim with the "offset" and "stride" of sweep.py.
"""

from __future__ import annotations

import inspect
import sys
from collections.abc import Iterator
from contextlib import ExitStack, suppress
from typing import Any
from unittest import mock

import torch
import transformers
from generate import DATA, Captured, FixedProjection, Json, capture, prepare_transformers
from probe import LAST, attention_in, block_arguments, blocks_of, build, probing_positions
from sweep import LENGTH, compact, families, load, wrapped
from torch import Tensor, nn
from variants import FULL, NEEDED, SEVERAL_MODELS, SLIDING

LAYERS = {"num_hidden_layers": 7}
WINDOWS: list[Json] = [
    {},
    {"sliding_window": 300, "use_sliding_window": True, "max_window_layers": 3},
    {"sliding_window": 300, "use_sliding_window": False, "max_window_layers": 3},
]
LISTED = {"sliding_window": 300, "use_sliding_window": True, "layer_types": [SLIDING, FULL] * 3 + [FULL]}
SHARED: list[Json] = [{"indexer_types": ["full", "shared"] * 3 + ["full"], "index_head_dim": 96}]
OWN: dict[str, list[Json]] = {
    "deepseek_v32": [{"index_head_dim": 96}],
    "deepseek_v4": [{"compress_ratios": [0, 4, 128, 4, 0, 128, 4]}],
    "gemma2": [LISTED],
    "gemma3_text": [LISTED, {"use_bidirectional_attention": True}],
    "gemma4_text": [{"use_bidirectional_attention": "all"}],
    "glm_moe_dsa": [*SHARED, {"index_topk_freq": 3}, {"index_topk_pattern": "FSSFFSF"}],
    "hy_v4": SHARED,
    "laguna": [LISTED],
    "llama4_text": [{"attention_chunk_size": 100}],
    "mellum": [LISTED],
    "minimax_m3_vl_text": [{"sparse_attention_config": {"sparse_attention_freq": [0, 0, 1, 1, 0, 1, 1]}}],
    "modernbert": [{"local_attention": 50}],
    "modernbert-decoder": [{"local_attention": 50}],
    "qwen2": [LISTED],
    "recurrent_gemma": [{"attention_window_size": 100}],
}
# The bidirectional mask includes its bound.
MASKS = {
    "create_sliding_window_causal_mask": lambda config: config.sliding_window,
    "create_bidirectional_sliding_window_mask": lambda config: config.sliding_window + 1,
    "create_chunked_causal_mask": lambda config: -config.attention_chunk_size,
}
# Hunyuan-VL is refused, and GLM-5 Next does not rotate. Moshi and Kyutai's model keep to their window through the
# cache, and T5Gemma 2's encoder by a mask of its own, so this sweep would not see it.
UNSEEN = {*SEVERAL_MODELS, "glm5_next_text", "hunyuan_vl_text", "kyutai_speech_to_text", "moshi", "t5gemma2_text"}
# posenc describes neither the indexers of the first two nor the window of the third.
UNSEEN |= {"kolibri1_1", "mistral_large4_text", "unlimited_ocr_text"}


class Window(Tensor):
    """Stands in for a mask, and holds its size."""


def arguments_with_windows(model: nn.Module, positions: Tensor) -> list[Json]:
    source = sys.modules[type(model).__module__]
    with ExitStack() as patches:
        for name, size in MASKS.items():

            def mask(config: Any, size: Any = size, **_kwargs: Any) -> Tensor:
                return torch.full((1, 1, LAST + 1, 1), size(config) or 0).as_subclass(Window)

            if hasattr(source, name):
                patches.enter_context(mock.patch.object(source, name, mask))
        return block_arguments(model, positions)


def measure_indexer(indexer: nn.Module, rotary: nn.Module, layer_type: str) -> Json:
    """Runs it on the unit vectors, at positions 0 and 1, up to its product of queries and keys."""
    width = indexer.head_dim
    for name, child in list(indexer.named_children()):
        if isinstance(child, nn.Linear):
            setattr(indexer, name, FixedProjection(torch.eye(width), child.out_features))
        else:
            child.forward = lambda states, *_args, **_kwargs: states

    states = torch.zeros(1, width, 1)
    queries = []
    for position in (0, 1):
        position_ids = torch.full((1, width), position)
        by_type = [layer_type] if "layer_type" in inspect.signature(rotary.forward).parameters else []
        offered = {
            "hidden_states": states,
            "q_resid": states,
            "position_embeddings": rotary(states, position_ids, *by_type),
            "position_ids": position_ids,
            "attention_mask": torch.arange(width + 1)[None],
        }
        accepted = inspect.signature(indexer.forward).parameters
        with mock.patch.object(torch, "matmul", lambda query, key: capture(query.transpose(1, 2), key)):
            try:
                indexer(**{name: value for name, value in offered.items() if name in accepted})
            except Captured as captured:
                queries.append(captured.query)
    # Some permute the channels of their output, which the product with position 0 undoes.
    first, second = ((queries[1] @ queries[0].T).triu(1) != 0).nonzero()[0].tolist()
    return {"head_dim": width, "offset": first, "stride": second - first}


def measure(fields: Json) -> list[Any]:
    model = build(load(fields))
    positions = probing_positions(LENGTH, any(hasattr(module, "mrope_section") for module in model.modules()))
    windows: list[int] = []
    indexers: list[Json | bool | None] = []
    for block, arguments in zip(blocks_of(model), arguments_with_windows(model, positions), strict=True):
        masks: list[Any] = [value for value in arguments.values() if isinstance(value, Window)]
        if isinstance(by_name := arguments.get("attention_mask"), dict):
            masks.append(by_name.get("causal", by_name.get("sliding_attention")))
        attends = attention_in(block) is not None
        windows.append(int(masks[0].flatten()[0]) if attends and masks and isinstance(masks[0], Window) else 0)
        indexer = next((module for module in block.modules() if type(module).__name__.endswith("Indexer")), None)
        if hasattr(indexer, "wq_b"):
            indexers.append(measure_indexer(indexer, model.rotary_emb, model.config.layer_types[len(indexers)]))
        else:
            indexers.append(True if indexer is not None else None)
    return [fields, windows, indexers]


def configs() -> Iterator[Json]:
    """Each text model once. Windows are tried on those whose code has a mask for one."""
    swept = families()
    for text_type in sorted(set(swept.values()) - UNSEEN):
        family = text_type if text_type in swept else next(name for name, text in swept.items() if text == text_type)
        base = LAYERS | NEEDED.get(text_type, {})
        with suppress(Exception):  # It does not build with so few layers, or has no single text model.
            source = sys.modules[
                type(build(load({"model_type": family, **wrapped(family, text_type, base)}))).__module__
            ]
            tried = WINDOWS if any(hasattr(source, name) for name in MASKS) else WINDOWS[:1]
            for fields in tried + OWN.get(text_type, []):
                yield {"model_type": family, **wrapped(family, text_type, base | fields)}


def main() -> None:
    prepare_transformers()
    transformers.logging.set_verbosity(transformers.logging.CRITICAL)
    runs = []
    for fields in configs():
        try:
            runs.append(compact(measure(fields)))
        except Exception as error:  # Whatever Transformers raises for a config that it cannot run.
            print("left out:", compact(fields), repr(error)[:160], file=sys.stderr)
    oracle = f"transformers {transformers.__version__}"
    (DATA / "layers.json").write_text(f'{{"oracle":"{oracle}","runs":[\n' + ",\n".join(runs) + "\n]}\n")


if __name__ == "__main__":
    main()
