"""Write the segments of a plan with another tool: peers.py extractor|graphsurgeon MODEL PLAN.json OUT_DIR.

Each peer loads the model once and is given the cuts with their shapes, so it neither searches nor infers.
"""

import json
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import onnx
from onnx import helper

Segment = dict[str, Any]


def extractor(model: onnx.ModelProto, segments: list[Segment]) -> Iterator[onnx.ModelProto]:
    for segment in segments[1:]:
        for t in segment["inputs"]:
            element_type = helper.np_dtype_to_tensor_dtype(np.dtype(t["dtype"]))
            model.graph.value_info.append(helper.make_tensor_value_info(t["name"], element_type, t["shape"]))
    tool = onnx.utils.Extractor(model)
    for segment in segments:
        yield tool.extract_model([t["name"] for t in segment["inputs"]], [t["name"] for t in segment["outputs"]])


def graphsurgeon(model: onnx.ModelProto, segments: list[Segment]) -> Iterator[onnx.ModelProto]:
    import onnx_graphsurgeon as gs

    whole = gs.import_onnx(model)
    for segment in segments:
        graph = whole.copy()
        tensors = graph.tensors()
        graph.inputs, graph.outputs = (
            [tensors[t["name"]].to_variable(np.dtype(t["dtype"]), t["shape"]) for t in segment[side]]
            for side in ("inputs", "outputs")
        )
        for tensor in graph.inputs:
            tensor.inputs.clear()
        yield gs.export_onnx(graph.cleanup())


def main(tool: str, model: str, plan: Path, out: Path) -> None:
    segments = json.loads(plan.read_text())["segments"]
    out.mkdir()
    parts = {"extractor": extractor, "graphsurgeon": graphsurgeon}[tool](onnx.load(model), segments)
    for segment, part in zip(segments, parts, strict=True):
        onnx.save(part, out / segment["file"])


if __name__ == "__main__":
    main(sys.argv[1], sys.argv[2], Path(sys.argv[3]), Path(sys.argv[4]))
