"""Build an RKNN model: convert_rknn.py IN.onnx OUT.rknn PLATFORM [--quantize PRECISION SET] [RULE...].

Written by onnxcut. The model is in float16, or in a PRECISION such as w8a8, calibrated on a SET from calib-set.
Each RULE is one of RKNN's graph rewrites to leave out. If one of them crashes, the script starts again without it.
The simulator cannot load a .rknn file, so whatever uses it imports `Simulator`, and gets the same model.
"""

from __future__ import annotations

import argparse
import contextlib
import math
import os
import random
import re
import sys
import tempfile
import zipfile
from collections.abc import Iterator
from pathlib import Path
from typing import IO, Any

# Both are read when the toolkit is loaded. From level 3 on, its log says where each operator runs.
os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")
if __name__ == "__main__" and os.environ.get("RKNN_LOG_LEVEL") not in ("4", "5"):
    os.environ["RKNN_LOG_LEVEL"] = "3"

import numpy as np
import onnx
import onnxruntime  # type: ignore[import-untyped,unused-ignore]
from rknn.api import RKNN  # type: ignore[import-not-found,unused-ignore]

SAMPLE_BUDGET = 256 << 20  # bytes
FEWEST_SAMPLES = 8


class RuleCrashed(Exception):
    """One of RKNN's graph rewrites crashed. The build may succeed with `rule` among the disabled ones."""

    def __init__(self, rule: str) -> None:
        super().__init__(f"RKNN's rewrite {rule} crashed")
        self.rule = rule


def check(call: str, status: int | None) -> None:
    if status:
        raise RuntimeError(f"RKNN's {call} failed with status {status}")


def rename(graph: Any, name: str) -> str:
    """Give a tensor a new name in all nodes, so that another node can stand between it and the model's end."""
    taken = {tensor for node in graph.node for tensor in (*node.input, *node.output)}
    inner = name
    while inner in taken:
        inner += "_inner"
    for node in graph.node:
        for tensors in (node.input, node.output):
            tensors[:] = [inner if tensor == name else tensor for tensor in tensors]
    return inner


def separate_quantized_outputs(graph: Any) -> bool:
    """The toolkit crashes or hangs on a quantised output that a node reads too, unless an Identity stands between."""
    read = {tensor for node in graph.node for tensor in node.input}
    quantized = {node.output[0] for node in graph.node if node.op_type in ("QuantizeLinear", "DequantizeLinear")}
    shared = [output.name for output in graph.output if output.name in quantized and output.name in read]
    for name in shared:
        inner = rename(graph, name)
        graph.node.append(onnx.helper.make_node("Identity", [inner], [name], f"{inner}_Identity"))
    return bool(shared)


def widen_scalar_inputs(graph: Any) -> bool:
    """The built model takes a scalar as [1] anyway, but the simulator only if the file says so."""
    read = {tensor for node in graph.node for tensor in node.input}
    weights = {tensor.name for tensor in graph.initializer}
    scalars = [value for value in graph.input if value.name in read - weights and not value.type.tensor_type.shape.dim]
    for value in scalars:
        inner = rename(graph, value.name)
        value.type.tensor_type.shape.dim.add().dim_value = 1
        graph.node.insert(0, onnx.helper.make_node("Squeeze", [value.name], [inner], f"{inner}_Squeeze"))
    return bool(scalars)


def harmful_rules(graph: Any) -> list[str]:
    """After a Reshape, this rule makes a batch of a spelled-out LayerNorm's rows, at 0.3 MiB of memory for each."""
    reshaped = {node.output[0] for node in graph.node if node.op_type in ("Reshape", "Flatten", "Squeeze", "Unsqueeze")}
    has_norm = any(node.op_type == "ReduceMean" and node.input[0] in reshaped for node in graph.node)
    return ["swap_transpose_reshape"] if has_norm else []


def prepare(segment: str, scratch: str) -> tuple[str, list[str]]:
    """The file to give the toolkit, which is a mended copy in `scratch` if need be, and the rules to leave out."""
    model = onnx.load(segment, load_external_data=False)
    rules = harmful_rules(model.graph)
    separated = separate_quantized_outputs(model.graph)
    widened = widen_scalar_inputs(model.graph)
    if separated:  # if a LayerNorm reads such an output, this rule and two others undo each other for ever
        rules.append("swap_reshape_transpose_v2")
    if not separated and not widened:
        return segment, rules
    is_external = any(tensor.external_data for tensor in model.graph.initializer)
    onnx.load_external_data_for_model(model, os.path.dirname(os.path.abspath(segment)))
    mended = os.path.join(scratch, os.path.basename(segment))
    onnx.save(model, mended, save_as_external_data=is_external)
    return mended, rules


def rows(file: IO[bytes], shape: list[int], most: int) -> Iterator[Any]:
    """Read an .npy file one sample at a time, since a mapped file would stay in memory. Of too many, draw `most`."""
    is_first_version = np.lib.format.read_magic(file) == (1, 0)
    read_header = np.lib.format.read_array_header_1_0 if is_first_version else np.lib.format.read_array_header_2_0
    (count, *_), _, dtype = read_header(file)
    drawn = set(random.Random(0).sample(range(count), min(count, most)))  # the same for every input, and every time
    if len(drawn) < count:
        print(f"calibrating on {len(drawn)} of {count} samples, since the toolkit holds them all in memory", flush=True)
    for sample in range(count):
        content = file.read(math.prod(shape) * dtype.itemsize)
        if sample in drawn:
            yield np.frombuffer(content, dtype).reshape(shape)


def shape_of(value: Any) -> list[int]:
    return [dim.dim_value for dim in value.type.tensor_type.shape.dim] or [1]


def most_samples(graph: Any, inputs: list[Any]) -> int:
    """The toolkit takes all samples through a layer at once, so their inputs and largest tensor get a budget."""
    largest = max(math.prod(shape_of(value)) for value in (*graph.value_info, *graph.output))
    floats = largest + sum(math.prod(shape_of(value)) for value in inputs)
    return max(FEWEST_SAMPLES, SAMPLE_BUDGET // max(4 * floats, 1))


def write_dataset(segment: str, calibration: str, scratch: str) -> str:
    """The toolkit takes a file for each input of each sample, and a list with a line of their names for each sample."""
    graph = onnx.load(segment, load_external_data=False).graph
    weights = {tensor.name for tensor in graph.initializer}
    inputs = [value for value in graph.input if value.name not in weights]
    most = most_samples(graph, inputs)
    dataset = os.path.join(scratch, "dataset.txt")
    with open(dataset, "w") as lines, contextlib.ExitStack() as stack:
        if calibration.endswith(".npz"):
            archive = stack.enter_context(zipfile.ZipFile(calibration))
            files = [stack.enter_context(archive.open(f"{value.name}.npy")) for value in inputs]
        else:
            files = [stack.enter_context(open(calibration, "rb"))]
        columns = [rows(file, shape_of(value), most) for file, value in zip(files, inputs, strict=True)]
        for sample, arrays in enumerate(zip(*columns, strict=True)):
            names = [f"{sample}_{number}.npy" for number in range(len(arrays))]
            for name, array in zip(names, arrays, strict=True):
                np.save(os.path.join(scratch, name), array)
            print(*names, file=lines)
    return dataset


def build(segment: str, platform: str, disabled_rules: list[str], quantize: tuple[str, str] | None) -> Any:
    """The toolkit with the segment built in it, ready for export_rknn or init_runtime."""
    with tempfile.TemporaryDirectory() as scratch:
        path, rules = prepare(segment, scratch)
        dataset = write_dataset(segment, quantize[1], scratch) if quantize else None
        precision = {"quantized_dtype": quantize[0]} if quantize else {}
        toolkit = RKNN()
        check("config", toolkit.config(target_platform=platform, disable_rules=rules + disabled_rules, **precision))
        check("load_onnx", toolkit.load_onnx(path))
        try:
            check("build", toolkit.build(do_quantization=bool(quantize), dataset=dataset))
        except ValueError as error:  # its text is the toolkit's own traceback, in which a rule's function is _p_RULE
            rule = re.search(r"rknn\.api\.rules\.\w+\._p_(\w+)", str(error))
            if not rule or rule[1] in disabled_rules:
                raise
            raise RuleCrashed(rule[1]) from error
    return toolkit


def as_rknn_takes(array: Any) -> Any:
    """RKNN takes a scalar as [1], and every input of rank 4 with its second axis last, image or not."""
    return np.ascontiguousarray(array.transpose(0, 2, 3, 1) if array.ndim == 4 else array)


class Simulator:
    """Runs a segment as `main` builds it. Tensors go by name, since the toolkit drops some."""

    def __init__(
        self, segment: str, platform: str, disabled_rules: list[str], quantize: tuple[str, str] | None = None
    ) -> None:
        rules = list(disabled_rules)
        while True:
            try:
                self.toolkit = build(segment, platform, rules, quantize)
                break
            except RuleCrashed as crash:
                rules.append(crash.rule)
        check("init_runtime", self.toolkit.init_runtime())
        built = self.toolkit.rknn_base  # no public call tells which tensors are left
        self.inputs = [name for name, end in built.inputs_meta["attrs"].items() if not end["is_output"]]
        self.outputs = [output.name for output in built.ir.graph.output]
        declared = [output.name for output in onnx.load(segment, load_external_data=False).graph.output]
        self.dropped = [name for name in declared if name not in self.outputs]  # constants, and copies of others
        self.session = onnxruntime.InferenceSession(segment) if self.dropped else None

    def __call__(self, inputs: dict[str, Any]) -> dict[str, Any]:
        results = self.toolkit.inference(inputs=[as_rknn_takes(inputs[name]) for name in self.inputs])
        outputs = dict(zip(self.outputs, results, strict=True))
        if self.session is not None:
            outputs.update(zip(self.dropped, self.session.run(self.dropped, dict(inputs)), strict=True))
        return outputs

    def close(self) -> None:
        self.toolkit.release()


def is_whole(result: Path) -> bool:
    """A .rknn file has a header with its model's size, the model, and then a JSON text after its own size."""
    header_size = 64
    with result.open("rb") as file:
        header = file.read(header_size)
        file.seek(header_size + int.from_bytes(header[16:24], "little"))
        json_size = int.from_bytes(file.read(8), "little")
        return json_size > 0 and file.tell() + json_size <= result.stat().st_size


def parse(arguments: list[str]) -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("segment")
    parser.add_argument("result")
    parser.add_argument("platform")
    parser.add_argument("rules", nargs="*")
    parser.add_argument("--quantize", nargs=2, metavar=("PRECISION", "SET"))
    return parser.parse_intermixed_args(arguments)


def main() -> None:
    asked = parse(sys.argv[1:])
    result = asked.result
    Path(result).unlink(missing_ok=True)  # lest it outlast a build that fails
    try:
        toolkit = build(asked.segment, asked.platform, asked.rules, asked.quantize)
    except RuleCrashed as crash:
        print(f"{crash}; building again without it", flush=True)
        # A new process has its memory back.
        os.execv(sys.executable, [sys.executable, *sys.argv, crash.rule])
    check("export_rknn", toolkit.export_rknn(result))
    toolkit.release()
    # Only a board really loads it. The toolkit's load_rknn takes even half a file.
    if RKNN().load_rknn(result) or not is_whole(Path(result)):
        Path(result).unlink(missing_ok=True)
        sys.exit(f"The toolkit wrote {result}, but it is damaged or cut short; see whether the disk is full.")


if __name__ == "__main__":
    main()
