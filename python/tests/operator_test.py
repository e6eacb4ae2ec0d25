import pickle

import pytest
import torch
from reference import close, noise, rotated

import posenc
import posenc.torch
from posenc.torch._encoding import encode

ROPE = posenc.Rope(12, scaling=posenc.Yarn(4, 64, attention_factor=1.5), pairing="interleaved")
POSITIONS = torch.arange(2**30, 2**30 + 10).view(2, 5)


def expected(x, direction=1):
    return rotated(direction * POSITIONS.numpy(), x, ROPE.frequencies.values, 1.5, "interleaved")


@pytest.mark.parametrize("transposed", [False, True])
@pytest.mark.parametrize("dtype", [torch.float32, torch.bfloat16])
def test_opcheck(dtype, transposed):
    x = torch.tensor(noise(2, 5, 3, 16)).to(dtype).transpose(1, 2).requires_grad_()
    torch.library.opcheck(torch.ops.posenc.apply, (POSITIONS, x, encode(ROPE), True, transposed))


@pytest.mark.parametrize("compiled", [False, True])
def test_values_and_gradients(compiled):
    module = pickle.loads(pickle.dumps(posenc.torch.Rope(ROPE)))

    def forward(x):
        return module(POSITIONS, x / 2)

    x, gradient = torch.tensor(noise(2, 5, 3, 16), requires_grad=True), noise(2, 5, 3, 16, seed=1)
    y = (torch.compile(forward, fullgraph=True) if compiled else forward)(x)
    y.backward(torch.tensor(gradient))
    close(y.detach().numpy(), expected(noise(2, 5, 3, 16)) / 2)
    close(x.grad.numpy(), expected(gradient, -1) / 2)


def test_an_expanded_gradient_and_a_second_derivative():
    x = torch.tensor(noise(2, 5, 3, 12), requires_grad=True)
    (gradient,) = torch.autograd.grad(posenc.torch.Rope(ROPE)(POSITIONS, x).square().sum(), x, create_graph=True)
    gradient.sum().backward()
    close(x.grad.numpy(), torch.full(x.shape, 2 * 1.5**2).numpy(), 2e-6)


def test_heads_that_are_expanded_or_channels_that_are_strided():
    for x in (torch.tensor(noise(2, 5, 1, 12)).expand(2, 5, 3, 12), torch.tensor(noise(2, 5, 12, 3)).mT):
        close(posenc.torch.Rope(ROPE)(POSITIONS, x).numpy(), expected(x.numpy()), 1.5e-6)


def test_errors():
    module, x = posenc.torch.Rope(ROPE), torch.ones(2, 5, 3, 12)
    with pytest.raises(TypeError, match="float64"):
        module(POSITIONS, x.double())
    with pytest.raises(TypeError, match="as_tensor"):
        module(range(5), x)
    with pytest.raises(ValueError, match="no gradient for positions"):
        module(POSITIONS.double().requires_grad_(), x)


@pytest.mark.parametrize("compiled", [False, True])
def test_torch_func(compiled):
    module, x, other = posenc.torch.Rope(ROPE), torch.tensor(noise(2, 5, 3, 12)), noise(2, 5, 3, 12, seed=1)

    def both(x, other):
        tangent = torch.func.jvp(lambda x: module(POSITIONS, x), (x,), (other,))[1]
        return tangent, torch.func.grad(lambda x: (module(POSITIONS, x) * other).sum())(x)

    tangent, gradient = (torch.compile(both, backend="aot_eager") if compiled else both)(x, torch.tensor(other))
    close(tangent.numpy(), expected(other), 1.5e-6)
    close(gradient.numpy(), expected(other, -1), 1.5e-6)


@pytest.mark.parametrize("heads_first", [False, True])
def test_vmap(heads_first):
    module, x = posenc.torch.Rope(ROPE, heads_first=heads_first), torch.tensor(noise(2, 5, 5, 12))
    assert torch.equal(torch.vmap(module)(POSITIONS, x), module(POSITIONS, x))
    assert torch.equal(torch.vmap(module, (None, 1))(POSITIONS[0], x.transpose(0, 1)), module(POSITIONS[0], x))
    forward, reverse = (by(lambda x: module(POSITIONS[0], x))(x[0]) for by in (torch.func.jacfwd, torch.func.jacrev))
    close(forward.numpy(), reverse.numpy())
