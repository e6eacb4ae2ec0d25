"""Times Rope.apply beside Transformers' function and OpenVINO's RoPE node. Run it with `./dev python bench`.

One thread, 32 + 8 heads of 128, in Transformers' [batch, heads, tokens, dim]. The others are given their cosines and
sines, and work out of place; posenc makes its angles in each call, and works in place. It prints Markdown tables.
"""

import argparse
import ctypes
import functools
import subprocess
import time
import timeit
from collections.abc import Callable
from typing import Any

import numpy as np
import openvino as ov
import openvino.opset13 as ops
import torch
import transformers
from transformers.models.llama.modeling_llama import LlamaRotaryEmbedding, apply_rotary_pos_emb

import posenc
import posenc.torch
from posenc.torch._encoding import Packed, encode

DIM = 128
HEADS = (32, 8)
ROUNDS = 7
Call = Callable[[], Any]


def keep_freed_memory() -> None:
    """Otherwise glibc returns each large result to the kernel, and the next call pays for page faults."""
    m_trim_threshold, m_mmap_max = -1, -4
    libc = ctypes.CDLL(None)
    if not (libc.mallopt(m_mmap_max, 0) and libc.mallopt(m_trim_threshold, 2**31 - 1)):
        raise SystemExit("mallopt failed, so the allocator would not be warm")


def seconds(call: Call, count: int) -> float:
    return timeit.timeit(call, timer=time.process_time, number=count) / count


def best_in_turn(calls: list[Call]) -> list[float]:
    """The calls take turns, so that a change of the clock or of the load falls on them all."""
    counts = [max(1, int(0.02 / min(seconds(call, 1) for _ in range(2)))) for call in calls]
    rounds = [[seconds(call, count) for call, count in zip(calls, counts, strict=True)] for _ in range(ROUNDS)]
    return list(np.min(rounds, axis=0))


def openvino_call(q: torch.Tensor, k: torch.Tensor, cos: torch.Tensor, sin: torch.Tensor) -> Call:
    """The graph of Transformers' function, which OpenVINO fuses into one node for Q and one for K."""
    element = ov.Type.f32 if q.dtype == torch.float32 else ov.Type.bf16
    tensors = [q, k, cos[None].float(), sin[None].float()]  # The node takes its tables in float32.
    inputs = [ops.parameter(list(x.shape), ov.Type.f32) for x in tensors]

    def rotate(x: Any) -> Any:
        first, second = ops.slice(x, [0], [DIM // 2], [1], [3]), ops.slice(x, [DIM // 2], [2**31 - 1], [1], [3])
        turned = ops.concat([ops.multiply(second, np.float32(-1)), first], -1)
        return ops.add(ops.multiply(x, inputs[2]), ops.multiply(turned, inputs[3]))

    steps = ov.preprocess.PrePostProcessor(ov.Model([rotate(inputs[0]), rotate(inputs[1])], inputs))
    for index in range(2):
        steps.input(index).tensor().set_element_type(element)
        steps.output(index).tensor().set_element_type(element)
    settings = {"INFERENCE_NUM_THREADS": 1, "INFERENCE_PRECISION_HINT": element, "ENABLE_CPU_PINNING": False}
    model = ov.Core().compile_model(steps.build(), "CPU", settings)
    if [node.get_rt_info()["layerType"].astype(str) for node in model.get_runtime_model().get_ops()].count("RoPE") != 2:
        raise SystemExit("OpenVINO did not fuse the graph into its RoPE node")

    request = model.create_infer_request()
    for index, x in enumerate(tensors):
        request.get_input_tensor(index).data.view(np.uint8)[...] = x.view(torch.uint8).numpy()

    def call() -> Any:
        return request.infer(share_outputs=True)

    return call


def compare(rope: posenc.Rope, dtype: torch.dtype, tokens: int) -> None:
    q, k = (torch.rand(1, heads, tokens, DIM).to(dtype) for heads in HEADS)
    positions = torch.arange(tokens)[None]
    cos, sin = LlamaRotaryEmbedding(transformers.LlamaConfig(head_dim=DIM))(q, positions)
    torch.compiler.reset()
    compiled = torch.compile(apply_rotary_pos_emb, fullgraph=True, dynamic=False)
    others: list[Call] = [functools.partial(function, q, k, cos, sin) for function in (apply_rotary_pos_emb, compiled)]
    others.append(openvino_call(q, k, cos, sin))
    ours = functools.partial(rope.apply, positions, q, k, heads_first=True)

    their_keys = [others[0]()[1], others[1]()[1], torch.tensor(others[2]()[1]).view(dtype)]
    ours()
    for keys in their_keys:
        torch.testing.assert_close(keys, k, rtol=0, atol=0.03)

    own, eager, fused, vino = best_in_turn([ours, *others])
    times = " | ".join(f"{1e6 * one:,.0f}" for one in (own, eager, fused, vino))
    print(f"| {dtype} | {tokens:,} | {times} | {min(eager, fused) / own:.1f}× | {vino / own:.1f}× |", flush=True)


def one_token(rope: posenc.Rope, program: str) -> None:
    arrays = [np.ones((1, heads, DIM), np.float32) for heads in HEADS]
    position = torch.tensor([100_000])
    rotations = {
        "NumPy, a range": functools.partial(rope.apply, range(100_000, 100_001), *arrays),
        "NumPy, an array": functools.partial(rope.apply, np.array([100_000]), *arrays),
        "NumPy, a list": functools.partial(rope.apply, [100_000], *arrays),
        "PyTorch, a tensor": functools.partial(rope.apply, position, *map(torch.tensor, arrays)),
    }
    parts = torch.ones(1, 48 * DIM).split([32 * DIM, 8 * DIM, 8 * DIM], -1)
    norm, (keys, values) = posenc.RmsNorm(torch.ones(DIM)), torch.zeros(2, 64, 16, 8, DIM, dtype=torch.float16)
    keywords: dict[str, Any] = {
        "head_dim": DIM,
        "q_norm": norm,
        "k_norm": norm,
        "k_cache": keys,
        "v_cache": values,
        "slots": torch.tensor([100]),
    }
    packed = Packed(dict(zip(("positions", "q", "k", "v"), (position, *parts), strict=True)) | keywords)
    operands = packed.written, packed.read, packed.integers, packed.floats, packed.json, encode(rope)
    layers = {
        "the fused call, on tensors": functools.partial(rope.apply, position, *parts, **keywords),
        "apply_": functools.partial(posenc.torch.Rope(rope).apply_, position, *parts, **keywords),
        "its operator, as a compiled graph calls it": functools.partial(torch.ops.posenc.apply_.default, *operands),
    }
    in_cpp = np.array([subprocess.check_output(program).split() for _ in range(ROUNDS)], float).min(0)
    for title, calls, base in zip(("Rotating Q and K", "Qwen3's layer"), (rotations, layers), in_cpp, strict=True):
        print(f"\n| {title}, one token | µs | Above C++ |\n|---|--:|--:|\n| C++ | {1e6 * base:.2f} | |")
        for name, one in zip(calls, best_in_turn(list(calls.values())), strict=True):
            print(f"| {name} | {1e6 * one:.2f} | {1e6 * (one - base):.2f} |")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("one_token", help="the program that is built from one_token.cpp")
    parser.add_argument("--tokens", type=int, nargs="*", default=[32, 512, 8192])
    arguments = parser.parse_args()
    keep_freed_memory()
    torch.set_num_threads(1)
    torch.set_grad_enabled(False)
    rope = posenc.Rope(DIM)
    print(f"{posenc.instruction_set()}; PyTorch {torch.__version__}, OpenVINO {ov.__version__}; µs of CPU time\n")
    print("| Type | Tokens | posenc | Eager | Compiled | OpenVINO | Faster of Transformers' two | OpenVINO |")
    print("|---|--:|--:|--:|--:|--:|--:|--:|")
    for dtype in (torch.float32, torch.bfloat16):
        for tokens in arguments.tokens:
            compare(rope, dtype, tokens)
    one_token(rope, arguments.one_token)


if __name__ == "__main__":
    main()
