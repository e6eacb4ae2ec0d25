"""Measure what exact angles are worth to a Transformers model, for docs/accuracy.md.

    python tools/python/exact_angles.py [FOLDER]      # By default HuggingFaceTB/SmolLM2-135M-Instruct, downloaded.

Attention depends only on distances, so adding one number to every position should change nothing. The text is from
Python's language reference. Needs `pip install ".[torch]"`.
"""

import argparse
import math
from pydoc_data.topics import topics
from typing import Any

import torch
import transformers

import posenc.torch

OFFSETS = [17, 21, 23, 24, 26, 30]  # As powers of two.
PASSAGES = 3
PASSAGE_TOKENS = 1024


def row(*cells: object) -> None:
    print("|", " | ".join(map(str, cells)), "|", flush=True)


def measure(model: Any, passages: torch.Tensor, offset: int, unmoved: list[torch.Tensor]) -> tuple[str, str, str]:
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


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("model", nargs="?", default="HuggingFaceTB/SmolLM2-135M-Instruct", help="a folder or hub id")
    name = parser.parse_args().model
    torch.set_grad_enabled(False)
    transformers.logging.set_verbosity_error()
    tokenizer: Any = transformers.AutoTokenizer.from_pretrained(name)
    model: Any = transformers.AutoModelForCausalLM.from_pretrained(name, dtype=torch.float32)
    text = tokenizer.encode(topics["compound"])
    passages = torch.tensor(text[: PASSAGES * PASSAGE_TOKENS]).view(PASSAGES, 1, PASSAGE_TOKENS)

    print(f"Perplexity, largest change of a logit, and changed predictions of {passages.numel()}:")
    row("Offset", *(f"{who}: {what}" for who in ("Transformers", "posenc") for what in ("perplexity", "logit", "top")))
    theirs: list[torch.Tensor] = []
    ours: list[torch.Tensor] = []
    for power in [None, *OFFSETS]:
        offset = 0 if power is None else 2**power
        their_figures = measure(model, passages, offset, theirs)
        with posenc.torch.patch(model):
            row(0 if power is None else f"2^{power}", *their_figures, *measure(model, passages, offset, ours))
    apart = max((a - b).abs().max().item() for a, b in zip(theirs, ours, strict=True))
    print(f"At offset 0, the two differ by at most {apart:.2g} in a logit.")


if __name__ == "__main__":
    main()
