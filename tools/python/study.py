"""Measure a Transformers model under posenc.torch.patch: what exact angles are worth, and its effective window.

    python tools/python/study.py                      # HuggingFaceTB/SmolLM2-135M-Instruct, downloaded
    python tools/python/study.py FOLDER --only unscaled yarn

Needs `pip install ".[torch]"`. It prints Markdown tables, a row as soon as it is measured.
"""

import argparse
import dataclasses
import itertools
import math
import platform
import random
from pathlib import Path
from pydoc_data.topics import topics
from typing import Any

import torch
import transformers

import posenc
import posenc.torch

PARTS = ["angles", "unscaled", "yarn"]
OFFSETS = [17, 21, 23, 24, 26, 30]  # As powers of two.
PASSAGES = 3
PASSAGE_TOKENS = 1024

DEPTHS = 4  # In each window.
TRIALS = 10  # At each depth.
# One for each key. A small model confuses names that share a word, and that would hide the effect of distance.
NAMES = """
tiger whale horse eagle rabbit wolf snake bear fox owl camel monkey spider turtle shark donkey lion frog goat duck
apple lemon onion bread butter honey pepper coffee carrot banana cheese grape potato garlic sugar cherry rice tomato
river mountain desert island forest valley ocean garden castle bridge tower harbor village market temple palace farm
piano violin guitar drum hammer ladder mirror candle pencil basket bottle blanket umbrella wagon rocket anchor clock
doctor sailor baker queen soldier teacher pilot judge
""".split()  # noqa: SIM905


def row(*cells: object) -> None:
    print("|", " | ".join(map(str, cells)), "|", flush=True)


def study_angles(model: Any, text: list[int]) -> None:
    """Attention depends only on distances, so adding one number to every position should change nothing."""
    passages = torch.tensor(text[: PASSAGES * PASSAGE_TOKENS]).view(PASSAGES, 1, PASSAGE_TOKENS)

    def measure(offset: int, unmoved: list[torch.Tensor]) -> tuple[str, str, str]:
        loss = moved = changed = 0.0
        for index, tokens in enumerate(passages):
            positions = torch.arange(PASSAGE_TOKENS)[None] + offset
            logits = model(tokens, position_ids=positions, use_cache=False).logits[0]
            if offset == 0:
                unmoved.append(logits)
            loss += torch.nn.functional.cross_entropy(logits[:-1], tokens[0, 1:]).item() / PASSAGES
            moved = max(moved, (logits - unmoved[index]).abs_().max().item())
            changed += (logits.argmax(-1) != unmoved[index].argmax(-1)).sum().item()
        return f"{math.exp(loss):.3f}", f"{moved:.2g}", f"{changed:.0f}"

    print(f"\nPerplexity, largest change of a logit, and changed predictions of {passages.numel()}:")
    row("Offset", *(f"{who}: {what}" for who in ("Transformers", "posenc") for what in ("perplexity", "logit", "top")))
    theirs: list[torch.Tensor] = []
    ours: list[torch.Tensor] = []
    for power in [None, *OFFSETS]:
        offset = 0 if power is None else 2**power
        their_figures = measure(offset, theirs)
        with posenc.torch.patch(model):
            row(0 if power is None else f"2^{power}", *their_figures, *measure(offset, ours))
    apart = max((a - b).abs().max().item() for a, b in zip(theirs, ours, strict=True))
    print(f"At offset 0, the two differ by at most {apart:.2g} in a logit.", flush=True)


@dataclasses.dataclass
class Key:
    position: int
    question: list[int]
    answer: list[int]


def hide_keys(tokenizer: Any, text: list[int], window: int, seed: int) -> tuple[list[int], list[Key]]:
    """Two windows of text, cut into equal stretches that each open with a key."""
    generator = random.Random(seed)
    count = 2 * DEPTHS * TRIALS
    names = generator.sample(NAMES, count)
    numbers = generator.sample(range(10_000, 100_000), count)
    filler = iter(text)
    tokens: list[int] = []
    keys = []
    for index, (name, number) in enumerate(zip(names, numbers, strict=True)):
        question, answer, end = (
            tokenizer.encode(words, add_special_tokens=False)
            for words in (f"\nThe pass key of the {name} is", f" {number}", ".\n")
        )
        keys.append(Key(len(tokens), question, answer))
        tokens += question + answer + end
        room = (index + 1) * 2 * window // count - len(tokens)
        if room < len(question + answer):  # The last stretch gives way to the questions.
            raise SystemExit(f"a window of {window} tokens is too short for {count // 2} keys")
        tokens += itertools.islice(filler, room)
    return tokens, keys


def ask(model: Any, cache: Any, keys: list[Key]) -> list[bool]:
    """Whether greedy decoding would give each key. Every question follows the cached text, and sees no other."""
    length = cache.get_seq_length()
    inputs = [key.question + key.answer[:-1] for key in keys]
    owner = torch.tensor([index for index, tokens in enumerate(inputs) for _ in tokens])
    positions = torch.tensor([length + step for tokens in inputs for step in range(len(tokens))])
    sees = torch.cat([torch.ones(len(owner), length, dtype=torch.bool), (owner[:, None] == owner).tril()], dim=1)
    tokens = torch.tensor([list(itertools.chain(*inputs))])
    logits = model(tokens, position_ids=positions[None], attention_mask=sees[None, None], past_key_values=cache).logits
    cache.crop(-len(owner))
    best = logits[0].argmax(-1)
    return [best[owner == index][-len(key.answer) :].tolist() == key.answer for index, key in enumerate(keys)]


def study_window(model: Any, tokenizer: Any, text: list[int], window: int, seed: int, parts: list[str]) -> None:
    tokens, keys = hide_keys(tokenizer, text, window, seed)
    room_to_ask = max(len(key.question + key.answer) for key in keys)
    print(f"\nKeys found, of {TRIALS} at each distance from the end, in tokens:")
    row("Scaling", "Length", *(f"to {(depth + 1) * window // DEPTHS:,}" for depth in range(2 * DEPTHS)))
    for name in parts:
        with posenc.torch.patch(model, posenc.Yarn(factor=2, trained_length=window) if name == "yarn" else None):
            cache = model(torch.tensor([tokens]), logits_to_keep=1).past_key_values
            # Attention is causal, so the first half of the cache is the prefill of one window.
            for length in (2 * window, window):
                cache.crop(length - room_to_ask - cache.get_seq_length())
                nearest_first = [key for key in reversed(keys) if key.position < length]
                found = [
                    hit
                    for first in range(0, len(nearest_first), 2 * TRIALS)
                    for hit in ask(model, cache, nearest_first[first : first + 2 * TRIALS])
                ]
                row(name, f"{length:,}", *(sum(found[at : at + TRIALS]) for at in range(0, len(found), TRIALS)))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("model", nargs="?", default="HuggingFaceTB/SmolLM2-135M-Instruct", help="a folder or hub name")
    parser.add_argument("--text", type=Path, help="UTF-8; by default, two chapters of Python's language reference")
    parser.add_argument("--only", nargs="+", choices=PARTS, default=PARTS)
    parser.add_argument("--window", type=int, help="by default, the model's trained length")
    parser.add_argument("--seed", type=int, default=0, help="for the keys")
    arguments = parser.parse_args()
    torch.set_grad_enabled(False)
    transformers.logging.set_verbosity_error()
    transformers.logging.disable_progress_bar()

    try:
        words = arguments.text.read_text("utf-8-sig") if arguments.text else topics["compound"] + topics["specialnames"]
        tokenizer: Any = transformers.AutoTokenizer.from_pretrained(arguments.model)
        model: Any = transformers.AutoModelForCausalLM.from_pretrained(arguments.model, dtype=torch.float32)
        window = arguments.window or posenc.read_json(model.config.to_dict()).trained_length
    except (OSError, ValueError) as error:
        raise SystemExit(str(error)) from error
    text = tokenizer.encode(words)
    scalings = [part for part in arguments.only if part != "angles"]
    needed = max(2 * window if scalings else 0, PASSAGES * PASSAGE_TOKENS)
    if len(text) < needed:
        raise SystemExit(f"the text has {len(text)} tokens, but {needed} are needed: pass --text")
    print(f"{arguments.model}: Transformers {transformers.__version__}, Python {platform.python_version()}")

    if scalings:
        study_window(model, tokenizer, text, window, arguments.seed, scalings)
    if "angles" in arguments.only:
        study_angles(model, text)


if __name__ == "__main__":
    main()
