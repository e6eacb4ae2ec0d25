"""CUDA tensors. NVRTC takes a second or so for each shape of layer, so the tests share few shapes."""

import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import torch
from reference import close, geometric, noise, rotated
from simulated_gpu import RealGpu, SimulatedGpu

import posenc
import posenc.torch
from posenc import _cuda

ROPE = posenc.Rope(16)


def forget_devices():
    _cuda.devices.clear()
    _cuda._opened.clear()


@pytest.fixture
def simulated(monkeypatch):
    gpu = SimulatedGpu()
    monkeypatch.setitem(sys.modules, "cuda.bindings.driver", gpu.driver)
    forget_devices()
    yield gpu
    forget_devices()


@pytest.fixture
def gpu(request):
    return RealGpu() if torch.cuda.is_available() else request.getfixturevalue("simulated")


@pytest.fixture
def compilations(monkeypatch):
    made, compile_kernels = [], _cuda._compile
    monkeypatch.setattr(_cuda, "_compile", lambda *key: made.append(key) or compile_kernels(*key))
    return made


def tensor(*shape, seed=0, dtype=torch.float32):
    return torch.tensor(noise(*shape, seed=seed)).to(dtype)


def on_both(gpu, call, *tensors):
    """Runs call(*tensors) on the CPU and on copies on the GPU, and returns the copies."""
    copies = [gpu.put(one) for one in tensors]
    call(*tensors)
    with gpu.running():
        call(*copies)
    return [copy.cpu() for copy in copies]


def same_as_on_cpu(gpu, call, *tensors):
    before = [one.clone() for one in tensors]
    copies = on_both(gpu, call, *tensors)
    assert any(not torch.equal(old.float(), new.float()) for old, new in zip(before, copies, strict=True))
    for found, expected in zip(copies, tensors, strict=True):
        assert torch.equal(found.flatten().view(torch.uint8), expected.flatten().view(torch.uint8))
    return copies


def test_a_layer_is_compiled_once_for_every_count_of_tokens(gpu, compilations):
    rope = posenc.Rope(32, base=1e6)

    def layer(positions, slots, qkv, weights, pool, scale):
        q, k, v = qkv.split([96, 32, 32], dim=-1)
        keys, values = pool.transpose(2, 3)
        norm = posenc.RmsNorm(weights, weight_offset=1)
        keywords = {"k_cache": keys, "v_cache": values, "slots": slots, "k_scale": scale, "v_scale": 0.25}
        rope.apply(positions, q, k, v, head_dim=32, q_norm=norm, k_norm=norm, **keywords)

    for tokens in (1, 16, 17, 65, 300):
        positions, slots = torch.arange(tokens) * 1000 + 1, torch.arange(tokens, 0, -1, dtype=torch.int32) * 2 - 4
        qkv, weights = tensor(tokens, 160, dtype=torch.bfloat16), tensor(32, dtype=torch.bfloat16)
        pool = torch.zeros(2, 40, 1, 16, 32).to(torch.float8_e4m3fn)
        x = qkv[:, :128].double().numpy().reshape(tokens, 4, 32)
        x = x / np.sqrt((x * x).mean(-1, keepdims=True) + 1e-6) * (1 + weights.double().numpy())
        exact = rotated(positions.numpy(), x, geometric(32, 1e6))

        found = on_both(gpu, layer, positions, slots, qkv, weights, pool, torch.tensor([0.3]))
        np.testing.assert_allclose(found[2][:, :128].double().reshape(exact.shape), exact, rtol=2**-8, atol=2e-6)
        keys = found[4][0].double().reshape(-1, 32)[slots[slots >= 0]] * 0.3
        np.testing.assert_allclose(keys, exact[slots.numpy() >= 0, 3], rtol=2**-4, atol=2**-10)
        assert torch.equal(found[4][1].float(), pool[1].float()) and torch.equal(found[2][:, 128:], qkv[:, 128:])
    assert len(compilations) == 1


@pytest.mark.parametrize("heads_first", [False, True])
def test_a_batch_shares_its_positions_and_factors(gpu, heads_first):
    def call(positions, factors, q, out):
        q, out = (q[:, 1:].transpose(1, 2), out.transpose(1, 2)) if heads_first else (q[:, 1:], out)
        ROPE.apply_into(positions, q, out, heads_first=heads_first, factor=0.5, token_factors=factors)

    out = torch.zeros(3, 5, 2, 16, dtype=torch.float16)
    same_as_on_cpu(gpu, call, torch.arange(5) - 2, tensor(5), tensor(3, 6, 2, 16), out)


def test_v_may_be_the_k_that_is_rotated_in_place(gpu):
    def call(positions, q, k, values):
        ROPE.apply(positions, q, k, k, v_cache=values, slots=positions, q_norm=posenc.RmsNorm(across_heads=True))

    positions, q, k, values = torch.arange(3) + 1, tensor(3, 2, 24), tensor(3, 5, 24), torch.zeros(1, 4, 5, 24)
    found = on_both(gpu, call, positions, q, k, values)
    close(found[1], q, 2e-6)
    assert torch.equal(found[2], k) and torch.equal(found[3][0, 1:], tensor(3, 5, 24))


def test_several_axes(gpu):
    rope = posenc.Rope(16, axes=posenc.mrope_blocks([2, 3, 3]))
    same_as_on_cpu(gpu, rope.apply, torch.arange(12).reshape(3, 4) ** 5, tensor(4, 1, 16))


def test_keys_are_stored_moved_and_read_again(gpu):
    longer = posenc.Rope(16, scaling=posenc.Yarn(factor=4, trained_length=64))

    def call(source, pool, positions, slots, others, out):
        cache = posenc.Cache(pool, scale=0.01)
        ROPE.apply_into(positions, source, cache, slots)
        ROPE.shift(positions - 5, cache, slots)
        posenc.rescale(ROPE, longer, positions, cache, slots)
        longer.shift_into(-3, cache, slots, cache, others)
        posenc.store(source[:1], cache, range(1))
        posenc.load(cache, others, out)

    pool = torch.zeros(3, 4, 2, 24).to(torch.float8_e5m2)
    lists = torch.tensor([[5, 900, 77], [11, -1, 2], [3, 4, 7]])
    same_as_on_cpu(gpu, call, tensor(3, 2, 24), pool, *lists, torch.zeros(3, 2, 24))


def test_a_table_is_exported(gpu):
    table = torch.zeros(40, 16)
    (found,) = same_as_on_cpu(gpu, lambda out: posenc.export_table(ROPE, range(100, 140), *out.chunk(2, -1)), table)
    close(found[:, 8:], np.sin(np.arange(100, 140)[:, None] * geometric(16)))


def test_the_module_is_differentiable_and_compiles(gpu):
    torch.compiler.reset()  # After a graph break in another test, Dynamo would leave apply_ alone.
    module = posenc.torch.Rope(ROPE)
    positions, x, gradient = gpu.put(torch.arange(3) + 40), gpu.put(tensor(3, 2, 16)), gpu.put(tensor(3, 2, 16, seed=1))
    q = x.clone()
    with gpu.running():
        result = module(positions, x.requires_grad_())
        result.backward(gradient)
        torch.compile(module.apply_, fullgraph=True, backend="aot_eager")(positions, q)
    for found in (result.detach(), q):
        close(found.cpu(), rotated(np.arange(3) + 40, noise(3, 2, 16)))
    close(x.grad.cpu(), rotated(-np.arange(3) - 40, noise(3, 2, 16, seed=1)))


def test_a_first_call_may_be_captured_and_its_rates_outlive_its_rope(gpu, monkeypatch):
    monkeypatch.setattr(_cuda.Device, "spare_rates", 3)
    forget_devices()
    positions, q, other = gpu.put(torch.arange(3)), gpu.put(tensor(3, 2, 16)), gpu.put(tensor(3, 2, 16))
    with gpu.running():
        replay = gpu.capture(lambda: posenc.Rope(16, base=77).apply(positions, q))
        for base in range(100, 120):
            posenc.Rope(16, base=base).apply(positions, other)
        positions += 1000
        replay()
    close(q.cpu(), rotated(np.arange(3) + 1000, noise(3, 2, 16), geometric(16, 77)))
    if isinstance(gpu, SimulatedGpu):
        assert len(gpu.driver.memory) <= 5 and gpu.driver.calls["cuMemAlloc"] == 21


def test_new_threads_share_one_compilation(gpu, compilations):
    positions, heads = gpu.put(torch.arange(3)), [gpu.put(tensor(3, 7, 16)) for _ in range(4)]
    together = threading.Barrier(len(heads))

    def rotate(q):
        together.wait()
        ROPE.apply(positions, q)

    with gpu.running(), ThreadPoolExecutor(len(heads)) as threads:
        list(threads.map(rotate, heads))
    assert len(compilations) == 1
    for q in heads:
        close(q.cpu(), rotated(np.arange(3), noise(3, 7, 16)))


def test_the_host_refuses_what_it_can_see(gpu):
    q, pool = gpu.put(tensor(3, 2, 32)), gpu.put(torch.zeros(1, 4, 2, 34, dtype=torch.uint8))
    positions, floats = gpu.put(torch.arange(3)), gpu.put(torch.zeros(1, 4, 2, 32))
    dynamic = posenc.Rope(16, scaling=posenc.DynamicNtk(factor=2, trained_length=100))
    with gpu.running():
        for message, call in {
            "q8_0; on a GPU": lambda: posenc.store(q, posenc.Cache(pool, "q8_0"), positions),
            "Hadamard": lambda: posenc.store(q, posenc.Cache(floats, hadamard=32), positions),
            "past the end": lambda: posenc.store(q, floats, range(2, 5)),
            "overlap": lambda: ROPE.apply(positions, q, q),
            "for_length": lambda: dynamic.apply(positions, q),
            "position 100": lambda: dynamic.for_length(50).apply(range(98, 101), q),
            "one device": lambda: ROPE.apply(np.arange(3), q),
            "signed integers": lambda: ROPE.apply(positions.double(), q),
        }.items():
            with pytest.raises((ValueError, TypeError), match=message):
                call()
    assert torch.equal(q.cpu(), tensor(3, 2, 32))


# The rest needs the simulator, to look at the launches or to make the driver fail.


def test_a_call_takes_its_tensors_device_and_the_current_stream(simulated):
    positions, q, k = torch.arange(3), tensor(3, 2, 16), tensor(3, 2, 16)
    with simulated.running():
        ROPE.apply(positions, q)
        calls = simulated.driver.calls.copy()
        simulated.driver.thread.stream = 5
        ROPE.apply(positions, q)
        assert simulated.driver.calls == calls  # So the second only launched.
        simulated.devices[k.data_ptr()] = 1
        with pytest.raises(ValueError, match="cuda:0, but k is on the device cuda:1; move them"):
            ROPE.apply(positions, q, k)
        simulated.devices[positions.data_ptr()] = 1
        ROPE.apply(positions, k)
    assert simulated.driver.launches == [(1, 0, True), (1, 5, True), (2, 5, False)]
    close(k, rotated(np.arange(3), noise(3, 2, 16)))


def test_a_position_past_the_pinned_length_is_an_assertion(simulated):
    rope = posenc.Rope(16, scaling=posenc.DynamicNtk(factor=2, trained_length=100)).for_length(50)
    with pytest.raises(RuntimeError, match="token 2: a position"), simulated.running():
        rope.apply(torch.tensor([0, 99, 100]), tensor(3, 2, 16))


def test_each_missing_piece_is_named_with_its_remedy(simulated, monkeypatch):
    def refused(message):
        with simulated.running(), pytest.raises(RuntimeError, match=message):
            ROPE.apply(torch.arange(3), tensor(3, 2, 16))
        forget_devices()

    def not_found(*arguments):
        raise RuntimeError("no such library")

    simulated.driver.launch_result = 701
    refused("launch: CUDA_ERROR_LAUNCH_OUT_OF_RESOURCES")
    for architecture, remedy in (35, "an older CUDA"), (990, "a newer CUDA"):
        simulated.driver.architectures[0] = architecture
        refused(f"does not know this GPU's architecture, sm_{architecture}; install .* for {remedy}")
    monkeypatch.setattr("cuda.bindings.nvrtc.nvrtcGetSupportedArchs", not_found)
    refused("need NVRTC, which could not be loaded: pip install")
    monkeypatch.setattr(simulated.driver, "cuInit", not_found)
    refused("driver could not be started; install or update it. no such library")
    monkeypatch.setitem(sys.modules, "cuda.bindings.driver", None)
    refused("cuda-bindings, which is missing: pip install")
