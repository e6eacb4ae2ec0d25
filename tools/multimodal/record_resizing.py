"""Record what torch.nn.functional.interpolate makes of a known table, in float64. Needs torch."""

import itertools
import math

import torch
from recording import Json, flat, pattern, write
from torch.nn.functional import interpolate

GRIDS = [((4, 5), (7, 3)), ((14, 9), (3, 4)), ((1, 2), (3, 5)), ((5, 6), (1, 2)), ((3, 3), (3, 8)), ((6, 7), (2, 1))]


def main() -> None:
    cases = []
    for mode, corners, antialias in itertools.product(("bilinear", "bicubic"), (False, True), (False, True)):
        for old, new in GRIDS:
            options: Json = {"mode": mode, "align_corners": corners, "antialias": antialias}
            table = pattern(math.prod(old)).double().reshape(1, 1, *old)
            # With antialias and one new column, PyTorch gives every row the first row's value. One new row is right.
            if new[1] == 1:
                resized = interpolate(table.mT.contiguous(), new[::-1], **options).mT
            else:
                resized = interpolate(table, new, **options)
            cases.append({"from": old, "to": new, **options, "resized": flat(resized)})
    write("resized", f"tools/multimodal/record_resizing.py, with PyTorch {torch.__version__}", cases)


if __name__ == "__main__":
    main()
