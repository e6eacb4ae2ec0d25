"""Run a published Llama through the example engine, and measure it at one and two times its window.

    python tools/engine/study.py                      # HuggingFaceTB/SmolLM2-135M-Instruct, downloaded
    python tools/engine/study.py FOLDER --only parity

Needs torch and transformers, and `./dev build`. Results are printed as they come.
"""

import argparse
import json
import math
import platform
import subprocess
from pathlib import Path
from pydoc_data.topics import topics
from typing import Any

import torch
import transformers
from huggingface_hub import snapshot_download

FACTOR = 2
# Dynamic YaRN needs no run: it is "none" at one window and "YaRN" at two.
POLICIES = ["none", "linear", "NTK", "dynamic NTK", "NTK-by-parts", "YaRN", "Llama 3"]
PARTS = ["parity", "perplexity", "passkey"]
PROMPT = "Explain in two sentences why the sky is blue."
# Last to first, so that each prompt shares as many cached tokens as it can with the one before.
PASSKEYS = [("end", 1.0, "71432"), ("middle", 0.5, "58206"), ("start", 0.0, "93617")]
ANSWER_TOKENS = 8


class Engine:
    """The example engine in a child process; examples/engine/study/requests.hpp describes the requests."""

    def __init__(self, program: Path, folder: Path) -> None:
        command = [str(program), "requests", "--model", str(folder)]
        self.process = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True)
        self.window: int = self.read()["trained_length"]

    def read(self) -> Any:
        assert self.process.stdout
        line = self.process.stdout.readline()
        if not line:
            raise SystemExit(f"the engine stopped with status {self.process.wait()}")
        return json.loads(line)

    def ask(self, policy: str, length: int, tokens: list[int], **wanted: int) -> Any:
        request = {"policy": policy, "factor": FACTOR, "length": length, "tokens": tokens, **wanted}
        print(json.dumps(request), file=self.process.stdin, flush=True)
        (key,) = wanted
        return self.read()[key]


def report(line: str) -> None:
    print(line, flush=True)


def parity(engine: Engine, folder: Path, tokenizer: Any, text: list[int]) -> None:
    model: Any = transformers.AutoModelForCausalLM.from_pretrained(folder, dtype=torch.float32)
    tokens = text[: min(1024, engine.window)]
    last = min(16, len(tokens))
    theirs = model(torch.tensor([tokens]), logits_to_keep=last).logits[0]
    ours = torch.tensor(engine.ask("configured", len(tokens), tokens, logits=last)).view_as(theirs)
    report(
        f"logits, last {last} of {len(tokens)} tokens: largest difference {(ours - theirs).abs().max():.1e}, "
        f"largest logit {theirs.abs().max():.1f}"
    )

    chat = [{"role": "user", "content": PROMPT}]
    prompt = tokenizer.encode(PROMPT)
    if tokenizer.chat_template:
        prompt = tokenizer.apply_chat_template(chat, add_generation_prompt=True, return_dict=False)
    ids = torch.tensor([prompt])
    output = model.generate(
        ids, attention_mask=torch.ones_like(ids), max_new_tokens=64, do_sample=False, repetition_penalty=1.0
    )
    expected = output[0, len(prompt) :].tolist()
    found = engine.ask("configured", len(prompt) + len(expected), prompt, continuation=len(expected))
    same = sum(a == b for a, b in zip(found, expected, strict=True))
    report(f"greedy continuation: {same} of {len(expected)} tokens agree: {tokenizer.decode(found)!r}")


def pinned_length(engine: Engine, policy: str, multiple: int) -> int:
    """A fixed policy is the same at every length, so one cache serves both."""
    return engine.window * (multiple if policy.startswith("dynamic") else FACTOR)


def perplexity(engine: Engine, policy: str, text: list[int]) -> None:
    window = engine.window
    short = None
    if pinned_length(engine, policy, 1) == window:
        short = engine.ask(policy, window, text[:window], losses=True)
    long = engine.ask(policy, FACTOR * window, text[: FACTOR * window], losses=True)
    # Attention is causal, so under a fixed policy the first half of the long run is the short run.
    parts = {"1x": short or long[: window - 1], "2x": long, "past the window": long[window - 1 :]}
    figures = ", ".join(f"{name} {math.exp(sum(part) / len(part)):.2f}" for name, part in parts.items())
    report(f"perplexity, {policy}: {figures}")


def passkey(engine: Engine, tokenizer: Any, policy: str, multiple: int, text: list[int]) -> None:
    def encode(words: str) -> list[int]:
        return list(tokenizer.encode(words, add_special_tokens=False))

    question = encode("\n\nWhat is the pass key? The pass key is")
    for place, depth, key in PASSKEYS:
        needle = encode(f"\n\nThe pass key is {key}. Remember it. {key} is the pass key.\n\n")
        room = multiple * engine.window - len(needle) - len(question) - ANSWER_TOKENS
        if room < 2:
            raise SystemExit(f"a window of {engine.window} tokens is too short for the passkey test")
        at = round(room * (0.02 + 0.96 * depth))
        tokens = text[:at] + needle + text[at:room] + question
        length = pinned_length(engine, policy, multiple)
        answer = tokenizer.decode(engine.ask(policy, length, tokens, continuation=ANSWER_TOKENS))
        report(f"passkey, {policy}, {multiple}x, {place}: {'found' if key in answer else 'missed'}: {answer!r}")


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("model", nargs="?", default="HuggingFaceTB/SmolLM2-135M-Instruct", help="a folder or hub name")
    parser.add_argument("--engine", type=Path, default=Path(__file__).parents[2] / "build/release/bin/posenc_engine")
    parser.add_argument("--text", type=Path, help="UTF-8; by default, two chapters of Python's language reference")
    parser.add_argument("--only", nargs="+", choices=PARTS, default=PARTS)
    parser.add_argument("--policies", nargs="+", choices=POLICIES, default=POLICIES)
    parser.add_argument(
        "--passkey",
        nargs="+",
        default=["none:1", "YaRN:2"],
        choices=[f"{policy}:{multiple}" for policy in POLICIES for multiple in (1, FACTOR)],
        metavar="POLICY:MULTIPLE",
        help="where to test retrieval (default: none:1 YaRN:2)",
    )
    arguments = parser.parse_args()
    if not arguments.engine.is_file():
        parser.error(f"{arguments.engine} is missing: run ./dev build first")
    if arguments.text and not arguments.text.is_file():
        parser.error(f"{arguments.text} is not a file")
    return arguments


def main() -> None:
    arguments = parse_arguments()
    torch.set_grad_enabled(False)
    transformers.logging.set_verbosity_error()
    transformers.logging.disable_progress_bar()

    folder = Path(arguments.model)
    if not folder.is_dir():
        try:
            files = ["*config.json", "tokenizer*", "special_tokens_map.json", "*.jinja", "model*.safetensors*"]
            folder = Path(snapshot_download(arguments.model, allow_patterns=files))
        except (OSError, ValueError) as error:
            raise SystemExit(f"{arguments.model} is not a folder, and cannot be downloaded: {error}") from error
    engine = Engine(arguments.engine, folder)
    try:
        tokenizer: Any = transformers.AutoTokenizer.from_pretrained(folder)
    except (OSError, ValueError) as error:
        raise SystemExit(f"{folder} has no tokeniser that Transformers can load: {error}") from error
    words = arguments.text.read_text("utf-8-sig") if arguments.text else topics["compound"] + topics["specialnames"]
    text = tokenizer.encode(words)
    if arguments.only != ["parity"] and len(text) < FACTOR * engine.window:
        raise SystemExit(f"the text has {len(text)} tokens, but {FACTOR * engine.window} are needed: pass --text")
    versions = f"Transformers {transformers.__version__}, Python {platform.python_version()}"
    report(f"{arguments.model}: window {engine.window}; {versions}")

    if "parity" in arguments.only:
        parity(engine, folder, tokenizer, text)
    for policy in POLICIES:
        if "perplexity" in arguments.only and policy in arguments.policies:
            perplexity(engine, policy, text)
        for multiple in (FACTOR, 1):
            if "passkey" in arguments.only and f"{policy}:{multiple}" in arguments.passkey:
                passkey(engine, tokenizer, policy, multiple, text)


if __name__ == "__main__":
    main()
