"""Record the coordinates that each family's own code gives to seeded random prompts. Needs transformers and torch.

The judge is get_rope_index of the installed Transformers, except in families whose video it once got wrong. There it
is the code that Qwen released in Transformers 4.49.0, or else vLLM's. Neither needs to be installed: unpack the wheels.
"""

import argparse
import ast
import copy
import importlib
import random
from collections import Counter
from pathlib import Path
from types import SimpleNamespace
from typing import Any

import numpy as np
import torch
import transformers
from recording import Json, flat, model_config, write

Coordinates = tuple[torch.Tensor, float]  # [3, tokens], and the next position.

MERGE = 2
TEXT, IMAGE, VIDEO, AUDIO, VISION_START, AUDIO_START = range(6)
SECONDS = [0.08, 0.1, 0.2, 1 / 3, 0.4, 0.5, 2 / 3, 0.7, 1.0, 1.001, 1.5, 2.0, 2.5, 5.0]

FRAME_BY_FRAME = ["cohere_compass", "cosmos3_edge", "cosmos3_omni", "glm46v", "glm4v", "glm4v_moe", "glm_ocr"]
FRAME_BY_FRAME += ["qwen3_5", "qwen3_5_moe", "qwen3_vl", "qwen3_vl_moe", "qwen4", "qwen4_exp", "qwen4_moe"]
VLLM_FILES = {
    "qwen2_vl": "qwen2_vl",
    "qwen2_5_vl": "qwen2_5_vl",
    "ernie4_5_vl_moe": "ernie45_vl",
    "paddleocr_vl": "paddleocr_vl",
}
# The model type, its settings, and how many prompts it gets.
MODELS: list[tuple[str, Json, int]] = [
    *[(name, {}, 3) for name in FRAME_BY_FRAME],
    *[(name, {}, 6) for name in VLLM_FILES],
    ("qwen2_5_vl", {"vision_config": {"tokens_per_second": 2}}, 12),
    ("qwen2_5_vl", {"vision_config": {"tokens_per_second": 25}}, 12),
    ("qwen2_5_omni", {}, 16),
    ("qwen2_5_omni", {"position_id_per_seconds": 3, "seconds_per_chunk": 1}, 16),
    ("qwen3_omni_moe", {}, 16),
    ("qwen3_omni_moe", {"position_id_per_seconds": 13}, 16),
]


class Prompt:
    """A random prompt, as posenc's segments and as the inputs of get_rope_index."""

    def __init__(self, model_type: str, rng: random.Random) -> None:
        self.model_type = model_type
        self.segments: list[list[Any]] = []
        self.ids: list[int] = []
        self.grids: dict[int, list[list[int]]] = {IMAGE: [], VIDEO: []}
        self.offsets: list[tuple[int, int]] = []  # The kind and the first token of each image and video.
        self.seconds: list[float] = []
        self.audio_lengths: list[int] = []
        is_omni = model_type in ("qwen2_5_omni", "qwen3_omni_moe")
        self.audio_in_video = is_omni and rng.random() < 0.75
        kinds = [VIDEO, *rng.choices([IMAGE, VIDEO, AUDIO] if is_omni else [IMAGE, VIDEO], k=rng.randint(0, 2))]
        rng.shuffle(kinds)
        for kind in kinds:
            self.add_text([TEXT] * rng.randint(0, 4))
            {IMAGE: self.add_image, VIDEO: self.add_video, AUDIO: self.add_audio}[kind](rng)
        self.add_text([TEXT] * rng.randint(0, 3))

    def add_text(self, ids: list[int]) -> None:
        self.segments += [["text", len(ids)]] if ids else []
        self.ids += ids

    def add_visual(self, kind: int, segment: list[Any], tokens: int, audio_tokens: int = 0) -> None:
        self.add_text([VISION_START, AUDIO_START] if audio_tokens else [VISION_START])
        self.segments.append(segment)
        self.offsets.append((kind, len(self.ids)))
        self.ids += [kind] * tokens + [AUDIO] * audio_tokens
        self.add_text([TEXT, TEXT] if audio_tokens else [TEXT])

    def add_image(self, rng: random.Random) -> None:
        rows, columns = rng.randint(1, 5), rng.randint(1, 5)
        self.grids[IMAGE].append([1, rows * MERGE, columns * MERGE])
        self.add_visual(IMAGE, ["image", rows, columns], rows * columns)

    def add_video(self, rng: random.Random) -> None:
        frames, rows, columns = rng.randint(1, 9), rng.randint(1, 3), rng.randint(1, 4)
        seconds = rng.choice([*SECONDS, rng.uniform(0.01, 3)])
        temporal_merge = 2 if self.model_type == "ernie4_5_vl_moe" else 1
        self.grids[VIDEO].append([frames * temporal_merge, rows * MERGE, columns * MERGE])
        self.seconds.append(seconds)
        if self.model_type in FRAME_BY_FRAME:
            for _ in range(frames):
                self.add_text([TEXT] * rng.randint(1, 3))  # The timestamp.
                self.add_visual(VIDEO, ["video", 1, rows, columns, seconds, 0], rows * columns)
            return
        audio = self.draw_audio(rng) if self.audio_in_video else 0
        self.add_visual(VIDEO, ["video", frames, rows, columns, seconds, audio], frames * rows * columns, audio)

    def add_audio(self, rng: random.Random) -> None:
        tokens = self.draw_audio(rng)
        self.add_text([AUDIO_START])
        self.segments.append(["audio", tokens])
        self.ids += [AUDIO] * tokens
        self.add_text([TEXT])

    def draw_audio(self, rng: random.Random) -> int:
        length = rng.randint(4, rng.choice([16, 100, 500]))
        self.audio_lengths.append(length)
        code = modeling(self.model_type)
        if self.model_type == "qwen3_omni_moe":
            return int(code._get_feat_extract_output_lengths(length))
        return int(code.Qwen2_5OmniAudioEncoder._get_feat_extract_output_lengths(None, length)[1])

    def inputs(self) -> Json:
        ids = torch.tensor([self.ids])
        image, video = (torch.tensor(grids) if grids else None for grids in self.grids.values())
        return {"input_ids": ids, "image_grid_thw": image, "video_grid_thw": video, "attention_mask": ids >= 0}


def modeling(model_type: str) -> Any:
    return importlib.import_module(f"transformers.models.{model_type}.modeling_{model_type}")


def methods_of(file: Path, *names: str) -> type:
    """A class with these methods of a file that cannot be imported."""
    scope: Json = {"torch": torch, "np": np}
    for node in ast.walk(ast.parse(file.read_text())):
        if isinstance(node, ast.FunctionDef) and node.name in names:
            exec("from __future__ import annotations\n" + ast.unparse(node), scope)
    return type("Methods", (), {name: scope[name] for name in names})


def without_weights(cls: Any, config: Any) -> Any:
    model = cls.__new__(cls)
    vars(model).update(config=config, spatial_merge_size=MERGE)
    return model


def by_rope_index(cls: Any, config: Any, prompt: Prompt, **more: Any) -> Coordinates:
    positions, delta = without_weights(cls, config).get_rope_index(**prompt.inputs(), **more)
    return positions[:, 0].double(), float(delta) + len(prompt.ids)


def by_transformers(config: Any, prompt: Prompt) -> Coordinates:
    cls = next(x for x in vars(modeling(prompt.model_type)).values() if "get_rope_index" in getattr(x, "__dict__", {}))
    seconds = torch.tensor(prompt.seconds)
    if hasattr(config, "position_id_per_seconds"):
        more = {"use_audio_in_video": prompt.audio_in_video, "audio_seqlens": torch.tensor(prompt.audio_lengths)}
        return by_rope_index(cls, config, prompt, second_per_grids=seconds, **more)
    types = torch.tensor([[token if token in (IMAGE, VIDEO) else TEXT for token in prompt.ids]])
    return by_rope_index(cls, config, prompt, mm_token_type_ids=types, second_per_grid_ts=seconds)


def by_original(folder: Path, config: Any, prompt: Prompt) -> Coordinates:
    cls = methods_of(folder / f"models/{prompt.model_type}/modeling_{prompt.model_type}.py", "get_rope_index")
    more = {"second_per_grid_ts": prompt.seconds} if prompt.model_type == "qwen2_5_vl" else {}
    return by_rope_index(cls, config, prompt, **more)


def by_vllm(folder: Path, config: Any, prompt: Prompt) -> Coordinates:
    file = folder / f"model_executor/models/{VLLM_FILES[prompt.model_type]}.py"
    model = without_weights(methods_of(file, "get_mrope_input_positions", "iter_mm_grid_thw"), config)
    grids, seconds = {kind: iter(each) for kind, each in prompt.grids.items()}, iter(prompt.seconds)
    features = []
    for kind, offset in prompt.offsets:
        name = "image" if kind == IMAGE else "video"
        data = {f"{name}_grid_thw": SimpleNamespace(data=torch.tensor(next(grids[kind])))}
        if kind == VIDEO and prompt.model_type == "qwen2_5_vl":
            data["second_per_grid_ts"] = SimpleNamespace(data=torch.tensor(next(seconds)))
        features.append(SimpleNamespace(modality=name, data=data, mm_position=SimpleNamespace(offset=offset)))
    positions, delta = model.get_mrope_input_positions(prompt.ids, features)
    return positions.double(), float(delta) + len(prompt.ids)


def load_config(file: Json) -> Any:
    config = transformers.AutoConfig.for_model(**copy.deepcopy(file))
    config = getattr(config, "thinker_config", config)
    config.image_token_id, config.video_token_id, config.audio_token_id = IMAGE, VIDEO, AUDIO
    config.vision_start_token_id, config.audio_start_token_id = VISION_START, AUDIO_START
    config.spatial_conv_size, config.temporal_conv_size = MERGE, 2  # vLLM's names, for ERNIE.
    return config


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("original", type=Path, help="the folder `transformers` of release 4.49.0")
    parser.add_argument("vllm", type=Path, help="the folder `vllm`")
    parser.add_argument("--times", type=int, default=1, help="multiplies the number of prompts, for a longer check")
    arguments = parser.parse_args()
    rng = random.Random(0)
    cases = []
    for model_type, settings, count in MODELS:
        file = model_config(model_type, settings)
        config = load_config(file)
        departures: Counter[str] = Counter()
        prompts = []
        for _ in range(count * arguments.times):
            prompt = Prompt(model_type, rng)
            results = {"transformers": by_transformers(config, prompt)}
            if model_type in VLLM_FILES:
                results["vllm"] = by_vllm(arguments.vllm, config, prompt)
            if model_type in ("qwen2_vl", "qwen2_5_vl"):
                results["original"] = by_original(arguments.original, config, prompt)
            judge, (positions, following) = results.popitem()
            departures.update(name for name, result in results.items() if not torch.equal(result[0], positions))
            prompts.append({"segments": prompt.segments, "coordinates": flat(positions), "next_position": following})
        print(f"{model_type} {settings}: {len(prompts)} prompts by {judge}; departures {dict(departures)}")
        cases.append({"config": file, "judge": judge, "prompts": prompts})
    write("prompts", f"tools/multimodal/record_prompts.py, with Transformers {transformers.__version__}", cases)


if __name__ == "__main__":
    main()
