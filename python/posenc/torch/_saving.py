"""Makes `save_pretrained` write a patched model's scaling into its config."""

import copy
import dataclasses
import functools
import math
import operator
import warnings
from collections.abc import Iterator
from typing import Any

import numpy as np
import torch

import posenc
from posenc.torch._tables import fixed_at, matches

_STOPS_A_PAIR = 1e11  # As a divisor: a million tokens then turn it by 1e-5 radians at most.


@dataclasses.dataclass(frozen=True)
class Request:
    """What `patch` was asked for."""

    scaling: posenc.Scaling | dict[str, Any] | str | None
    length: int | None  # That the scaling is pinned to.
    window: int | None  # That `extend` was asked for.
    reading: dict[str, Any]  # The readers' keywords.
    layers: list[tuple[posenc.Rope, float]]  # Each one's Rope, unpinned, and its softmax scale factor.

    def ropes(self) -> list[posenc.Rope]:
        return [rope if self.length is None else fixed_at(rope, self.length) for rope, _ in self.layers]


class SavesItsScaling(torch.nn.Module):
    """A replacement for the rotary embedding `original`. A model that holds one is saved with its scaling."""

    def __init__(self, original: torch.nn.Module, request: Request) -> None:
        super().__init__()
        self.original = original  # A submodule, so that it follows the model from device to device.
        self.request = request
        _wrap_save_pretrained()

    def __setstate__(self, state: dict[str, Any]) -> None:
        super().__setstate__(state)
        _wrap_save_pretrained()


@functools.cache
def _wrap_save_pretrained() -> None:
    """In the class, because what is saved may be a copy of the patched model, a part of it, or a model around it."""
    from transformers import PreTrainedModel

    save = PreTrainedModel.save_pretrained

    @functools.wraps(save)
    def save_pretrained(model: Any, *args: Any, **kwargs: Any) -> Any:
        rotary = next((module for module in model.modules() if isinstance(module, SavesItsScaling)), None)
        if rotary is None:
            return save(model, *args, **kwargs)
        own = model.config
        model.config = _config_with_scaling(own, rotary)
        try:
            return save(model, *args, **kwargs)
        finally:
            model.config = own

    PreTrainedModel.save_pretrained = save_pretrained


def _config_with_scaling(config: Any, rotary: SavesItsScaling) -> Any:
    request = rotary.request
    if request.scaling is None and request.length is None:
        return config
    causes = []
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", posenc.ModelWarning)
        own = posenc.read_json(config.to_dict(), **request.reading)
        if _rotates_as(own, request):
            return config
        for scaling in _spellings(request):
            try:
                scaled = _extended(config, own, scaling, request)
                read = posenc.read_json(scaled.to_dict(), **request.reading)
                if not _rotates_as(read, request):
                    raise ValueError("the config would give other angles")
                for length in (None, 2 * read.trained_length):
                    matches(type(rotary.original), scaled.get_text_config(), read, length)
                return scaled
            except ValueError as error:
                causes.append(error)
    pin = ", or pin the scaling with length=" if any(rope.depends_on_length for rope in request.ropes()) else ""
    raise ValueError(
        f"the model is patched with a scaling that no {config.model_type} config can hold, so nothing was saved: "
        f"{causes[0]}. Call posenc.torch.unpatch(model) to save it without the scaling{pin}"
    )


def _spellings(request: Request) -> Iterator[posenc.Scaling | dict[str, Any] | str]:
    """Scalings that may say what the patch does, the best known first."""
    if request.scaling is not None:
        yield request.scaling
    for rope in dict.fromkeys(rope for rope, _ in request.layers if rope.dim):
        policies = rope.scaling.policies if rope.scaling else []
        if request.length is not None:
            policies = [one.at_length(request.length) if hasattr(one, "at_length") else one for one in policies]
        yield functools.reduce(operator.or_, policies, posenc.Scaling())
        now = rope.for_length(request.length or 1).frequencies
        pairs = zip(rope.trained_frequencies, now.values, strict=True)
        divisors = [abs(trained / scaled) if scaled else _STOPS_A_PAIR for trained, scaled in pairs]
        yield posenc.Divisors(divisors) | posenc.Magnitude(now.magnitude)


def _window(own: posenc.ModelPositions, request: Request) -> int:
    """The window to declare: what was asked for, or else the trained one times the factor."""
    if request.window is not None:
        return request.window
    if request.length is not None and any(rope.depends_on_length for rope, _ in request.layers):
        return max(request.length, own.trained_length)
    policies = [one for rope, _ in request.layers if rope.scaling for one in rope.scaling.policies]
    trained = min(
        (one.trained_length for one in policies if hasattr(one, "trained_length")), default=own.trained_length
    )
    factor = max((getattr(one, "factor", 1) for one in policies if not isinstance(one, posenc.Magnitude)), default=1)
    return max(own.configured_length, min(round(trained * factor), 2**31 - 1))


def _extended(config: Any, own: posenc.ModelPositions, scaling: Any, request: Request) -> Any:
    window = _window(own, request)
    # `extend` wants a longer window, but a scaling need not give one.
    longer = posenc.extend_json(
        config.to_dict(), max(window, own.trained_length + 1), scaling=scaling, **request.reading
    )
    scaled = type(config).from_dict(copy.deepcopy(longer.config))
    if longer.model.configured_length == own.trained_length + 1 > window:
        scaled.get_text_config().max_position_embeddings = window
    for name in config.sub_configs:  # `extend` also scales an encoder of another type, which `patch` leaves alone.
        part = getattr(config, name, None)
        if part is not None and part.get_text_config().model_type != config.get_text_config().model_type:
            setattr(scaled, name, copy.deepcopy(part))
    return scaled


def _rotates_as(read: posenc.ModelPositions, request: Request) -> bool:
    if len(read.layers) != len(request.layers):
        return False
    factors = (factor for _, factor in request.layers)
    return all(
        math.isclose(layer.softmax_scale_factor, factor) and _same_frequencies(layer.rope, rope)
        for layer, rope, factor in zip(read.layers, request.ropes(), factors, strict=True)
    )


def _same_frequencies(a: posenc.Rope, b: posenc.Rope) -> bool:
    changes = [change for rope in (a, b) if (change := rope.next_change(1))]
    for length in {1, *changes, *(4 * change for change in changes)}:
        x, y = a.for_length(length).frequencies, b.for_length(length).frequencies
        if not np.allclose([*x.values, x.magnitude], [*y.values, y.magnitude], rtol=1e-9, atol=1 / _STOPS_A_PAIR):
            return False
    return True
