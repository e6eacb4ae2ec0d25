"""Record what Transformers' vision towers do to one head, into tests/data/rope/image_axes.json.

The head is x[c] = ((37c + 11) mod 101 - 50) / 64, as in the model cases. Needs transformers and torch.
"""

import json
from pathlib import Path

import torch
import transformers
from transformers.models.pixtral import modeling_pixtral as pixtral
from transformers.models.qwen2_vl import modeling_qwen2_vl as qwen

OUTPUT = Path(__file__).parents[2] / "tests/data/rope/image_axes.json"
PATCHES = [[0, 5], [7, 0], [13, 41], [63, 2]]


def heads(dim: int) -> torch.Tensor:
    return (((torch.arange(dim) * 37 + 11) % 101 - 50) / 64).repeat(len(PATCHES), 1, 1)


def record(rotated: torch.Tensor) -> dict[str, object]:
    return {"positions": PATCHES, "rotated": [[float(f"{x:.9g}") for x in row] for row in rotated[:, 0].tolist()]}


def main() -> None:
    positions = torch.tensor(PATCHES)
    x = heads(80)
    cos, sin = qwen.Qwen2VLVisionRotaryEmbedding(qwen.Qwen2VLVisionConfig())(x, positions)
    qwen_rotated, _ = qwen.apply_rotary_pos_emb_vision(x, x, cos, sin)

    x = heads(64)
    cos, sin = pixtral.PixtralVisionRotaryEmbedding(pixtral.PixtralVisionConfig())(x, positions)
    pixtral_rotated, _ = pixtral.apply_rotary_pos_emb(x, x, cos, sin, unsqueeze_dim=1)

    results = {
        "oracle": f"transformers {transformers.__version__}",
        "qwen2_vl": record(qwen_rotated),
        "pixtral": record(pixtral_rotated),
    }
    OUTPUT.write_text(json.dumps(results) + "\n")


if __name__ == "__main__":
    main()
