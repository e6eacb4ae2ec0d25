"""Record how the diffusion transformers of diffusers rotate a known head. Needs diffusers and torch."""

import diffusers
import torch
from diffusers.models.embeddings import apply_rotary_emb, get_1d_rotary_pos_embed
from diffusers.models.transformers.transformer_qwenimage import apply_rotary_emb_qwen
from recording import Json, flat, pattern, write

HEAD_DIM = 128
FRAMES, ROWS, COLUMNS = 3, 35, 52  # In tokens.
TEXT_TOKENS = 2
SMALL = {"num_layers": 1, "num_attention_heads": 1}  # Every setting of RoPE keeps the model's default.


def heads(tokens: int) -> torch.Tensor:
    return pattern(HEAD_DIM).expand(1, tokens, 1, HEAD_DIM).contiguous()


def rotated(cos: torch.Tensor, sin: torch.Tensor) -> torch.Tensor:
    cos, sin = cos.reshape(-1, HEAD_DIM), sin.reshape(-1, HEAD_DIM)
    return apply_rotary_emb(heads(len(cos)), (cos, sin), sequence_dim=1)[0, :, 0]


def flux() -> torch.Tensor:
    model = diffusers.FluxTransformer2DModel(**SMALL, num_single_layers=1)
    image = diffusers.FluxPipeline._prepare_latent_image_ids(1, ROWS, COLUMNS, "cpu", torch.float32)
    return rotated(*model.pos_embed(torch.cat([torch.zeros(TEXT_TOKENS, 3), image])))


def wan() -> torch.Tensor:
    model = diffusers.WanTransformer3DModel(**SMALL, ffn_dim=8)
    return rotated(*model.rope(torch.zeros(1, 1, FRAMES, 2 * ROWS, 2 * COLUMNS)))


def hunyuan_video() -> torch.Tensor:
    model = diffusers.HunyuanVideoTransformer3DModel(**SMALL, num_single_layers=1, num_refiner_layers=1)
    return rotated(*model.rope(torch.zeros(1, 1, FRAMES, 2 * ROWS, 2 * COLUMNS)))


def qwen_image() -> torch.Tensor:
    model = diffusers.QwenImageTransformer2DModel(**SMALL)
    image, text = model.pos_embed([(1, ROWS, COLUMNS)], max_txt_seq_len=TEXT_TOKENS, device=torch.device("cpu"))
    angles = torch.cat([text, image])
    return apply_rotary_emb_qwen(heads(len(angles)), angles, use_real=False)[0, :, 0]


def scaled() -> torch.Tensor:
    """Each axis with a base and a scaling of its own."""
    grid = torch.cartesian_prod(*(torch.arange(size) for size in (FRAMES, ROWS, COLUMNS)))
    axes = [(32, 100, {"linear_factor": 2.5}), (40, 2000, {"ntk_factor": 3 ** (40 / 38)}), (56, 10000, {})]
    tables = [
        get_1d_rotary_pos_embed(dim, grid[:, axis], base, use_real=True, **scaling)
        for axis, (dim, base, scaling) in enumerate(axes)
    ]
    return rotated(*(torch.cat(parts, dim=1) for parts in zip(*tables, strict=True)))


def main() -> None:
    torch.set_grad_enabled(False)
    cases: list[Json] = []
    for model in (flux, wan, hunyuan_video, qwen_image, scaled):
        result = model()
        kept = [1, 3, len(result) // 3 + 7, len(result) // 2 + 30, len(result) - 1]
        cases.append({"model": model.__name__, "tokens": len(result), "kept": kept, "rotated": flat(result[kept])})
    write("axial", f"tools/multimodal/record_axial.py, with diffusers {diffusers.__version__}", cases)


if __name__ == "__main__":
    main()
