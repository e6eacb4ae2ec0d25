"""Runs a model over long inputs, a chunk at a time, so that only the KV cache grows with the length."""

import copy
import inspect
import math
import os
from collections.abc import Callable, Iterator
from typing import Any

import torch
from transformers import DynamicLayer

_NUMBERS_A_CHUNK = 2**26  # In its logits, and in its attention mask: 256 MiB of float32.
_MOST_TOKENS_A_CHUNK = 2048


class Runner:
    """`opening` replaces every input's first token. `on_tokens(count, mean position)` hears of each chunk."""

    def __init__(
        self, model: Any, opening: int | None, on_tokens: Callable[[int, int], object] = lambda *_: None
    ) -> None:
        self.model, self.opening, self.on_tokens = model, opening, on_tokens
        self.device = model.device
        self._vocabulary: int = model.config.get_text_config().vocab_size
        parameters = inspect.signature(model.forward).parameters
        self._last_logits_only = {"logits_to_keep": 1} if "logits_to_keep" in parameters else {}
        self._cache_name = "cache" if "cache" in parameters else "past_key_values"  # Transformers has renamed it.

    def _chunk_size(self, length: int) -> int:
        return max(min(_NUMBERS_A_CHUNK // max(self._vocabulary, length), _MOST_TOKENS_A_CHUNK), 1)

    def _call(self, tokens: torch.Tensor, cache: Any, **options: Any) -> tuple[torch.Tensor, Any]:
        """The logits, and the cache with the tokens in it."""
        output = self.model(input_ids=tokens, use_cache=True, **{self._cache_name: cache}, **options)
        if output.get(self._cache_name) is None or output.get("logits") is None:
            raise ValueError("the model gives no logits or no KV cache, so it is not a causal language model")
        return output.logits, output[self._cache_name]

    def _chunks(self, tokens: torch.Tensor, **options: Any) -> Iterator[tuple[int, torch.Tensor, Any]]:
        """Feeds [rows, length] tokens to an empty cache, and gives each chunk's start and logits, and the cache."""
        tokens = tokens.to(self.device, copy=True)
        if self.opening is not None:
            tokens[:, 0] = self.opening
        cache, size = None, self._chunk_size(tokens.shape[1])
        for start in range(0, tokens.shape[1], size):
            chunk = tokens[:, start : start + size]
            logits, cache = self._call(chunk, cache, **options)
            yield start, logits, cache
            self.on_tokens(chunk.numel(), start + chunk.shape[1] // 2)

    def losses(self, windows: torch.Tensor) -> torch.Tensor:
        """From [windows, length] tokens to the loss of all but each one's first, in nats: [windows, length - 1]."""
        batches = windows.split(max(self._chunk_size(windows.shape[1]) // windows.shape[1], 1))
        return torch.cat([torch.cat(list(self._losses_by_chunk(batch)), dim=1) for batch in batches])

    def _losses_by_chunk(self, batch: torch.Tensor) -> Iterator[torch.Tensor]:
        for start, logits, _ in self._chunks(batch):
            targets = batch[:, start + 1 : start + 1 + logits.shape[1], None].to(logits.device)
            yield -logits[:, : targets.shape[1]].float().log_softmax(-1).gather(-1, targets)[..., 0].cpu()

    def answers(self, text: list[int], questions: list[tuple[list[int], list[int]]]) -> Iterator[bool]:
        """Whether greedy decoding after the text and a question gives its answer. No question sees another."""
        *_, cache = (cache for _, _, cache in self._chunks(torch.tensor([text]), **self._last_logits_only))
        # A sliding or a recurrent layer cannot forget a question.
        can_crop = all(type(layer) is DynamicLayer for layer in cache.layers)
        for question, answer in questions:
            tokens = torch.tensor([question + answer[:-1]], device=self.device)
            logits, _ = self._call(tokens, cache if can_crop else copy.deepcopy(cache))
            if can_crop:
                cache.crop(-tokens.shape[1])
            yield logits[0, -len(answer) :].argmax(-1).tolist() == answer

    def check_memory(self, length: int) -> None:
        """A GPU reports a lack of memory, but Linux may end the process without a word."""
        if self.device.type != "cpu" or not hasattr(os, "sysconf"):
            return
        _, cache = self._call(torch.zeros(1, 1, dtype=torch.long, device="cpu"), None)
        growing = [layer for layer in cache.layers if type(layer) is DynamicLayer and layer.keys is not None]
        needed = length * sum(layer.keys.nbytes + layer.values.nbytes for layer in growing)
        needed += sum(weights.nbytes for weights in self.model.parameters())
        present = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")
        if needed > present:
            raise MemoryError(f"they take {math.ceil(needed / 2**30):,} GiB, and there are {present // 2**30:,}")
