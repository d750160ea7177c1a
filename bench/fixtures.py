"""Write what the benchmarks work on.

fixtures.py weights NAME OUT.onnx   a stored graph with random weights inline
fixtures.py zeros NAME OUT.onnx     a stored graph beside a sparse data file of zeros
fixtures.py deep NODES OUT.onnx     a residual network of so many nodes
fixtures.py input MODEL OUT.npy     a random value for the model's first input
"""

import gzip
import math
import sys
from pathlib import Path

import numpy as np
import onnx
from onnx import helper

STORED = Path(__file__).parents[1] / "internal/onnxtest/testdata"


def stored(name: str) -> tuple[onnx.ModelProto, list[onnx.TensorProto]]:
    """The graph, and those of its weights that have no values."""
    model = onnx.load_from_string(gzip.decompress((STORED / f"{name}.onnx.gz").read_bytes()))
    return model, [t for t in model.graph.initializer if t.external_data]


def with_weights(name: str) -> onnx.ModelProto:
    model, absent = stored(name)
    random = np.random.default_rng(0)
    for tensor in absent:
        # Vectors are scales and biases; matrices are kept small so that activations stay finite.
        low, high = (0.5, 1.0) if len(tensor.dims) == 1 else (-0.03, 0.03)
        values = random.uniform(low, high, tuple(tensor.dims))
        tensor.raw_data = values.astype(helper.tensor_dtype_to_np_dtype(tensor.data_type)).tobytes()
        tensor.ClearField("external_data")
        tensor.ClearField("data_location")
    return model


def with_zeros(name: str, data: Path) -> onnx.ModelProto:
    model, absent = stored(name)
    end = 0
    for tensor in absent:
        tensor.ClearField("external_data")
        tensor.external_data.add(key="location", value=data.name)
        tensor.external_data.add(key="offset", value=str(end))
        end += math.prod(tensor.dims) * helper.tensor_dtype_to_np_dtype(tensor.data_type).itemsize
    with data.open("wb") as file:
        file.truncate(end)
    return model


def deep(nodes: int) -> onnx.ModelProto:
    model = helper.make_model(onnx.GraphProto(name="deep"), opset_imports=[helper.make_opsetid("", 17)])
    graph = model.graph

    def add(op: str, *inputs: str) -> str:
        name = f"/layer.{len(graph.node) // 5}/{op}_{len(graph.node) % 5}"
        graph.node.add(op_type=op, name=name, input=inputs, output=[name + "_output"])
        return name + "_output"

    def weight(*dims: int) -> str:
        name = f"weight.{len(graph.initializer)}"
        graph.initializer.add(
            name=name, dims=dims, data_type=onnx.TensorProto.FLOAT, raw_data=bytes(4 * math.prod(dims))
        )
        return name

    x = "input"
    for _ in range(nodes // 5):
        hidden = add("Relu", add("Add", add("MatMul", x, weight(8, 4)), weight(4)))
        x = add("Add", x, add("MatMul", hidden, weight(4, 8)))
    graph.input.append(helper.make_tensor_value_info("input", onnx.TensorProto.FLOAT, [16, 8]))
    graph.output.append(helper.make_tensor_value_info(x, onnx.TensorProto.FLOAT, [16, 8]))
    return model


def main(kind: str, source: str, out: Path) -> None:
    if kind == "input":
        dims = onnx.load(source).graph.input[0].type.tensor_type.shape.dim
        np.save(out, np.random.default_rng(0).standard_normal([d.dim_value for d in dims], dtype=np.float32))
    elif kind == "zeros":
        out.write_bytes(with_zeros(source, out.with_suffix(".data")).SerializeToString())
    else:
        out.write_bytes((with_weights(source) if kind == "weights" else deep(int(source))).SerializeToString())


if __name__ == "__main__":
    main(sys.argv[1], sys.argv[2], Path(sys.argv[3]))
