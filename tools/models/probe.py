"""Measures what every layer of a Transformers model does to a query and a key.

The model is built without weights. Its own forward pass decides what each block is handed, so
choices made above the layer (NoPE layers, a base for each layer) are seen. Then each block's
attention is run on known heads, and the rotation is read off what reaches the attention kernel.
"""

from __future__ import annotations

import importlib.util
import inspect
import math
import re
import sys
from collections.abc import Callable
from contextlib import ExitStack, suppress
from functools import partial
from typing import Any
from unittest import mock

import torch
from generate import CAPTURE, Captured, FixedProjection, Json, capture, rounded
from torch import Tensor, nn
from torch.overrides import TorchFunctionMode
from transformers import MODEL_MAPPING, PreTrainedConfig, PreTrainedModel

ATTENTION = re.compile(r"(?<!Linear)(?<!Lightning)(?<!Cross)(?<!Delta)(Attention|MLA)$")
SAMPLES = 7
NOPE: Json = {"pairs": 0}
# Text models whose class cannot be told from its name or its config class.
MODEL_CLASSES = {
    "dia_decoder": "DiaDecoder",
    "dia_encoder": "DiaEncoder",
    "mimi": "MimiTransformerModel",
    "t5_gemma_module": "T5GemmaDecoder",
    "t5gemma2_text": "T5Gemma2TextEncoder",
}
# What each probing token is for.
ORIGIN, FRONT, BACK, TIME, HEIGHT, WIDTH, CHECK, LAST = range(8)


class NotARotation(Exception):
    """The layer's map is not one angle for each pair of channels."""


class Finished(Exception):
    """The last block has been handed its arguments."""


class Weightless(TorchFunctionMode):
    """Makes layers whose weights were never allocated give zeros."""

    def __torch_function__(
        self, func: Callable[..., Any], types: Any, args: tuple[Any, ...] = (), kwargs: Json | None = None
    ) -> Any:
        if func is nn.functional.linear:
            return torch.zeros(*args[0].shape[:-1], args[1].shape[0])
        if func is nn.functional.embedding and args[1].stride(0) == 0:
            return torch.zeros(*args[0].shape, args[1].shape[1])
        return func(*args, **(kwargs or {}))


def text_model_class(config: PreTrainedConfig) -> type[PreTrainedModel]:
    name = type(config).__module__.replace("configuration_", "modeling_")
    if importlib.util.find_spec(name) is None:  # It runs on the code of another family.
        return MODEL_MAPPING[type(config)]
    __import__(name)
    if config.model_type in MODEL_CLASSES:
        return getattr(sys.modules[name], MODEL_CLASSES[config.model_type])
    classes = [
        value
        for key, value in vars(sys.modules[name]).items()
        if re.search(r"(?<!PreTrained)(Model|Decoder)$", key) and getattr(value, "__module__", "") == name
    ]
    models = [value for value in classes if issubclass(value, PreTrainedModel)]
    exact = [value for value in models if value.config_class is type(config)]
    return (exact or [value for value in models if "Text" in value.__name__])[0]


def build(config: PreTrainedConfig) -> nn.Module:
    config._attn_implementation = "eager"
    if (getattr(config, "pad_token_id", None) or 0) >= getattr(config, "vocab_size", 1):  # So in Idefics 3's defaults.
        config.pad_token_id = 0
    with (
        torch.device("meta"),
        mock.patch.object(PreTrainedModel, "post_init"),
        mock.patch.object(nn.Linear, "reset_parameters"),
    ):
        model = text_model_class(config)(config).eval()
    for module in list(model.modules()):
        for store in (module._parameters, module._buffers):
            for name, tensor in store.items():
                if tensor is not None:
                    store[name] = torch.zeros((), dtype=tensor.dtype).expand(tensor.shape)
        for name, child in module.named_children():
            if type(child).__name__.endswith("RotaryEmbedding"):
                options = {"scaled": False} if name.endswith("_unscaled") else {}  # Molmo 2's second table
                setattr(module, name, type(child)(getattr(child, "config", config), **options))
        if hasattr(module, "create_weight"):  # RoFormer's table
            module.weight = nn.Parameter(torch.empty(module.weight.shape))
            module.weight.copy_(module.create_weight())
    return model


def attention_in(block: nn.Module) -> nn.Module | None:
    """The innermost self-attention module of a block, if it has one."""
    for name, child in block.named_children():
        if name not in ("cross_attn", "encoder_attn") and (found := attention_in(child)) is not None:
            return found
    return block if ATTENTION.search(type(block).__name__) else None


def blocks_of(model: nn.Module) -> nn.ModuleList:
    stacks = {name: module for name, module in model.named_modules() if isinstance(module, nn.ModuleList)}
    named = [name for name in stacks if name.split(".")[-1] in ("layers", "layer", "h", "blocks")]
    return stacks[min(named, key=lambda name: name.count("."))]


def adapt_speech_model(model: nn.Module, offered: Json) -> None:
    """Speech models take several codes a token, and some count the positions themselves."""
    model_type, position_ids = model.config.model_type, offered["position_ids"]
    if model_type in ("csm", "kyutai_speech_to_text", "mimi"):
        embeddings = torch.zeros(*offered.pop("input_ids").shape, model.config.hidden_size)
        offered["hidden_states" if model_type == "mimi" else "inputs_embeds"] = embeddings
    if model_type == "dia_decoder":
        offered["input_ids"] = offered["input_ids"][..., None].repeat(1, 1, model.config.num_channels)
    if model_type in ("csm_depth_decoder_model", "dia_encoder"):
        del offered["position_ids"]
        rotary = model.rotary_emb
        rotary.forward = lambda states, *_args, **_kwargs: type(rotary).forward(rotary, states, position_ids)


def block_arguments(model: nn.Module, position_ids: Tensor) -> list[Json]:
    """Runs the model with blocks that only record what they are given."""
    blocks = blocks_of(model)
    tokens = position_ids.shape[-1]
    seen: dict[int, Json] = {}

    def recorder(index: int, block: nn.Module, as_tuple: bool) -> Callable[..., Any]:
        signature = inspect.signature(type(block).forward)

        def forward(*args: Any, **kwargs: Any) -> Any:
            seen[index] = {**kwargs, **signature.bind_partial(block, *args, **kwargs).arguments}
            if index == len(blocks) - 1:
                raise Finished
            hidden_states = args[0] if args else kwargs["hidden_states"]
            return (hidden_states, None) if as_tuple else hidden_states

        return forward

    offered = {"input_ids": torch.ones(1, tokens, dtype=torch.long), "position_ids": position_ids, "use_cache": False}
    if model.config.model_type == "idefics":
        offered["image_encoder_embeddings"] = torch.zeros(1, 1, 1, model.config.vision_config.embed_dim)
        offered["image_attention_mask"] = torch.ones(1, tokens, 1)
        for gate in model.gated_cross_attn_layers:
            gate.forward = lambda hidden_states, *_args, **_kwargs: hidden_states
    if model.config.model_type in ("t5gemma2_decoder", "t5_gemma_module", "moonshine_streaming"):
        offered["encoder_hidden_states"] = torch.zeros(1, 1, model.config.hidden_size)
    adapt_speech_model(model, offered)
    if model.config.model_type == "roformer":  # Takes no positions, but its table does.
        table = model.encoder.embed_positions
        table.forward = lambda *_args: table.weight[position_ids[0]]
    for as_tuple in (False, True):
        for index, block in enumerate(blocks):
            block.forward = recorder(index, block, as_tuple)
        try:
            with Weightless(), suppress(Finished):
                model(**offered)
            break
        except (ValueError, IndexError, RuntimeError):
            if as_tuple or not seen:
                raise
    return [seen.get(index, {}) for index in range(len(blocks))]


def replace_for_now(patches: ExitStack, owner: Any, name: str, value: Any) -> None:
    patches.callback(setattr, owner, name, getattr(owner, name))
    setattr(owner, name, value)


def run_to_kernel(module: nn.Module, config: PreTrainedConfig, arguments: Json, tokens: int) -> Captured:
    """Runs an attention module up to where it hands its heads to the attention kernel."""
    hidden_states = torch.zeros(1, tokens, config.hidden_size)
    chosen_keys = torch.zeros(1, tokens, 1, dtype=torch.long)
    mask: Any = torch.zeros(1, 1, tokens, tokens)
    offered = {
        **arguments,
        "hidden_states": hidden_states,
        "encoder_hidden_states": hidden_states if config.model_type == "t5gemma2_decoder" else None,
        "attention_mask": {"zaya": None, "deepseek_v4": {"sliding_attention": mask}}.get(config.model_type, mask),
        "layer_idx": 0,
        "past_key_values": None,
        "cache": None,
        "prev_topk_indices": chosen_keys,
    }
    accepted = inspect.signature(module.forward).parameters
    with ExitStack() as patches:
        replace = partial(replace_for_now, patches)
        replace(nn.functional, "scaled_dot_product_attention", capture)
        kernel = "sdpa" if config.model_type == "falcon" else CAPTURE
        replace(getattr(module, "config", config), "_attn_implementation_internal", kernel)
        if hasattr(module, "_attn"):  # The Japanese GPT-NeoX
            replace(module, "_attn", capture)
        if config.model_type == "roformer":
            replace(torch, "matmul", lambda query, key: capture(query, key.transpose(-1, -2)))
        if getattr(module, "indexer", None) is not None:  # Chooses keys, with its own projections.
            chosen = (chosen_keys, None) if config.model_type == "kolibri1_1" else chosen_keys
            replace(module.indexer, "forward", lambda *_args, **_kwargs: chosen)
        source = sys.modules[type(module).__module__]
        if hasattr(source, "build_attention_mask_from_topk"):
            replace(source, "build_attention_mask_from_topk", lambda *_args, **_kwargs: mask)
        if hasattr(source, "nvfp4_fake_quantize"):  # Kolibri 1.1 rounds as its cache would.
            replace(source, "nvfp4_fake_quantize", lambda heads: heads)
        if getattr(module, "compressor", None) is not None:  # DeepSeek V4's extra keys
            replace(module, "compressor", None)
        try:
            module(**{name: offered[name] for name in accepted if name in offered and name != "kwargs"})
        except Captured as captured:
            return captured.with_traceback(None)
    raise RuntimeError("the attention kernel was never called")


class Attention:
    """One attention module, with known heads in place of its projections."""

    def __init__(self, module: nn.Module, config: PreTrainedConfig, arguments: Json) -> None:
        self.module = module
        self.config = config
        self.arguments = arguments
        names = ("qk_head_dim", "head_dim", "head_size", "attention_head_size")
        widths = [getattr(module, name) for name in names if hasattr(module, name)]
        self.head_dim: int = widths[0] if widths else config.head_dim
        for name, child in list(module.named_children()):
            linear = getattr(child, "linear", child)  # Moshi wraps its own.
            if isinstance(linear, nn.Linear):
                setattr(module, name, FixedProjection(torch.empty(0), linear.out_features))
            elif "norm" in name:
                setattr(module, name, nn.Identity())
        # Factors that are not due to position.
        for name in ("mla_scale_q_lora", "mla_scale_kv_lora", "qk_scale_factor"):
            if hasattr(module, name):
                setattr(module, name, 1.0)
        if hasattr(module, "sqk"):  # Dory's learned scale on the query
            module.sqk = nn.Parameter(torch.full(module.sqk.shape, 1 / module.sqk_scale))
        if hasattr(module, "softmax_scaling"):  # Mistral Large 4's learned function of the position
            module.softmax_scaling.forward = lambda query, *_args, **_kwargs: query
        if config.model_type == "openai_privacy_filter":  # It puts the softmax scale on the query and the key.
            module.scaling = 1.0

    def softmax_scale_factor(self) -> float:
        if hasattr(sys.modules[type(self.module).__module__], "yarn_apply_mscale"):
            return self.module.scaling * math.sqrt(self.head_dim)
        return 1.0

    def run(self, heads: Tensor) -> tuple[Tensor, Tensor]:
        for child in self.module.children():
            if isinstance(child, FixedProjection):
                child.heads = heads
        with ExitStack() as patches:
            self._stub(patches, heads)
            captured = run_to_kernel(self.module, self.config, self.arguments, len(heads))
        return captured.query.double(), captured.key[: len(heads)].double()

    def _stub(self, patches: ExitStack, heads: Tensor) -> None:
        module, replace = self.module, partial(replace_for_now, patches)
        if self.config.model_type == "jetmoe":  # Its experts make the queries.
            queries = heads.repeat(1, self.config.num_attention_heads)[None]
            replace(module.experts, "map", lambda _hidden_states: (queries, None, None))
        if self.config.model_type == "axk2":  # A gate follows each query head.
            module.q_gate_proj.heads = nn.functional.pad(heads, (0, module.v_head_dim))
        if self.config.model_type == "zaya":  # Projects through convolutions.
            replace(module.qkv_proj, "forward", lambda *_args, **_kwargs: [heads[None, :, None]] * 3)
            module.qk_norm.forward = lambda query, key: (query, key)
        if getattr(module, "is_kv_shared_layer", False):  # Takes an earlier layer's keys; see the query alone.
            replace(module, "is_kv_shared_layer", False)
            for name in ("k_proj", "v_proj"):
                setattr(module, name, FixedProjection(heads, self.head_dim))
            module.k_norm = module.v_norm = nn.Identity()


def probing_positions(length: int, axes: bool) -> Tensor:
    positions = torch.tensor([0, 1, 1, 1, 1, 1, 37, length - 1])[None]
    if not axes:
        return positions
    grid = positions.repeat(3, 1)
    grid[:, TIME:CHECK] = torch.eye(3, dtype=torch.long)
    grid[:, CHECK] = torch.tensor([37, 41, 53])
    return grid[:, None]


def summarise(frequencies: Tensor) -> Json:
    """A few frequencies, evenly spaced, and the mean logarithm, which depends on them all."""
    last = len(frequencies) - 1
    return {
        "samples": [rounded(frequencies[last * index // (SAMPLES - 1)].item()) for index in range(SAMPLES)],
        "mean_log": rounded(frequencies.abs().log().mean().item()),
    }


def measure_layer(attention: Attention, positions: Tensor) -> Json:
    width = attention.head_dim
    heads = torch.zeros(LAST + 1, width)
    heads[ORIGIN] = heads[LAST] = torch.arange(1, width + 1)
    heads[FRONT, 0] = heads[BACK, -1] = 1
    query, _ = attention.run(heads)
    turned_front, turned_back = (int(query[token].count_nonzero()) > 1 for token in (FRONT, BACK))
    if not turned_front and not turned_back:
        if not torch.allclose(query[LAST] / query[LAST, 0], heads[LAST].double()):
            raise RuntimeError("the known head did not reach the attention kernel")
        return {**NOPE, "head_dim": width}

    # Some models permute the channels of their output, the same way for the query and the key.
    order = torch.arange(width)
    if not turned_front or turned_back:
        start = 0 if turned_front else width - getattr(attention.module, "qk_rope_head_dim", width)
        order[start:] = start + query[ORIGIN, start:].argsort()
    first, second = query[FRONT if turned_front else BACK, order].nonzero().flatten().tolist()
    stride = second - first
    firsts = torch.arange(0, width, 2) if stride == 1 else torch.arange(stride) + max(0, first + 1 - stride)

    heads.zero_()
    heads[:, firsts] = 1
    heads[CHECK] = ((torch.arange(width) * 37 + 11) % 101 - 50) / 64
    query, key = (tensor[:, order] for tensor in attention.run(heads))
    angles = torch.atan2(query[TIME:CHECK, firsts + stride], query[TIME:CHECK, firsts])
    turning = angles.abs().amax(dim=0) > 0
    firsts, angles = firsts[turning], angles[:, turning]
    axes = angles.abs().argmax(dim=0)
    frequencies = angles.gather(0, axes[None])[0]

    def gain(rotated: Tensor, token: int) -> float:
        return math.hypot(rotated[token, firsts[0]], rotated[token, firsts[0] + stride])

    # What was read off must predict a general head at another position, for the query and the key.
    phases = frequencies * positions.reshape(-1, LAST + 1)[axes, CHECK]
    expected = (
        torch.complex(heads[CHECK, firsts].double(), heads[CHECK, firsts + stride].double()) * (1j * phases).exp()
    )
    for rotated in (query, key):
        actual = torch.complex(rotated[CHECK, firsts], rotated[CHECK, firsts + stride]) / gain(rotated, ORIGIN)
        if (actual - expected).abs().max() > 1e-4:
            raise NotARotation("the two channels of a pair turn by different angles")

    result = {
        "pairs": len(firsts),
        "head_dim": width,
        "offset": int(firsts[0]),
        "stride": stride,
        "magnitude": float(f"{gain(key, ORIGIN):.7g}"),
        "softmax": float(f"{attention.softmax_scale_factor():.7g}"),
        "temperature": float(f"{gain(query, LAST) / gain(query, ORIGIN):.6g}"),
        **summarise(frequencies),
    }
    if positions.dim() == 3:
        result["axes"] = "".join("thw"[axis] for axis in axes.tolist())
    return result


def measure_model(config: PreTrainedConfig, length: int) -> list[Json]:
    """One entry for each block. A block without self-attention has no "head_dim"."""
    model = build(config)
    positions = probing_positions(length, any(hasattr(module, "mrope_section") for module in model.modules()))
    layers = []
    for block, arguments in zip(blocks_of(model), block_arguments(model, positions), strict=True):
        module = attention_in(block)
        if module is None:
            layers.append(NOPE)
        else:
            attention = Attention(module, model.config, {"position_ids": positions, **arguments})
            layers.append(measure_layer(attention, positions))
    return layers
