"""Rewrite the expected values of the RoPE conformance cases from Hugging Face Transformers.

Usage: python generate.py [--check] [CASE.json ...]    (default: every file in tests/data/models/cases)

A case supplies "config" and, for each check, "layer", "sequence_length" and optionally
"positions". Everything else in a check is measured by running the model's own rotary
embedding and attention classes. No weights are allocated: the projections are replaced by
a stub that emits a known head, the QK norms and the query temperature are disabled, and
the forward pass is stopped where it hands the query and key to the attention kernel.

The input head is x[c] = ((c * 37 + 11) % 101 - 50) / 64, and "rotated" is given in that same
channel order. A layer without RoPE has rotary_dim 0; its "pairing" means nothing.
"""

from __future__ import annotations

import argparse
import inspect
import json
import math
import re
import sys
import tempfile
from collections.abc import Callable
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NoReturn
from unittest import mock

import torch
import transformers
from torch import Tensor, nn
from torch.overrides import TorchFunctionMode
from transformers import AttentionInterface, AutoConfig, AutoModel, PreTrainedConfig

Json = dict[str, Any]
Position = int | list[int]

# Transformers has no top-level kimi_k2; its Kimi K2.5 config makes this same substitution.
MODEL_TYPE_ALIASES = {"kimi_k2": "deepseek_v3"}
ATTENTION_ATTRIBUTES = ("self_attn", "self_attention", "attention", "attn")
CAPTURE = "capture"
DATA = Path(__file__).resolve().parents[2] / "tests" / "data" / "models"


class Captured(Exception):
    """Carries the attention kernel's arguments out of a forward pass. `query` and `key` are the first heads."""

    def __init__(self, heads: list[Tensor], scale: float | None) -> None:
        super().__init__()
        self.heads = heads
        self.scale = scale
        self.query = heads[0][0, 0]
        self.key = heads[1][0, 0]


def capture(query: Tensor, key: Tensor, value: Tensor | None = None, *_args: Any, **kwargs: Any) -> NoReturn:
    raise Captured([query, key, key if value is None else value], kwargs.get("scaling", kwargs.get("scale")))


class FrequencyRecorder(TorchFunctionMode):
    """Records the vector that is multiplied by the positions.

    The inv_freq buffer will not do: GPT-J has none and PhiMoE does not use its own.
    """

    def __init__(self) -> None:
        super().__init__()
        self.frequencies = torch.empty(0)

    def __torch_function__(
        self, func: Callable[..., Any], types: Any, args: tuple[Any, ...] = (), kwargs: Json | None = None
    ) -> Any:
        if func.__name__ in ("matmul", "__matmul__"):
            self.frequencies = args[0].reshape(-1, args[0].shape[-2])[0].clone()
        elif func.__name__ in ("mul", "__mul__") and args[0].shape[-1:] == (1,) and isinstance(args[1], Tensor):
            self.frequencies = args[1].reshape(-1, args[1].shape[-1])[0].clone()
        elif func.__name__ == "einsum":
            self.frequencies = args[-1].clone()
        return func(*args, **(kwargs or {}))


class FixedProjection(nn.Module):
    """Stands in for a linear layer: every head of token i comes out as heads[i]."""

    def __init__(self, heads: Tensor, width: int) -> None:
        super().__init__()
        self.heads = heads
        self.width = width

    def forward(self, *_inputs: Any) -> Tensor:
        # Aligned at the end, so that the rotary tail of an MLA key equals that of the query.
        copies = math.ceil(self.width / self.heads.shape[1])
        return self.heads.repeat(1, copies)[None, :, -self.width :].contiguous()


@dataclass(frozen=True)
class Rotation:
    query: Tensor
    key: Tensor
    frequencies: Tensor


def load_text_config(fields: Json) -> PreTrainedConfig:
    model_type = MODEL_TYPE_ALIASES.get(fields["model_type"], fields["model_type"])
    with tempfile.TemporaryDirectory() as directory:
        Path(directory, "config.json").write_text(json.dumps({**fields, "model_type": model_type}))
        return AutoConfig.from_pretrained(directory, local_files_only=True).get_text_config()


class Layer:
    """One attention layer of a model that was built on the meta device."""

    def __init__(self, model: nn.Module, index: int) -> None:
        block = (model.layers if hasattr(model, "layers") else model.h)[index]
        self.model = model
        self.config = model.config
        self.index = index
        self.template = next(getattr(block, name) for name in ATTENTION_ATTRIBUTES if hasattr(block, name))
        self.source = sys.modules[type(self.template).__module__]
        self.head_dim: int = next(
            getattr(self.template, name)
            for name in ("qk_head_dim", "head_dim", "head_size")
            if hasattr(self.template, name)
        )
        self.multimodal = hasattr(getattr(model, "rotary_emb", None), "mrope_section")

    def softmax_scale_factor(self) -> float:
        # Other departures from 1/sqrt(d), such as Gemma's and Granite's, are not due to RoPE.
        if hasattr(self.source, "yarn_apply_mscale"):
            return self.template.scaling * math.sqrt(self.head_dim)
        return 1.0

    def rotate(self, heads: Tensor, positions: list[Position]) -> Rotation:
        """Rotates heads[i] at positions[i], with fresh modules so that no state carries over."""
        position_ids = torch.tensor(positions).T[:, None] if self.multimodal else torch.tensor([positions])
        hidden_states = torch.zeros(1, len(positions), self.config.hidden_size)
        with FrequencyRecorder() as recorder:
            attention = self._stubbed_attention(heads)
            position_embeddings = self._position_embeddings(hidden_states, position_ids)
        offered = {
            "hidden_states": hidden_states,
            "position_embeddings": position_embeddings,
            "position_ids": position_ids,
            "attention_mask": None,
            "shared_kv_states": {},
            "alibi": torch.zeros(1) if getattr(self.model, "use_alibi", False) else None,
        }
        accepted = inspect.signature(attention.forward).parameters
        with ExitStack() as patches:
            if hasattr(self.source, "get_llama_4_attn_scale"):
                no_temperature = mock.Mock(return_value=torch.ones(1))
                patches.enter_context(mock.patch.object(self.source, "get_llama_4_attn_scale", no_temperature))
            if self.config.model_type == "falcon":
                patches.enter_context(mock.patch.object(nn.functional, "scaled_dot_product_attention", capture))
            self.config._attn_implementation = "sdpa" if self.config.model_type == "falcon" else CAPTURE
            try:
                attention(**{name: value for name, value in offered.items() if name in accepted})
            except Captured as captured:
                return Rotation(captured.query, captured.key, recorder.frequencies)
        raise RuntimeError("the attention kernel was never called")

    def _stubbed_attention(self, heads: Tensor) -> nn.Module:
        linear_init = nn.Linear.__init__

        def weightless_init(linear: nn.Linear, *args: Any, **kwargs: Any) -> None:
            linear_init(linear, *args, **{**kwargs, "device": "meta"})

        with mock.patch.object(nn.Linear, "__init__", weightless_init):
            attention = type(self.template)(self.config, layer_idx=self.index).eval()
        for name, child in list(attention.named_children()):
            if isinstance(child, nn.Linear):
                setattr(attention, name, FixedProjection(heads, child.out_features))
            elif "norm" in name:
                setattr(attention, name, nn.Identity())
        if hasattr(attention, "attn_temperature_tuning"):  # Llama 4
            attention.attn_temperature_tuning = False
        return attention

    def _position_embeddings(self, hidden_states: Tensor, position_ids: Tensor) -> Any:
        rotary = type(self.model.rotary_emb)(self.config)
        if "layer_type" in inspect.signature(rotary.forward).parameters:
            return rotary(hidden_states, position_ids, self.config.layer_types[self.index])
        return rotary(hidden_states, position_ids)


def default_positions(sequence_length: int, multimodal: bool) -> list[Position]:
    last = sequence_length - 1
    if multimodal:
        return [[1, 1, 1], [37, 41, 53], [1000, 1021, 1009], [last, last - 29, last - 74]]
    return [1, 37, 1000, last]


def channel_map(layer: Layer, position: int, sequence_length: int) -> Tensor:
    """Returns the matrix whose row c is the image of unit vector c at the given position."""
    heads = torch.eye(layer.head_dim + 1, layer.head_dim)
    # The extra token tells length-dependent schemes how long the sequence is.
    steps = [position] * layer.head_dim + [sequence_length - 1]
    positions: list[Position] = [[step] * 3 if layer.multimodal else step for step in steps]
    return layer.rotate(heads, positions).query[:-1]


def rounded(value: float) -> float:
    return float(f"{value:.9g}")


def measure(model: nn.Module, request: Json) -> Json:
    layer = Layer(model, request["layer"])
    length = request["sequence_length"]
    positions = request.get("positions") or default_positions(length, layer.multimodal)
    if int(torch.tensor(positions).max()) != length - 1:
        raise ValueError("the largest position must be sequence_length - 1")

    head = ((torch.arange(layer.head_dim) * 37 + 11) % 101 - 50) / 64
    rotation = layer.rotate(head.repeat(len(positions), 1), positions)

    # Position 0 shows the attention factor and where each channel ends up; position 1, the pairs.
    gains, destinations = channel_map(layer, 0, length).max(dim=1)
    pairs = channel_map(layer, 1, length)[:, destinations].fill_diagonal_(0).nonzero().tolist()
    frequencies: list[float] = []
    offset, pairing = 0, "half"
    if pairs:
        frequencies = rotation.frequencies.tolist()
        offset, partner = pairs[0]
        pairing = {1: "interleaved", len(frequencies): "half"}[partner - offset]
    if not torch.equal(rotation.query[:, offset:], rotation.key[:, offset:]):
        raise RuntimeError("the query and the key were rotated differently")

    return {
        "layer": layer.index,
        "sequence_length": length,
        "head_dim": layer.head_dim,
        "rotary_dim": 2 * len(frequencies),
        "rotary_offset": offset,
        "pairing": pairing,
        "inverse_frequencies": [rounded(value) for value in frequencies],
        "attention_factor": rounded(gains[offset].item()),
        "softmax_scale_factor": rounded(layer.softmax_scale_factor()),
        "positions": positions,
        "rotated": [[rounded(value) for value in row] for row in rotation.query[:, destinations].tolist()],
    }


def regenerate(case: Json) -> Json:
    with torch.device("meta"):
        model = AutoModel.from_config(load_text_config(case["config"]), attn_implementation="eager")
    checks = [measure(model, request) for request in case["checks"]]
    return {**case, "oracle": f"transformers {transformers.__version__}", "checks": checks}


def to_text(case: Json) -> str:
    """Indented JSON with each innermost array on one line."""
    text = json.dumps(case, indent=1, allow_nan=False)
    return re.sub(r"\[\n([^\[\]{}]*)\]", lambda array: f"[{' '.join(array[1].split())}]", text) + "\n"


def prepare_transformers() -> None:
    torch.set_num_threads(1)
    torch.set_grad_enabled(False)
    transformers.logging.set_verbosity_error()
    AttentionInterface.register(CAPTURE, lambda _module, *args, **kwargs: capture(*args, **kwargs))


def main() -> int:
    parser = argparse.ArgumentParser(description="Rewrite the expected values of the RoPE conformance cases.")
    parser.add_argument("cases", nargs="*", type=Path, help="case files (default: all)")
    parser.add_argument("--check", action="store_true", help="write nothing; fail if a file would change")
    arguments = parser.parse_args()

    prepare_transformers()
    stale = False
    for path in arguments.cases or sorted((DATA / "cases").glob("*.json")):
        old = path.read_text()
        new = to_text(regenerate(json.loads(old)))
        if new == old:
            continue
        stale = True
        print(f"{path.name}: {'differs' if arguments.check else 'rewritten'}")
        if not arguments.check:
            path.write_text(new)
    return int(stale and arguments.check)


if __name__ == "__main__":
    sys.exit(main())
