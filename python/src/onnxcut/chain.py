"""The host: it runs a folder's segments in order, and carries the tensors between them."""

from __future__ import annotations

import contextlib
import functools
import threading
from collections.abc import Generator, Iterable, Mapping
from typing import Any

from ._inputs import Sample, check_sample
from ._pipeline import pipeline
from ._segment import LoadedSegment
from .backends import Backend, choose
from .errors import InputError, UsageError
from .folder import Arrays, Folder, PathLike, Segment, read_folder


class Chain:
    """The segments of a folder, run as the one model that they were cut from. It needs no `onnxcut` command.

    `backend` runs the segments: "onnxruntime", "qnn", "openvino", "rknn", "hailort", or a Backend of your own.
    `options` go to the class of a named one, as in `threads=1`. `host` runs the host segments; by default they go to
    the CPU, in OpenVINO if that is the back end and else in ONNX Runtime.

    All segments are loaded at once and stay so until `close`. With `one_at_a_time`, each is loaded for its turn only.
    """

    def __init__(
        self,
        folder: PathLike,
        backend: str | Backend = "onnxruntime",
        *,
        host: str | Backend | None = None,
        one_at_a_time: bool = False,
        **options: Any,
    ) -> None:
        self._folder = read_folder(folder)
        self.inputs = self._folder.inputs
        self.outputs = self._folder.outputs
        self.segments = self._folder.segments
        self._backend = choose(backend, host, options)
        self._spent = spent_after(self._folder)
        self._one_at_a_time = one_at_a_time
        self._turn = threading.Lock()
        self._closed = False
        self._loaded: list[LoadedSegment] = []
        try:
            for segment in () if one_at_a_time else self.segments:
                self._loaded.append(LoadedSegment(segment, self._backend))
        except BaseException:
            self.close()
            raise

    def run(self, inputs: Sample) -> Arrays:
        """Return the model's outputs by name."""
        tensors = check_sample(self._folder, inputs)
        for segment in self.segments:
            self._advance(segment, tensors)
        return self._results(tensors)

    def stream(self, samples: Iterable[Sample], *, queue_size: int = 2) -> Generator[Arrays, None, None]:
        """Yield the outputs for each sample, in order, with all segments at work on different samples.

        Each segment has a thread, and so has the reading of `samples`. At most `queue_size` samples wait before each.
        An error is raised after the results of the samples before it, and ends every thread, as closing the generator
        does. With `one_at_a_time`, the samples simply run in turn.
        """
        if isinstance(samples, Mapping):
            raise InputError("stream takes an iterable of samples; for one sample, call run")
        if queue_size < 1:
            raise UsageError("queue_size must be at least 1")
        if self._one_at_a_time:
            return (self.run(sample) for sample in samples)
        return self._pipelined(samples, queue_size)

    def close(self) -> None:
        """Release the segments, and any device that they hold."""
        self._closed = True
        with contextlib.ExitStack() as stack:
            for loaded in self._loaded:
                stack.callback(loaded.close)

    def __enter__(self) -> Chain:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _pipelined(self, samples: Iterable[Sample], queue_size: int) -> Generator[Arrays, None, None]:
        checked = (check_sample(self._folder, sample) for sample in samples)
        functions = [functools.partial(self._advance, segment) for segment in self.segments]
        with contextlib.closing(pipeline(checked, functions, queue_size)) as finished:
            for tensors in finished:
                yield self._results(tensors)

    def _advance(self, segment: Segment, tensors: Arrays) -> Arrays:
        """Add a segment's outputs to one sample's tensors, and drop those that nothing needs any more."""
        if self._closed:
            raise UsageError("the chain is closed")
        if self._one_at_a_time:
            with self._turn, contextlib.closing(LoadedSegment(segment, self._backend)) as loaded:
                tensors.update(loaded.run(tensors))
        else:
            tensors.update(self._loaded[segment.index].run(tensors))
        for name in self._spent[segment.index]:
            del tensors[name]
        return tensors

    def _results(self, tensors: Arrays) -> Arrays:
        return {name: tensors[name] for name in self.outputs}


def spent_after(folder: Folder) -> list[list[str]]:
    """For each segment, the tensors that no later one reads and the model does not return."""
    last_use = {t.name: segment.index for segment in folder.segments for t in (*segment.inputs, *segment.outputs)}
    spent: list[list[str]] = [[] for _ in folder.segments]
    for name, index in last_use.items():
        if name not in folder.outputs:
            spent[index].append(name)
    return spent
