"""Gives a Transformers model posenc's angles."""

import functools
import inspect
import operator
import warnings
from collections.abc import Iterator
from typing import Any

import torch

import posenc
from posenc.torch._tables import PatchedRotaryEmbedding, Table, match

_SOFTMAX_SCALE = "_posenc_original_scaling"
_MARKER = posenc.Linear(1 + 2**-10)  # No model has this scaling.


class Patch:
    """What `patch` did. Call `undo`, or use it in a `with` statement."""

    def __init__(self, model: torch.nn.Module) -> None:
        self._model: torch.nn.Module | None = model

    def undo(self) -> None:
        """Restores the model. A second call does nothing."""
        if self._model is not None:
            unpatch(self._model)
        self._model = None

    def __enter__(self) -> "Patch":
        return self

    def __exit__(self, *exception: object) -> None:
        self.undo()

    def __repr__(self) -> str:
        return "<Patch, undone>" if self._model is None else f"<Patch of a {type(self._model).__name__}>"


def _children(model: torch.nn.Module) -> Iterator[tuple[torch.nn.Module, str, Any]]:
    for parent in list(model.modules()):
        for name, child in list(parent.named_children()):
            yield parent, name, child


def unpatch(model: torch.nn.Module) -> None:
    """Gives a patched model its own angles back. It does nothing to any other."""
    for parent, name, child in _children(model):
        if isinstance(child, PatchedRotaryEmbedding):
            setattr(parent, name, child.original)
        if _SOFTMAX_SCALE in vars(child):
            child.scaling = vars(child).pop(_SOFTMAX_SCALE)


def _scaled_layers(
    config: dict[str, Any], own: posenc.ModelPositions, scaling: posenc.Scaling | dict[str, Any] | str | None
) -> list[tuple[posenc.Rope, float]]:
    """Each layer's Rope and softmax scale factor under `scaling`."""
    if scaling is None:
        return [(layer.rope, layer.softmax_scale_factor) for layer in own.layers]
    if isinstance(scaling, dict | str):
        return [(layer.rope, layer.softmax_scale_factor) for layer in posenc.read_json(config, scaling=scaling).layers]
    if not isinstance(scaling, posenc.Scaling):
        raise TypeError(f"scaling is a {type(scaling).__name__}; it must be a posenc.Scaling, a dict or None")

    # The reader knows which layers a scaling is for: in Gemma 3, not the sliding ones.
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", posenc.ModelWarning)
        marked = posenc.read_json(config, scaling={"rope_type": "linear", "factor": _MARKER.factor}).layers
    return [(_in_place_of_marker(layer.rope, scaling), layer.softmax_scale_factor) for layer in marked]


def _in_place_of_marker(rope: posenc.Rope, scaling: posenc.Scaling) -> posenc.Rope:
    """A policy that belongs to the family stays, such as NanoChat's, which rotates the other way."""
    policies = rope.scaling.policies if rope.scaling else []
    if _MARKER not in policies or rope.base is None:
        return rope
    product = functools.reduce(operator.or_, (scaling if policy == _MARKER else policy for policy in policies))
    return posenc.Rope(rope.dim, rope.base, product, rope.layout.pairing, rope.layout.placement, rope.axes)


def _is_text_rotary(module: Any, text_type: str) -> bool:
    return (
        type(module).__name__.endswith("RotaryEmbedding")
        and getattr(getattr(module, "config", None), "model_type", None) == text_type
        and "position_ids" in inspect.signature(type(module).forward).parameters
    )


def _tables(
    module: Any, own: posenc.ModelPositions, scaled: list[tuple[posenc.Rope, float]], length: int | None
) -> dict[str | None, Table]:
    # A new one, because the model's may be on any device, rounded to 16 bits, or left scaled by a long call.
    with torch.device("cpu"):
        fresh = type(module)(module.config)
    layers = [(layer, rope) for layer, (rope, _) in zip(own.layers, scaled, strict=True) if layer.rope.dim]
    by_type = "layer_type" in inspect.signature(type(module).forward).parameters
    tables = {}
    for layer_type in getattr(fresh, "layer_types", None) or [None] if by_type else [None]:
        served = [(layer.rope, rope) for layer, rope in layers if layer.type == layer_type]
        new_ropes = dict(served or [(layer.rope, rope) for layer, rope in layers])
        found = match(fresh, layer_type, list(new_ropes), own.trained_length)
        if found is None:
            raise ValueError(f"{type(module).__name__} does not give the angles that posenc reads from the config")
        old_rope, arrangement, stays_float32 = found
        tables[layer_type] = Table.of(new_ropes[old_rope], length, arrangement, stays_float32)
    return tables


def _softmax_scales(
    model: torch.nn.Module, own: posenc.ModelPositions, scaled: list[tuple[posenc.Rope, float]]
) -> Iterator[tuple[Any, float]]:
    """DeepSeek's YaRN puts part of its magnitude on the softmax scale, which is the attention's."""
    for index, (layer, (_, factor)) in enumerate(zip(own.layers, scaled, strict=True)):
        if factor == layer.softmax_scale_factor:
            continue
        found = [
            part for part in model.modules() if getattr(part, "layer_idx", None) == index and "scaling" in vars(part)
        ]
        if len(found) != 1:
            raise ValueError(f"this scaling changes the softmax scale, which was not found in layer {index}")
        yield found[0], vars(found[0])["scaling"] * factor / layer.softmax_scale_factor


def patch(
    model: Any, scaling: posenc.Scaling | dict[str, Any] | str | None = None, *, length: int | None = None
) -> Patch:
    """Gives the text model in a Transformers model exact angles, on whatever device it runs.

    `scaling` replaces the config's. It is a policy, or a block such as {"rope_type": "yarn", "factor": 4}. One that
    depends on the length is pinned to `length` if that is given, and otherwise to each call's greatest position.

    The weights and the config stay as they are. Raises ValueError, naming the family and changing nothing, if the
    model cannot be patched or is patched already.
    """
    if not isinstance(model, torch.nn.Module) or not hasattr(getattr(model, "config", None), "get_text_config"):
        raise TypeError(f"model is a {type(model).__name__}; it must be a Transformers model, with a config")
    config: Any = model.config
    try:
        if any(isinstance(module, PatchedRotaryEmbedding) for module in model.modules()):
            raise ValueError("it is patched already; call posenc.torch.unpatch(model) first")
        text_type = config.get_text_config().model_type
        places = [place for place in _children(model) if _is_text_rotary(place[2], text_type)]
        if not places:
            raise ValueError("it has no rotary embedding module that takes position_ids")
        settings = config.to_dict()
        own = posenc.read_json(settings)
        scaled = _scaled_layers(settings, own, scaling)
        tables = [_tables(module, own, scaled, length) for _, _, module in places]
        scales = list(_softmax_scales(model, own, scaled))
    except ValueError as error:
        raise ValueError(f"posenc cannot patch this {config.model_type} model: {error}") from error

    for (parent, name, module), its_tables in zip(places, tables, strict=True):
        setattr(parent, name, PatchedRotaryEmbedding(module, its_tables))
    for attention, scale in scales:
        vars(attention)[_SOFTMAX_SCALE] = attention.scaling
        attention.scaling = scale
    return Patch(model)
