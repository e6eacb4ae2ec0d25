"""Train the embedded byte-level Llama and cut its search and evaluation texts.

The text is the King James Bible of 1611 (public domain), as Debian's bible-kjv package prints it:

    apt-get install bible-kjv
    python tools/engine/train.py examples/engine/model

Whole chapters are held out for the search and for evaluation, so the three parts share no verse.
"""

import argparse
import math
import subprocess
from pathlib import Path

import torch
from tokenizers import Tokenizer, decoders, models
from transformers import LlamaConfig, LlamaForCausalLM

WINDOW = 128
PASSAGE = 8 * WINDOW  # One held-out passage fills the longest window that is studied.
BATCH = 16
PEAK_RATE = 3e-3
WARM_UP_STEPS = 200


def read_chapters() -> list[bytes]:
    """Every chapter, one verse a line, without the verse numbers."""
    printed = subprocess.run(["bible", "-f", "Gen1:1-Rev22:21"], check=True, capture_output=True).stdout
    chapters: dict[bytes, bytes] = {}
    for line in printed.splitlines():
        reference, verse = line.split(b" ", 1)
        chapter = reference.split(b":")[0]
        chapters[chapter] = chapters.get(chapter, b"") + verse + b"\n"
    return list(chapters.values())


def split(chapters: list[bytes]) -> tuple[bytes, bytes, bytes]:
    """The training, search and evaluation texts. The last two are openings of chapters from all over the book."""
    long_enough = [index for index, chapter in enumerate(chapters) if len(chapter) >= PASSAGE]
    search, evaluation = long_enough[70::135][:8], long_enough[20::45][:24]
    assert not set(search) & set(evaluation)

    def openings(indices: list[int]) -> bytes:
        return b"".join(chapters[index][: PASSAGE - 1] + b"\n" for index in indices)

    training = b"".join(chapter for index, chapter in enumerate(chapters) if index not in search + evaluation)
    return training, openings(search), openings(evaluation)


def new_model() -> LlamaForCausalLM:
    return LlamaForCausalLM(
        LlamaConfig(
            vocab_size=256,
            hidden_size=128,
            intermediate_size=256,
            num_hidden_layers=4,
            num_attention_heads=4,
            num_key_value_heads=2,
            max_position_embeddings=WINDOW,
            rms_norm_eps=1e-5,
            tie_word_embeddings=True,
            bos_token_id=None,
            eos_token_id=None,
        )
    )


def save_tokenizer(folder: Path) -> None:
    """For Transformers. It knows no character, so each falls back to its bytes, and a byte's token is its value."""
    tokenizer = Tokenizer(models.BPE({f"<0x{byte:02X}>": byte for byte in range(256)}, [], byte_fallback=True))
    tokenizer.decoder = decoders.ByteFallback()
    (folder / "tokenizer.json").write_text(tokenizer.to_str() + "\n")
    (folder / "tokenizer_config.json").write_text('{"tokenizer_class": "PreTrainedTokenizerFast"}\n')


def train(model: LlamaForCausalLM, text: bytes, steps: int) -> None:
    tokens = torch.frombuffer(bytearray(text), dtype=torch.uint8).long()
    matrices = [weight for weight in model.parameters() if weight.dim() == 2]
    gains = [weight for weight in model.parameters() if weight.dim() == 1]
    optimizer = torch.optim.AdamW(
        [{"params": matrices, "weight_decay": 0.1}, {"params": gains, "weight_decay": 0.0}],
        lr=PEAK_RATE,
        betas=(0.9, 0.95),
        fused=True,
    )
    schedule = torch.optim.lr_scheduler.LambdaLR(
        optimizer, lambda step: min((step + 1) / WARM_UP_STEPS, 0.5 + 0.5 * math.cos(math.pi * step / steps))
    )
    for step in range(1, steps + 1):
        starts = torch.randint(len(tokens) - WINDOW, (BATCH, 1))
        batch = tokens[starts + torch.arange(WINDOW + 1)]
        with torch.autocast("cpu", dtype=torch.bfloat16):
            logits = model(batch[:, :-1], use_cache=False).logits
        loss = torch.nn.functional.cross_entropy(logits.float().flatten(0, 1), batch[:, 1:].flatten())
        loss.backward()
        torch.nn.utils.clip_grad_norm_(model.parameters(), 1.0)
        optimizer.step()
        optimizer.zero_grad()
        schedule.step()
        if step % 50 == 0:
            print(f"step {step} of {steps}: loss {loss.item():.3f}", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("folder", type=Path, help="receives the model, its tokenizer and the held-out texts")
    parser.add_argument("--steps", type=int, default=5000)
    arguments = parser.parse_args()

    torch.set_num_threads(1)
    torch.manual_seed(0)
    training, search, evaluation = split(read_chapters())
    model = new_model()
    train(model, training, arguments.steps)
    model.to(torch.bfloat16).save_pretrained(arguments.folder)
    (arguments.folder / "generation_config.json").unlink()
    save_tokenizer(arguments.folder)
    (arguments.folder / "search.txt").write_bytes(search)
    (arguments.folder / "evaluation.txt").write_bytes(evaluation)


if __name__ == "__main__":
    main()
