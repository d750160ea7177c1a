"""A folder that `split` wrote, as far as a host needs to know it."""

from __future__ import annotations

import importlib
import json
import os
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .errors import Error, NotFoundError

Array = NDArray[Any]
Arrays = dict[str, Array]
PathLike = str | os.PathLike[str]

NEWEST_FORMAT = 2


@dataclass(frozen=True)
class Window:
    """Where the runs of a segment lie on one axis of a tensor."""

    axis: int
    along: int  # the dimension of the segment's grid that moves the window
    starts: tuple[int, ...]
    keep: tuple[tuple[int, int], ...]  # for an output, the range of each run's result that is right


@dataclass(frozen=True)
class Tensor:
    """An input or output of the model or of a segment. In a tiled segment, `shape` is that of one run."""

    name: str
    dtype: str
    shape: tuple[int, ...] | None  # None for a sequence or a map
    whole_shape: tuple[int, ...] | None
    windows: tuple[Window, ...] = ()
    bounded: bool = False  # the size depends on data, and `shape` only bounds it
    layout: str = ""  # a letter for each axis, as Hailo's tools read them

    def numpy_type(self) -> np.dtype[Any]:
        """The element type. Those that NumPy lacks, such as bfloat16, come from ml_dtypes."""
        if self.dtype == "string":
            return np.dtype(object)
        if self.dtype == "bool" or hasattr(np, self.dtype):
            return np.dtype(self.dtype)
        try:
            extra: np.dtype[Any] = np.dtype(getattr(importlib.import_module("ml_dtypes"), self.dtype))
        except (ImportError, AttributeError):
            raise NotFoundError(f"{self.name!r} is {self.dtype}, which NumPy lacks; install ml_dtypes") from None
        return extra


@dataclass(frozen=True)
class Segment:
    """One sub-model, as a back end gets it."""

    index: int
    name: str
    folder: Path
    path: Path  # its .onnx file
    target: str  # the plan's; empty if there is none
    host: bool
    grid: tuple[int, ...]  # the number of runs along each dimension; empty if it runs once
    inputs: tuple[Tensor, ...]
    outputs: tuple[Tensor, ...]
    end_node_names: tuple[str, ...]
    precision: str = ""  # that `convert` was asked for, such as "w8a8"
    calibration: Path | None = None  # its calibration set

    def converted(self, relative_path: str) -> Path:
        """Find a file that a vendor's tool has made of the segment."""
        path = self.folder / relative_path
        if not path.is_file():
            message = f"{path} is missing; run `onnxcut convert` on the folder, with the target of this back end"
            raise NotFoundError(message, {"segment": self.name})
        return path


@dataclass(frozen=True)
class Folder:
    """The model's ends, and its segments in running order."""

    inputs: dict[str, Tensor]
    outputs: dict[str, Tensor]
    segments: tuple[Segment, ...]


def read_folder(path: PathLike) -> Folder:
    """Read a folder's plan.json, in either format."""
    folder = Path(path).absolute()
    index = folder / "plan.json"
    if not index.is_file():
        raise NotFoundError(f"{index} does not exist; give a folder that `onnxcut split` wrote")
    try:
        plan = json.loads(index.read_bytes())  # given bytes, json detects a BOM and UTF-16
        if plan["format"] > NEWEST_FORMAT:
            raise Error(f"{index} has format {plan['format']}, which this release cannot read; use a newer onnxcut")
        segments = [_segment(folder, plan.get("target", ""), i, entry) for i, entry in enumerate(plan["segments"])]
        read = Folder(
            inputs={entry["name"]: _tensor(entry) for entry in plan["inputs"]},
            outputs={entry["name"]: _tensor(entry) for entry in plan["outputs"]},
            segments=tuple(segments),
        )
        _check_wiring(read)
    except (ValueError, LookupError, TypeError, AttributeError) as error:
        raise Error(f"{index} is not a valid plan: {error!r}; split the model again") from error
    return read


def _segment(folder: Path, target: str, index: int, entry: Mapping[str, Any]) -> Segment:
    for name in (entry["name"], entry["file"]):
        if name.startswith(".") or "/" in name or "\\" in name or ":" in name:
            raise ValueError(f"{name} is not a file in the folder")
    runs = entry.get("runs", 0)
    return Segment(
        index=index,
        name=entry["name"],
        folder=folder,
        path=folder / entry["file"],
        target=target,
        host=entry.get("host", False),
        grid=tuple(entry.get("grid") or ([runs] if runs else [])),
        inputs=tuple(_tensor(tensor, runs) for tensor in entry["inputs"]),
        outputs=tuple(_tensor(tensor, runs) for tensor in entry["outputs"]),
        end_node_names=tuple(entry["end_node_names"]),
        precision=entry.get("precision", ""),
        calibration=folder / "calibration" / Path(entry["calibration"]).name if "calibration" in entry else None,
    )


def _tensor(entry: Mapping[str, Any], runs: int = 0) -> Tensor:
    shape = entry["shape"]
    whole = entry.get("whole_shape", shape)
    windows = [
        Window(w["axis"], w["along"], tuple(w["starts"]), tuple((start, end) for start, end in w.get("keep", ())))
        for w in entry.get("windows", ())
    ]
    if "axis" in entry:  # equal slices are windows that do not overlap
        axis = entry["axis"]
        length = shape[axis]
        whole = [*shape[:axis], length * runs, *shape[axis + 1 :]]
        windows = [Window(axis, 0, tuple(run * length for run in range(runs)), ((0, length),) * runs)]
    return Tensor(
        name=entry["name"],
        dtype=entry["dtype"],
        shape=None if shape is None else tuple(shape),
        whole_shape=None if whole is None else tuple(whole),
        windows=tuple(windows),
        bounded=entry.get("bounded", False),
        layout=entry.get("layout", ""),
    )


def _check_wiring(folder: Folder) -> None:
    available = dict(folder.inputs)
    for segment in folder.segments:
        for tensor in segment.inputs:
            made = available.get(tensor.name)
            if made is None or made.whole_shape != tensor.whole_shape:
                raise ValueError(f"nothing before {segment.name} makes {tensor.name} in the shape that it takes")
        for tensor in segment.outputs:
            _check_coverage(segment, tensor)
            available[tensor.name] = tensor
    for name in folder.outputs:
        if name not in available:
            raise ValueError(f"no segment makes the output {name}")


def _check_coverage(segment: Segment, output: Tensor) -> None:
    """Refuse windows that leave a gap, where a result would hold whatever was in memory."""
    if sorted(window.along for window in output.windows) != list(range(len(segment.grid))):
        raise ValueError(f"{output.name} needs windows for each dimension of the grid of {segment.name}")
    for window in output.windows:
        ranges = sorted((at + first, at + end) for at, (first, end) in zip(window.starts, window.keep, strict=True))
        starts = [first for first, _ in ranges]
        ends = [end for _, end in ranges]
        length = (output.whole_shape or ())[window.axis]
        if len(ranges) != segment.grid[window.along] or [*starts, length] != [0, *ends]:
            raise ValueError(f"the runs of {segment.name} do not cover {output.name} once")
