"""Record what Transformers' model code gives for the encodings other than RoPE, into tests/data/encodings/.

Inputs are x[i] = ((37i + 11) mod 101 - 50) / 64, which every element type holds exactly, and results are flattened in
row-major order. Needs transformers and torch, and no checkpoint.
"""

import json
import math
from pathlib import Path
from typing import Any

import torch
import transformers
from transformers.models.bloom import modeling_bloom as bloom
from transformers.models.distilbert import modeling_distilbert as distilbert
from transformers.models.falcon import modeling_falcon as falcon
from transformers.models.m2m_100 import modeling_m2m_100 as m2m100
from transformers.models.marian import modeling_marian as marian
from transformers.models.mpt import modeling_mpt as mpt
from transformers.models.musicgen import modeling_musicgen as musicgen
from transformers.models.opt import modeling_opt as opt
from transformers.models.roberta import modeling_roberta as roberta
from transformers.models.t5 import modeling_t5 as t5
from transformers.models.wav2vec2_bert import modeling_wav2vec2_bert as wav2vec2_bert
from transformers.models.whisper import modeling_whisper as whisper

OUTPUT = Path(__file__).parents[2] / "tests/data/encodings"
Cases = list[dict[str, Any]]


def pattern(*shape: int) -> torch.Tensor:
    return (((torch.arange(math.prod(shape)) * 37 + 11) % 101 - 50) / 64).reshape(shape)


def flat(values: torch.Tensor) -> list[float]:
    return [float(f"{x:.9g}") for x in values.flatten().tolist()]


def sinusoids() -> Cases:
    rows = [0, 1, 2, 17, 299]
    length = rows[-1] + 1
    cases = []
    for dim in (4, 7, 38):
        tables = {
            "distilbert": torch.empty(length, dim),
            "marian": marian.MarianSinusoidalPositionalEmbedding(length, dim).create_weight(),
            "musicgen": musicgen.MusicgenSinusoidalPositionalEmbedding.get_embedding(length, dim),
        }
        distilbert.create_sinusoidal_embeddings(length, dim, tables["distilbert"])
        if dim % 2 == 0:
            tables["whisper"] = whisper.sinusoids(length, dim)
        cases += [{"model": m, "dim": dim, "positions": rows, "rows": flat(table[rows])} for m, table in tables.items()]

        padded = m2m100.M2M100SinusoidalPositionalEmbedding(length, dim, padding_idx=1)(torch.tensor([[1, 5, 5, 5, 1]]))
        cases.append({"model": "m2m100", "dim": dim, "positions": [-1, 0, 1, 2, -1], "rows": flat(padded)})
    return cases


def learned() -> Cases:
    table = pattern(10, 5)
    mask = torch.tensor([[0, 0, 1, 1, 1, 1, 0]])
    embedding = opt.OPTLearnedPositionalEmbedding(8, 5)
    embedding.weight.copy_(table)
    rows = {
        "opt": embedding(mask),
        "roberta": table[roberta.RobertaEmbeddings.create_position_ids_from_input_ids(1 + 4 * mask, padding_idx=1)],
    }
    return [{"model": model, "mask": mask[0].tolist(), "sum": flat(pattern(7, 5) + x)} for model, x in rows.items()]


def resized() -> Cases:
    cases = []
    for old, new in [(8, 16), (7, 19), (19, 7), (6, 6), (1, 4), (5, 1)]:
        for corners in (False, True):
            table = torch.nn.functional.interpolate(pattern(old, 3).T[None], new, mode="linear", align_corners=corners)
            cases.append({"old": old, "new": new, "corners": corners, "table": flat(table[0].T)})
    return cases


def alibi() -> Cases:
    """The bias of the last of five tokens, by head and key, less its diagonal value. Of Falcon, slopes and scale."""
    mask = torch.ones(1, 5, dtype=torch.long)
    cases: Cases = []
    for heads in (1, 3, 8, 12, 16, 40, 71, 112):
        bias = bloom.build_alibi_tensor(mask, heads, torch.float32)
        cases.append({"model": "bloom", "heads": heads, "max_bias": 8, "bias": flat(bias - bias[..., -1:])})
    for heads, max_bias in [(6, 8), (32, 8), (12, 16), (48, 16)]:
        bias = mpt.build_mpt_alibi_tensor(heads, 5, max_bias)
        cases.append({"model": "mpt", "heads": heads, "max_bias": max_bias, "bias": flat(bias - bias[..., -1:])})
    for heads in (8, 12, 32):
        config = falcon.FalconConfig(hidden_size=64 * heads, num_attention_heads=heads, alibi=True)
        scale = falcon.FalconAttention(config, layer_idx=0).inv_norm_factor
        slopes = falcon.build_alibi_tensor(mask, heads, torch.float32)[:, 0, 1]
        cases.append({"model": "falcon", "heads": heads, "scale": scale, "slopes": flat(slopes)})
    return cases


def buckets() -> Cases:
    """Each [distance, bucket] at which the bucket differs from that of the distance before, from -2 * max_distance."""
    cases = []
    for count, reach in [(32, 128), (32, 256), (64, 256), (128, 1024), (320, 800), (4, 3), (7, 10), (18, 72), (32, 17)]:
        for bidirectional in (True, False):
            distances = torch.arange(-2 * reach, 2 * reach + 1)
            found = t5.T5Attention._relative_position_bucket(distances, bidirectional, count, reach).tolist()
            steps = [[i - 2 * reach, bucket] for i, bucket in enumerate(found) if i == 0 or bucket != found[i - 1]]
            cases.append({"buckets": count, "max_distance": reach, "bidirectional": bidirectional, "steps": steps})
    return cases


def bucket_bias() -> Cases:
    """By head, query and key: 2 queries from position 100, and 210 keys."""
    cases = []
    for decoder in (False, True):
        config = t5.T5Config(num_heads=2, is_decoder=decoder)
        attention = t5.T5Attention(config, has_relative_attention_bias=True, layer_idx=0)
        attention.relative_attention_bias.weight.copy_(pattern(32, 2))
        cases.append({"bidirectional": not decoder, "bias": flat(attention.compute_bias(2, 210, past_seen_tokens=100))})
    return cases


def shaw() -> Cases:
    """The key term by head, query and key, for 2 heads of 11 tokens and 6 channels."""
    cases = []
    for left, right in [(4, 2), (0, 3), (64, 8)]:
        config = wav2vec2_bert.Wav2Vec2BertConfig(
            hidden_size=12,
            num_attention_heads=2,
            left_max_position_embeddings=left,
            right_max_position_embeddings=right,
        )
        attention = wav2vec2_bert.Wav2Vec2BertSelfAttention(config)
        attention.distance_embedding.weight.copy_(pattern(left + right + 1, 6))
        q = pattern(1, 2, 11, 6)
        _, term = wav2vec2_bert._apply_relative_key_position_encoding(attention, q, q)
        cases.append({"left": left, "right": right, "scale": attention.scaling, "term": flat(term)})
    return cases


def main() -> None:
    torch.set_grad_enabled(False)
    oracle = json.dumps(f"transformers {transformers.__version__}")
    for record in (sinusoids, learned, resized, alibi, buckets, bucket_bias, shaw):
        lines = ",\n".join(json.dumps(case, separators=(",", ":")) for case in record())
        (OUTPUT / f"{record.__name__}.json").write_text(f'{{"oracle":{oracle},"cases":[\n{lines}\n]}}\n')


if __name__ == "__main__":
    main()
