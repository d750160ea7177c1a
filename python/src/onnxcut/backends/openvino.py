"""OpenVINO. Its CPU has been run; an NPU has not."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from ..errors import NotFoundError
from ..folder import Arrays, Segment
from ._runtime import import_runtime


@dataclass(frozen=True)
class OpenVINO:
    """Runs each segment's .xml and .bin files. `config` goes to compile_model; `threads` is for each segment.

    The device "NPU" loads the blobs of a folder for intel-npu. A host segment, and any other segment of a folder that
    is not for OpenVINO and has no .xml, runs from its .onnx file.
    """

    device: str = "CPU"
    config: Mapping[str, Any] = field(default_factory=dict)
    threads: int | None = None

    @property
    def float_bits(self) -> int:
        return 32 if self.device == "CPU" and "INFERENCE_PRECISION_HINT" not in self.config else 16

    def __call__(self, segment: Segment) -> Callable[[Arrays], Arrays]:
        openvino = import_runtime("openvino", "run `pip install openvino`")
        device = "CPU" if segment.host else self.device
        config: dict[str, Any] = {}
        if device == "CPU":
            # Some processors would compute in 16 bits, and pinning would put every segment on the same cores.
            config = {"INFERENCE_PRECISION_HINT": "f32", "ENABLE_CPU_PINNING": False}
            config["INFERENCE_NUM_THREADS"] = self.threads or 0
        if not segment.host:
            config.update(self.config)
        request = _load(openvino.Core(), segment, device, config).create_infer_request()

        def run(inputs: Arrays) -> Arrays:
            # Conversion may change a name, but it keeps the order.
            results = request.infer([inputs[tensor.name] for tensor in segment.inputs])
            return {tensor.name: results[position] for position, tensor in enumerate(segment.outputs)}

        return run


def _load(core: Any, segment: Segment, device: str, config: Mapping[str, Any]) -> Any:
    if not (device.startswith("NPU") and segment.target.startswith("intel-npu")):
        return core.compile_model(str(_model_file(segment)), device, config)
    blob = segment.converted(f"{segment.name}.blob")
    if not any(name.startswith("NPU") for name in core.available_devices):
        message = "OpenVINO finds no NPU, and nothing else runs a blob; on a machine with one, install Intel's driver"
        raise NotFoundError(message, {"kind": "no_runtime"})
    return core.import_model(blob.read_bytes(), device, config)


def _model_file(segment: Segment) -> Path:
    xml = f"{segment.name}.xml"
    if segment.host or not (segment.target.startswith("openvino") or (segment.folder / xml).exists()):
        return segment.path
    return segment.converted(xml)
