"""Compare posenc with three real checkpoints, which it downloads (about 1 GB). Needs transformers and torch."""

import argparse
import ctypes
import sys
from collections.abc import Iterator
from pathlib import Path

import torch
from transformers import AutoModel

# What was compared, the greatest difference, and the most that it may be.
Findings = Iterator[tuple[str, float, float]]


def call(library: ctypes.CDLL, name: str, *arguments: torch.Tensor | int) -> None:
    function = getattr(library, name)
    function.restype = ctypes.c_bool
    plain = [ctypes.c_void_p(x.data_ptr()) if isinstance(x, torch.Tensor) else ctypes.c_int64(x) for x in arguments]
    if not function(*plain):
        sys.exit(f"{name} failed")


def difference(ours: torch.Tensor, theirs: torch.Tensor) -> float:
    return float((ours - theirs).abs().max())


def whisper(library: ctypes.CDLL) -> Findings:
    stored = AutoModel.from_pretrained("openai/whisper-tiny", dtype=torch.float32).encoder.embed_positions.weight
    ours = torch.empty_like(stored)
    call(library, "fill_whisper_table", ours, *stored.shape)
    # The stored table is rounded to float16, and a float32 angle of up to 1,500 radians is a little off.
    yield "openai/whisper-tiny, encoder position table", difference(ours, stored), 2**-12 + 1500 * 2**-23


def gpt2(library: ctypes.CDLL) -> Findings:
    model = AutoModel.from_pretrained("openai-community/gpt2", dtype=torch.float32)
    model.h = model.h[:1]
    table = model.wpe.weight
    tokens = torch.arange(len(table))[None] * 49
    ours = model.wte(tokens)
    call(library, "add_learned", table, ours, *table.shape)
    theirs = model(tokens, output_hidden_states=True, use_cache=False).hidden_states[0]
    yield "openai-community/gpt2, embedding sum", difference(ours, theirs), 0


def t5(library: ctypes.CDLL) -> Findings:
    model = AutoModel.from_pretrained("google-t5/t5-small", dtype=torch.float32)
    length = 512
    for name in ("encoder", "decoder"):
        attention = getattr(model, name).block[0].layer[0].SelfAttention
        table = attention.relative_attention_bias.weight
        buckets, heads = table.shape
        ours = torch.zeros(length, heads, length)
        reach = attention.relative_attention_max_distance
        call(library, "add_bucket_bias", table, ours, length, heads, buckets, reach, name == "encoder")
        theirs = attention.compute_bias(length, length)[0].transpose(0, 1)
        yield f"google-t5/t5-small, {name} position bias", difference(ours, theirs), 0


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("library", type=Path, help="what the CMake target checkpoint_calls builds")
    library = ctypes.CDLL(str(parser.parse_args().library.resolve()))
    torch.set_grad_enabled(False)
    findings = [finding for check in (whisper, gpt2, t5) for finding in check(library)]
    for name, found, allowed in findings:
        print(f"{name}: greatest difference {found:.3g} (allowed {allowed:.3g})")
    sys.exit(not all(found <= allowed for _, found, allowed in findings))


if __name__ == "__main__":
    main()
