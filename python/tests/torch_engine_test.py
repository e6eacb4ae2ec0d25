"""examples/torch_engine, against Transformers."""

import runpy

import pytest
import torch
import transformers
from reference import ROOT

ENGINE = runpy.run_path(str(ROOT / "examples" / "torch_engine" / "engine.py"))
DEVICE = "cuda" if torch.cuda.is_available() else "cpu"
SIZES = dict(
    vocab_size=50, hidden_size=48, intermediate_size=32, num_attention_heads=4, num_key_value_heads=2, head_dim=32
)
YARN = {"rope_type": "yarn", "factor": 4.0, "original_max_position_embeddings": 16, "rope_theta": 1000.0}
CONFIGS = {
    "llama": lambda: transformers.LlamaConfig(**SIZES, num_hidden_layers=1),
    "qwen3": lambda: transformers.Qwen3Config(
        **SIZES, num_hidden_layers=1, rope_parameters=YARN, max_position_embeddings=64
    ),
    "gemma3": lambda: transformers.Gemma3TextConfig(
        **SIZES,
        num_hidden_layers=2,
        layer_types=["sliding_attention", "full_attention"],
        sliding_window=8,
        query_pre_attn_scalar=20,
    ),
}


@pytest.mark.parametrize("compiled", [False, True])
@pytest.mark.parametrize("family", CONFIGS)
def test_logits_are_those_of_transformers(family, compiled, tmp_path):
    torch.manual_seed(0)
    theirs = transformers.AutoModelForCausalLM.from_config(CONFIGS[family]()).eval().requires_grad_(False)
    for parameter in theirs.parameters():  # Larger than at the start of training, so that attention is not flat.
        parameter.copy_(torch.randn_like(parameter) * (0.5 if parameter.ndim == 1 else 0.2))
    theirs.save_pretrained(tmp_path)
    model, batch = ENGINE["Model"](tmp_path, 8, 64, DEVICE), ENGINE["Batch"](2, 8)
    torch.compiler.reset()
    # Inductor takes half a minute a model, and compiled_test.py has it too.
    backend = "inductor" if family == "qwen3" else "aot_eager"
    run = torch.compile(model, fullgraph=True, dynamic=True, backend=backend) if compiled else model

    # Two ragged chunks that cross pages, and for the eager model some single tokens.
    sequences = torch.randint(50, (2, 50)).tolist()
    steps = [(19, 5), (14, 27)] + ([] if compiled else [(1, 1)] * 3)
    logits, done = [[], []], [0, 0]
    for counts in steps:
        fresh = [tokens[first : first + count] for tokens, first, count in zip(sequences, done, counts, strict=True)]
        for index, part in enumerate(batch.step(run, fresh, DEVICE)):
            logits[index].append(part.cpu())
            done[index] += counts[index]
    for tokens, count, ours in zip(sequences, done, logits, strict=True):
        torch.testing.assert_close(torch.cat(ours), theirs(torch.tensor([tokens[:count]])).logits[0], rtol=0, atol=2e-5)
