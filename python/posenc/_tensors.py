"""Why a PyTorch tensor cannot be borrowed. The extension asks only once its own quick tests have found something."""

import sys
from typing import Any

torch = sys.modules["torch"]  # Only a program that has a tensor comes here.


class TracedError(RuntimeError):
    """PyTorch is recording a graph, and would not see the call."""


_TRACED = "PyTorch is tracing, and would leave this call out of its graph; use posenc.torch.Rope, which it records"


def refuse_tracing() -> None:
    if torch.jit.is_tracing() or torch._guards.active_fake_mode() is not None:
        raise TracedError(_TRACED)
    proxies = sys.modules.get("torch.fx.experimental.proxy_tensor")
    if proxies is not None and proxies.get_proxy_mode() is not None:
        raise TracedError(_TRACED)


def check_tensor(name: str, tensor: Any, may_require_grad: bool) -> None:
    if type(tensor).__torch_dispatch__ is not torch.Tensor.__torch_dispatch__:
        raise TracedError(f"{name} is a {type(tensor).__name__}, whose memory is not its values; use posenc.torch.Rope")
    if tensor.layout is not torch.strided or tensor.is_nested:
        raise TypeError(f"{name} has the layout {tensor.layout}; make it dense with to_dense()")
    if not tensor.is_cpu and not tensor.is_cuda:
        raise ValueError(f"{name} is on the device {tensor.device}. Move it to the CPU or a CUDA device first")
    has_tangent = torch.autograd.forward_ad.unpack_dual(tensor).tangent is not None
    if not may_require_grad and (tensor.requires_grad or has_tangent):
        raise ValueError(
            f"{name} requires a gradient, which this call would not record. "
            f"Use posenc.torch.Rope, which is differentiable, or pass {name}.detach()"
        )
    if tensor.is_floating_point() and tensor.itemsize == 1 and torch.__version__ < "2.10":
        raise TypeError(f"{name} is {tensor.dtype}, which needs PyTorch 2.10; or pass a posenc.Cache of its uint8 view")
    if tensor.is_neg():
        raise ValueError(f"{name} is negated lazily, so its memory has other values; pass {name}.resolve_neg()")


# These two are for a PyTorch that lacks DLPack's table of C functions.


def capsule_of(tensor: Any) -> object:
    try:
        return torch.utils.dlpack.to_dlpack(tensor)
    except (RuntimeError, BufferError):
        return None


def stream_of(device: int) -> int:
    return int(torch.cuda.current_stream(device).cuda_stream)
