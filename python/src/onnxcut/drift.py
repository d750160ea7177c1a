"""Check what ships: hold the converted chain against the float one at every cut."""

from __future__ import annotations

import contextlib
import functools
from collections.abc import Container, Iterable, Mapping
from dataclasses import asdict, dataclass, field
from typing import Any

import numpy as np

from ._distance import Distance, error_at, measure
from ._inputs import Sample, check_sample
from ._segment import LoadedSegment
from .backends import Backend, choose, resolve
from .chain import spent_after
from .errors import InputError, SegmentError, UsageError
from .folder import Arrays, Folder, PathLike, Segment, read_folder

_DEFAULT_MIN_COSINE = 0.99


@dataclass(frozen=True)
class CutError:
    """How far one output of a segment is from the float chain's, at the worst of the samples.

    An error is the length of the difference, as a share of the float tensor's length. Channels whose range is far
    smaller than the others' are also measured apart, and the worse figure counts.
    """

    segment: str
    tensor: str
    error: float  # in the converted chain, with what earlier segments have added
    own_error: float  # of this segment alone, given the float chain's inputs
    cosine: float  # in the converted chain
    own_cosine: float = 1.0  # of this segment alone


@dataclass
class Comparison:
    """The errors at every cut and output. Printed, it is a table."""

    tolerance: float
    cuts: list[CutError] = field(default_factory=list)

    @property
    def first_drift(self) -> CutError | None:
        """The first tensor with an error above the tolerance. Later segments may damp it."""
        return next((cut for cut in self.cuts if max(cut.error, cut.own_error) > self.tolerance), None)

    def __str__(self) -> str:
        width = max([len("SEGMENT"), *(len(cut.segment) for cut in self.cuts)])
        lines = [f"{'SEGMENT':{width}}      ERROR  OWN ERROR     COSINE  TENSOR"]
        for cut in self.cuts:
            figures = f"{cut.error:9.2g}  {cut.own_error:9.2g}  {cut.cosine:9.6f}"
            lines.append(f"{cut.segment:{width}}  {figures}  {repr(cut.tensor)[1:-1]}")
        return "\n".join(lines)


class DriftError(SegmentError):
    """The converted chain leaves the float one, and `segment` is to blame. `comparison` has every cut's figures."""

    kind = "drift"
    comparison: Comparison


def compare(
    folder: PathLike,
    samples: Sample | Iterable[Sample] | None = None,
    *,
    backend: str | Backend,
    host: str | Backend | None = None,
    reference: str | Backend = "onnxruntime",
    tolerance: float | None = None,
    min_cosine: float | None = None,
    **options: Any,
) -> Comparison:
    """Run the converted segments beside the .onnx ones, and raise DriftError if an output is below `min_cosine`.

    That is 0.99 by default, and the verdict is that of `onnxcut verify --converted`. With a `tolerance` instead, the
    first tensor at any cut whose error is larger fails.

    `backend`, `host` and `options` are as for Chain, and `reference` runs the .onnx files. Without `samples`, one is
    generated, which will not do for a quantised chain. One segment is loaded at a time.
    """
    if min_cosine is not None and (tolerance is not None or not 0 < min_cosine <= 1):
        raise UsageError("give either a tolerance, or a min_cosine above 0 and at most 1")
    read = read_folder(folder)
    converted = choose(backend, host, options)
    original = resolve(reference, {})
    judge = _Judge(read, tolerance, min_cosine or _DEFAULT_MIN_COSINE)
    wanted = [check_sample(read, sample) for sample in _listed(read, samples)]
    got = [dict(tensors) for tensors in wanted]
    for segment, spent in zip(read.segments, spent_after(read), strict=True):
        with contextlib.closing(LoadedSegment(segment, original)) as loaded:
            for tensors in wanted:
                tensors.update(loaded.run(tensors))
        try:
            alone = _run_converted(segment, converted, got, wanted)
        except SegmentError:  # an earlier segment's wrong values may be what made this one fail
            judge.raise_on_drift(judge.chained)
            raise
        judge.add(segment, got, alone, wanted)
        for tensors in (*got, *wanted):
            for name in spent:
                del tensors[name]
    judge.raise_on_drift(read.outputs)
    return judge.comparison


def _run_converted(segment: Segment, backend: Backend, got: list[Arrays], wanted: list[Arrays]) -> list[Arrays]:
    """Add the segment's outputs to `got`, and return those that it gives on the float chain's inputs."""
    with contextlib.closing(LoadedSegment(segment, backend)) as loaded:
        for tensors in got:  # first, so that a segment draws the random numbers that it drew in the float chain
            tensors.update(loaded.run(tensors))
        return wanted if segment.host else [loaded.run(tensors) for tensors in wanted]


class _Judge:
    """Gathers the figures of each cut, and gives the verdict."""

    def __init__(self, folder: Folder, tolerance: float | None, min_cosine: float) -> None:
        self.folder = folder
        self.by_tolerance = tolerance is not None
        self.min_cosine = min_cosine
        self.comparison = Comparison(error_at(min_cosine) if tolerance is None else tolerance)
        self.chained: dict[str, Distance] = {}

    def add(self, segment: Segment, got: list[Arrays], alone: list[Arrays], wanted: list[Arrays]) -> None:
        for name in (t.name for t in segment.outputs if t.shape is not None and t.dtype != "string"):
            right = [tensors[name] for tensors in wanted]
            if name in self.folder.outputs and any(array.size and (array != array).all() for array in right):
                message = f"segment {segment.name} could not be checked: {name!r} is all NaN; give real samples"
                raise SegmentError(message, {"segment": segment.name})
            chained, own = (
                functools.reduce(Distance.worse, map(measure, [tensors[name] for tensors in results], right))
                for results in (got, alone)
            )
            self.chained[name] = chained
            cut = CutError(segment.name, name, chained.error, own.error, chained.cosine, own.cosine)
            self.comparison.cuts.append(cut)

    def raise_on_drift(self, judged: Container[str]) -> None:
        verdict = self._first_past_tolerance() if self.by_tolerance else self._most_to_blame(judged)
        if verdict is not None:
            cut, message = verdict
            error = DriftError(f"segment {cut.segment} {message}", asdict(cut))
            error.comparison = self.comparison
            raise error

    def _first_past_tolerance(self) -> tuple[CutError, str] | None:
        cut, tolerance = self.comparison.first_drift, self.comparison.tolerance
        if cut is None:
            return None
        if cut.own_error > tolerance:
            cause = f"{cut.own_error:.2g} even on the float chain's inputs; convert it again, or give it more bits"
        else:
            cause = f"{cut.error:.2g}, but only {cut.own_error:.2g} on the float chain's inputs, so errors add up"
        return cut, f"is the first to drift past the tolerance of {tolerance:g}: {cut.tensor!r} is off by {cause}"

    def _most_to_blame(self, judged: Container[str]) -> tuple[CutError, str] | None:
        cuts = [cut for cut in self.comparison.cuts if cut.tensor in judged]
        failed = next((cut for cut in cuts if not self.chained[cut.tensor].keeps(self.min_cosine)), None)
        if failed is None:
            return None
        culprit = max(self._leading_to(failed), key=lambda cut: cut.own_error)
        distance = self.chained[failed.tensor]
        fault = f"has a cosine of {distance.cosine:.4g}, where {self.min_cosine:g} is asked for"
        if distance.cosine >= self.min_cosine:
            fault = f"is too long or too short by {distance.stretch:.2g} of its length"
        remedy = "convert it again, or give it more bits"
        if distance.cosine < self.min_cosine <= distance.whole_cosine:
            remedy = (
                "channels of a small range are lost beside large ones, as a detector's scores are beside its boxes, "
                "so split again with --host-tail (host_tail=True)"
            )
        elif culprit.own_error <= self.comparison.tolerance:
            remedy = "small errors add up, so give it more bits"
        first = self.comparison.first_drift
        role = "is the first to drift, and most" if first and first.segment == culprit.segment else "is most"
        return culprit, (
            f"{role} to blame that {failed.tensor!r} {fault}. On the float chain's inputs, "
            f"its own {culprit.tensor!r} has a cosine of {culprit.own_cosine:.4g}; {remedy}"
        )

    def _leading_to(self, failed: CutError) -> list[CutError]:
        names = {failed.tensor}
        for segment in reversed(self.folder.segments):
            if any(output.name in names for output in segment.outputs):
                names.update(tensor.name for tensor in segment.inputs)
        return [cut for cut in self.comparison.cuts if cut.tensor in names]


def _listed(folder: Folder, samples: Sample | Iterable[Sample] | None) -> list[Sample]:
    if samples is None:
        return [_generated(folder)]
    listed = [samples] if isinstance(samples, Mapping) else list(samples)
    if not listed:
        raise InputError("there are no samples; give at least one, or None to have one generated")
    return listed


def _generated(folder: Folder) -> Sample:
    """Seeded noise for floats. Ones for the rest, which serve as tokens, masks and divisors alike."""
    random = np.random.default_rng(0)
    return {
        name: random.standard_normal(t.shape) if "float" in t.dtype else np.ones(t.shape, t.numpy_type())
        for name, t in folder.inputs.items()
        if t.shape is not None
    }
