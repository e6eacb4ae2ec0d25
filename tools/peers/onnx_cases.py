"""Writes the RotaryEmbedding test cases of the installed onnx package as JSON, for tests/peers/onnx_test.cpp."""

import json
import sys
from pathlib import Path
from typing import Any

import onnx


def tensor(path: Path) -> dict[str, Any]:
    array = onnx.numpy_helper.to_array(onnx.load_tensor(str(path)))
    return {"shape": array.shape, "values": array.ravel().tolist()}


def main(output: Path) -> None:
    cases = {}
    for folder in sorted((Path(onnx.__file__).parent / "backend/test/data/node").glob("test_rotary_embedding*")):
        node, *others = onnx.load(folder / "model.onnx").graph.node
        if others:  # The same case again, with the operator spelled out in simpler ones.
            continue
        data = folder / "test_data_set_0"
        cases[folder.name] = {
            "attributes": {attribute.name: attribute.i for attribute in node.attribute},
            "inputs": [tensor(path) for path in sorted(data.glob("input_*.pb"))],
            "output": tensor(data / "output_0.pb"),
        }
    output.write_text(json.dumps(cases))


if __name__ == "__main__":
    main(Path(sys.argv[1]))
