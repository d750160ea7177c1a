"""Run one segment: once, or on each of its slices or windows."""

from __future__ import annotations

import itertools
import threading
from collections.abc import Mapping

import numpy as np

from .backends import Backend, Runner
from .errors import Error, SegmentError
from .folder import Array, Arrays, Segment, Tensor


class LoadedSegment:
    """A segment that its back end has loaded. Whatever the back end raises becomes a SegmentError."""

    def __init__(self, segment: Segment, backend: Backend) -> None:
        self.segment = segment
        self._lock = threading.Lock()  # few runtimes take two calls at once
        try:
            self._runner: Runner | None = backend(segment)
        except Error:
            raise
        except Exception as error:
            raise self._failure(f"cannot be loaded: {error}") from error

    def close(self) -> None:
        with self._lock:
            if hasattr(self._runner, "close"):
                self._runner.close()  # type: ignore[union-attr]
            self._runner = None

    def run(self, tensors: Mapping[str, Array]) -> Arrays:
        """Compute the segment's whole outputs from the whole tensors."""
        segment = self.segment
        with self._lock:
            if not segment.grid:
                return self._run_once({t.name: tensors[t.name] for t in segment.inputs})
            wholes = {t.name: np.empty(t.whole_shape or (), t.numpy_type()) for t in segment.outputs}
            for place in itertools.product(*map(range, segment.grid)):
                results = self._run_once({t.name: _window(t, tensors[t.name], place) for t in segment.inputs})
                for output in segment.outputs:
                    _paste(output, wholes[output.name], results[output.name], place)
            return wholes

    def _run_once(self, inputs: Arrays) -> Arrays:
        if self._runner is None:
            raise self._failure("was closed while in use")
        try:
            results = self._runner(inputs)
        except Exception as error:
            raise self._failure(f"failed: {error}") from error
        if not isinstance(results, Mapping):
            raise self._failure(f"gave a {type(results).__name__}; a back end must return a dict of the outputs")
        return {output.name: self._checked(output, results) for output in self.segment.outputs}

    def _checked(self, output: Tensor, results: Mapping[str, Array]) -> Array:
        if output.name not in results:
            raise self._failure(f"gave {list(results)}, but not its output {output.name!r}")
        if output.shape is None:
            return results[output.name]
        result = np.asarray(results[output.name], output.numpy_type())
        if result.shape != output.shape and not output.bounded:
            raise self._failure(f"gave {output.name!r} as {list(result.shape)}, not {list(output.shape)}")
        return result

    def _failure(self, what: str) -> SegmentError:
        return SegmentError(f"segment {self.segment.name} {what}", {"segment": self.segment.name})


def _window(tensor: Tensor, whole: Array, place: tuple[int, ...]) -> Array:
    """What the run at a place of the grid gets of an input."""
    if not tensor.windows or tensor.shape is None:
        return whole
    where = [slice(None)] * whole.ndim
    for window in tensor.windows:
        start = window.starts[place[window.along]]
        where[window.axis] = slice(start, start + tensor.shape[window.axis])
    return np.ascontiguousarray(whole[tuple(where)])


def _paste(tensor: Tensor, whole: Array, result: Array, place: tuple[int, ...]) -> None:
    """Copy the part of a run's result that is right into the whole output."""
    source = [slice(None)] * whole.ndim
    destination = [slice(None)] * whole.ndim
    for window in tensor.windows:
        start = window.starts[place[window.along]]
        first, end = window.keep[place[window.along]]
        source[window.axis] = slice(first, end)
        destination[window.axis] = slice(start + first, start + end)
    whole[tuple(destination)] = result[tuple(source)]
