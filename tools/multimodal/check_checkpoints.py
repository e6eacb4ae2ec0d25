"""Resize the learned tables of two real towers, which it downloads (about 430 MB). Needs transformers and torch."""

import argparse
import ctypes
import sys
from pathlib import Path

import torch
from huggingface_hub import hf_hub_download
from transformers import AutoModel

GRIDS = [(14, 14), (16, 16), (24, 24), (37, 37), (7, 45), (40, 30)]


def check(library: ctypes.CDLL, name: str) -> bool:
    model = AutoModel.from_pretrained(name, dtype=torch.float32)
    embeddings, side = model.embeddings, model.config.patch_size
    table = embeddings.position_embeddings[0].contiguous()
    worst = 0.0
    for rows, columns in GRIDS:
        ours = torch.zeros(1 + rows * columns, table.shape[1])
        theirs = embeddings.interpolate_pos_encoding(ours[None], rows * side, columns * side)[0]
        config = hf_hub_download(name, "config.json").encode()
        tables = [x for each in (table, ours) for x in (ctypes.c_void_p(each.data_ptr()), ctypes.c_int64(len(each)))]
        if not library.resize_tower_table(config, *tables, ctypes.c_int64(rows), ctypes.c_int64(columns)):
            return False
        worst = max(worst, float((ours - theirs).abs().max()))
    # PyTorch finds each cell's place among up to 37 old ones in float32.
    largest = float(table.abs().max())
    allowed = largest * 37 * 2**-23
    print(f"{name}: greatest difference {worst:.2g} (allowed {allowed:.2g}), in values up to {largest:.2g}")
    return worst <= allowed


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("library", type=Path, help="what the CMake target tower_calls builds")
    library = ctypes.CDLL(str(parser.parse_args().library.resolve()))
    library.resize_tower_table.restype = ctypes.c_bool
    torch.set_grad_enabled(False)
    results = [check(library, name) for name in ("google/vit-base-patch16-224", "facebook/dinov2-small")]
    sys.exit(not all(results))


if __name__ == "__main__":
    main()
