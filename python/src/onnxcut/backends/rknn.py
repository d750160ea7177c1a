"""Rockchip's NPU. Its simulator has been run; a board has not."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np

from ..folder import Array, Arrays, Segment
from ._runtime import import_runtime


@dataclass(frozen=True)
class RKNN:
    """Runs each segment's .rknn file on the board, with rknn-toolkit-lite2. `core_mask` picks the NPU's cores.

    With `simulate`, it runs in the simulator of rknn-toolkit2 instead. That cannot load a .rknn file, so it builds
    the segment again from its .onnx file.
    """

    simulate: bool = False
    core_mask: int | None = None

    float_bits: ClassVar[int] = 16

    def __call__(self, segment: Segment) -> _Runner:
        return _Runner(segment, self._simulator(segment) if self.simulate else self._board(segment))

    def _board(self, segment: Segment) -> Any:
        path = segment.converted(f"{segment.name}.rknn")
        remedy = "install rknn-toolkit-lite2 on the board, or pass simulate=True on a PC"
        runtime = import_runtime("rknnlite.api", remedy).RKNNLite()
        cores = {} if self.core_mask is None else {"core_mask": self.core_mask}
        _check("load_rknn", runtime.load_rknn(str(path)))
        _check("init_runtime", runtime.init_runtime(**cores))
        return runtime

    def _simulator(self, segment: Segment) -> Any:
        toolkit = import_runtime("rknn.api", "run `pip install rknn-toolkit2`").RKNN()
        chip = segment.target.removeprefix("rknn-") if segment.target.startswith("rknn-") else "rk3588"
        _check("config", toolkit.config(target_platform=chip))
        _check("load_onnx", toolkit.load_onnx(str(segment.path)))
        _check("build", toolkit.build(do_quantization=False))
        _check("init_runtime", toolkit.init_runtime())
        return toolkit


@dataclass(frozen=True)
class _Runner:
    segment: Segment
    runtime: Any

    def __call__(self, inputs: Arrays) -> Arrays:
        results = self.runtime.inference(inputs=[_as_rknn_takes(inputs[t.name]) for t in self.segment.inputs])
        if results is None:
            raise RuntimeError("RKNN's inference returned nothing; its log says why")
        pairs = zip(self.segment.outputs, results, strict=True)
        return {tensor.name: np.reshape(result, tensor.shape or ()) for tensor, result in pairs}

    def close(self) -> None:
        self.runtime.release()


def _as_rknn_takes(array: Array) -> Array:
    """RKNN takes every input of rank 4 with its second axis last, image or not. It returns outputs as ONNX has them."""
    return np.ascontiguousarray(array.transpose(0, 2, 3, 1)) if array.ndim == 4 else array


def _check(call: str, status: int | None) -> None:
    if status:
        raise RuntimeError(f"RKNN's {call} failed with status {status}")
