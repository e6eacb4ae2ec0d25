"""Decides what to measure, and refuses what cannot be, without the model's weights."""

import dataclasses
import warnings
from collections.abc import Sequence
from typing import Any

import posenc
from posenc.evaluate._retrieval import NAMES
from posenc.evaluate._text import PACKAGED_TEXT, first_tokens, opening_token, packaged_text

DEFAULT_METHODS = ("none", "linear", "ntk", "dynamic", "yarn")
METHODS = (*DEFAULT_METHODS, "ntk_by_parts", "llama3", "longrope", "configured")
_LEAST_DEFAULT_BUDGET = 32768
_LEAST_SEARCH_TOKENS = 4096


@dataclasses.dataclass(frozen=True)
class Options:
    """The keywords of `evaluate`, which describes them."""

    text: str | None = None
    methods: Sequence[str] | None = None
    tokens: int | None = None
    trained_length: int | None = None
    keys: Sequence[int] = (1, 4)
    trials: int = 5
    retrieve: Sequence[str] | None = None
    search_rounds: int = 10
    family: str | None = None
    ignored_keys: Sequence[str] = ()

    @property
    def reading(self) -> dict[str, Any]:
        return {"family": self.family, "ignored_keys": self.ignored_keys}


class Plan:
    """The lengths, and each method's config. `config` is a config.json, as a dict or as text."""

    def __init__(self, config: dict[str, Any] | str, target: int, options: Options) -> None:
        self.config, self.target, self.options = config, target, options
        self.positions = posenc.read_json(config, **options.reading)
        rotating = [layer for layer in self.positions.layers if layer.rope.dim]
        if not rotating:
            raise ValueError(f"posenc cannot patch this {self.positions.family} model: it has no RoPE to scale")
        scaled = [layer for layer in rotating if _is_scaled(layer)]
        self.layer = min(scaled or rotating, key=lambda layer: layer.sliding_window > 0)  # One that methods change.
        self.baseline = "configured" if scaled else "none"
        self.trained = self.positions.trained_length if options.trained_length is None else options.trained_length
        self._check_numbers()
        doublings = (self.trained << power for power in range(target.bit_length()))
        self.lengths = [*(length for length in doublings if length < target), target]

        self.skipped: dict[str, str] = {}
        self.methods: dict[str, posenc.ExtendedConfig | None] = {}  # The search fills in that of longrope.
        for name in _known(self._default_methods() if options.methods is None else options.methods):
            try:
                self.methods[name] = self._extended(name)
            except ValueError as error:
                if options.methods is not None:
                    raise ValueError(f"this model cannot take the method {name}: {error}") from error
                self.skipped[name] = str(error)
        if not self.methods:
            raise ValueError(f"there is no method to try: {next(iter(self.skipped.values()), 'none was given')}")
        self.retrieve = None if options.retrieve is None else _known(options.retrieve)
        if unknown := [name for name in self.retrieve or () if name not in (*self.methods, self.baseline)]:
            raise ValueError(f"retrieval is asked for {unknown[0]}, which is not among the methods to try")

    def _check_numbers(self) -> None:
        options = self.options
        if self.trained < 2:
            raise ValueError(f"the trained length is {self.trained}; it must be at least 2")
        if self.target <= self.trained:
            raise ValueError(
                f"the target of {self.target:,} tokens is within the trained window of {self.trained:,}, "
                "where no scaling is needed"
            )
        if options.tokens is not None and options.tokens < 2 * self.target:
            raise ValueError(f"a budget of {options.tokens:,} tokens is too small for two windows of {self.target:,}")
        if not all(1 <= count <= len(NAMES) for count in options.keys):
            raise ValueError(f"a text can hold from 1 to {len(NAMES)} keys")
        if not 0 <= options.trials <= 1000 or options.search_rounds < 0:
            raise ValueError("the trials must be from 0 to 1,000, and the search's rounds at least 0")

    def _default_methods(self) -> list[str]:
        if self.baseline == "none":
            return list(DEFAULT_METHODS)
        can_raise = self.layer.scaling == "llama3" and self.target > self.positions.configured_length
        return ["configured", *DEFAULT_METHODS, *(["llama3"] if can_raise else [])]

    def _extended(self, name: str) -> posenc.ExtendedConfig | None:
        if name == "configured":
            return None
        if name == "longrope":  # To learn now whether the family takes it.
            ones = [1.0] * (self.layer.rope.dim // 2)
            return self.with_scaling({"rope_type": name, "short_factor": ones, "long_factor": ones})
        # The model's own method keeps its other settings, such as DeepSeek's mscale.
        goes_further = self.target > self.positions.configured_length and self.options.trained_length is None
        if name == self.layer.scaling and goes_further and self.trained < self.positions.configured_length:
            with warnings.catch_warnings():
                warnings.simplefilter("ignore", posenc.ModelWarning)
                return posenc.extend_json(self.config, self.target, name, **self.options.reading)
        block: dict[str, Any] = {"rope_type": "default" if name == "none" else name}
        if self.layer.base != self.layer.trained_base:  # An earlier `extend` raised it.
            block["rope_theta"] = self.layer.trained_base
        return self.with_scaling(block)

    def with_scaling(self, scaling: posenc.Scaling | dict[str, Any]) -> posenc.ExtendedConfig:
        if isinstance(scaling, dict):
            scaling = scaling | {"original_max_position_embeddings": self.trained}
        with warnings.catch_warnings():  # The report has those of the best method.
            warnings.simplefilter("ignore", posenc.ModelWarning)
            return posenc.extend_json(self.config, self.target, scaling=scaling, **self.options.reading)


def _is_scaled(layer: posenc.LayerPositions) -> bool:
    only_picks_pairs = layer.scaling == "proportional" and layer.factor == 1
    return (bool(layer.scaling) and not only_picks_pairs) or layer.base != layer.trained_base


def _known(names: Sequence[str]) -> list[str]:
    spelled = [name.lower().replace("-", "_") for name in ([names] if isinstance(names, str) else names)]
    spelled = ["dynamic" if name == "dynamic_ntk" else name for name in spelled]
    if unknown := [name for name in spelled if name not in METHODS]:
        raise ValueError(f"there is no method {unknown[0]!r}; the methods are {', '.join(METHODS)}")
    return list(dict.fromkeys(spelled))


class Corpus:
    """The tokens to score, and others for the LongRoPE search."""

    def __init__(self, plan: Plan, tokenizer: Any, vocabulary: int) -> None:
        text, target = plan.options.text, plan.target
        budget = (plan.options.tokens or max(_LEAST_DEFAULT_BUDGET, 4 * target)) // target * target
        to_search = max(_LEAST_SEARCH_TOKENS // target, 1) * target if "longrope" in plan.methods else 0
        tokens = first_tokens(tokenizer, packaged_text() if text is None else text, budget + to_search)
        if len(tokens) < 2 * target:
            name = "the text" if text is not None else f"the packaged text, {PACKAGED_TEXT},"
            raise ValueError(
                f"{name} is too short: it has {len(tokens):,} tokens, and two windows at the target take "
                f"{2 * target:,}. Give a longer text, or a shorter target"
            )
        self.scored, spare = tokens[:budget], tokens[budget:]
        if to_search and len(spare) < target and text is not None:
            spare = first_tokens(tokenizer, packaged_text(), to_search)
        if to_search and len(spare) < target:
            raise ValueError("the text is too short: the LongRoPE search needs a window beyond the budget of tokens")
        self.searched = spare[: len(spare) // target * target]
        self.opening = opening_token(tokenizer)
        if max(tokens) >= vocabulary:
            raise ValueError(f"the tokenizer gives the token {max(tokens):,}, and the model has only {vocabulary:,}")
