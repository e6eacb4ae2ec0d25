"""Record Transformers' logits for the embedded model under each of its scalings, for the parity tests.

python tools/engine/record_logits.py examples/engine/model tests/data/engine/logits.json
"""

import argparse
import json
from pathlib import Path
from typing import Any

import torch
import transformers
from transformers import AutoConfig, AutoModelForCausalLM

# Lengths below, at, just past and well past the trained 128. The last spans several of the engine's tiles.
LENGTHS = [48, 128, 129, 200]
LONG_LENGTH = 600

SCALINGS: dict[str, dict[str, Any]] = {
    "default": {"rope_type": "default"},
    "linear": {"rope_type": "linear", "factor": 4.0},
    "dynamic": {"rope_type": "dynamic", "factor": 2.0},
    "yarn": {"rope_type": "yarn", "factor": 4.0, "original_max_position_embeddings": 128},
    "llama3": {
        "rope_type": "llama3",
        "factor": 4.0,
        "low_freq_factor": 1.0,
        "high_freq_factor": 4.0,
        "original_max_position_embeddings": 128,
    },
    "proportional": {"rope_type": "proportional", "partial_rotary_factor": 0.5},
}


def load(folder: Path, scaling: dict[str, Any]) -> Any:
    """A fresh model each time: Transformers keeps dynamic frequencies from one call to the next."""
    block = {"rope_theta": AutoConfig.from_pretrained(folder).rope_parameters["rope_theta"], **scaling}
    config = AutoConfig.from_pretrained(folder, rope_parameters=block)
    return AutoModelForCausalLM.from_pretrained(folder, config=config, dtype=torch.float32)


def rounded(values: torch.Tensor) -> list[float]:
    return [round(value, 5) for value in values.tolist()]


def record(folder: Path, name: str, scaling: dict[str, Any], length: int) -> dict[str, Any]:
    """All logits of the last position and, to cover the others compactly, the logit of each actual next byte."""
    tokens = torch.tensor(list((folder / "evaluation.txt").read_bytes()[: length + 1]))
    logits = load(folder, scaling)(tokens[None, :-1]).logits[0]
    return {
        "name": name,
        "scaling": scaling,
        "length": length,
        "last_logits": rounded(logits[-1]),
        "next_byte_logits": rounded(logits[torch.arange(length), tokens[1:]]),
    }


def perplexity(folder: Path) -> float:
    windows = torch.tensor(list((folder / "evaluation.txt").read_bytes()[:600])).view(2, 300)
    return float(load(folder, SCALINGS["default"])(windows, labels=windows).loss.exp())


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("folder", type=Path)
    parser.add_argument("output", type=Path)
    arguments = parser.parse_args()
    torch.set_num_threads(1)
    torch.set_grad_enabled(False)
    transformers.logging.disable_progress_bar()

    # The block that the search wrote, so that the tests prove that Transformers reads it as posenc does.
    scalings = {**SCALINGS, "longrope": json.loads((arguments.folder / "long_rope.json").read_text())}
    runs = [(name, length) for name in scalings for length in LENGTHS] + [("yarn", LONG_LENGTH)]
    cases = ",\n".join(json.dumps(record(arguments.folder, name, scalings[name], length)) for name, length in runs)
    arguments.output.write_text(
        f'{{"oracle": "transformers {transformers.__version__}",\n'
        f'"perplexity_of_two_windows_of_300": {perplexity(arguments.folder):.5f},\n'
        f'"cases": [\n{cases}\n]}}\n'
    )


if __name__ == "__main__":
    main()
