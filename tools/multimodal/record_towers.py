"""Record what Transformers' vision towers do with positions. Needs transformers and torch, and no checkpoint.

Each tower is built small and run on a blank image, with a known query in every token and a known learned table.
"""

import copy
import importlib
import sys
from typing import Any
from unittest import mock

import torch
import transformers
from recording import Json, flat, model_config, pattern, write
from transformers.core_model_loading import PermuteForRope

HEAD_DIM = 16
SMALL = {"hidden_size": 32, "intermediate_size": 32, "patch_size": 2}
DEEP = {**SMALL, "depth": 1, "num_heads": 2, "out_hidden_size": 32}
LAYERED = {**SMALL, "num_hidden_layers": 1, "num_attention_heads": 2}
QWEN2_5 = {**DEEP, "window_size": 8}
QWEN3 = {**DEEP, "num_position_embeddings": 25}
NEW_BASE = {"rope_parameters": {"rope_type": "axial", "rope_theta": 50.0}}

# The model type, the tower's settings, and the frames, rows and columns of its input.
CASES: list[tuple[str, Json, tuple[int, int, int]]] = [
    ("qwen2_vl", {**DEEP, "embed_dim": 32, "hidden_size": 48}, (2, 4, 6)),
    ("qwen2_vl", {**DEEP, "embed_dim": 32, "spatial_merge_size": 3, **NEW_BASE}, (1, 6, 6)),
    ("qwen2_5_vl", QWEN2_5, (2, 6, 6)),
    ("qwen2_5_omni", QWEN2_5, (1, 4, 6)),
    ("exaone4_5", {**QWEN2_5, "num_key_value_heads": 2}, (1, 4, 6)),
    ("qwen3_vl", {**QWEN3, "model_type": "qwen3_vl"}, (1, 4, 8)),
    *[(name, QWEN3, (1, 2, 4)) for name in ("qwen3_vl_moe", "qwen3_5", "qwen3_5_moe", "qwen3_omni_moe", "qwen4_exp")],
    *[(name, QWEN3, (1, 2, 4)) for name in ("qwen4", "qwen4_moe")],
    ("cohere_compass", QWEN3, (1, 2, 4)),
    ("glm4v", {**DEEP, "image_size": 10}, (1, 4, 8)),
    *[(name, {**DEEP, "image_size": 6}, (1, 2, 4)) for name in ("glm4v_moe", "glm_ocr", "glm5_next")],
    ("ernie4_5_vl_moe", {**SMALL, "depth": 1, "num_heads": 2}, (1, 2, 4)),
    ("pixtral", LAYERED, (1, 3, 5)),
    ("mistral3", {**LAYERED, "model_type": "pixtral", "rope_theta": 300.0}, (1, 3, 5)),
    ("llama4", {**LAYERED, "image_size": 8}, (1, 4, 4)),
    ("gemma4", {**LAYERED, "head_dim": 16, "num_key_value_heads": 2, "position_embedding_size": 7}, (1, 3, 6)),
    ("kimi_k25", {**LAYERED, "pos_emb_height": 4, "pos_emb_width": 4}, (2, 2, 6)),
    ("dinov3_vit", {**LAYERED, "num_register_tokens": 2}, (1, 3, 5)),
    ("vit", {**LAYERED, "image_size": 8}, (1, 3, 7)),
    ("dinov2", {**LAYERED, "image_size": 9}, (1, 6, 3)),
    ("dinov2_with_registers", {**LAYERED, "image_size": 12}, (1, 4, 7)),
    ("clip", {**LAYERED, "image_size": 8}, (1, 5, 3)),
    ("llava", {**LAYERED, "image_size": 8}, (1, 4, 4)),
    ("llava", {**LAYERED, "image_size": 8, "model_type": "siglip_vision_model"}, (1, 5, 3)),
    ("siglip", {**LAYERED, "image_size": 8}, (1, 2, 9)),
    ("siglip2", {**LAYERED, "num_patches": 36}, (1, 4, 9)),
]
WHOLE_MODELS = {model_type for model_type, _, _ in CASES} | {
    *("aya_vision", "cohere2_vision", "cosmos3_omni", "deepseek_vl", "deepseek_vl_hybrid", "diffusion_gemma"),
    *("gemma3", "glm46v", "glmga", "granite4_vision", "lfm2_vl", "lighton_ocr", "llava_next", "llava_next_video"),
    *("llava_onevision", "modernvbert", "paligemma", "shieldgemma2", "video_llava", "vipllava"),
}

# Those whose class is not named as their config's is.
CLASSES = {
    "qwen2_vl_vision": "Qwen2VisionTransformerPretrainedModel",
    "qwen2_5_vl_vision": "Qwen2_5_VisionTransformerPretrainedModel",
    "qwen2_5_omni_vision_encoder": "Qwen2_5OmniVisionEncoder",
    "qwen3_omni_moe_vision_encoder": "Qwen3OmniMoeVisionEncoder",
    "ernie4_5_vl_moe_vision": "Ernie4_5_VLMoeVisionTransformerPretrainedModel",
}
# Each function that rotates, and the axis of its query's tokens.
ROTATIONS = {
    "apply_rotary_pos_emb_vision": -3,
    "vision_apply_rotary_emb": 1,
    "apply_multidimensional_rope": 1,
    "apply_rotary_pos_emb": 2,
}


class Seen(Exception):
    """Ends a forward pass, with the tensor that was wanted of it."""


def tower_config(file: Json) -> Any:
    config = transformers.AutoConfig.for_model(**copy.deepcopy(file))
    config = getattr(config, "thinker_config", config)
    return getattr(config, "vision_config", config)


def build(config: Any) -> Any:
    code = importlib.import_module(type(config).__module__.replace("configuration_", "modeling_"))
    name = CLASSES.get(type(config).model_type, type(config).__name__.replace("Config", "Model"))
    return getattr(code, name)(config).eval()


def learned_table(tower: Any) -> torch.Tensor | None:
    names = ("pos_embed", "position_embedding", "positional_embedding")
    return next((value for name, value in tower.named_parameters() if any(part in name for part in names)), None)


def run(tower: Any, frames: int, rows: int, columns: int) -> torch.Tensor:
    config, kind = tower.config, type(tower.config).model_type
    patches, side = frames * rows * columns, config.patch_size
    try:
        if kind == "kimi_k25_vision":
            tower(torch.zeros(patches, 3, side, side), torch.tensor([[frames, rows, columns]]))
        elif hasattr(config, "spatial_merge_size"):
            pixels = torch.zeros(patches, 3 * getattr(config, "temporal_patch_size", 1) * side**2)
            tower(pixels, torch.tensor([[frames, rows, columns]]))
        elif kind == "gemma4_vision":
            # As its image processor numbers them.
            ids = torch.stack(torch.meshgrid(torch.arange(columns), torch.arange(rows), indexing="xy"), dim=-1)
            tower(torch.zeros(1, patches, 3 * side**2), ids.reshape(1, patches, 2))
        elif kind == "siglip2_vision_model":
            tower(torch.zeros(1, patches, 3 * side**2), torch.ones(1, patches), torch.tensor([[rows, columns]]))
        else:
            asks = kind in ("vit", "clip_vision_model", "siglip_vision_model")
            tower(
                torch.zeros(1, 3, rows * side, columns * side), **({"interpolate_pos_encoding": True} if asks else {})
            )
    except Seen as seen:
        return seen.args[0]
    raise RuntimeError(f"{kind} ran to its end")


def rotated_queries(tower: Any, grid: tuple[int, int, int]) -> torch.Tensor | None:
    code = sys.modules[type(tower).__module__]
    name = next((name for name in ROTATIONS if hasattr(code, name)), None)
    if name is None:
        return None
    rotate = getattr(code, name)
    # Transformers permutes Kimi's weights as it loads them. Record the channels in the checkpoint's order.
    order = torch.arange(HEAD_DIM)
    if type(tower.config).model_type == "kimi_k25_vision":
        order = PermuteForRope()._permute_for_rope(order, None)

    def watch(query: torch.Tensor, *more: Any, **named: Any) -> None:
        result = rotate(pattern(HEAD_DIM)[order].expand_as(query).contiguous(), *more, **named)
        rotated = (result[0] if isinstance(result, tuple) else result).movedim(ROTATIONS[name], 0)
        raise Seen(rotated.reshape(len(rotated), -1, HEAD_DIM)[:, 0, order.argsort()])

    with mock.patch.object(code, name, watch):
        return run(tower, *grid)


def added_embeddings(tower: Any, table: torch.Tensor, grid: tuple[int, int, int]) -> torch.Tensor:
    """What the table adds to channel 0 of each token, on the way into the first layer."""

    def watch(_: Any, arguments: tuple[torch.Tensor, ...], named: Json) -> None:
        raise Seen((arguments or tuple(named.values()))[0][..., 0].flatten())

    for norm in ("pre_layrnorm", "layernorm_pre"):
        if hasattr(tower, norm):
            setattr(tower, norm, torch.nn.Identity())
    layers = next(module for name, module in tower.named_modules() if name.endswith(("blocks", "layers", "layer")))
    layers[0].register_forward_pre_hook(watch, with_kwargs=True)
    table.zero_()
    without = run(tower, *grid)
    table[..., 0] = pattern(table[..., 0].numel()).reshape(table.shape[:-1])
    return run(tower, *grid) - without


def record(model_type: str, settings: Json, grid: tuple[int, int, int]) -> Json:
    is_whole_model = model_type not in ("pixtral", "dinov3_vit", "vit", "dinov2", "dinov2_with_registers")
    file = model_config(model_type, {"vision_config": settings} if is_whole_model else settings)
    tower = build(tower_config(file))
    case: Json = {"config": file, "family": type(tower.config).model_type, "grid": grid}
    if (rotated := rotated_queries(tower, grid)) is not None:
        case["rotated"] = flat(rotated)
    if (table := learned_table(tower)) is not None:
        case["table_rows"] = table[..., 0].numel()
        case["added"] = flat(added_embeddings(tower, table, grid))
    return case


def defaults(covered: set[str]) -> list[Json]:
    """The sizes of each model's tower where vision_config gives none."""
    cases = []
    for model_type in sorted(transformers.CONFIG_MAPPING):
        if model_type in covered:
            file: Json = {"model_type": model_type}
        elif model_type in WHOLE_MODELS:
            file = model_config(model_type, {"vision_config": {"initializer_range": 0.02}})
        else:
            continue
        with torch.device("meta"):
            tower = build(tower_config(file))
        config, table = tower.config, learned_table(tower)
        width = getattr(config, "embed_dim", config.hidden_size)
        case = {"config": file, "family": type(config).model_type, "patch_size": config.patch_size, "width": width}
        case["head_dim"] = getattr(config, "head_dim", width // config.num_attention_heads)
        cases.append({**case, "table_rows": 0 if table is None else table.numel() // width})
    return cases


def main() -> None:
    torch.set_grad_enabled(False)
    torch.manual_seed(0)
    source = f"tools/multimodal/record_towers.py, with Transformers {transformers.__version__}"
    cases = [record(*case) for case in CASES]
    write("towers", source, cases)
    write("tower_defaults", source, defaults({case["family"] for case in cases}))


if __name__ == "__main__":
    main()
