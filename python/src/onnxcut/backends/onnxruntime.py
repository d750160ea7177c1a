"""ONNX Runtime, with any execution provider."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np

from ..errors import NotFoundError
from ..folder import Arrays, Segment
from ._runtime import import_runtime

Provider = str | tuple[str, Mapping[str, Any]]

CPU = "CPUExecutionProvider"
QUALCOMM = "QNNExecutionProvider"

# ONNX's numbers for the types that fill whole bytes, and that ONNX Runtime cannot exchange with NumPy by itself.
_FOREIGN_TYPES = {
    "bfloat16": 16,
    "float8_e4m3fn": 17,
    "float8_e4m3fnuz": 18,
    "float8_e5m2": 19,
    "float8_e5m2fnuz": 20,
}


@dataclass(frozen=True)
class ONNXRuntime:
    """Runs each segment's .onnx file or, with Qualcomm's provider, the context that was compiled from it.

    `providers` are as InferenceSession takes them. On the CPU alone, the results are those of `onnxcut run`: nodes are
    fused only with `optimize`, which changes the rounding and is often faster. `threads` is for each segment.
    """

    providers: Sequence[Provider] = (CPU,)
    threads: int | None = None
    optimize: bool = False

    float_bits: ClassVar[int] = 32

    def __call__(self, segment: Segment) -> Callable[[Arrays], Arrays]:
        ort = import_runtime("onnxruntime", "run `pip install onnxruntime`")
        session = self._open(ort, segment, [CPU] if segment.host else self.providers)
        if any(tensor.dtype in _FOREIGN_TYPES for tensor in (*segment.inputs, *segment.outputs)):
            return lambda inputs: _run_bound(session, segment, inputs)
        names = [output.name for output in segment.outputs]
        return lambda inputs: dict(zip(names, session.run(names, inputs), strict=True))

    def _open(self, ort: Any, segment: Segment, providers: Sequence[Provider]) -> Any:
        providers = [providers] if isinstance(providers, str) else list(providers)
        names = [provider if isinstance(provider, str) else provider[0] for provider in providers]
        path = segment.path
        if QUALCOMM in names and segment.target.startswith("qnn-htp"):
            path = segment.converted(f"{segment.name}_ctx.onnx")
        options = self._session_options(ort, optimize=self.optimize or names != [CPU])
        try:
            session = ort.InferenceSession(str(path), options, providers=providers)
        except Exception:  # a few operators have no kernel until the runtime has simplified them
            options.graph_optimization_level = ort.GraphOptimizationLevel.ORT_ENABLE_BASIC
            session = ort.InferenceSession(str(path), options, providers=providers)
        if names[0] not in session.get_providers():  # ONNX Runtime would go on in silence, on the CPU
            message = f"ONNX Runtime cannot use {names[0]}; this build has {', '.join(ort.get_available_providers())}"
            raise NotFoundError(message, {"kind": "no_runtime"})
        return session

    def _session_options(self, ort: Any, optimize: bool) -> Any:
        options = ort.SessionOptions()
        options.intra_op_num_threads = self.threads or 0
        if not optimize:
            options.graph_optimization_level = ort.GraphOptimizationLevel.ORT_DISABLE_ALL
        # A segment that has had its turn should hold neither its activations' memory nor a core.
        options.enable_cpu_mem_arena = False
        options.add_session_config_entry("session.force_spinning_stop", "1")
        return options


def _run_bound(session: Any, segment: Segment, inputs: Arrays) -> Arrays:
    """Run on buffers of our own, whose bytes ONNX Runtime reads and writes whatever their type."""
    outputs = {tensor.name: np.empty(tensor.shape or (), tensor.numpy_type()) for tensor in segment.outputs}
    binding = session.io_binding()
    for tensors, arrays, bind in (
        (segment.inputs, inputs, binding.bind_input),
        (segment.outputs, outputs, binding.bind_output),
    ):
        for tensor in tensors:
            array = arrays[tensor.name]
            element_type = _FOREIGN_TYPES.get(tensor.dtype, array.dtype.type)
            bind(tensor.name, "cpu", 0, element_type, array.shape, array.ctypes.data)
    session.run_with_iobinding(binding)
    return outputs
