"""Loads a model for the command, once all that can be checked without its weights has been."""

from pathlib import Path
from typing import Any

import torch
import transformers
from transformers.utils import cached_file

import posenc.torch
from posenc.evaluate._plan import Corpus, Options, Plan
from posenc.evaluate._study import Study, is_lack_of_memory


def _device(name: str | None) -> torch.device:
    if name is None:
        gpus = [kind for kind in ("cuda", "xpu", "mps") if getattr(torch, kind).is_available()]
        return torch.device(gpus[0] if gpus else "cpu")
    try:
        return torch.empty(0, device=name).device
    except (AssertionError, RuntimeError, ImportError) as error:  # Which one depends on the device.
        raise ValueError(f"the device {name} cannot be used: {str(error).splitlines()[0]}") from error


def _config_file(name: str) -> Path:
    if Path(name).is_file():
        raise ValueError(f"{name} is a file; give the folder that has the model's config.json and weights")
    if Path(name).is_dir():
        return Path(name, "config.json")
    try:
        return Path(cached_file(name, "config.json"))
    except (OSError, ValueError) as error:
        raise ValueError(f"{name} is neither a folder nor a model that the hub gives: {error}") from error


def _tokenizer(name: str, trust_remote_code: bool) -> Any:
    try:
        tokenizer = transformers.AutoTokenizer.from_pretrained(name, trust_remote_code=trust_remote_code)
    except (OSError, ValueError, TypeError) as error:
        raise ValueError(f"{name} has no tokenizer that Transformers can load: {error}") from error
    if len(tokenizer) <= len(tokenizer.all_special_tokens) + 1:  # Transformers makes one up if the files are missing.
        raise ValueError(f"{name} has no tokenizer: its vocabulary is empty")
    return tokenizer


def load_study(
    name: str, target: int, options: Options, *, device: str | None, dtype: str | None, trust_remote_code: bool
) -> Study:
    """`name` is a folder or a hub id. Raises ValueError, OSError or MemoryError, with the cause."""
    transformers.logging.set_verbosity_error()
    place = _device(device)
    plan = Plan(_config_file(name).read_text(encoding="utf-8-sig"), target, options)
    try:
        config = transformers.AutoConfig.from_pretrained(name, trust_remote_code=trust_remote_code)
        with torch.device("meta"):
            outline = transformers.AutoModelForCausalLM.from_config(config, trust_remote_code=trust_remote_code)
    except ValueError as error:
        if "trust_remote_code" in str(error):
            raise ValueError(f"{name} needs its own code; if you trust it, pass --trust-remote-code") from error
        raise ValueError(f"Transformers cannot run it as a language model: {str(error).splitlines()[0]}") from error
    for extended in plan.methods.values():
        posenc.torch.patch(outline, extended, **options.reading).undo()
    tokenizer = _tokenizer(name, trust_remote_code)
    corpus = Corpus(plan, tokenizer, config.get_text_config().vocab_size)

    try:
        model, loaded = transformers.AutoModelForCausalLM.from_pretrained(
            name,
            dtype=dtype or ("float32" if place.type == "cpu" else "auto"),
            trust_remote_code=trust_remote_code,
            output_loading_info=True,
        )
        model = model.to(place)
    except Exception as error:  # Each format of weights, and each quantiser, has errors of its own.
        if is_lack_of_memory(error):
            raise MemoryError(f"there is not enough memory on {place} for the weights. {error}") from error
        raise ValueError(f"the weights of {name} cannot be loaded: {error}") from error
    if loaded["missing_keys"]:
        raise ValueError(f"{name} lacks weights, such as {min(loaded['missing_keys'])}")
    return Study(model, tokenizer, plan, corpus)
