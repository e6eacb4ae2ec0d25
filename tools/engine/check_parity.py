"""Check the example engine against Transformers, on a published Llama.

    python tools/engine/check_parity.py [FOLDER]      # By default HuggingFaceTB/SmolLM2-135M-Instruct, downloaded.

Needs torch and transformers, and `./dev build`. The text is from Python's language reference.
"""

import argparse
import json
import subprocess
from pathlib import Path
from pydoc_data.topics import topics
from typing import Any

import torch
import transformers
from huggingface_hub import snapshot_download

PROMPT = "Explain in two sentences why the sky is blue."
TOLERANCE = 1e-3  # Of a logit.


def ask(engine: Path, folder: Path, tokens: list[int], **wanted: int) -> Any:
    """examples/engine/study/requests.hpp describes the request."""
    request = json.dumps({"tokens": tokens, **wanted})
    return json.loads(subprocess.check_output([engine, "request", "--model", folder], input=request, text=True))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("model", nargs="?", default="HuggingFaceTB/SmolLM2-135M-Instruct", help="a folder or hub id")
    parser.add_argument("--engine", type=Path, default=Path(__file__).parents[2] / "build/release/bin/posenc_engine")
    arguments = parser.parse_args()
    if not arguments.engine.is_file():
        parser.error(f"{arguments.engine} is missing: run ./dev build first")
    torch.set_grad_enabled(False)
    transformers.logging.set_verbosity_error()

    folder = Path(arguments.model)
    if not folder.is_dir():
        files = ["*config.json", "tokenizer*", "special_tokens_map.json", "*.jinja", "model*.safetensors*"]
        folder = Path(snapshot_download(arguments.model, allow_patterns=files))
    tokenizer: Any = transformers.AutoTokenizer.from_pretrained(folder)
    model: Any = transformers.AutoModelForCausalLM.from_pretrained(folder, dtype=torch.float32)

    tokens = tokenizer.encode(topics["compound"])[: min(1024, model.config.max_position_embeddings)]
    theirs = model(torch.tensor([tokens]), logits_to_keep=16).logits[0]
    gap = (torch.tensor(ask(arguments.engine, folder, tokens, logits=16)).view_as(theirs) - theirs).abs().max()
    print(f"Over the last 16 of {len(tokens)} tokens, logits of up to {theirs.abs().max():.0f} differ by {gap:.1e}.")

    prompt = tokenizer.encode(PROMPT)
    if tokenizer.chat_template:
        chat = [{"role": "user", "content": PROMPT}]
        prompt = tokenizer.apply_chat_template(chat, add_generation_prompt=True, return_dict=False)
    ids = torch.tensor([prompt])
    output = model.generate(
        ids, attention_mask=torch.ones_like(ids), max_new_tokens=64, do_sample=False, repetition_penalty=1.0
    )
    expected = output[0, len(prompt) :].tolist()
    found = ask(arguments.engine, folder, prompt, continuation=len(expected))
    same = sum(a == b for a, b in zip(found, expected, strict=True))
    print(f"Of a greedy answer, {same} of {len(expected)} tokens agree: {tokenizer.decode(found)!r}")
    if not gap <= TOLERANCE or found != expected:
        raise SystemExit(f"The engine differs from Transformers {transformers.__version__}.")


if __name__ == "__main__":
    main()
