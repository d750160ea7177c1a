"""OpenVINO."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from ..folder import Arrays, Segment
from ._runtime import import_runtime


@dataclass(frozen=True)
class OpenVINO:
    """Runs each segment's .xml and .bin files. `config` goes to compile_model; `threads` is for each segment.

    A host segment, and any segment of a folder that is not for OpenVINO and has no .xml, runs from its .onnx file.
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
        request = openvino.Core().compile_model(str(_model_file(segment)), device, config).create_infer_request()

        def run(inputs: Arrays) -> Arrays:
            # Conversion may change a name, but it keeps the order.
            results = request.infer([inputs[tensor.name] for tensor in segment.inputs])
            return {tensor.name: results[position] for position, tensor in enumerate(segment.outputs)}

        return run


def _model_file(segment: Segment) -> Path:
    xml = f"{segment.name}.xml"
    if segment.host or not (segment.target.startswith("openvino") or (segment.folder / xml).exists()):
        return segment.path
    return segment.converted(xml)
