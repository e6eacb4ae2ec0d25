"""Record PyTorch's fp8, ggml's blocks and Transformers' QK-norm, into tests/data/cache.

    python tools/cache/record.py build/peers/env/lib/libggml-base.so

A line is a name and then numbers in hexadecimal: a byte each, or the bits of a float32. Needs transformers and torch.
"""

import argparse
import ctypes
from pathlib import Path
from typing import Any

import torch
import transformers
from transformers.models.gemma3 import modeling_gemma3 as gemma
from transformers.models.qwen3 import modeling_qwen3 as qwen

OUTPUT = Path(__file__).parents[2] / "tests/data/cache"
FP8_SCALE = 0.05
POSITIONS = [0, 5, 37]
Lines = dict[str, torch.Tensor]


def write(name: str, oracle: str, lines: Lines) -> None:
    text = [f"# {oracle}"]
    for key, values in lines.items():
        words = values if values.dtype == torch.uint8 else values.float().contiguous().view(torch.int32)
        text.append(" ".join([key, *(f"{word & 0xFFFFFFFF:x}" for word in words.flatten().tolist())]))
    (OUTPUT / name).write_text("\n".join(text) + "\n")


def with_neighbours(values: torch.Tensor) -> torch.Tensor:
    return torch.cat([values.nextafter(torch.tensor(0.0)), values, values.nextafter(torch.tensor(torch.inf))])


def fp8(name: str, dtype: torch.dtype) -> Lines:
    """PyTorch does not saturate, so the quotient is clamped first, as engines do."""
    largest = torch.finfo(dtype).max
    values = torch.arange(256, dtype=torch.uint8).view(dtype).float()
    sizes = values[:128][values[:128].isfinite()]
    ties = torch.cat([(sizes[:-1] + sizes[1:]) / 2, sizes[-1:] + (sizes[-1] - sizes[-2]) / 2])
    extremes = torch.tensor([1e-45, 1e-38, 2 * largest, 1e30, 3.4e38, torch.inf, torch.nan])
    inputs = torch.cat([sizes, with_neighbours(ties), extremes])
    inputs = torch.cat([inputs, -inputs])
    scale = torch.tensor([FP8_SCALE])
    scaled = torch.cat([with_neighbours(ties * scale), -extremes])
    return {
        f"{name}.values": values,
        f"{name}.inputs": inputs,
        f"{name}.codes": inputs.clamp(-largest, largest).to(dtype).view(torch.uint8),
        f"{name}.scaled_inputs": scaled,
        f"{name}.scaled_codes": (scaled / scale).clamp(-largest, largest).to(dtype).view(torch.uint8),
    }


def blocks(ggml: ctypes.CDLL) -> Lines:
    inputs = torch.randn(24, 32) * torch.logspace(-7, 5, 24).unsqueeze(1)
    inputs[3] = 0
    inputs[8] = -inputs[8].abs()
    # q4_0 takes the first of two extremes.
    inputs[10, 4], inputs[10, 20], inputs[11, 4], inputs[11, 20] = 3, -3, -3, 3
    lines = {"inputs": inputs}
    for name, block_bytes in (("q8_0", 34), ("q4_0", 18)):
        codes = torch.zeros(len(inputs) * block_bytes, dtype=torch.uint8)
        values = torch.zeros_like(inputs)
        for function, source, result in (
            (f"quantize_row_{name}_ref", inputs, codes),
            (f"dequantize_row_{name}", codes, values),
        ):
            pointers = [ctypes.c_void_p(tensor.data_ptr()) for tensor in (source, result)]
            ggml[function](*pointers, ctypes.c_int64(inputs.numel()))
        lines |= {f"{name}.codes": codes, f"{name}.values": values}
    return lines


def normalised(name: str, attention: Any, embed: Any, rotate: Any) -> Lines:
    """The inputs and the weights fit bfloat16 and float16, so that a test can give them in any type."""
    weights = attention.k_norm.weight
    weights.add_(torch.randn_like(weights) / 2).mul_(32).round_().div_(32)
    inputs = (torch.randn(1, 1, len(POSITIONS), attention.head_dim) * 32).round() / 16
    inputs[0, 0, 1] /= 1024  # Small enough for epsilon to count.
    keys = attention.k_norm(inputs)
    rotated, _ = rotate(keys, keys, *embed(keys, torch.tensor([POSITIONS])))
    return {f"{name}.weights": weights, f"{name}.inputs": inputs, f"{name}.rotated": rotated}


def norms() -> Lines:
    sizes: dict[str, Any] = {"hidden_size": 8, "num_attention_heads": 1, "num_key_value_heads": 1}
    qwen_config = qwen.Qwen3Config(rope_parameters={"rope_type": "default", "rope_theta": 1e6}, **sizes)
    gemma_config = gemma.Gemma3TextConfig(**sizes)
    gemma_embedding = gemma.Gemma3RotaryEmbedding(gemma_config)
    return normalised(
        "qwen3", qwen.Qwen3Attention(qwen_config, 0), qwen.Qwen3RotaryEmbedding(qwen_config), qwen.apply_rotary_pos_emb
    ) | normalised(
        "gemma3",
        gemma.Gemma3Attention(gemma_config, 0),
        lambda x, positions: gemma_embedding(x, positions, "sliding_attention"),
        gemma.apply_rotary_pos_emb,
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("ggml_base", help="ggml's shared base library")
    ggml = ctypes.CDLL(parser.parse_args().ggml_base)
    ggml.ggml_version.restype = ctypes.c_char_p
    torch.set_grad_enabled(False)
    torch.manual_seed(1)
    write("fp8.txt", f"torch {torch.__version__}", fp8("e4m3", torch.float8_e4m3fn) | fp8("e5m2", torch.float8_e5m2))
    write("blocks.txt", f"ggml {ggml.ggml_version().decode()}", blocks(ggml))
    write("norm.txt", f"transformers {transformers.__version__}", norms())


if __name__ == "__main__":
    main()
