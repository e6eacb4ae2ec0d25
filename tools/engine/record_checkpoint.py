"""Save a tiny random Llama with what the embedded one lacks, and Transformers' logits for it.

    python tools/engine/record_checkpoint.py tests/data/engine/random

It has f16 weights in shards, an untied output matrix, three query heads a key head, and heads that are wider than
hidden_size / num_attention_heads.
"""

import argparse
import json
from pathlib import Path
from typing import Any

import torch
from transformers import LlamaConfig, LlamaForCausalLM


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("folder", type=Path)
    folder = parser.parse_args().folder
    torch.manual_seed(0)
    torch.set_grad_enabled(False)
    config = LlamaConfig(
        vocab_size=20,
        hidden_size=12,
        intermediate_size=20,
        num_hidden_layers=2,
        num_attention_heads=6,
        num_key_value_heads=2,
        head_dim=6,
        max_position_embeddings=32,
        initializer_range=0.5,
        rope_parameters={"rope_type": "linear", "factor": 2.0, "rope_theta": 500.0},
    )
    model: Any = LlamaForCausalLM(config)
    model.half().save_pretrained(folder, max_shard_size="5KB")
    (folder / "generation_config.json").unlink()

    tokens = torch.randint(config.vocab_size, (1, 24))
    logits = LlamaForCausalLM.from_pretrained(folder, dtype=torch.float32)(tokens).logits[0, -1]
    (folder / "expected.json").write_text(json.dumps({"tokens": tokens[0].tolist(), "logits": logits.tolist()}) + "\n")


if __name__ == "__main__":
    main()
