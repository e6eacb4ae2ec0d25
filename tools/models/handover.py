"""Finds what each layer of a Transformers model does between its projections and the attention kernel.

The model is built without weights. Its projections give seeded random outputs, and its norms get random weights.
Two more runs, at position 0 and without the norms, show which output each channel comes from and any constant factor
on it. So nothing here depends on how a family names or packs its projections.
"""

from __future__ import annotations

import math
from contextlib import ExitStack
from dataclasses import dataclass
from typing import Any

import torch
from generate import Captured, Json
from probe import attention_in, block_arguments, blocks_of, build, probing_positions, replace_for_now, run_to_kernel
from torch import Tensor, nn
from transformers import PreTrainedConfig

LENGTH = 200
STEP = 2.0**-16  # Between the marks of two channels; small, so that no model clips them.


class NotDescribed(Exception):
    """The layer does more than a norm of whole heads, a rotation and a constant factor."""


@dataclass
class Part:
    """Q, K or V of one layer. Heads are [tokens, heads, dim], with the channels in the projection's order."""

    projected: Tensor
    handed: Tensor
    factor: float
    norm: Json | None = None
    weights: Tensor | None = None
    bias: Tensor | None = None


@dataclass
class Handover:
    parts: list[Part]  # Q, K and V; only Q in a layer that reads another's cache.
    description: Json


class Projection(nn.Module):
    """Stands in for a linear layer, and gives some columns of one array."""

    def __init__(self, start: int, width: int) -> None:
        super().__init__()
        self.columns = slice(start, start + width)
        self.weight = self.outputs = torch.empty(0)

    def forward(self, *_inputs: Any) -> Tensor:
        return self.outputs[None, :, self.columns].clone()


class SharedCaches(dict[Any, Any]):
    """Notes which layer wrote the entry that was last read."""

    def __init__(self) -> None:
        super().__init__()
        self.layer = 0
        self.writers: Json = {}
        self.source: int | None = None

    def __setitem__(self, key: Any, value: Any) -> None:
        self.writers[key] = self.layer
        super().__setitem__(key, value)

    def __getitem__(self, key: Any) -> Any:
        self.source = self.writers[key]
        return super().__getitem__(key)


def fill(norm: nn.Module, name: str, value: float | None) -> Tensor | None:
    """Sets the norm's weights or biases, at random for None, and gives them in a row."""
    filled = []
    for owner in norm.modules():
        if (old := owner._parameters.get(name)) is not None:
            filled.append(torch.rand(old.shape) + 0.5 if value is None else torch.full(old.shape, value))
            owner._parameters[name] = nn.Parameter(filled[-1])
    return torch.cat([each.flatten() for each in filled]) if filled else None


def describe_norm(norm: nn.Module, shape: torch.Size, head_dim: int) -> Json:
    """From the norm's answers to known inputs."""
    signs = (torch.arange(shape[-1]) % 2 * -2.0 + 1).expand(shape)

    def answer(inputs: Tensor, weight: float) -> float:
        fill(norm, "weight", weight)
        return float(norm(inputs).flatten()[0])

    weights = fill(norm, "weight", 1.0)
    weighted = weights is not None
    offset = round(answer(signs * 1e3, 0.0), 4) if weighted else 0.0
    if not math.isclose(answer(signs * 1e3, 1 - offset), 1, rel_tol=1e-4):
        raise NotDescribed("its norm is neither an RMSNorm nor a LayerNorm")
    small = 1e-9
    epsilon = (small / answer(signs * small, 1 - offset)) ** 2
    return {
        "form": "rms" if answer(torch.ones(shape), 1 - offset) > 0.5 else "layer",
        "epsilon": float(f"{epsilon:.4g}"),
        "weight_offset": offset,
        "has_weights": weighted,
        "across_heads": shape[-1] > head_dim,
    } | ({"per_head": True} if weights is not None and len(weights) > shape[-1] else {})


class Layer:
    def __init__(self, module: nn.Module, config: PreTrainedConfig, tokens: int) -> None:
        self.module, self.config, self.tokens = module, config, tokens
        self.norms = {name: child for name, child in module.named_children() if "norm" in name.lower()}
        self.projections: list[Projection] = []
        self.width = 0
        for name, child in list(module.named_children()):
            linear = getattr(child, "linear", child)  # Moshi wraps its own.
            if isinstance(linear, nn.Linear):
                setattr(module, name, self._project(linear.out_features))
        if config.model_type == "jetmoe":  # Its experts make the queries.
            queries = self._project(config.num_attention_heads * module.head_dim)
            module.experts.map = lambda _hidden_states: (queries(), None, None)
        if hasattr(module, "mla_scale_q_lora"):  # LongCat's factors on its latents count as part of the projections.
            module.mla_scale_q_lora = 1.0
        if getattr(module, "qk_scale", None) is not None:  # Ergo's buffer
            module.qk_scale = torch.tensor(config.global_attention_scale**0.5)
        if config.model_type == "zaya":
            raise NotDescribed("its queries and keys go through convolutions over the tokens")

    def _project(self, width: int) -> Projection:
        self.projections.append(Projection(self.width, width))
        self.width += width
        return self.projections[-1]

    def run(self, outputs: Tensor, arguments: Json, with_norms: bool) -> tuple[Captured, list[tuple[str, Tensor]]]:
        """Also gives each norm's input."""
        inputs: list[tuple[str, Tensor]] = []
        for projection in self.projections:
            projection.outputs = outputs.expand(self.tokens, -1)
        with ExitStack() as patches:
            for name, norm in self.norms.items():

                def forward(heads: Tensor, name: str = name, original: Any = norm.forward) -> Tensor:
                    inputs.append((name, heads.clone()))
                    return original(heads) if with_norms else heads

                replace_for_now(patches, norm, "forward", forward)
            return run_to_kernel(self.module, self.config, arguments, self.tokens), inputs

    def trace(self, at_origin: Json) -> tuple[list[Tensor], list[float], list[tuple[str, Tensor]]]:
        """For Q, K and V, the output that each channel comes from, [heads, dim], and the factor on them all."""
        with ExitStack() as patches:  # Without the factors by position of Beam and Mistral Large 4.
            at_origin = at_origin | {"attention_scaling": None}
            if hasattr(self.module, "softmax_scaling"):
                replace_for_now(patches, self.module.softmax_scaling, "forward", lambda query, *_, **__: query)
            ones, _ = self.run(torch.ones(self.width), at_origin, False)
            marked, inputs = self.run(torch.arange(self.width) * STEP, at_origin, False)
        sources, factors = [], []
        for gains, marks in zip(ones.heads, marked.heads, strict=True):
            gains, marks = gains[0, :, 0].double(), marks[0, :, 0].double()
            factors.append(float(gains[0, 0]))
            places = marks / gains / STEP
            if not ((gains / factors[-1] - 1).abs().max() < 1e-5 and (places - places.round()).abs().max() < 0.1):
                raise NotDescribed("its heads have a learned or uneven scale")
            sources.append(places.round().long())
        return sources, factors, inputs

    def measure(self, at_origin: Json, arguments: Json, caches: SharedCaches) -> Handover:
        is_shared = getattr(self.module, "is_kv_shared_layer", False)
        if is_shared:  # The cache holds the source's random heads, which cannot be traced.
            at_origin = at_origin | {"shared_kv_states": {k: [*map(torch.ones_like, v)] for k, v in caches.items()}}
        sources, factors, marked_inputs = self.trace(at_origin)
        order = sources[0][0].argsort()  # Some permute the channels, alike in Q and K.
        orders = [order, order, slice(None)]
        # Some repeat each KV head for its queries before the kernel.
        distinct = [source.amin(dim=1).tolist() for source in sources]
        is_latent = hasattr(self.module, "kv_b_proj")
        kept = [
            [head for head, low in enumerate(lows) if is_latent or is_shared or low not in lows[:head]]
            for lows in distinct
        ]
        outputs = torch.randn(self.tokens, self.width)
        parts = [
            Part(outputs[:, sources[part][kept[part]][:, orders[part]]], torch.empty(0), factors[part])
            for part in range(1 if is_shared else 3)
        ]
        calls = self._describe_norms(parts, sources, marked_inputs)
        captured, inputs = self.run(outputs, arguments, True)
        for index, part in enumerate(parts):
            part.handed = captured.heads[index][0, kept[index], : self.tokens].transpose(0, 1)[..., orders[index]]
            if part.norm is not None:
                given = inputs[calls[index]][1].flatten().sort().values
                part.norm["after_rotation"] = not torch.equal(given, part.projected.flatten().sort().values)
        head_dim = sources[0].shape[1]
        description = {
            "q_heads": len(kept[0]),
            "kv_heads": len(kept[1]),
            "head_dim": head_dim,
            "v_head_dim": getattr(self.module, "v_head_dim", head_dim),
            "softmax_scale": float(f"{(captured.scale or head_dim**-0.5) * factors[0] * factors[1]:.7g}"),
            **{f"{name}_norm": part.norm for name, part in zip("qkv", parts, strict=False) if part.norm},
        }
        if is_latent:
            description |= {"q_rank": getattr(self.module, "q_lora_rank", 0) or 0, "kv_rank": self.module.kv_lora_rank}
        if is_latent and not is_shared:
            shape = torch.Size([self.module.kv_lora_rank])
            description["latent_norm"] = describe_norm(self.module.kv_a_layernorm, shape, shape[0])
        if is_shared:
            description["shares_cache_of"] = caches.source
        return Handover(parts, description)

    def _describe_norms(
        self, parts: list[Part], sources: list[Tensor], marked_inputs: list[tuple[str, Tensor]]
    ) -> dict[int, int]:
        """Gives each part its norm, and tells which call of a norm that is."""
        calls: dict[int, int] = {}
        for call, (name, marks) in enumerate(marked_inputs):
            seen = (marks / STEP).round().long().unique()
            owners = [index for index in range(len(parts)) if torch.equal(seen, sources[index].unique())]
            if not owners and any(torch.isin(seen, source).any() for source in sources[: len(parts)]):
                raise NotDescribed("it normalises only a part of each head")
            if len(owners) == 2 and not name.startswith("kv"):  # One projection makes K and V.
                owners = owners[1:] if name.startswith("v") else owners[:1]
            for index in owners:
                calls[index] = call
                parts[index].norm = describe_norm(self.norms[name], marks.shape, parts[index].projected.shape[-1])
        drawn = {name: (fill(norm, "weight", None), fill(norm, "bias", None)) for name, norm in self.norms.items()}
        for index, call in calls.items():
            parts[index].weights, parts[index].bias = drawn[marked_inputs[call][0]]
        return calls


def hand_over(config: PreTrainedConfig) -> tuple[Tensor, list[Handover | None], type[nn.Module] | None]:
    """The positions, an entry for each block, and the class of the attention modules."""
    torch.manual_seed(0)
    model = build(config)
    positions = probing_positions(LENGTH, any(hasattr(module, "mrope_section") for module in model.modules()))
    arguments = block_arguments(model, positions)
    for module in model.modules():  # The magnitude belongs to the rotation.
        for name in [name for name in vars(module) if name.endswith("attention_scaling")]:
            setattr(module, name, 1.0)
    at_origin = block_arguments(model, positions * 0)
    caches = SharedCaches()
    layers: list[Handover | None] = []
    attention_class = None
    for index, block in enumerate(blocks_of(model)):
        if (attention := attention_in(block)) is None:
            layers.append(None)
            continue
        attention_class, caches.layer = type(attention), index
        layers.append(
            Layer(attention, model.config, positions.shape[-1]).measure(
                {"position_ids": positions * 0, **at_origin[index], "shared_kv_states": caches},
                {"position_ids": positions, **arguments[index], "shared_kv_states": caches},
                caches,
            )
        )
    return positions, layers, attention_class
