"""Rockchip's NPU. Its simulator has been run; a board has not."""

from __future__ import annotations

import json
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import ClassVar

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
        if not self.simulate:
            board = _Board(segment, self.core_mask)
            return _Runner(segment, board, board.close)
        import_runtime("rknn.api", "run `pip install rknn-toolkit2`")
        script = import_runtime("_onnxcut_convert_rknn", "install onnxcut with pip, which adds that script")
        chip = segment.target.removeprefix("rknn-") if segment.target.startswith("rknn-") else "rk3588"
        quantize = None if segment.precision in ("", "float16") else (segment.precision, str(segment.calibration))
        simulator = script.Simulator(str(segment.path), chip, [], quantize)
        return _Runner(segment, simulator, simulator.close)


@dataclass(frozen=True)
class _Runner:
    segment: Segment
    run: Callable[[Arrays], Arrays]
    close: Callable[[], None]

    def __call__(self, inputs: Arrays) -> Arrays:
        results = self.run(inputs)
        return {tensor.name: np.reshape(results[tensor.name], tensor.shape or ()) for tensor in self.segment.outputs}


class _Board:
    """The toolkit drops an input that it can fold away, and an output that is constant or equals another."""

    def __init__(self, segment: Segment, core_mask: int | None) -> None:
        path = segment.converted(f"{segment.name}.rknn")
        remedy = "install rknn-toolkit-lite2 on the board, or pass simulate=True on a PC"
        self._runtime = import_runtime("rknnlite.api", remedy).RKNNLite()
        declared = [t.name for t in segment.inputs], [t.name for t in segment.outputs]
        self._inputs, self._outputs = _names_in(path) or declared
        self._dropped = _dropped_outputs(segment, self._outputs)
        cores = {} if core_mask is None else {"core_mask": core_mask}
        _check("load_rknn", self._runtime.load_rknn(str(path)))
        _check("init_runtime", self._runtime.init_runtime(**cores))

    def __call__(self, inputs: Arrays) -> Arrays:
        results = self._runtime.inference(inputs=[_as_rknn_takes(inputs[name]) for name in self._inputs])
        if results is None:
            raise RuntimeError("RKNN's inference returned nothing; its log says why")
        outputs = dict(zip(self._outputs, results, strict=True))
        for name, source in self._dropped.items():
            outputs[name] = np.array(outputs[source] if isinstance(source, str) else source)
        return outputs

    def close(self) -> None:
        self._runtime.release()


def _names_in(path: Path) -> tuple[list[str], list[str]] | None:
    """The inputs and outputs of a .rknn file, from the JSON after its model. None if it has another form."""
    header_size = 64
    with path.open("rb") as file:
        header = file.read(header_size)
        if header[:4] != b"RKNN"[: len(header)]:
            return None
        file.seek(header_size + int.from_bytes(header[16:24], "little"))
        json_size = int.from_bytes(file.read(8), "little")
        if file.tell() + json_size > path.stat().st_size or json_size == 0:
            raise RuntimeError(f"{path.name} is cut short; copy it again, or run `onnxcut convert` again")
        content = file.read(json_size)
    try:
        described = json.loads(content)
        names = [tensor["url"] for tensor in described["norm_tensor"]]
        return names[: described["input_num"]], names[described["input_num"] :]
    except (ValueError, LookupError):
        return None


def _dropped_outputs(segment: Segment, kept: list[str]) -> dict[str, str | Array]:
    """For each output that the toolkit dropped, its twin's name or its constant value. Two float runs tell which."""
    dropped = [t.name for t in segment.outputs if t.name not in kept]
    if not dropped:
        return {}
    session = import_runtime("onnxruntime", "run `pip install onnxruntime`").InferenceSession(str(segment.path))
    names = [t.name for t in segment.outputs]
    runs = [dict(zip(names, session.run(names, _probe(segment, seed)), strict=True)) for seed in (0, 1)]
    sources: dict[str, str | Array] = {}
    for name in dropped:
        twins = [other for other in kept if all(_same(run[name], run[other]) for run in runs)]
        if not twins and not _same(runs[0][name], runs[1][name]):
            raise RuntimeError(f"the .rknn file lacks the output {name!r}; run `onnxcut convert` again")
        sources[name] = twins[0] if twins else runs[0][name]
    return sources


def _probe(segment: Segment, seed: int) -> Arrays:
    """Random floats. Integers may be indices, so they are all 0, or all 1."""
    random = np.random.default_rng(seed)
    return {
        t.name: np.full(t.shape or (), random.standard_normal(t.shape) if "float" in t.dtype else seed, t.numpy_type())
        for t in segment.inputs
    }


def _same(a: Array, b: Array) -> bool:
    return a.tobytes() == b.tobytes()


def _as_rknn_takes(array: Array) -> Array:
    """RKNN takes a scalar as [1], and every input of rank 4 with its second axis last, image or not."""
    return np.ascontiguousarray(array.transpose(0, 2, 3, 1) if array.ndim == 4 else array)


def _check(call: str, status: int | None) -> None:
    if status:
        raise RuntimeError(f"RKNN's {call} failed with status {status}")
