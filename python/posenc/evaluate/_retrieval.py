"""Hides pass keys in a text, and asks for them at its end."""

import dataclasses
import itertools
import os
import random
from typing import Any

from posenc.evaluate._runner import Runner
from posenc.evaluate._text import encode

DEPTHS = 4  # Equal bands of distance from the question.

# One for each key. A small model confuses names that share a word, and that would hide the effect of distance.
NAMES = """
tiger whale horse eagle rabbit wolf snake bear fox owl camel monkey spider turtle shark donkey lion frog goat duck
apple lemon onion bread butter honey pepper coffee carrot banana cheese grape potato garlic sugar cherry rice tomato
river mountain desert island forest valley ocean garden castle bridge tower harbor village market temple palace farm
piano violin guitar drum hammer ladder mirror candle pencil basket bottle blanket umbrella wagon rocket anchor clock
doctor sailor baker queen soldier teacher pilot judge
""".split()  # noqa: SIM905


@dataclasses.dataclass
class _Key:
    sentence: list[int]
    question: list[int]
    answer: list[int]
    depth: int  # 0 is the nearest.
    is_asked: bool


@dataclasses.dataclass
class Haystack:
    """A text with keys in it. With any one question and its answer, it fills a window at most."""

    tokens: list[int]
    asked: list[_Key]


def _key(tokenizer: Any, name: str, number: int, depth: int, is_asked: bool) -> _Key:
    opening = f"\nThe pass key of the {name} is"
    # Alone, the answer might get other tokens than it has in its sentence.
    whole = encode(tokenizer, f"{opening} {number}")
    split = len(os.path.commonprefix([whole, encode(tokenizer, opening)]))
    return _Key(encode(tokenizer, f"{opening} {number}.\n"), whole[:split], whole[split:], depth, is_asked)


def _starts(keys: list[_Key], length: int, end: int, generator: random.Random) -> list[int]:
    """Where each key's sentence starts, for keys from the farthest. It lies whole in its band, if that has the room."""
    starts: list[int] = []
    for depth, group in itertools.groupby(keys, lambda key: key.depth):
        sizes = [len(key.sentence) for key in group]
        # Token 0 is left to the text, since an opening token may replace it.
        first = max(length - (depth + 1) * length // DEPTHS, 1)
        spare = max(min(length - depth * length // DEPTHS, end) - first - sum(sizes), 0)
        gaps = sorted(generator.randint(0, spare) for _ in sizes)
        starts += [first + gap + sum(sizes[:index]) for index, gap in enumerate(gaps)]
    for index in range(1, len(keys)):
        starts[index] = max(starts[index], starts[index - 1] + len(keys[index - 1].sentence))
    for index in reversed(range(len(keys))):
        end = starts[index] = min(starts[index], end - len(keys[index].sentence))
    return starts


def _hide(keys: list[_Key], filler: list[int], length: int, generator: random.Random) -> Haystack | None:
    keys = sorted(keys, key=lambda key: -key.depth)
    end = length - max(len(key.question + key.answer) for key in keys)
    starts = _starts(keys, length, end, generator)
    if starts[0] < 1:
        return None
    first = generator.randrange(len(filler) - length + 1)
    tokens = filler[first : first + end]
    for key, start in zip(keys, starts, strict=True):
        tokens[start : start + len(key.sentence)] = key.sentence
    return Haystack(tokens, [key for key in keys if key.is_asked])


def haystacks(tokenizer: Any, filler: list[int], length: int, keys: int, trials: int) -> list[Haystack]:
    """Texts of `keys` keys each, enough to ask for `trials` at every depth. Empty if the keys do not fit."""
    generator = random.Random(f"{length} {keys}")
    found = []
    for first in range(0, DEPTHS * trials, keys):
        drawn = zip(generator.sample(NAMES, keys), generator.sample(range(10_000, 100_000), keys), strict=True)
        hidden = [
            _key(tokenizer, name, number, index % DEPTHS, index < DEPTHS * trials)
            for index, (name, number) in enumerate(drawn, first)
        ]
        haystack = _hide(hidden, filler, length, generator)
        if haystack is None:
            return []
        found.append(haystack)
    return found


def keys_found(runner: Runner, texts: list[Haystack]) -> list[int]:
    """The count at each depth, from the nearest."""
    found = [0] * DEPTHS
    for text in texts:
        answers = runner.answers(text.tokens, [(key.question, key.answer) for key in text.asked])
        for key, is_right in zip(text.asked, answers, strict=True):
            found[key.depth] += is_right
    return found


def reach(found: list[int], trials: int, length: int) -> int:
    """The distance up to which more than half of the keys were found at every depth."""
    return len(list(itertools.takewhile(lambda count: 2 * count > trials, found))) * length // DEPTHS
