"""Check what ships: hold the converted chain against the float one at every cut."""

from __future__ import annotations

import contextlib
import math
from collections.abc import Iterable, Mapping
from dataclasses import asdict, dataclass, field
from typing import Any

import numpy as np

from ._inputs import Sample, check_sample
from ._segment import LoadedSegment
from .backends import Backend, choose, resolve
from .chain import spent_after
from .errors import InputError, SegmentError
from .folder import Array, Arrays, Folder, PathLike, Segment, read_folder

# The relative error that a width of float explains. At 8 bits, 0.15 is a cosine of 0.99.
_TOLERANCES = {32: 1e-4, 16: 2e-2, 8: 0.15}


@dataclass(frozen=True)
class CutError:
    """How far one output of a segment is from the float chain's, at the worst of the samples.

    An error is the length of the difference, as a share of the float tensor's length.
    """

    segment: str
    tensor: str
    error: float  # in the converted chain, with what earlier segments have added
    own_error: float  # of this segment alone, given the float chain's inputs
    cosine: float  # in the converted chain


@dataclass
class Comparison:
    """The errors at every cut and output. Printed, it is a table."""

    tolerance: float
    cuts: list[CutError] = field(default_factory=list)

    @property
    def first_drift(self) -> CutError | None:
        """The first tensor with an error above the tolerance."""
        return next((cut for cut in self.cuts if max(cut.error, cut.own_error) > self.tolerance), None)

    def __str__(self) -> str:
        width = max([len("SEGMENT"), *(len(cut.segment) for cut in self.cuts)])
        lines = [f"{'SEGMENT':{width}}      ERROR  OWN ERROR     COSINE  TENSOR"]
        for cut in self.cuts:
            figures = f"{cut.error:9.2g}  {cut.own_error:9.2g}  {cut.cosine:9.6f}"
            lines.append(f"{cut.segment:{width}}  {figures}  {repr(cut.tensor)[1:-1]}")
        return "\n".join(lines)


class DriftError(SegmentError):
    """The converted chain leaves the float one at `segment`. `comparison` has the figures of every cut."""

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
    **options: Any,
) -> Comparison:
    """Run the converted segments beside the .onnx ones, and raise DriftError for the first that drifts.

    `backend`, `host` and `options` are as for Chain, and `reference` runs the .onnx files. Without `samples`, one is
    generated, which will not do for a quantised chain. The default `tolerance` follows the narrowest float in use.
    One segment is loaded at a time.
    """
    read = read_folder(folder)
    for_chip = resolve(backend, options)
    converted = choose(for_chip, host, {})
    original = resolve(reference, {})
    comparison = Comparison(_default_tolerance(read, for_chip) if tolerance is None else tolerance)
    wanted = [check_sample(read, sample) for sample in _listed(read, samples)]
    got = [dict(tensors) for tensors in wanted]
    for segment, spent in zip(read.segments, spent_after(read), strict=True):
        with contextlib.closing(LoadedSegment(segment, original)) as loaded:
            for tensors in wanted:
                tensors.update(loaded.run(tensors))
        comparison.cuts += _run_converted(segment, converted, got, wanted, comparison)
        for tensors in (*got, *wanted):
            for name in spent:
                del tensors[name]
    _raise_on_drift(comparison)
    return comparison


def _run_converted(
    segment: Segment, backend: Backend, got: list[Arrays], wanted: list[Arrays], so_far: Comparison
) -> list[CutError]:
    try:
        with contextlib.closing(LoadedSegment(segment, backend)) as loaded:
            alone = [loaded.run(tensors) for tensors in wanted]
            for tensors in got:
                tensors.update(loaded.run(tensors))
    except SegmentError:
        _raise_on_drift(so_far)  # an earlier segment's wrong values may be what made this one fail
        raise
    cuts = []
    for name in (t.name for t in segment.outputs if t.shape is not None and t.dtype != "string"):
        chained = [_distance(mine[name], right[name]) for mine, right in zip(got, wanted, strict=True)]
        own = [_distance(mine[name], right[name]) for mine, right in zip(alone, wanted, strict=True)]
        cuts.append(
            CutError(
                segment=segment.name,
                tensor=name,
                error=max(error for error, _ in chained),
                own_error=max(error for error, _ in own),
                cosine=min(cosine for _, cosine in chained),
            )
        )
    return cuts


def _distance(got: Array, wanted: Array) -> tuple[float, float]:
    """The relative error and the cosine. NaN and infinity must be where the float chain has them."""
    if got.shape != wanted.shape:
        return math.inf, 0.0
    a, b = got.astype(np.float64).ravel(), wanted.astype(np.float64).ravel()
    finite = np.isfinite(b)
    if not np.isfinite(a[finite]).all() or not np.array_equal(a[~finite], b[~finite], equal_nan=True):
        return math.inf, 0.0
    a, b = a[finite], b[finite]
    difference, length_a, length_b = (float(np.linalg.norm(v)) for v in (a - b, a, b))
    if difference == 0:
        return 0.0, 1.0
    if length_a == 0 or length_b == 0:
        return difference / (length_b or 1), 0.0
    return difference / length_b, float(a @ b) / (length_a * length_b)


def _raise_on_drift(comparison: Comparison) -> None:
    cut = comparison.first_drift
    if cut is None:
        return
    if cut.own_error > comparison.tolerance:
        cause = f"{cut.own_error:.2g} even on the float chain's inputs; convert it again, or give it more bits"
    else:
        cause = f"{cut.error:.2g}, but only {cut.own_error:.2g} on the float chain's inputs, so errors add up to here"
    message = (
        f"segment {cut.segment} is the first to drift past the tolerance of {comparison.tolerance:g}: "
        f"{cut.tensor!r} is off by {cause}"
    )
    error = DriftError(message, asdict(cut))
    error.comparison = comparison
    raise error


def _default_tolerance(folder: Folder, backend: Backend) -> float:
    """A back end of the user's own may say `float_bits` too."""
    halves = any(t.dtype.endswith("float16") for s in folder.segments for t in (*s.inputs, *s.outputs))
    rounds_weights = folder.segments[0].target == "openvino-npu"
    bits = min(getattr(backend, "float_bits", 32), 16 if halves or rounds_weights else 32)
    return _TOLERANCES[32 if bits >= 32 else 16 if bits >= 16 else 8]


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
