"""Gives a Transformers model posenc's angles."""

import copy
import functools
import inspect
import operator
import warnings
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import torch

import posenc
from posenc.torch._saving import Request, SavesItsScaling
from posenc.torch._stale_keys import KeyRescaler, Passes
from posenc.torch._tables import Table, matches

_SOFTMAX_SCALE = "_posenc_original_scaling"
_MARKER = posenc.Linear(1 + 2**-10)  # No model has this scaling.


class PatchedRotaryEmbedding(SavesItsScaling):
    """Stands in for the module that gives a Transformers model its cosines and sines."""

    def __init__(
        self, original: Any, request: Request, tables: dict[str | None, Table], passes: Passes, hooks: list[Any]
    ) -> None:
        super().__init__(original, request)
        self.config = original.config  # Some models read it.
        self.layer_types = list(tables)
        self.tables = torch.nn.ModuleList(tables.values())
        self.passes = passes if hooks else None
        self.hooks = hooks

    def forward(self, x: torch.Tensor, position_ids: torch.Tensor, layer_type: str | None = None) -> Any:
        """position_ids are [batch, tokens], or [axes, batch, tokens]."""
        positions = (position_ids if position_ids.ndim == 3 else position_ids[None]).to(x.device)
        if self.passes is not None:
            self.passes.start(positions)
        return self.tables[self.layer_types.index(layer_type)](x, positions)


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
            for hook in child.hooks:
                hook.remove()
        if _SOFTMAX_SCALE in vars(child):
            child.scaling = vars(child).pop(_SOFTMAX_SCALE)


def _scaled_layers(
    read: Callable[..., posenc.ModelPositions], own: posenc.ModelPositions, scaling: Any
) -> list[tuple[posenc.Rope, float]]:
    """Each layer's Rope and softmax scale factor under `scaling`."""
    if scaling is None:
        return [(layer.rope, layer.softmax_scale_factor) for layer in own.layers]
    if isinstance(scaling, dict | str):
        return [(layer.rope, layer.softmax_scale_factor) for layer in read(scaling=scaling).layers]
    if not isinstance(scaling, posenc.Scaling):
        raise TypeError(
            f"scaling is a {type(scaling).__name__}; it must be a posenc.Scaling, a dict, extend's result or None"
        )

    # The reader knows which layers a scaling is for: in Gemma 3, not the sliding ones.
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", posenc.ModelWarning)
        marked = read(scaling={"rope_type": "linear", "factor": _MARKER.factor}).layers
    return [(_in_place_of_marker(layer.rope, scaling), layer.softmax_scale_factor) for layer in marked]


def _in_place_of_marker(rope: posenc.Rope, scaling: posenc.Scaling) -> posenc.Rope:
    """A policy that belongs to the family stays, such as NanoChat's, which rotates the other way."""
    policies = rope.scaling.policies if rope.scaling else []
    if _MARKER not in policies or rope.base is None:
        return rope
    product = functools.reduce(operator.or_, (scaling if policy == _MARKER else policy for policy in policies))
    return posenc.Rope(rope.dim, rope.base, product, rope.layout.pairing, rope.layout.placement, rope.axes)


def _is_text_rotary(module: Any, config: Any) -> bool:
    return (
        type(module).__name__.endswith("RotaryEmbedding")
        and getattr(getattr(module, "config", None), "model_type", None) == config.get_text_config().model_type
        and "position_ids" in inspect.signature(type(module).forward).parameters
    )


def _tables(module: Any, own: posenc.ModelPositions, ropes: list[posenc.Rope]) -> dict[str | None, Table]:
    """A table for each type of layer that `module` serves. `ropes` has the new Rope of each layer."""
    device = next(module.buffers(), torch.empty(0)).device
    return {
        layer_type: Table(ropes[index], arrangement, stays_float32).to(device)
        for layer_type, index, arrangement, stays_float32 in matches(type(module), module.config, own)
    }


def _watch_caches(model: Any, ropes: list[posenc.Rope], tables: list[Table], passes: Passes) -> Iterator[Any]:
    """Hooks each attention layer whose keys can go stale, and gives the hooks' handles."""
    text_type = model.config.get_text_config().model_type
    for attention in model.modules():
        index = getattr(attention, "layer_idx", -1)
        is_attention = any(word in type(attention).__name__ for word in ("Attention", "Attn", "MLA"))
        is_text = getattr(getattr(attention, "config", None), "model_type", text_type) == text_type
        if is_attention and is_text and index in range(len(ropes)) and ropes[index].depends_on_length:
            table = max(tables, key=lambda one: one.pairs == ropes[index].dim // 2)  # Only its form is used.
            rescaler = KeyRescaler(index, ropes[index], table, passes)
            yield attention.register_forward_pre_hook(rescaler, with_kwargs=True)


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
    model: Any,
    scaling: posenc.Scaling | posenc.ExtendedConfig | dict[str, Any] | str | None = None,
    *,
    length: int | None = None,
    family: str | None = None,
    ignored_keys: Sequence[str] = (),
) -> Patch:
    """Gives the text model in a Transformers model exact angles, made on whatever device it runs.

    `scaling` replaces the config's. It is a policy, a block such as {"rope_type": "yarn", "factor": 4}, or the result
    of `extend`. One that depends on the length is pinned to `length` if that is given. Otherwise it follows each
    call's greatest position, and cached keys are rescaled to match; a call that cannot do so raises ValueError.
    `family` and `ignored_keys` are as for `read`.

    The weights and `model.config` stay as they are, but `save_pretrained` writes a config that has the scaling, or
    raises ValueError if there is none. `patch` raises ValueError, naming the family and changing nothing, if the
    model cannot be patched or is patched already.
    """
    if not isinstance(model, torch.nn.Module) or not hasattr(getattr(model, "config", None), "get_text_config"):
        raise TypeError(f"model is a {type(model).__name__}; it must be a Transformers model, with a config")
    config: Any = model.config
    window = None
    if isinstance(scaling, posenc.ExtendedConfig):
        window, scaling = scaling.model.configured_length, scaling.scaling
    try:
        if any(isinstance(module, PatchedRotaryEmbedding) for module in model.modules()):
            raise ValueError("it is patched already; call posenc.torch.unpatch(model) first")
        places = [place for place in _children(model) if _is_text_rotary(place[2], config)]
        if not places:
            raise ValueError("it has no rotary embedding module that takes position_ids")
        reading: dict[str, Any] = {"family": family, "ignored_keys": ignored_keys}
        read = functools.partial(posenc.read_json, config.to_dict(), **reading)
        own = read()
        scaled = _scaled_layers(read, own, scaling)
        request = Request(copy.deepcopy(scaling), length, window, reading, scaled)
        ropes = request.ropes()
        tables = [_tables(module, own, ropes) for _, _, module in places]
        scales = list(_softmax_scales(model, own, scaled))
    except ValueError as error:
        raise ValueError(f"posenc cannot patch this {config.model_type} model: {error}") from error

    passes = Passes()
    hooks = list(_watch_caches(model, ropes, [table for group in tables for table in group.values()], passes))
    for (parent, name, module), its_tables in zip(places, tables, strict=True):
        setattr(parent, name, PatchedRotaryEmbedding(module, request, its_tables, passes, hooks))
    for attention, scale in scales:
        vars(attention)[_SOFTMAX_SCALE] = attention.scaling
        attention.scaling = scale
    return Patch(model)
