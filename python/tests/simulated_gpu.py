"""A GPU for the tests: a real one if PyTorch has it, or else CPU tensors that pose as CUDA's, over a simulated driver.

NVRTC is real either way. The driver hands each launch to the simulator of tests/cuda, and is strict about contexts and
graph captures as CUDA's is.
"""

import contextlib
import ctypes as c
import functools
import re
import struct
import subprocess
import tempfile
import threading
from collections import Counter

import torch
from cuda.bindings import driver, nvrtc  # noqa: F401 (it must be imported while the driver is the real one)
from reference import ROOT

OK = driver.CUresult.CUDA_SUCCESS
RELAXED = driver.CUstreamCaptureMode.CU_STREAM_CAPTURE_MODE_RELAXED
ADDRESS = c.c_void_p


def build(source):
    """The library keeps the GIL, so one launch runs at a time."""
    with tempfile.TemporaryDirectory() as scratch:
        flags = ["-std=c++20", "-shared", "-fPIC", f"-I{ROOT}/tests/cuda/simulator", f"-I{ROOT}/include"]
        subprocess.run(["c++", *flags, "-o", f"{scratch}/gpu.so", "-xc++", "-"], input=source, text=True, check=True)
        return c.PyDLL(f"{scratch}/gpu.so", c.RTLD_GLOBAL)


@functools.cache
def simulator():
    library = build("".join(f'#include "{name}.cpp"\n' for name in ("arithmetic", "warps", "for_python")))
    library.forget_memory.argtypes = [ADDRESS]
    library.add_memory.argtypes = [ADDRESS, c.c_size_t, c.c_bool]
    library.run_kernel.argtypes = [ADDRESS, c.c_char_p, c.c_size_t, c.c_uint, c.c_uint, c.c_int, c.c_bool, c.c_bool]
    library.run_kernel.restype = c.c_char_p
    return library


@functools.cache
def simulated_kernel(symbol):
    """The very instantiation that NVRTC made, built for the CPU."""
    width, heads, *words = re.findall(r"Lj(\d+)E", symbol)
    name = f"fixed_kernel<{width}, {heads}, FixedShape<{', '.join(words)}>>"
    simulator()
    source = f"#include <posenc/cuda/detail/kernel.cuh>\nnamespace posenc::detail::gpu {{ template void {name}(Job); }}"
    return build(source)[symbol]


def argument_bytes(cubin, symbol):
    """What the compiled kernel takes: the attribute EIATTR_CBANK_PARAM_SIZE, in its section of the ELF file."""
    table, _, _, _, _, step, count, names = struct.unpack_from("<QIHHHHHH", cubin, 0x28)
    sections = [struct.unpack_from("<IIQQQQ", cubin, table + index * step) for index in range(count)]
    wanted = b".nv.info." + symbol + b"\0"
    at = next(section[4] for section in sections if cubin.startswith(wanted, sections[names][4] + section[0]))
    while True:
        kind, attribute, value = struct.unpack_from("<BBH", cubin, at)
        if attribute == 0x19:
            return value
        at += 4 + (value if kind == 4 else 0)


class ThreadState(threading.local):
    def __init__(self):
        self.contexts = []
        self.capture_mode = driver.CUstreamCaptureMode.CU_STREAM_CAPTURE_MODE_GLOBAL
        self.stream = 0


class Driver:
    """Stands in for cuda.bindings.driver. Device i has context i + 1, and the library's own stream is 99."""

    def __init__(self):
        self.architectures = [90, 80]
        self.thread = ThreadState()
        self.calls = Counter()
        self.functions = [None]
        self.memory = {}
        self.launches = []  # (context, stream, overlaps)
        self.graph = None  # While stream 7 is captured.
        self.faults = []
        self.launch_result = 0
        self.entry_points = {
            b"cuCtxPushCurrent": c.CFUNCTYPE(c.c_int, ADDRESS)(lambda context: self.cuCtxPushCurrent(context)[0]),
            b"cuCtxPopCurrent": c.CFUNCTYPE(c.c_int, ADDRESS)(lambda _: self.cuCtxPopCurrent()[0]),
            b"cuStreamIsCapturing": c.CFUNCTYPE(c.c_int, ADDRESS, c.POINTER(c.c_int))(self.is_capturing),
            b"cuLaunchKernelEx": c.CFUNCTYPE(c.c_int, ADDRESS, ADDRESS, c.POINTER(ADDRESS), ADDRESS)(self.launch),
        }

    def __getattr__(self, name):
        if not name.startswith("CU"):
            raise AttributeError(f"{name} is not simulated")
        return getattr(driver, name)

    def in_context(self, name):
        self.calls[name] += 1
        assert self.thread.contexts, f"{name} without a context"
        assert self.graph is None or self.thread.capture_mode == RELAXED, f"{name} in a capture"

    def cuInit(self, flags):
        return (OK,)

    def cuGetErrorName(self, result):
        return OK, result.name.encode()

    def cuDeviceGet(self, index):
        return OK, driver.CUdevice(index)

    def cuDeviceGetAttribute(self, attribute, device):
        return OK, divmod(self.architectures[int(device)], 10)[attribute.name.endswith("MINOR")]

    def cuDevicePrimaryCtxRetain(self, device):
        return OK, driver.CUcontext(int(device) + 1)

    def cuGetProcAddress(self, name, version, flags):
        return OK, c.cast(self.entry_points[name], ADDRESS).value, 0

    def cuCtxPushCurrent(self, context):
        self.thread.contexts.append(int(context))
        return (OK,)

    def cuCtxPopCurrent(self):
        return OK, self.thread.contexts.pop()

    def cuThreadExchangeStreamCaptureMode(self, mode):
        before, self.thread.capture_mode = self.thread.capture_mode, mode
        return OK, before

    def cuStreamCreate(self, flags):
        self.in_context("cuStreamCreate")
        assert flags == driver.CUstream_flags.CU_STREAM_NON_BLOCKING
        return OK, driver.CUstream(99)

    def cuStreamSynchronize(self, stream):
        self.in_context("cuStreamSynchronize")
        assert int(stream) == 99, "a call waited for the caller's stream"
        return (OK,)

    def cuMemAlloc(self, size):
        self.in_context("cuMemAlloc")
        block = torch.empty(size, dtype=torch.uint8)
        self.memory[block.data_ptr()] = block
        simulator().add_memory(block.data_ptr(), size, True)
        return OK, driver.CUdeviceptr(block.data_ptr())

    def cuMemcpyHtoDAsync(self, address, data, size, stream):
        self.in_context("cuMemcpyHtoDAsync")
        assert int(stream) == 99
        c.memmove(int(address), data, size)
        return (OK,)

    def cuMemFree(self, address):
        self.in_context("cuMemFree")
        self.memory.pop(int(address)).fill_(0xFF)
        simulator().forget_memory(int(address))
        return (OK,)

    def cuLibraryLoadData(self, cubin, *options):
        self.in_context("cuLibraryLoadData")
        return OK, cubin

    def cuLibraryGetKernel(self, cubin, symbol):
        return OK, (argument_bytes(cubin, symbol), symbol.decode())

    def cuKernelGetFunction(self, kernel):
        self.in_context("cuKernelGetFunction")
        self.functions.append((self.thread.contexts[-1], *kernel))
        return OK, driver.CUfunction(len(self.functions) - 1)

    def is_capturing(self, stream, status):
        status[0] = self.graph is not None and stream == 7
        return 0

    def launch(self, config_address, function, arguments, extra):
        """cuda-bindings reads the configuration, and so shows that it has the layout of CUDA's."""
        config = driver.CUlaunchConfig(_ptr=config_address)
        context, size, symbol = self.functions[function]
        rest = config.gridDimY, config.gridDimZ, config.blockDimY, config.blockDimZ, config.sharedMemBytes + 1
        if self.thread.contexts[-1:] != [context] or set(rest) != {1} or extra:
            return driver.CUresult.CUDA_ERROR_INVALID_VALUE
        overlap = driver.CUlaunchAttributeID.CU_LAUNCH_ATTRIBUTE_PROGRAMMATIC_STREAM_SERIALIZATION
        attribute = driver.CUlaunchAttribute(_ptr=ADDRESS.from_address(config_address + 40).value)  # config.attrs
        allowed = attribute.id == overlap and attribute.value.programmaticStreamSerializationAllowed == 1
        overlaps = config.numAttrs == 1 and allowed
        self.launches.append((context, int(config.hStream), overlaps))
        run = functools.partial(
            simulator().run_kernel,
            *(simulated_kernel(symbol), c.string_at(arguments[0], size), size),
            *(config.gridDimX, config.blockDimX, self.architectures[context - 1], overlaps),
        )
        if self.graph is not None and int(config.hStream) == 7:
            self.graph.append(run)
        elif self.launch_result == 0 and (assertion := run(False)):
            self.faults.append(assertion.decode())
        return self.launch_result


class ExchangeTable(c.Structure):
    View = c.PYFUNCTYPE(
        c.c_int, c.py_object, c.POINTER(c.c_int32)
    )  # A DLTensor's third and fourth word are its device.
    Stream = c.PYFUNCTYPE(c.c_int, c.c_int32, c.c_int32, c.POINTER(ADDRESS))
    _fields_ = [("header_and_unused", ADDRESS * 5), ("view_tensor", ADDRESS), ("current_stream", ADDRESS)]


class SimulatedGpu:
    """Within `with gpu.running():`, DLPack says of every tensor that it is on cuda:0, or where `devices` puts it."""

    def __init__(self):
        self.driver = Driver()
        self.devices = {}  # By a storage's address; None is the CPU.

    def put(self, tensor):
        return tensor.clone()

    @contextlib.contextmanager
    def running(self):
        get_pointer = c.PYFUNCTYPE(ADDRESS, c.py_object, c.c_char_p)(("PyCapsule_GetPointer", c.pythonapi))
        table = ExchangeTable.from_address(get_pointer(torch.Tensor.__dlpack_c_exchange_api__, b"dlpack_exchange_api"))
        original = table.view_tensor, table.current_stream
        seen = {}

        def view_tensor(tensor, words):
            result = ExchangeTable.View(original[0])(tensor, words)
            storage = tensor.untyped_storage()
            if (device := self.devices.get(storage.data_ptr(), 0)) is not None:
                words[2], words[3] = 2, device
                seen[storage.data_ptr()] = storage
                simulator().add_memory(storage.data_ptr(), storage.nbytes(), False)
            return result

        def current_stream(kind, device, stream):
            stream[0] = self.driver.thread.stream
            return 0

        callbacks = ExchangeTable.View(view_tensor), ExchangeTable.Stream(current_stream)
        table.view_tensor, table.current_stream = (c.cast(callback, ADDRESS).value for callback in callbacks)
        try:
            yield
        finally:
            table.view_tensor, table.current_stream = original
            for address in seen:
                simulator().forget_memory(address)
        assert not self.driver.thread.contexts and self.driver.thread.capture_mode != RELAXED
        if self.driver.faults:
            raise RuntimeError(f"device-side assert: {self.driver.faults.pop()}")

    def capture(self, call):
        """Returns a function that replays the graph, with its threads from last to first."""
        graph = self.driver.graph = []
        self.driver.thread.stream = 7
        call()
        self.driver.graph, self.driver.thread.stream = None, 0
        return lambda: [run(True) for run in graph]


class RealGpu:
    def put(self, tensor):
        return tensor.cuda()

    @contextlib.contextmanager
    def running(self):
        yield
        torch.cuda.synchronize()

    def capture(self, call):
        graph = torch.cuda.CUDAGraph()
        with torch.cuda.graph(graph):
            call()
        return graph.replay
