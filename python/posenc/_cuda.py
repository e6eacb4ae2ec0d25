"""Compiles the GPU's kernel with NVRTC and loads it. The extension comes here only for what it has not met before."""

import contextlib
import importlib
import os
import threading
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

from posenc import _core

_INSTALL = 'pip install "cuda-bindings[all]==13.*", or 12.* if PyTorch is built for CUDA 12'
_lock = threading.RLock()
_opened: dict[int, "Device"] = {}
_cubins: dict[tuple[int, tuple[str, ...]], tuple[bytes, list[bytes]]] = {}

devices: dict[int, object] = {}  # The extension's own record of each.


def _bindings(name: str) -> Any:
    try:
        return importlib.import_module(f"cuda.bindings.{name}")
    except ImportError as error:
        raise RuntimeError(f"CUDA tensors need NVIDIA's cuda-bindings, which is missing: {_INSTALL}") from error


def _nvrtc(function: str, *arguments: object) -> Any:
    nvrtc = _bindings("nvrtc")
    try:
        result, *values = getattr(nvrtc, function)(*arguments)
    except RuntimeError as error:
        raise RuntimeError(f"CUDA tensors need NVRTC, which could not be loaded: {_INSTALL}") from error
    if result != 0:
        raise RuntimeError(f"NVRTC failed in {function}: {result.name}")
    return values[0] if len(values) == 1 else values


def _output_of(program: Any, kind: str) -> bytes:
    output = bytes(_nvrtc(f"nvrtcGet{kind}Size", program))
    _nvrtc(f"nvrtcGet{kind}", program, output)
    return output


def _compile(architecture: int, names: tuple[str, ...]) -> tuple[bytes, list[bytes]]:
    """The cubin, and each kernel's symbol."""
    if architecture not in (known := _nvrtc("nvrtcGetSupportedArchs")):
        major, minor = _nvrtc("nvrtcVersion")
        remedy = "an older CUDA" if architecture < min(known) else "a newer CUDA"
        raise RuntimeError(
            f"NVRTC {major}.{minor} does not know this GPU's architecture, sm_{architecture}; "
            f"install PyTorch, cuda-bindings and NVRTC for {remedy}"
        )
    headers = os.fsencode(Path(_core.__file__).parent / "include")
    options = [b"--gpu-architecture=sm_%d" % architecture, b"-std=c++20", b"--include-path=" + headers]
    program = _nvrtc("nvrtcCreateProgram", b'#include "posenc/cuda/detail/kernel.cuh"', b"posenc.cu", 0, [], [])
    try:
        for name in names:
            _nvrtc("nvrtcAddNameExpression", program, name.encode())
        try:
            _nvrtc("nvrtcCompileProgram", program, len(options), options)
        except RuntimeError as error:
            log = _output_of(program, "ProgramLog").decode(errors="replace").rstrip("\0")
            raise RuntimeError(f"NVRTC could not compile posenc's kernel:\n{log}") from error
        return _output_of(program, "CUBIN"), [_nvrtc("nvrtcGetLoweredName", program, name.encode()) for name in names]
    finally:
        _nvrtc("nvrtcDestroyProgram", program)


class Device:
    """A GPU, in its primary context, which is PyTorch's too. What is loaded stays until the process ends."""

    spare_rates = 4096  # So many new Ropes' rates, of about 1 KB each, are kept before unused ones are freed.

    def __init__(self, index: int) -> None:
        self._driver = driver = _bindings("driver")
        try:
            self._call("cuInit", 0)
        except RuntimeError as error:
            raise RuntimeError(f"the NVIDIA driver could not be started; install or update it. {error}") from error
        device = self._call("cuDeviceGet", index)
        major, minor = (
            self._call("cuDeviceGetAttribute", getattr(driver.CUdevice_attribute, name), device)
            for name in ("CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR", "CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR")
        )
        self.architecture: int = 10 * major + minor
        self._context = self._call("cuDevicePrimaryCtxRetain", device)
        self.context = int(self._context)
        self._functions: dict[tuple[str, ...], list[int]] = {}
        with self._aside():
            self._stream = self._call("cuStreamCreate", driver.CUstream_flags.CU_STREAM_NON_BLOCKING)

    def address_of(self, function: str) -> int:
        """As of CUDA 12.0, and with stream 0 as the legacy stream, which is PyTorch's default."""
        flags = self._driver.CUdriverProcAddress_flags.CU_GET_PROC_ADDRESS_LEGACY_STREAM
        if address := int(self._call("cuGetProcAddress", function.encode(), 12000, flags) or 0):
            return address
        raise RuntimeError(f"the NVIDIA driver lacks {function}; update it to one for CUDA 12 or later")

    def load(self, names: tuple[str, ...]) -> list[int]:
        """The CUfunction of each of these kernels."""
        with _lock:
            if names not in self._functions:
                if (key := (self.architecture, names)) not in _cubins:
                    _cubins[key] = _compile(*key)
                cubin, symbols = _cubins[key]
                with self._aside():
                    library = self._call("cuLibraryLoadData", cubin, [], [], 0, [], [], 0)
                    kernels = [self._call("cuLibraryGetKernel", library, symbol) for symbol in symbols]
                    self._functions[names] = [int(self._call("cuKernelGetFunction", kernel)) for kernel in kernels]
            return self._functions[names]

    def upload(self, data: bytes) -> int:
        """It waits for its own stream alone, and then any stream may read the copy."""
        with self._aside():
            address = self._call("cuMemAlloc", len(data))
            self._call("cuMemcpyHtoDAsync", address, data, len(data), self._stream)
            self._call("cuStreamSynchronize", self._stream)
        return int(address)

    def free(self, addresses: Iterable[int]) -> None:
        with self._aside():
            for address in addresses:
                self._call("cuMemFree", address)

    def fail(self, action: str, result: int) -> None:
        error, name = self._driver.cuGetErrorName(self._driver.CUresult(result))
        loading = action in ("cuLibraryLoadData", "cuKernelGetFunction")
        remedy = "; if the NVIDIA driver is older than NVRTC, update it" if loading else ""
        raise RuntimeError(f"CUDA failed in {action}: {result if error else name.decode()}{remedy}")

    def _call(self, function: str, *arguments: object) -> Any:
        result, *values = getattr(self._driver, function)(*arguments)
        if result != 0:
            self.fail(function, result)
        return values[0] if values else None

    @contextlib.contextmanager
    def _aside(self) -> Iterator[None]:
        """In the device's context, and without spoiling a graph that any thread is capturing."""
        self._call("cuCtxPushCurrent", self._context)
        with contextlib.ExitStack() as stack:
            stack.callback(self._call, "cuCtxPopCurrent")
            relaxed = self._driver.CUstreamCaptureMode.CU_STREAM_CAPTURE_MODE_RELAXED
            before = self._call("cuThreadExchangeStreamCaptureMode", relaxed)
            stack.callback(self._call, "cuThreadExchangeStreamCaptureMode", before)
            yield


def open_device(index: int) -> Device:
    with _lock:
        if index not in _opened:
            _opened[index] = Device(index)
        return _opened[index]
