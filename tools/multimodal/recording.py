"""What the recorders of tests/data/multimodal share."""

import json
from pathlib import Path
from typing import Any

import torch

OUTPUT = Path(__file__).parents[2] / "tests/data/multimodal"
Json = dict[str, Any]

# Transformers' default text models that its own M-RoPE code cannot run, made whole.
TEXT_CONFIGS: dict[str, Json] = {
    "cohere_compass": {"rope_parameters": {"full_attention": {"rope_type": "default", "rope_theta": 10000.0}}},
    "glm46v": {"partial_rotary_factor": 0.5},
    "glm4v": {"partial_rotary_factor": 0.5},
    "glm4v_moe": {"head_dim": 128},
    "glmga": {"partial_rotary_factor": 0.5},
    "qwen3_omni_moe": {"head_dim": 128},
}


def model_config(model_type: str, parts: Json) -> Json:
    """A config.json. The Omni models keep their parts in thinker_config."""
    if model_type in TEXT_CONFIGS:
        parts = {"text_config": TEXT_CONFIGS[model_type], **parts}
    is_omni = model_type in ("qwen2_5_omni", "qwen3_omni_moe")
    return {"model_type": model_type, **({"thinker_config": parts} if is_omni else parts)}


def pattern(count: int) -> torch.Tensor:
    """The input of every recording: x[i] = ((37i + 11) mod 101 - 50) / 64."""
    return ((torch.arange(count) * 37 + 11) % 101 - 50) / 64


def flat(values: torch.Tensor) -> list[float]:
    return [int(x) if x == int(x) else float(f"{x:.8g}") for x in values.flatten().tolist()]


def write(name: str, source: str, cases: list[Json]) -> None:
    lines = ",\n".join(json.dumps(case, separators=(",", ":")) for case in cases)
    (OUTPUT / f"{name}.json").write_text(f'{{"source": {json.dumps(source)}, "cases": [\n{lines}\n]}}\n')
    print(f"{name}.json: {len(cases)} cases")
