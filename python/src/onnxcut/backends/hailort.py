"""Hailo's chips. Written from HailoRT's public source, and NOT RUN on a chip: only against a stand-in."""

from __future__ import annotations

import contextlib
import math
import threading
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from ..errors import SegmentError
from ..folder import Array, Arrays, Segment, Tensor
from ._runtime import import_runtime

# The order of the axes in Hailo's frames. Depth and heads join the features, with the channels fastest.
_FRAME_ORDER = "NHWDGC"


class HailoRT:
    """Runs each segment's .hef file, with float32 streams, on one virtual device whose scheduler switches among them.

    It needs HailoRT 4.18 or later.
    `device_ids` picks the chips, as Device.scan names them; `timeout` is the seconds that one run may take.
    """

    float_bits = 8

    def __init__(self, device_ids: Sequence[str] | None = None, timeout: float = 10) -> None:
        self.device_ids = device_ids
        self.timeout = timeout
        self._lock = threading.Lock()
        self._device: Any = None
        self._users = 0

    def __call__(self, segment: Segment) -> _Runner:
        path = segment.converted(f"work/{segment.name}/{segment.name}.hef")
        hailo = import_runtime("hailo_platform", "install HailoRT 4.18 or later and its Python package from Hailo")
        with contextlib.ExitStack() as held:
            device = self._acquire(hailo)
            held.callback(self._release)
            return _Runner(hailo, segment, device.create_infer_model(str(path)), self.timeout, held)

    def _acquire(self, hailo: Any) -> Any:
        """A chip can be opened only once, so the segments share the device."""
        with self._lock:
            if self._users == 0:
                params = hailo.VDevice.create_params()
                params.scheduling_algorithm = hailo.HailoSchedulingAlgorithm.ROUND_ROBIN
                if self.device_ids:  # given to VDevice itself, they would turn the scheduler off
                    params.device_ids = list(self.device_ids)
                self._device = hailo.VDevice(params)
            self._users += 1
            return self._device

    def _release(self) -> None:
        with self._lock:
            self._users -= 1
            if self._users == 0:
                self._device.release()


class _Runner:
    def __init__(self, hailo: Any, segment: Segment, model: Any, timeout: float, held: contextlib.ExitStack) -> None:
        self._timeout_ms = round(1000 * timeout)
        # Input layers are numbered in the order of the parser's start names, which is that of the inputs.
        self._inputs = {f"{segment.name}/input_layer{k}": tensor for k, tensor in enumerate(segment.inputs, 1)}
        self._outputs = dict(zip(_output_streams(segment, model), segment.outputs, strict=True))
        self._frame_shapes = {}
        for tensors, find_stream in ((self._inputs, model.input), (self._outputs, model.output)):
            for name, tensor in tensors.items():
                stream = find_stream(name)
                stream.set_format_type(hailo.FormatType.FLOAT32)  # else it is uint8, in the chip's own scale
                self._frame_shapes[name] = _checked_shape(segment, tensor, name, stream.shape)
        # Leaving the context destroys the configured model, which must happen before the device is released.
        self._configured = held.enter_context(model.configure())
        held.callback(self._configured.shutdown)
        self._held = held.pop_all()

    def __call__(self, inputs: Arrays) -> Arrays:
        sent = {
            name: _to_frames(tensor, inputs[tensor.name]).reshape(-1, *self._frame_shapes[name])
            for name, tensor in self._inputs.items()
        }
        batch = len(next(iter(sent.values())))
        received = {name: np.empty((batch, *self._frame_shapes[name]), np.float32) for name in self._outputs}
        for frame in range(batch):
            bindings = self._configured.create_bindings(
                input_buffers={name: frames[frame] for name, frames in sent.items()},
                output_buffers={name: frames[frame] for name, frames in received.items()},
            )
            self._run(bindings)
        return {tensor.name: _from_frames(tensor, received[name]) for name, tensor in self._outputs.items()}

    def _run(self, bindings: Any) -> None:
        """HailoRT's own run() returns as usual from a job that failed. Only a callback is told."""
        errors = []
        job = self._configured.run_async([bindings], lambda completion_info: errors.append(completion_info.exception))
        job.wait(self._timeout_ms)
        for error in filter(None, errors):
            raise error

    def close(self) -> None:
        self._held.close()


def _output_streams(segment: Segment, model: Any) -> list[str]:
    """Name the stream of each output. Streams are named after Hailo's own layers, which remember the ONNX nodes."""
    origins = {name: model.hef.get_original_names_from_vstream_name(name) for name in model.output_names}
    matches = [[name for name in origins if node in origins[name]] for node in segment.end_node_names]
    names = [found[0] for found in matches if len(found) == 1]
    if len(set(names)) != len(segment.outputs):  # a node was folded away, or makes several outputs
        names = list(model.hef.get_sorted_output_names())  # these follow the parser's end names
    if len(names) != len(segment.outputs):
        raise _mismatch(segment, f"it has {len(names)} outputs, not {len(segment.outputs)}")
    return names


def _checked_shape(segment: Segment, tensor: Tensor, stream: str, shape: Sequence[int]) -> tuple[int, ...]:
    """Refuse a stream that is laid out otherwise than the plan says, rather than scramble its elements."""
    if not tensor.layout or tensor.shape is None:
        raise _mismatch(segment, f"plan.json has no layout for {tensor.name!r}")
    lengths = dict(zip(tensor.layout, tensor.shape, strict=True))
    if not _fits(lengths, shape):
        raise _mismatch(
            segment, f"its stream {stream} is {list(shape)}, where {tensor.name!r} would be {_frame(lengths)}"
        )
    return tuple(shape)


def _frame(lengths: Mapping[str, int]) -> list[int]:
    return [lengths.get("H", 1), lengths.get("W", 1), math.prod(lengths.get(letter, 1) for letter in "DGC")]


def _fits(lengths: Mapping[str, int], shape: Sequence[int]) -> bool:
    """Whether a stream's shape is that of a tensor's frames. An equal size is not enough."""
    if len(shape) == 1:  # HailoRT gives a vector's features alone
        shape = [1, 1, *shape]
    if len(shape) == 2:  # and a map of one channel without its features
        shape = [*shape, 1]
    # Tokens that were an image's pixels may still be in rows, in the same order.
    if "W" in lengths and "H" not in lengths:
        shape = [1, shape[0] * shape[1], *shape[2:]]
    return list(shape) == _frame(lengths)


def _mismatch(segment: Segment, reason: str) -> SegmentError:
    message = (
        f"the .hef file of {segment.name} does not fit the plan: {reason}. "
        "If it is older than the plan, convert again; else cut elsewhere, or correct its `layout` in plan.json"
    )
    return SegmentError(message, {"segment": segment.name})


def _frame_order(tensor: Tensor) -> list[int]:
    return sorted(range(len(tensor.layout)), key=lambda axis: _FRAME_ORDER.index(tensor.layout[axis]))


def _to_frames(tensor: Tensor, array: Array) -> Array:
    return np.ascontiguousarray(array.transpose(_frame_order(tensor)), np.float32)


def _from_frames(tensor: Tensor, frames: Array) -> Array:
    order, shape = _frame_order(tensor), tensor.shape or ()
    ordered = frames.reshape([shape[axis] for axis in order])
    return np.ascontiguousarray(ordered.transpose(np.argsort(order)))
