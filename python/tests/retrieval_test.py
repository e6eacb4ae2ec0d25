"""The retrieval test of posenc.evaluate, on stand-in models whose window is known."""

import random
import types

import pytest
import torch
import transformers
from reference import ROOT
from transformers.utils import ModelOutput

from posenc.evaluate import Retrieval
from posenc.evaluate._retrieval import haystacks, keys_found
from posenc.evaluate._runner import Runner

TOKENIZER = transformers.AutoTokenizer.from_pretrained(ROOT / "examples" / "engine" / "model")
FILLER = random.Random(0).choices(b"abcdefgh ", k=10_000)


class Copier:
    """Finds its last line earlier among the last `window` bytes, and says what followed it there."""

    device = torch.device("cpu")
    config = types.SimpleNamespace(get_text_config=lambda: types.SimpleNamespace(vocab_size=256))

    def __init__(self, window, sliding=False, reads_names=True, wrong_digit=None):
        self.window, self.reads_names, self.wrong_digit = window, reads_names, wrong_digit
        self.layers = transformers.MistralConfig(num_hidden_layers=1, sliding_window=window if sliding else None)
        self.longest = 0

    def forward(self, input_ids, past_key_values, use_cache):
        cache = past_key_values or transformers.DynamicCache(config=self.layers)
        seen = bytes(cache.update(input_ids[:, None, :, None], input_ids[:, None, :, None], 0)[0].flatten().tolist())
        self.longest = max(self.longest, cache.get_seq_length())
        logits = torch.zeros(1, input_ids.shape[1], 256)
        for back in range(min(input_ids.shape[1], 8)):
            logits[0, -1 - back, self.next_byte(seen[: len(seen) - back][-self.window :])] = 1
        return ModelOutput(logits=logits, past_key_values=cache)

    __call__ = forward

    def next_byte(self, text):
        line = text[text.rfind(b"\n" if self.reads_names else b" is") :]
        at = text.find(line, 0, len(text) - 1)
        digits_said = sum(byte in b"0123456789" for byte in line)
        return 0 if at < 0 or digits_said == self.wrong_digit else text[at + len(line)]


def found(model, length, keys, trials=3):
    return keys_found(Runner(model, None), haystacks(TOKENIZER, FILLER, length, keys, trials))


@pytest.mark.parametrize("keys", [1, 4, 5, 12])
@pytest.mark.parametrize("sliding", [False, True])
def test_keys_are_found_within_the_window_and_no_further(keys, sliding):
    for depths in (1, 2, 3, 4):
        model = Copier(depths * 1100, sliding)
        assert found(model, 4400, keys) == [3] * depths + [0] * (4 - depths)
        assert 4390 <= model.longest <= 4400


def test_a_model_that_ignores_names_passes_with_one_key_only():
    model = Copier(2000, reads_names=False)
    assert found(model, 2000, 1) == [3, 3, 3, 3]
    assert found(model, 2000, 4) == [0, 0, 0, 3]  # It always gives the first.


@pytest.mark.parametrize("digit", [0, 4])
def test_one_wrong_digit_is_a_miss(digit):
    assert found(Copier(1000, wrong_digit=digit), 1000, 4) == [0, 0, 0, 0]


def test_a_short_window_holds_what_fits():
    assert found(Copier(128), 128, 1) == [3, 3, 3, 3]
    assert haystacks(TOKENIZER, FILLER, 128, 4, 3) == []


def test_the_effective_window_is_the_stand_ins():
    def rows(window):
        return {length: found(Copier(window), length, 4) for length in (1000, 2000, 4000)}

    task = Retrieval(4, 3, "none", 1000, {"none": rows(1000), "yarn": rows(3000), "linear": rows(1)})
    assert task.effective_window == {"none": 1000, "yarn": 3000, "linear": 0}
    task = Retrieval(4, 3, "none", 1000, {"none": rows(1), "yarn": rows(3000)})
    assert not task.is_informative and task.effective_window == {}


def test_a_weak_depth_ends_the_effective_window():
    assert Retrieval(1, 4, "none", 1000, {"none": {1000: [3, 2, 4, 4]}}).effective_window == {"none": 250}
