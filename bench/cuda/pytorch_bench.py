"""Times apply on Llama 3 8B's Q and K beside PyTorch, eager and compiled, each in a CUDA graph.

usage: pytorch_bench.py LIBRARY TOKENS...
"""

import ctypes
import statistics
import sys
import time
from collections.abc import Callable

import torch

DIM, BASE, Q_HEADS, K_HEADS = 128, 500000.0, 32, 8
CALLS_PER_GRAPH = 50


def rotate(
    positions: torch.Tensor, q: torch.Tensor, k: torch.Tensor, table: torch.Tensor
) -> tuple[torch.Tensor, torch.Tensor]:
    """Half pairing, from a table in the tensors' own type. New tensors spare PyTorch a copy back."""
    cos, sin = table[positions].unsqueeze(1).chunk(2, dim=-1)

    def rotated(heads: torch.Tensor) -> torch.Tensor:
        x, y = heads.chunk(2, dim=-1)
        return torch.cat((x * cos - y * sin, y * cos + x * sin), dim=-1)

    return rotated(q), rotated(k)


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


def measure(library: ctypes.CDLL, rope: int, tokens: int, dtype: torch.dtype) -> None:
    positions = torch.arange(1, tokens + 1)
    q, k = (torch.rand(tokens, heads, DIM, dtype=dtype) for heads in (Q_HEADS, K_HEADS))
    frequencies = BASE ** (torch.arange(0, DIM, 2, dtype=torch.float64) / -DIM)
    angles = torch.outer(torch.arange(tokens + 1, dtype=torch.float64), frequencies)
    table = torch.cat((angles.cos(), angles.sin()), dim=-1).to(dtype)

    def ours() -> None:
        pointers = rope, positions.data_ptr(), q.data_ptr(), k.data_ptr(), torch.cuda.current_stream().cuda_stream
        library.apply(*pointers, tokens, Q_HEADS, K_HEADS, DIM, q.element_size())

    expected = rotate(positions, q, k, table)
    ours()
    torch.testing.assert_close((q, k), expected, rtol=0, atol=8 * torch.finfo(dtype).eps)

    torch.compiler.reset()
    compiled = torch.compile(rotate, fullgraph=True, dynamic=False, mode="max-autotune-no-cudagraphs")
    calls = ours, lambda: rotate(positions, q, k, table), lambda: compiled(positions, q, k, table)
    graphs = [captured(call) for call in calls]
    rounds = [[microseconds(graph) for graph in graphs] for _ in range(15)]
    own = statistics.median(times[0] for times in rounds)
    over_eager, over_compiled = (statistics.median(times[0] / times[i] for times in rounds) for i in (1, 2))
    print(f"{tokens:6}  {dtype!s:14}  {own:9.2f}  {over_eager:7.2f}  {over_compiled:10.2f}")


def main(path: str, *token_counts: str) -> None:
    torch.set_default_device("cuda")
    library = ctypes.CDLL(path)
    library.create.argtypes, library.create.restype = [ctypes.c_int, ctypes.c_double], ctypes.c_void_p
    library.apply.argtypes, library.apply.restype = [*[ctypes.c_void_p] * 5, *[ctypes.c_int] * 5], None
    rope = library.create(DIM, BASE)
    print("tokens  type            posenc us  / eager  / compiled")
    for tokens in token_counts:
        for dtype in (torch.float32, torch.bfloat16):
            measure(library, rope, int(tokens), dtype)


if __name__ == "__main__":
    main(*sys.argv[1:])
