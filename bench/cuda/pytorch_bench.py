"""Times Qwen3 8B's fused layer from Python beside PyTorch, eager and compiled, each in a CUDA graph.

usage: pytorch_bench.py TOKENS...
"""

import statistics
import sys
import time
from collections.abc import Callable

import torch
from torch import Tensor

import posenc

DIM, BASE, Q_HEADS, KV_HEADS = 128, 1e6, 32, 8
CALLS_PER_GRAPH = 50


def layer(
    positions: Tensor, qkv: list[Tensor], weights: Tensor, table: Tensor, caches: list[Tensor]
) -> tuple[Tensor, Tensor]:
    """The positions are the slots too. New tensors for Q and K spare PyTorch a copy back."""
    cos, sin = table[positions].unsqueeze(1).chunk(2, dim=-1)

    def rotated(heads: Tensor) -> Tensor:
        x, y = torch.nn.functional.rms_norm(heads, (DIM,), weights, 1e-6).chunk(2, dim=-1)
        return torch.cat((x * cos - y * sin, y * cos + x * sin), dim=-1)

    q, k = rotated(qkv[0]), rotated(qkv[1])
    caches[0][positions] = k
    caches[1][positions] = qkv[2]
    return q, k


def captured(call: Callable[[], object]) -> torch.cuda.CUDAGraph:
    for _ in range(3):  # Compiling and tuning cannot be captured.
        call()
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        for _ in range(CALLS_PER_GRAPH):
            call()
    return graph


def microseconds(graph: torch.cuda.CUDAGraph) -> float:
    torch.cuda.synchronize()
    start = time.perf_counter()
    graph.replay()
    torch.cuda.synchronize()
    return (time.perf_counter() - start) / CALLS_PER_GRAPH * 1e6


def measure(tokens: int) -> None:
    dtype = torch.bfloat16
    rope = posenc.Rope(DIM, base=BASE)
    positions = torch.arange(tokens)
    qkv = list(torch.rand(tokens, Q_HEADS + 2 * KV_HEADS, DIM, dtype=dtype).split([Q_HEADS, KV_HEADS, KV_HEADS], 1))
    caches = [torch.zeros(tokens, KV_HEADS, DIM, dtype=dtype) for _ in range(2)]
    keys, values = (cache.unsqueeze(1) for cache in caches)
    weights = torch.ones(DIM, dtype=dtype)
    norm = posenc.RmsNorm(weights)
    angles = torch.outer(positions.double(), BASE ** (torch.arange(0, DIM, 2, dtype=torch.float64) / -DIM))
    arguments = positions, qkv, weights, torch.cat((angles.cos(), angles.sin()), dim=-1).to(dtype), caches

    def ours() -> None:
        q, k, v = qkv
        rope.apply(positions, q, k, v, q_norm=norm, k_norm=norm, k_cache=keys, v_cache=values, slots=positions)

    expected = layer(*arguments)
    ours()
    torch.testing.assert_close(tuple(qkv[:2]), expected, rtol=0, atol=8 * torch.finfo(dtype).eps)

    torch.compiler.reset()
    compiled = torch.compile(layer, fullgraph=True, dynamic=False, mode="max-autotune-no-cudagraphs")
    calls = ours, lambda: layer(*arguments), lambda: compiled(*arguments)
    graphs = [captured(call) for call in calls]
    rounds = [[microseconds(graph) for graph in graphs] for _ in range(15)]
    own = statistics.median(times[0] for times in rounds)
    over_eager, over_compiled = (statistics.median(times[0] / times[i] for times in rounds) for i in (1, 2))
    print(f"{tokens:6}  {own:9.2f}  {over_eager:7.2f}  {over_compiled:10.2f}")


if __name__ == "__main__":
    torch.set_default_device("cuda")
    print("tokens  posenc us  / eager  / compiled")
    for count in sys.argv[1:]:
        measure(int(count))
