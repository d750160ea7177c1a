"""The back ends, which load a segment on some runtime. None imports its runtime until it is used."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from typing import Any

from ..errors import UsageError
from ..folder import Array, Arrays, Segment
from .hailort import HailoRT
from .onnxruntime import ONNXRuntime
from .openvino import OpenVINO
from .qnn import QNN
from .rknn import RKNN

__all__ = ["QNN", "RKNN", "Backend", "HailoRT", "ONNXRuntime", "OpenVINO", "Runner"]

Runner = Callable[[Arrays], Mapping[str, Array]]
"""Runs a loaded segment once. It takes and returns arrays with the names, shapes and layouts of the .onnx file.

It must not change its inputs, or reuse the arrays that it returns. If it has a method `close`, that is called last.
"""

Backend = Callable[[Segment], Runner]
"""Loads a segment."""

_BY_NAME: dict[str, Callable[..., Backend]] = {
    "onnxruntime": ONNXRuntime,
    "qnn": QNN,
    "openvino": OpenVINO,
    "rknn": RKNN,
    "hailort": HailoRT,
}


def resolve(backend: str | Backend, options: Mapping[str, Any]) -> Backend:
    """Make a back end of its name and options."""
    if not isinstance(backend, str):
        if options:
            raise UsageError(f"{list(options)} are options of a named back end; give them to the back end itself")
        return backend
    if backend.lower() not in _BY_NAME:
        raise UsageError(f"there is no back end {backend!r}; use one of {', '.join(_BY_NAME)}, or pass your own")
    return _BY_NAME[backend.lower()](**options)


def choose(backend: str | Backend, host: str | Backend | None, options: Mapping[str, Any]) -> Backend:
    """Make the back end for a whole folder, which hands each segment to the chip's or the host's."""
    for_chip = resolve(backend, options)
    if host is not None:
        for_host = resolve(host, {})
    elif isinstance(for_chip, ONNXRuntime | OpenVINO):
        for_host = for_chip  # these two run a host segment on the CPU themselves
    else:
        for_host = ONNXRuntime()
    return lambda segment: for_host(segment) if segment.host else for_chip(segment)
