"""Keeps a Transformers cache right under a scaling that depends on the length.

A cache keeps its keys at the frequencies of its first call. Attention gets a copy that is turned to those of the
present call, so a key is rounded three times at most, however many steps it stays.
"""

import contextlib
import dataclasses
import inspect
import itertools
import threading
import weakref
from collections.abc import Callable, Mapping
from typing import Any, NoReturn

import torch

import posenc
from posenc.torch._tables import Table, cos_sin, fixed_at, frequencies_by_pair, length_of, phase_steps

_HISTORY = "_posenc_history"
# A cache's methods that move its rows, and what each does to a tensor of [axes, rows, tokens].
_ROW_MOVES: dict[str, Callable[[torch.Tensor, Any], torch.Tensor]] = {
    "reorder_cache": lambda positions, rows: positions[:, torch.as_tensor(rows, device=positions.device)],
    "batch_select_indices": lambda positions, rows: positions[:, torch.as_tensor(rows, device=positions.device)],
    "batch_repeat_interleave": lambda positions, repeats: positions.repeat_interleave(repeats, dim=1),
}


class _Pass:
    """What the layers of one forward pass share."""

    positions: torch.Tensor  # [axes, batch, tokens]
    length: int | None = None  # None until a layer has entered the positions in the cache's history.
    turns: dict[Any, torch.Tensor]


class Passes(threading.local):
    """Each thread's forward pass. The rotary embedding starts it, since not every attention layer gets positions."""

    def __init__(self) -> None:
        self.current = _Pass()

    def __reduce__(self) -> tuple[Any, ...]:
        return Passes, ()

    def start(self, positions: torch.Tensor) -> None:
        self.current.positions, self.current.length = positions, None


@dataclasses.dataclass
class _History:
    """Lives on a cache, so that it is copied and freed with it."""

    positions: torch.Tensor  # [axes, batch, tokens], of every token that the cache has seen.
    first_length: int
    stored_as: dict[int, posenc.Rope] = dataclasses.field(default_factory=dict)  # By layer.


class _RowMove:
    """Takes the place of one of _ROW_MOVES on a cache. A strong reference would keep the cache's memory alive."""

    def __init__(self, cache: Any, name: str) -> None:
        self.cache, self.name = weakref.ref(cache), name

    def __reduce__(self) -> tuple[Any, ...]:
        return _RowMove, (self.cache(), self.name)

    def __call__(self, *args: Any, **kwargs: Any) -> None:
        cache = self.cache()
        getattr(type(cache), self.name)(cache, *args, **kwargs)
        history = getattr(cache, _HISTORY)
        if history.positions.shape[1] > 1:
            history.positions = _ROW_MOVES[self.name](history.positions, *args, *kwargs.values())


@dataclasses.dataclass(frozen=True)
class _KeyLayout:
    """Where the rotated channels are in the two tensors that an attention layer caches."""

    tensor: int  # DeepSeek caches them as the second.
    interleaved: bool
    at_back: bool
    has_magnitude: bool  # A norm after the rotation takes it away.

    def turn(self, cached: tuple[torch.Tensor, ...], table: torch.Tensor, magnitude: float) -> tuple[torch.Tensor, ...]:
        """`cached` are [batch, heads, tokens, dim], and stay as they are. `table` is [2, batch, tokens, pairs]."""
        keys = cached[self.tensor]
        cos, sin = table[:, :, None].to(keys.device) * (magnitude if self.has_magnitude else 1)
        dim = 2 * table.shape[-1]
        start = keys.shape[-1] - dim if self.at_back else 0
        part = keys[..., start : start + dim]
        x, y = (part[..., 0::2], part[..., 1::2]) if self.interleaved else part.chunk(2, dim=-1)
        pairs = torch.stack((x * cos - y * sin, y * cos + x * sin), dim=-1 if self.interleaved else -2)
        turned = keys.slice_scatter(pairs.flatten(-2).to(keys.dtype), -1, start, start + dim)
        return (turned, cached[1]) if self.tensor == 0 else (cached[0], turned)


class _CacheView:
    """A cache, with some of its methods replaced."""

    def __init__(self, cache: Any, **methods: Any) -> None:
        vars(self).update(methods, _cache=cache)

    def __getattr__(self, name: str) -> Any:
        return getattr(self._cache, name)

    def __setattr__(self, name: str, value: Any) -> None:
        setattr(self._cache, name, value)


class _Cached(Exception):
    """Ends a call of an attention layer once it has shown what it would cache."""


def _refuse(cause: str) -> NoReturn:
    raise ValueError(
        f"the scaling has changed with the length, and posenc cannot rescale the cached keys: {cause}. "
        "Pin the scaling with patch(model, scaling, length=the longest sequence), or pass use_cache=False"
    )


def _is_cache(value: Any) -> bool:
    return hasattr(value, "update") and not isinstance(value, Mapping)


class KeyRescaler:
    """The forward pre-hook of one attention layer."""

    def __init__(self, index: int, rope: posenc.Rope, table: Table, passes: Passes) -> None:
        self.index, self.rope, self.table, self.passes = index, rope, table, passes
        self.layout: _KeyLayout | None = None

    def __call__(self, attention: torch.nn.Module, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
        if not any(_is_cache(value) for value in (*args, *kwargs.values())):
            return None
        return (), self._with_cache_view(attention, args, kwargs)

    @torch.compiler.disable
    def _with_cache_view(self, attention: Any, args: tuple[Any, ...], kwargs: dict[str, Any]) -> dict[str, Any]:
        arguments = kwargs
        if args:
            arguments = dict(zip(list(inspect.signature(type(attention).forward).parameters)[1:], args, strict=False))
            arguments |= kwargs
        name = next(name for name, value in arguments.items() if _is_cache(value))
        given = arguments[name]
        cache = getattr(given, "self_attention_cache", given)  # An encoder's keys are not rotated.

        def with_methods(**methods: Any) -> dict[str, Any]:
            view = _CacheView(cache, **methods)
            return arguments | {name: view if cache is given else _CacheView(given, self_attention_cache=view)}

        def what_it_caches(table: torch.Tensor) -> tuple[torch.Tensor, ...]:
            def stop(keys: torch.Tensor, values: torch.Tensor, *_: Any, **__: Any) -> None:
                raise _Cached(keys, values)

            angles = self.table.arrange(table, arguments["position_embeddings"][0].dtype)
            try:
                attention.forward(**with_methods(update=stop) | {"position_embeddings": angles})
            except _Cached as cached:
                return cached.args
            _refuse(f"{type(attention).__name__} does not always cache them")

        @torch.compiler.disable
        def update(keys: torch.Tensor, values: torch.Tensor, *rest: Any, **options: Any) -> Any:
            # A layer that runs in a loop has a slot of the cache for each round.
            change = self._change(cache, rest[0] if rest else options.get("layer_idx", self.index))
            if change is None:
                return cache.update(keys, values, *rest, **options)
            if self.layout is None and arguments.get("position_embeddings") is not None:
                self.layout = self._find_layout(what_it_caches, keys)
            if self.layout is None:
                _refuse(f"what {type(attention).__name__} caches is not a plain rotation of them")
            positions = getattr(cache, _HISTORY).positions
            stored = self._turn((keys, values), positions, positions.shape[-1] - keys.shape[-2], *reversed(change))
            cached = cache.update(*stored, *rest, **options)
            if cached[0].dtype != keys.dtype:
                _refuse(f"the cache gives them as {cached[0].dtype}")
            # A sliding layer gives the last tokens, and a static one also its empty slots.
            return self._turn(cached, positions, positions.shape[-1] - cached[0].shape[-2], *change)

        def unless_stale(method: Callable[..., Any]) -> Callable[..., Any]:
            def call(*rest: Any, **options: Any) -> Any:
                if self._change(cache, self.index) is not None:
                    _refuse(f"{type(attention).__name__} also caches keys for an index, or compressed")
                return method(*rest, **options)

            return torch.compiler.disable(call)

        others = [other for other in ("update_indexer", "update_compressed_states") if hasattr(cache, other)]
        guarded = {other: unless_stale(getattr(cache, other)) for other in others}
        return with_methods(update=update, **guarded)

    def _change(self, cache: Any, slot: int) -> tuple[posenc.Rope, posenc.Rope] | None:
        """The Rope of the cached keys and that of this pass, unless they are the same."""
        if not hasattr(cache, "get_seq_length"):  # Continuous batching has many sequences in one row.
            if not self.rope.same_mapping(1, length_of(self.passes.current.positions)):
                _refuse(f"a {type(cache).__name__} does not tell which tokens it holds")
            return None
        if self.passes.current.length is None:
            self._extend_history(cache, slot)
        history = getattr(cache, _HISTORY)
        if self.index not in history.stored_as:
            history.stored_as[self.index] = fixed_at(self.rope, history.first_length)
        stored, present = history.stored_as[self.index], fixed_at(self.rope, self.passes.current.length or 0)
        return None if stored.frequencies == present.frequencies else (stored, present)

    def _extend_history(self, cache: Any, slot: int) -> None:
        fresh = self.passes.current.positions
        length = length_of(fresh)
        seen = int(cache.get_seq_length(slot))
        history = getattr(cache, _HISTORY, None)
        if seen == 0:
            history = _History(fresh[..., :0], length)
        elif history is None or history.positions.shape[-1] < seen:
            # The cache was filled without this patch. Its tokens are taken to lead up to the new ones.
            earlier = fresh[..., :1] + torch.arange(-seen, 0, device=fresh.device)
            history = _History(earlier, length_of(earlier))
            if not self.rope.same_mapping(1, history.first_length):
                _refuse("the cache was filled past the trained length without this patch")
        earlier = history.positions[..., :seen].to(fresh.device)  # Without what was cropped.
        if 1 not in (earlier.shape[1], fresh.shape[1]) and earlier.shape[1] != fresh.shape[1]:
            _refuse("the cache's rows were changed other than by its methods")
        shape = torch.broadcast_shapes(earlier.shape[:2], fresh.shape[:2])
        history.positions = torch.cat((earlier.expand(*shape, -1), fresh.expand(*shape, -1)), dim=-1)
        vars(cache).update({_HISTORY: history}, **{name: _RowMove(cache, name) for name in _ROW_MOVES})
        self.passes.current.length, self.passes.current.turns = length, {}

    def _turn(
        self, cached: tuple[torch.Tensor, ...], positions: torch.Tensor, first: int, old: posenc.Rope, new: posenc.Rope
    ) -> tuple[torch.Tensor, ...]:
        """`cached` start with the token `first`, or with token 0 and end in -first empty slots."""
        assert self.layout is not None
        turns = self.passes.current.turns
        if (first, old, new) not in turns:
            held = positions[..., first:] if first >= 0 else torch.nn.functional.pad(positions, (0, -first))
            steps = phase_steps(frequencies_by_pair(new) - frequencies_by_pair(old)).to(held.device)
            turns[first, old, new] = cos_sin(self.table.by_pair(held), steps)
        return self.layout.turn(cached, turns[first, old, new], new.frequencies.magnitude / old.frequencies.magnitude)

    def _find_layout(
        self, what_it_caches: Callable[[torch.Tensor], tuple[torch.Tensor, ...]], keys: torch.Tensor
    ) -> _KeyLayout | None:
        """Asks the layer itself, by giving it two sets of angles: families differ, and so do versions of one."""
        magnitude = 1.5
        angles = torch.linspace(1, 5, self.table.pairs, dtype=torch.float32, device=keys.device)
        angles = angles.expand(len(keys), keys.shape[-2], -1)
        table = torch.stack((angles.cos(), angles.sin()))
        with torch.no_grad():
            still = what_it_caches(torch.stack((torch.ones_like(angles), torch.zeros_like(angles))))
            turned = what_it_caches(table * magnitude)
        tolerance = max(4 * torch.finfo(keys.dtype).eps, 1e-3)
        for choices in itertools.product((0, 1), (False, True), (False, True), (True, False)):
            layout = _KeyLayout(*choices)
            with contextlib.suppress(RuntimeError):  # A tensor of another shape is not the one.
                pairs = zip(layout.turn(still, table, magnitude), turned, strict=True)
                if all((a.float() - b.float()).norm() <= tolerance * b.float().norm() for a, b in pairs):
                    return layout
        return None
