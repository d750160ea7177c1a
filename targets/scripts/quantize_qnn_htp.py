"""Quantise a segment for Qualcomm's NPU: quantize_qnn_htp.py IN.onnx OUT.onnx w8a8|w8a16 CALIBRATION_SET.

This is ONNX Runtime's recipe, with each tensor's least and greatest value. OUT.onnx takes and gives floats, under the
same names, and keeps the opset, so that segments of any precision can be joined. Written by onnxcut.
"""

import contextlib
import itertools
import math
import os
import sys
import tempfile
import zipfile
from collections.abc import Iterator
from pathlib import Path
from types import SimpleNamespace
from typing import IO, Any

os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")  # read when ONNX Runtime is loaded

import numpy as np
import onnx
import onnxruntime  # type: ignore[import-untyped,unused-ignore]
from onnxruntime import quantization
from onnxruntime.quantization import fusions, onnx_model  # type: ignore[import-untyped,unused-ignore]
from onnxruntime.quantization.execution_providers import qnn  # type: ignore[import-untyped,unused-ignore]

ACTIVATIONS = {"w8a8": quantization.QuantType.QUInt8, "w8a16": quantization.QuantType.QUInt16}


def rows(file: IO[bytes], shape: list[int]) -> Iterator[Any]:
    """Read an .npy file one sample at a time. A mapped file would stay in memory."""
    is_first_version = np.lib.format.read_magic(file) == (1, 0)
    read_header = np.lib.format.read_array_header_1_0 if is_first_version else np.lib.format.read_array_header_2_0
    stacked, _, dtype = read_header(file)
    for _ in range(stacked[0]):
        yield np.frombuffer(file.read(math.prod(shape) * dtype.itemsize), dtype).reshape(shape)


def samples(path: Path, shapes: dict[str, list[int]]) -> Iterator[dict[str, Any]]:
    with contextlib.ExitStack() as stack:
        if path.suffix == ".npz":
            archive = stack.enter_context(zipfile.ZipFile(path))
            files = [stack.enter_context(archive.open(f"{name}.npy")) for name in shapes]
        else:
            files = [stack.enter_context(path.open("rb"))]
        for arrays in zip(*map(rows, files, shapes.values()), strict=True):
            yield dict(zip(shapes, arrays, strict=True))


def preprocess(segment: Path, prepared: Path, is_large: bool) -> None:
    """Fuse what is spelled out, since each tensor inside a GELU or a LayerNorm would be rounded."""
    model = onnx.load(segment)
    del model.metadata_props[:]  # ONNX Runtime 1.32 crashes on any
    is_changed = qnn.qnn_preprocess_model(model, prepared, save_as_external_data=True, all_tensors_to_one_file=True)
    del model
    editor = onnx_model.ONNXModel(onnx.load(prepared if is_changed else segment))
    fusions.FusionLayerNormalization(editor).apply()  # the recipe wants opset 17 for this, but the compiler does not
    used = {"", "ai.onnx", *(node.domain for node in editor.nodes())}
    for entry in [entry for entry in editor.model.opset_import if entry.domain not in used]:
        editor.model.opset_import.remove(entry)  # ONNX Runtime lists all that it knows
    editor.save_model_to_file(str(prepared), is_large)


def channel_axis(node: Any, weight: Any) -> int | None:
    """The axis of a layer's weight that counts its outputs."""
    if node.op_type == "Gemm":
        return 0 if any(attribute.name == "transB" and attribute.i for attribute in node.attribute) else 1
    if node.op_type == "MatMul" and len(weight.dims) == 2:
        return 1
    return 0 if node.op_type == "Conv" else None


def weights_by_channel(graph: Any) -> dict[str, list[dict[str, Any]]]:
    """Give each output of a layer its own scale. The recipe's own switch for that leaves a LayerNorm on the CPU."""
    weights = {tensor.name: tensor for tensor in graph.initializer if tensor.data_type == onnx.TensorProto.FLOAT}
    axes: dict[str, set[int | None]] = {}
    for node in graph.node:
        for position, name in enumerate(node.input):
            if name in weights:
                axes.setdefault(name, set()).add(channel_axis(node, weights[name]) if position == 1 else None)
    signed = {"quant_type": quantization.QuantType.QInt8, "symmetric": True}
    return {name: [{**signed, "axis": axis}] for name, found in axes.items() for axis in (0, 1) if found == {axis}}


def open_frugally(model: Path) -> Any:
    """In the default order all layers run before any range is taken, so every activation is held at once."""
    options = onnxruntime.SessionOptions()
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    options.execution_order = onnxruntime.ExecutionOrder.PRIORITY_BASED  # with no priorities, that of the file
    options.enable_cpu_mem_arena = False
    options.enable_mem_pattern = False
    return onnxruntime.InferenceSession(model, options, providers=["CPUExecutionProvider"])


def measure_ranges(prepared: Path, calibration: Path, shapes: dict[str, list[int]], config: Any) -> Any:
    augmented = prepared.with_name("augmented.onnx")
    calibrator = quantization.MinMaxCalibrater(
        prepared, config.op_types_to_quantize, str(augmented), use_external_data_format=config.use_external_data_format
    )
    calibrator.augment_graph()
    calibrator.model = None  # the session has the weights
    calibrator.infer_session = open_frugally(augmented)
    for sample in samples(calibration, shapes):  # it holds the figures of all that one call gives it
        calibrator.collect_data(SimpleNamespace(get_next=itertools.chain([sample], [None]).__next__))
    return calibrator.compute_data()


def refuse_masks(ranges: Any) -> None:
    """A mask's filler leaves no steps for the scores, and nothing later would say so."""
    for name, found in ranges.data.items():
        if (least := found.range_value[0].min()) <= -1e8:
            sys.exit(
                f"{name!r} reaches {least:g}, which integers cannot span. If that is an attention mask, "
                "split again with --pass mask-floor; else keep this segment in float16."
            )


def quantize(segment: Path, result: Path, precision: str, calibration: Path, scratch: Path) -> None:
    header = onnx.load(segment, load_external_data=False)
    shapes = {value.name: [d.dim_value for d in value.type.tensor_type.shape.dim] for value in header.graph.input}
    for tensor in header.graph.initializer:
        shapes.pop(tensor.name, None)
    is_large = any(tensor.external_data for tensor in header.graph.initializer)
    opset = next(entry.version for entry in header.opset_import if entry.domain in ("", "ai.onnx"))
    del header

    prepared = scratch / "prepared.onnx"
    preprocess(segment, prepared, is_large)
    model = onnx.load(prepared, load_external_data=False)
    # The weights are unsigned: with int8 scales, every LayerNorm stays on the CPU.
    config = qnn.get_qnn_qdq_config(
        model,
        None,
        activation_type=ACTIVATIONS[precision],
        init_overrides=weights_by_channel(model.graph),
        add_qtype_converts=False,
    )
    del model
    if opset < 13:  # the standard's operators have no axis yet
        config.extra_options["UseQDQContribOps"] = True
    ranges = measure_ranges(prepared, calibration, shapes, config)
    refuse_masks(ranges)

    # quantize_static would do this too, but it raises the opset, and holds three copies of the weights.
    quantizer = quantization.QDQQuantizer(
        quantization.quant_utils.load_model_with_shape_infer(prepared),
        per_channel=False,
        reduce_range=False,
        weight_qType=config.weight_type,
        activation_qType=config.activation_type,
        tensors_range=ranges,
        nodes_to_quantize=[],
        nodes_to_exclude=[],
        op_types_to_quantize=config.op_types_to_quantize,
        extra_options=config.extra_options,
    )
    quantizer.quantize_model()
    quantizer.model.save_model_to_file(str(result), is_large)


def main() -> None:
    segment, result, precision, calibration = sys.argv[1:]
    for stale in (result, f"{result}.data"):  # lest it outlast a failure, or be appended to
        Path(stale).unlink(missing_ok=True)
    with tempfile.TemporaryDirectory() as scratch:
        quantize(Path(segment), Path(result), precision, Path(calibration), Path(scratch))


if __name__ == "__main__":
    main()
