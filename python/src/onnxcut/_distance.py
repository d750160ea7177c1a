"""Measure how far a tensor is from the float chain's. This and internal/exec/verify/distance.go must measure alike."""

from __future__ import annotations

import math
from dataclasses import dataclass

import numpy as np

from .folder import Array

_FILLER = -1e8  # a mask's is below this
_STILL_MASKS = -1e4  # float16 makes a filler smaller, or infinite
_FEWEST_ELEMENTS = 8  # of a channel, for it to have a range of its own
_GAP = 16


@dataclass(frozen=True)
class Distance:
    """The figures of the part of a tensor that is worst."""

    cosine: float = 1.0
    error: float = 0.0  # the length of the difference, as a share of the float tensor's length
    stretch: float = 0.0  # by what share the tensor is longer or shorter, which no cosine shows
    whole_cosine: float = 1.0  # with no channels judged apart

    def worse(self, other: Distance) -> Distance:
        return Distance(
            min(self.cosine, other.cosine),
            max(self.error, other.error),
            max(self.stretch, other.stretch),
            min(self.whole_cosine, other.whole_cosine),
        )

    def keeps(self, min_cosine: float) -> bool:
        return self.cosine >= min_cosine and self.stretch <= error_at(min_cosine)


_UNRELATED = Distance(0.0, math.inf, math.inf, 0.0)


def error_at(cosine: float) -> float:
    """The error of a tensor that has the right length, and this cosine."""
    return math.sqrt(2 * (1 - cosine))


def measure(got: Array, wanted: Array) -> Distance:
    """Hold a tensor against another: as a whole, and in the channels of any axis that are far quieter than the rest."""
    if got.shape != wanted.shape:
        return _UNRELATED
    a, b = got.astype(np.float64), wanted.astype(np.float64)
    counts = (b > _FILLER) & (b < math.inf)
    if not np.isfinite(a[counts]).all() or not (a[b <= _FILLER] <= _STILL_MASKS).all():
        return _UNRELATED
    a, b = np.where(counts, a, 0), np.where(counts, b, 0)
    worst = whole = _measure_part(a, b)
    for axis, length in enumerate(b.shape):
        if length < 2 or b.size < _FEWEST_ELEMENTS * length:
            continue
        ranges = np.abs(b).max(axis=tuple(other for other in range(b.ndim) if other != axis))
        if quiet := _quiet_range(ranges):
            worst = worst.worse(_measure_part(a.compress(ranges <= quiet, axis), b.compress(ranges <= quiet, axis)))
    return Distance(worst.cosine, worst.error, worst.stretch, whole.cosine)


def _quiet_range(ranges: Array) -> float:
    """The largest range below the first wide gap, or 0. Channels that hold next to nothing get no verdict."""
    ordered = np.sort(ranges)[::-1]
    lower, next_to_nothing = ordered[1:], min(ordered[0], 1) / 100
    return float(lower[(lower * _GAP <= ordered[:-1]) & (lower > next_to_nothing)].max(initial=0))


def _measure_part(a: Array, b: Array) -> Distance:
    difference, length_a, length_b = (float(np.linalg.norm(np.ravel(v))) for v in (a - b, a, b))
    if difference == 0:
        return Distance()
    if length_b == 0:
        return Distance(0.0, difference, difference)
    cosine = min(float(np.vdot(a, b)) / (length_a * length_b), 1.0) if length_a else 0.0
    return Distance(cosine, difference / length_b, abs(length_a / length_b - 1))
