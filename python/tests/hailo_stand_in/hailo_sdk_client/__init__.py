"""A stand-in for the Dataflow Compiler. Its archives and compiled files are JSON."""

import json
from pathlib import Path

import numpy as np

from .exposed_definitions import Dims

CHIPS = ["hailo8", "hailo8l", "hailo8r", "hailo10h", "hailo10p", "hailo12l", "hailo15h", "hailo15m", "hailo15l"]
DEFAULT_FORMATS = {2: "NC", 3: "NWC", 4: "NCHW", 5: "NCGHW"}


class ClientRunner:
    def __init__(self, hw_arch=None, har=None):
        assert har or hw_arch in CHIPS
        self._net = json.loads(Path(har).read_text()) if har else {"state": "empty"}

    def translate_onnx_model(self, model, net_name, start_node_names=None, end_node_names=None, net_input_format=None):
        import onnx  # only here, since each command is a process and the import is slow

        assert self._net["state"] == "empty"
        graph = onnx.shape_inference.infer_shapes(onnx.load(model)).graph
        shapes = {
            value.name: [d.dim_value for d in value.type.tensor_type.shape.dim]
            for value in (*graph.input, *graph.value_info, *graph.output)
        }
        assert sorted(start_node_names) == sorted(value.name for value in graph.input)
        assert set(net_input_format or {}) <= set(start_node_names)
        formats = {name: DEFAULT_FORMATS.get(len(shapes[name])) for name in start_node_names}
        for name, dims in (net_input_format or {}).items():
            assert len(dims) == len(set(dims)) == len(shapes[name])
            formats[name] = "".join(Dims(dim).value for dim in dims)
        follow_formats(graph, shapes, formats)

        def stream(name, tensor, origin):
            return {
                "name": name,
                "tensor": tensor,
                "origin": origin,
                "shape": shapes[tensor],
                "format": formats[tensor],
            }

        ends = {node.name: node for node in graph.node}
        self._net = {
            "state": "parsed",
            "name": net_name,
            "model": Path(model).read_bytes().hex(),
            "inputs": [stream(f"{net_name}/input_layer{k}", x, x) for k, x in enumerate(start_node_names, 1)],
            "outputs": [
                stream(f"{net_name}/conv{99 - k}", ends[name].output[0], name) for k, name in enumerate(end_node_names)
            ],
        }

    def load_model_script(self, model_script):
        assert self._net["state"] == "parsed", "a model script must come before optimize"
        self._net["script"] = Path(model_script).read_text()

    def optimize(self, calib_data):
        assert self._net["state"] == "parsed"
        inputs = {stream["name"]: stream for stream in self._net["inputs"]}
        if isinstance(calib_data, np.ndarray):
            (name,) = inputs
            calib_data = {name: calib_data}
        assert calib_data.keys() == inputs.keys()
        assert len({len(samples) for samples in calib_data.values()}) == 1
        for name, samples in calib_data.items():
            assert (samples.dtype, list(samples.shape[1:])) == (np.float32, frame_shape(inputs[name])), name
        self._net["state"] = "optimized"

    def compile(self):
        assert self._net["state"] == "optimized"
        return json.dumps(self._net).encode()

    def save_har(self, har_path):
        assert self._net["state"] != "empty"
        Path(har_path).write_text(json.dumps(self._net))


def follow_formats(graph, shapes, formats):
    """Carry the inputs' formats through the graph, and fail where a layer's channels are not the format's."""
    for node in graph.node:
        operands = [name for name in node.input if name in formats]
        if not operands:
            continue
        first = operands[0]
        has_weights = len(operands) == 1 and first == node.input[0]
        if node.op_type == "Conv" and formats[first]:
            assert formats[first][1] == "C", f"{node.name} would read {formats[first]}"
        if node.op_type == "MatMul" and has_weights and formats[first]:
            assert formats[first][-1] == "C", f"{node.name} would read {formats[first]}"
        for result in node.output:
            rank = len(shapes.get(result, []))
            if node.op_type == "Transpose" and formats[first]:
                formats[result] = "".join(formats[first][axis] for axis in node.attribute[0].ints)
            elif node.op_type != "Reshape" and rank == len(shapes.get(first, [])):
                formats[result] = formats[first]
            elif node.op_type in ("Add", "LayerNormalization", "MatMul"):
                formats[result] = DEFAULT_FORMATS.get(rank) if rank <= 3 else None
            else:
                formats[result] = None  # only the real parser could tell
            if result in [value.name for value in graph.output]:
                formats[result] = formats[result] or DEFAULT_FORMATS[rank]


def frame_shape(stream):
    size = dict.fromkeys("NGHWC", 1) | dict(zip(stream["format"], stream["shape"], strict=True))
    features = size["G"] * size["C"]
    return [size["H"], size["W"], features] if "W" in stream["format"] else [features]
