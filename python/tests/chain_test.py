"""The whole chain: one fused call, set up from a config alone, gives the heads that Transformers hands to attention."""

import json
import sys
from pathlib import Path

import pytest
import torch

import posenc

ROOT = Path(__file__).parents[2]
sys.path.insert(0, str(ROOT / "tools" / "models"))
from generate import prepare_transformers  # noqa: E402
from handover import LENGTH, hand_over  # noqa: E402
from sweep import load  # noqa: E402

RECORDED = json.loads((ROOT / "tests" / "data" / "models" / "attention.json").read_text())
# docs/models.md lists these, and the record's "undescribed".
NOT_EXPRESSED = {
    "beam": "its NoPE layers multiply their queries by a power of the position",
    "hunyuan_vl_text": "the two channels of a pair turn by different angles",
    "mistral_large4_text": "each head multiplies its queries by a learned function of the position",
}
CONFIGS = [
    config
    for config, key, _ in RECORDED["runs"]
    if config["model_type"] not in NOT_EXPRESSED and (key in ("", "several") or key.endswith(("norm", "multiplier")))
]


@pytest.fixture(autouse=True)
def _without_gradients():
    with torch.no_grad():
        prepare_transformers()
        yield


def with_weights(norm, part):
    if norm is None or part.weights is None:
        return norm
    dim = part.projected.shape[-1]
    shape = (-1,) if norm.across_heads or len(part.weights) == dim else (-1, dim)
    return norm.with_weights(*(each.view(shape) for each in (part.weights, part.bias) if each is not None))


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("config", CONFIGS, ids=lambda config: config["model_type"])
def test_one_fused_call_gives_the_heads_of_transformers(config):
    positions, handovers, _ = hand_over(load(json.loads(json.dumps(config))))
    layers = posenc.read_json(config).layers
    assert any(handovers)
    for layer, handover in zip(layers, handovers, strict=True):
        if handover is None:
            continue
        q, k = (*handover.parts, None)[:2]
        rope = layer.rope.for_length(LENGTH)
        at = positions[0] if positions.dim() == 2 else positions[:, 0] if rope.axes.count > 1 else positions[0, 0]
        heads = [part.projected.clone() for part in (q, k) if part]
        rope.apply(
            at.contiguous(),
            *heads,
            q_norm=with_weights(layer.q_norm, q),
            k_norm=k and with_weights(layer.k_norm, k),
            q_factor=layer.softmax_scale,
        )
        # Transformers puts a part of the scale on Q or K in some families, and the rest on the scores.
        assert heads[0].shape[1] == layer.q_heads
        wanted = q.handed / q.factor * handover.description["softmax_scale"]
        torch.testing.assert_close(heads[0], wanted, rtol=0, atol=1e-4 * float(wanted.abs().max()))
        if k:
            assert heads[1].shape[1] == layer.kv_heads
            torch.testing.assert_close(heads[1], k.handed / k.factor, rtol=0, atol=1e-4 * float(heads[1].abs().max()))
