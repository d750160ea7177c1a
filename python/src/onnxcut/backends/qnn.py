"""Qualcomm's NPU, through the plug-in of onnxruntime-qnn. Its emulator for x86 has been run; a chip has not."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, ClassVar

from ..errors import NotFoundError
from ..folder import Segment
from ._runtime import import_runtime
from .onnxruntime import ONNXRuntime, Provider


@dataclass(frozen=True)
class QNN(ONNXRuntime):
    """Runs the contexts that the qnn-htp target compiled. `provider_options` go to Qualcomm's provider."""

    provider_options: Mapping[str, str] = field(default_factory=dict)

    float_bits: ClassVar[int] = 16

    def _open(self, ort: Any, segment: Segment, providers: Sequence[Provider]) -> Any:
        if segment.host:
            return super()._open(ort, segment, providers)
        context = segment.converted(f"{segment.name}_ctx.onnx")
        plugin = import_runtime("onnxruntime_qnn", "run `pip install onnxruntime-qnn`")
        name = plugin.get_ep_name()
        if not any(device.ep_name == name for device in ort.get_ep_devices()):
            ort.register_execution_provider_library(name, plugin.get_library_path())
        devices = [device for device in ort.get_ep_devices() if device.ep_name == name]
        options = self._session_options(ort, optimize=True)
        if b"onnxcut.shared_weights" in context.read_bytes():  # the key that convert's script puts in its metadata
            # Not by the platform: a Snapdragon also runs Python for x86.
            if all(device.device.type.name == "CPU" for device in devices):
                message = (
                    f"{context} shares its weights, and Qualcomm's emulator cannot load such a context; "
                    "run it on the chip, or remove the _ctx.onnx files and convert this folder alone"
                )
                raise NotFoundError(message, {"kind": "no_runtime"})
            options.add_session_config_entry("ep.share_ep_contexts", "1")  # so that the binary is loaded once
        options.add_provider_for_devices(devices, {"backend_path": plugin.get_qnn_htp_path(), **self.provider_options})
        return ort.InferenceSession(str(context), options)
