"""posenc's calls as PyTorch operators, which autograd, torch.func, torch.compile and torch.export can see."""

from typing import Any

import torch

import posenc
from posenc._tensors import TracedError
from posenc.torch._encoding import Packed, decode, encode, unpack


@torch.library.custom_op("posenc::apply", mutates_args=())
def apply(positions: torch.Tensor, x: torch.Tensor, rope: str, heads_first: bool, transposed: bool) -> torch.Tensor:
    x = x.detach()
    result = x.new_empty(x.shape)
    if transposed:
        decode(rope).transpose(positions, result.copy_(x), heads_first=heads_first)
    else:
        source = x if x.stride(-1) == 1 else x.contiguous()
        decode(rope).apply_into(positions, source, result, heads_first=heads_first)
    return result


@apply.register_fake
def _(positions: torch.Tensor, x: torch.Tensor, rope: str, heads_first: bool, transposed: bool) -> torch.Tensor:
    return x.new_empty(x.shape)


class _Rotation(torch.autograd.Function):
    """The operator with its derivatives. One that is registered with it would have no forward mode, and give zeros."""

    @staticmethod
    def forward(positions: torch.Tensor, x: torch.Tensor, rope: str, heads_first: bool, transposed: bool) -> Any:
        return apply(positions, x, rope, heads_first, transposed)

    @staticmethod
    def setup_context(ctx: Any, inputs: tuple[Any, ...], output: torch.Tensor) -> None:
        positions, _, ctx.rope, ctx.heads_first, ctx.transposed = inputs
        ctx.save_for_backward(positions)
        ctx.save_for_forward(positions)

    @staticmethod
    def backward(ctx: Any, *gradients: torch.Tensor) -> tuple[torch.Tensor | None, ...]:
        rotated = _rotate(*ctx.saved_tensors, gradients[0], ctx.rope, ctx.heads_first, not ctx.transposed)
        return None, rotated, None, None, None

    @staticmethod
    def jvp(ctx: Any, *tangents: torch.Tensor) -> torch.Tensor:
        return _rotate(*ctx.saved_tensors, tangents[1], ctx.rope, ctx.heads_first, ctx.transposed)

    @staticmethod
    def vmap(info: Any, axes: tuple[int | None, ...], *inputs: Any) -> tuple[torch.Tensor, int]:
        positions, x, rope, heads_first, transposed = inputs
        x = x.expand(info.batch_size, *x.shape) if axes[1] is None else x.movedim(axes[1], 0)
        if axes[0] is not None:
            pairs = zip(positions.unbind(axes[0]), x, strict=True)
            return torch.stack([_rotate(at, one, rope, heads_first, transposed) for at, one in pairs]), 0
        # All heads rotate alike, so the mapped axis can be more heads.
        heads = x.ndim - (3 if heads_first else 2)
        result = _rotate(positions, x.movedim(0, heads - 1).flatten(heads - 1, heads), rope, heads_first, transposed)
        return result.unflatten(heads - 1, (info.batch_size, x.shape[heads])), heads - 1


apply.register_autograd(_Rotation.backward, setup_context=_Rotation.setup_context)


@torch.compiler.allow_in_graph  # Dynamo cannot trace a Function that has a jvp, but the stages after it can.
def _rotate(*inputs: Any) -> torch.Tensor:
    return _Rotation.apply(*inputs)


def _apply_in_place(
    written: list[torch.Tensor],
    read: list[torch.Tensor],
    integers: list[int],
    floats: list[float],
    keywords: str,
    rope: str,
) -> None:
    decode(rope).apply(**unpack(keywords, written=written, read=read, integers=integers, floats=floats))


# Not with custom_op, whose wrappers take thirty times as long as a token.
_LIBRARY = torch.library.Library("posenc", "FRAGMENT")
_LIBRARY.define(
    "apply_(Tensor(a!)[] written, Tensor[] read, SymInt[] integers, float[] floats, str keywords, str rope) -> ()",
    tags=(torch.Tag.pt2_compliant_tag,),
)
_LIBRARY.impl("apply_", _apply_in_place, "CompositeExplicitAutograd")


@torch.library.register_fake("posenc::apply_", lib=_LIBRARY)
def _(written: list[torch.Tensor], *operands: Any) -> None:
    if any(isinstance(tensor.storage_offset(), torch.SymInt) for tensor in written):
        _keep_symbolic_offsets()


def _keep_symbolic_offsets() -> None:
    """Inductor takes a written view's symbolic offset for 0, so pool[1] would be pool[0] (PyTorch's issue 198068)."""
    from torch._inductor import lowering, virtualized

    def traced_offset(view: Any) -> Any:
        offset = virtualized.V.graph.current_node.meta["val"]
        return offset.node.expr if isinstance(offset, torch.SymInt) else offset

    query = torch.ops.aten.sym_storage_offset.default
    if query not in lowering.lowerings or query in lowering.fallbacks:
        lowering.fallbacks.discard(query)
        lowering.lowerings[query] = traced_offset


class Rope(torch.nn.Module):
    """A posenc.Rope as a module that torch.compile sees without a graph break. Positions are a tensor.

    `module(positions, x)` returns x rotated, and is differentiable. `module.apply_(positions, q, k, v, ...)` is the
    fused call, in place. Shapes are those of posenc.Rope.apply. Pin a Rope that depends on the length first.
    """

    def __init__(self, rope: posenc.Rope, *, heads_first: bool = False) -> None:
        super().__init__()
        if not isinstance(rope, posenc.Rope):
            raise TypeError(f"rope is a {type(rope).__name__}; it must be a posenc.Rope")
        self._encoded = encode(rope)
        self.heads_first = heads_first

    @property
    def rope(self) -> posenc.Rope:
        return decode(self._encoded)

    def forward(self, positions: torch.Tensor, x: torch.Tensor) -> torch.Tensor:
        if not isinstance(positions, torch.Tensor) or not isinstance(x, torch.Tensor):
            raise TypeError("positions and x must be tensors; convert them with torch.as_tensor")
        if positions.requires_grad:
            raise ValueError("posenc has no gradient for positions; pass positions.detach()")
        return _rotate(positions, x, self._encoded, self.heads_first, False)

    def apply_(
        self,
        positions: torch.Tensor,
        q: torch.Tensor,
        k: torch.Tensor | None = None,
        v: torch.Tensor | None = None,
        **keywords: Any,
    ) -> Any:
        """posenc.Rope.apply, with the same arguments and result, as the operator torch.ops.posenc.apply_."""
        keywords.setdefault("heads_first", self.heads_first)
        if not torch.compiler.is_compiling() and not torch._C._len_torch_dispatch_stack():
            try:  # Nothing is watching, so the way through the dispatcher would only cost time.
                return decode(self._encoded).apply(positions, q, k, v, **keywords)
            except TracedError:
                pass
        packed = Packed({"positions": positions, "q": q, "k": k, "v": v, **keywords})
        torch.ops.posenc.apply_(packed.written, packed.read, packed.integers, packed.floats, packed.json, self._encoded)
        q_result, k_result = keywords.get("q_out"), keywords.get("k_out")
        q_result = q if q_result is None else q_result
        return q_result if k is None else (q_result, k if k_result is None else k_result)

    def extra_repr(self) -> str:
        return f"{self.rope!r}, heads_first={self.heads_first}"
