"""A paged, batched decoder for Llama, Qwen3 and Gemma 3, on a CPU or a GPU.

    python examples/torch_engine/engine.py HuggingFaceTB/SmolLM2-135M-Instruct "The capital of France is" "1, 2, 3,"

All that a layer does between its QKV projection and attention comes from posenc.read, and is one call.
"""

import argparse
import json
from pathlib import Path
from typing import Any

import safetensors.torch
import torch
from torch.nn.functional import gelu, linear, rms_norm, scaled_dot_product_attention, silu

import posenc
import posenc.torch

PAGE_SIZE = 16
Weights = dict[str, torch.Tensor]


def normalise(x: torch.Tensor, weight: torch.Tensor, config: dict[str, Any]) -> torch.Tensor:
    offset = 1 if config["model_type"].startswith("gemma") else 0
    return rms_norm(x.float(), weight.shape, offset + weight.float(), config["rms_norm_eps"]).to(x.dtype)


class Layer(torch.nn.Module):
    def __init__(
        self, layer: posenc.LayerPositions, weights: Weights, config: dict[str, Any], pages: int, length: int
    ) -> None:
        super().__init__()
        self.weights, self.config = weights, config
        self.qkv = torch.cat([weights.pop(f"self_attn.{part}_proj.weight") for part in "qkv"])
        self.widths = [heads * layer.head_dim for heads in (layer.q_heads, layer.kv_heads, layer.kv_heads)]
        self.head_dim, self.scale, self.window = layer.head_dim, layer.softmax_scale, layer.sliding_window
        self.rope = posenc.torch.Rope(layer.rope.for_length(length))
        self.q_norm = layer.q_norm and layer.q_norm.with_weights(weights["self_attn.q_norm.weight"])
        self.k_norm = layer.k_norm and layer.k_norm.with_weights(weights["self_attn.k_norm.weight"])
        self.keys, self.values = (self.qkv.new_zeros(pages, PAGE_SIZE, layer.kv_heads, layer.head_dim) for _ in "kv")

    def attend(
        self, x: torch.Tensor, positions: torch.Tensor, slots: torch.Tensor, pages: torch.Tensor
    ) -> torch.Tensor:
        q, k, v = linear(x, self.qkv).split(self.widths, -1)
        self.rope.apply_(
            positions, q, k, v, head_dim=self.head_dim, q_norm=self.q_norm, k_norm=self.k_norm,
            k_cache=self.keys, v_cache=self.values, slots=slots, cache_only=True,
        )  # fmt: skip

        # A real engine's attention reads the pages where they lie.
        keys, values = (cache[pages].flatten(1, 2).transpose(1, 2) for cache in (self.keys, self.values))
        distance = positions[:, None, :, None] - torch.arange(keys.shape[2], device=x.device)
        seen = (distance >= 0) & (distance < self.window) if self.window else distance >= 0
        queries = q.unflatten(-1, (-1, self.head_dim)).transpose(1, 2)
        mixed = scaled_dot_product_attention(queries, keys, values, seen, scale=self.scale, enable_gqa=True)
        return linear(mixed.transpose(1, 2).flatten(2), self.weights["self_attn.o_proj.weight"])

    def feed_forward(self, x: torch.Tensor) -> torch.Tensor:
        gate, up = (linear(x, self.weights[f"mlp.{part}_proj.weight"]) for part in ("gate", "up"))
        active = silu(gate) if self.config.get("hidden_act") == "silu" else gelu(gate, approximate="tanh")
        return linear(active * up, self.weights["mlp.down_proj.weight"])

    def forward(
        self, x: torch.Tensor, positions: torch.Tensor, slots: torch.Tensor, pages: torch.Tensor
    ) -> torch.Tensor:
        def norm(name: str, x: torch.Tensor) -> torch.Tensor:
            return normalise(x, self.weights[f"{name}_layernorm.weight"], self.config)

        attended = self.attend(norm("input", x), positions, slots, pages)
        if "pre_feedforward_layernorm.weight" not in self.weights:
            x = x + attended
            return x + self.feed_forward(norm("post_attention", x))
        x = x + norm("post_attention", attended)
        return x + norm("post_feedforward", self.feed_forward(norm("pre_feedforward", x)))


class Model(torch.nn.Module):
    """`length` is the most tokens that a sequence will have."""

    def __init__(
        self, folder: Path, pages: int, length: int, device: str = "cpu", dtype: torch.dtype = torch.float32
    ) -> None:
        super().__init__()
        self.config = json.loads((folder / "config.json").read_text(encoding="utf-8"))
        if self.config["model_type"] not in ("llama", "qwen3", "gemma3_text") or self.config.get("attention_bias"):
            raise ValueError(f"{folder} is not a Llama, Qwen3 or Gemma 3 text model without biases")
        weights: Weights = {}
        for file in folder.glob("*.safetensors"):
            weights |= {name: tensor.to(dtype) for name, tensor in safetensors.torch.load_file(file, device).items()}

        def of_layer(index: int) -> Weights:
            prefix = f"model.layers.{index}."
            return {name.removeprefix(prefix): weights.pop(name) for name in list(weights) if name.startswith(prefix)}

        layers = enumerate(posenc.read(folder).layers)
        self.layers = torch.nn.ModuleList(Layer(layer, of_layer(i), self.config, pages, length) for i, layer in layers)
        self.embeddings, self.norm = weights["model.embed_tokens.weight"], weights["model.norm.weight"]
        self.head = weights.get("lm_head.weight", self.embeddings)

    def forward(
        self, tokens: torch.Tensor, positions: torch.Tensor, slots: torch.Tensor, pages: torch.Tensor
    ) -> torch.Tensor:
        """The logits of [batch, tokens]. Padding has the slot -1. `pages` is each sequence's, in order."""
        x = self.embeddings[tokens]
        if self.config["model_type"].startswith("gemma"):
            x = x * x.shape[-1] ** 0.5
        for layer in self.layers:
            x = layer(x, positions, slots, pages)
        return linear(normalise(x, self.norm, self.config), self.head)


class Batch:
    """Some sequences, which take pages from one pool as they grow."""

    def __init__(self, sequences: int, pages: int) -> None:
        self.free = list(range(pages))
        self.pages: list[list[int]] = [[] for _ in range(sequences)]
        self.lengths = [0] * sequences

    @torch.no_grad()
    def step(self, model: Any, fresh: list[list[int]], device: str = "cpu") -> list[torch.Tensor]:
        """Appends some tokens to each sequence, and gives their logits."""
        rows = []
        for index, tokens in enumerate(fresh):
            pages, positions = self.pages[index], range(self.lengths[index], self.lengths[index] + len(tokens))
            self.lengths[index] = positions.stop
            while len(pages) * PAGE_SIZE < positions.stop:
                pages.append(self.free.pop())
            rows.append(
                (tokens, list(positions), [pages[p // PAGE_SIZE] * PAGE_SIZE + p % PAGE_SIZE for p in positions], pages)
            )

        def padded(lists: tuple[list[int], ...], filler: int) -> torch.Tensor:
            return torch.tensor([row + [filler] * (max(map(len, lists)) - len(row)) for row in lists], device=device)

        logits = model(*map(padded, zip(*rows, strict=True), (0, 0, -1, 0)))
        return [logits[index, : len(tokens)] for index, tokens in enumerate(fresh)]


def main() -> None:
    import huggingface_hub
    import transformers

    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("model", help="a folder or a hub id")
    parser.add_argument("prompts", nargs="+")
    parser.add_argument("--tokens", type=int, default=24, help="how many to generate")
    parser.add_argument("--compile", action="store_true")
    given = parser.parse_args()
    local = Path(given.model).is_dir()
    folder = Path(
        given.model
        if local
        else huggingface_hub.snapshot_download(given.model, allow_patterns=["*.json", "*.safetensors"])
    )
    tokenizer = transformers.AutoTokenizer.from_pretrained(folder)
    texts = [tokenizer.encode(prompt) for prompt in given.prompts]
    length, device = max(map(len, texts)) + given.tokens, "cuda" if torch.cuda.is_available() else "cpu"
    pages = len(texts) * (length // PAGE_SIZE + 1)
    model, batch, fresh = Model(folder, pages, length, device), Batch(len(texts), pages), texts
    run = torch.compile(model, fullgraph=True, dynamic=True) if given.compile else model
    for _ in range(given.tokens):
        fresh = [[int(logits[-1].argmax())] for logits in batch.step(run, fresh, device)]
        texts = [text + token for text, token in zip(texts, fresh, strict=True)]
    print(*map(tokenizer.decode, texts), sep="\n")


if __name__ == "__main__":
    main()
