"""The text that a model is measured on, as tokens."""

import gzip
from importlib import resources
from typing import Any

PACKAGED_TEXT = "Genesis to 2 Kings of the King James Bible"


def packaged_text() -> str:
    return gzip.decompress(resources.files("posenc.evaluate").joinpath("king_james_bible.txt.gz").read_bytes()).decode()


def encode(tokenizer: Any, text: str) -> list[int]:
    """A text that mentions a special token does not get that token."""
    return list(tokenizer(text, add_special_tokens=False, split_special_tokens=True, verbose=False)["input_ids"])


def first_tokens(tokenizer: Any, text: str, count: int) -> list[int]:
    """At most `count` tokens. It reads no more of a long text than it must."""
    margin = 64  # The last tokens of a text that was cut may not be those of the whole.
    characters = 4 * (count + margin)
    while len(tokens := encode(tokenizer, text[:characters])) < count + margin and characters < len(text):
        characters *= 2
    return tokens[:count]


def opening_token(tokenizer: Any) -> int | None:
    """The token that the tokenizer puts before every text, if any. Some models, such as Gemma, are lost without it."""
    first = tokenizer("a")["input_ids"][:1]
    return first[0] if first == [tokenizer.bos_token_id] else None
