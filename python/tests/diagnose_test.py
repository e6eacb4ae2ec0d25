import copy
import pickle

import numpy as np
import pytest
import torch
import transformers
from reference import geometric, rotated
from transformers.models.llama import modeling_llama as llama

import posenc

ROPE = posenc.Rope(32)
KERNELS = {
    "layout": lambda positions, x: rotated(positions, x, pairing="interleaved"),
    "direction": lambda positions, x: rotated(-positions, x),
    "magnitude": lambda positions, x: rotated(positions, x, magnitude=1.1),
    "frequencies": lambda positions, x: rotated(positions, x, geometric(32, 5e5)),
    "offset": lambda positions, x: rotated(positions + 1, x),
    "precision": lambda positions, x: rotated(positions.astype(np.float16), x),
    "other": lambda positions, x: x * np.nan,
}


@pytest.mark.parametrize("kind", KERNELS)
def test_names_each_kind_of_fault(kind):
    report = posenc.diagnose(KERNELS[kind], ROPE, head_dim=32, length=8192)
    assert not report.ok and not report
    assert [fault.kind for fault in report.faults] == [kind]
    assert report.faults[0].message in str(report)


def test_transformers_is_right_in_bfloat16_but_not_exact():
    rotary = llama.LlamaRotaryEmbedding(transformers.LlamaConfig(head_dim=32))

    def kernel(positions, x, dtype=torch.bfloat16):
        assert (positions.dtype, x.dtype, x.shape[::2]) == (np.int64, np.float32, (len(positions), 32))
        q = torch.tensor(x, requires_grad=True).to(dtype)[None]
        return llama.apply_rotary_pos_emb(q, q, *rotary(q, torch.tensor(positions)[None]), unsqueeze_dim=2)[0][0]

    assert posenc.diagnose(kernel, ROPE, head_dim=32, length=131072, dtype="bfloat16").ok
    report = posenc.diagnose(lambda *given: kernel(*given, torch.float32), ROPE, 32, 131072, exact_angles=True)
    assert [fault.kind for fault in report.faults] == ["precision"]


def test_a_kernel_may_work_in_place_and_take_axes():
    rope = posenc.Rope(16, axes=posenc.mrope_blocks([2, 3, 3]))
    assert posenc.diagnose(rope.apply, rope, head_dim=24, length=2**31, exact_angles=True).ok


@pytest.mark.parametrize(
    ("error", "words", "kernel", "options"),
    [
        (ZeroDivisionError, "zero", lambda positions, x: 1 / 0, {}),
        (ValueError, "shape", lambda positions, x: x[:, 0], {}),
        (TypeError, "returned a tuple", lambda positions, x: (x, x), {}),
        (ValueError, "head_dim is 8", rotated, {"head_dim": 8}),
        (ValueError, "'bfloat16'", rotated, {"dtype": "int8"}),
        (TypeError, "kernel", None, {}),
    ],
)
def test_errors(error, words, kernel, options):
    with pytest.raises(error, match=words):
        posenc.diagnose(kernel, ROPE, **{"head_dim": 32, "length": 100} | options)


def test_a_diagnosis_can_be_copied():
    found = posenc.diagnose(KERNELS["direction"], ROPE, 32, 4096)
    for again in (pickle.loads(pickle.dumps(found)), copy.deepcopy(found)):
        assert [fault.kind for fault in again.faults] == ["direction"] and str(again) == str(found)
