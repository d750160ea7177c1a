"""Run a folder of segments, tiled or not, from its plan.json alone: a model for a host program of your own.

Usage: host.py FOLDER INPUTS.npz OUTPUTS.npz
"""

import json
import sys
from pathlib import Path
from typing import Any

import numpy as np
import onnxruntime
from numpy.typing import NDArray

Record = dict[str, Any]
Index = tuple[Any, ...]


def as_grid(segment: Record) -> Record:
    """Describe the equal slices of format 1 as a grid of one dimension, so that one loop runs both formats."""
    for tensor in segment["inputs"] + segment["outputs"]:
        if "axis" not in tensor:
            continue
        runs, axis = segment["runs"], tensor["axis"]
        length = tensor["shape"][axis]
        starts = range(0, runs * length, length)
        segment["grid"] = [runs]
        tensor["whole_shape"] = list(tensor["shape"])
        tensor["whole_shape"][axis] = runs * length
        tensor["windows"] = [{"axis": axis, "along": 0, "starts": starts, "keep": [(0, length)] * runs}]
    return segment


def locate(tensor: Record, run: tuple[int, ...], drop_halo: bool) -> tuple[Index, Index]:
    """Return where a run's tensor lies in the whole one, and which part of itself that is."""
    in_whole = [slice(None)] * len(tensor["shape"])
    in_run = [slice(None)] * len(tensor["shape"])
    for window in tensor.get("windows", []):
        axis, place = window["axis"], run[window["along"]]
        start = window["starts"][place]
        first, end = window["keep"][place] if drop_halo else (0, tensor["shape"][axis])
        in_whole[axis] = slice(start + first, start + end)
        in_run[axis] = slice(first, end)
    return (*in_whole, ...), (*in_run, ...)


def run_segment(folder: Path, segment: Record, tensors: dict[str, NDArray[Any]]) -> None:
    """Feed a segment from tensors, once for each place of its grid, and add its outputs to them."""
    session = onnxruntime.InferenceSession(folder / segment["file"])
    if "grid" not in segment:
        # Keep these results as they come: the plan's shape for a model output may be only a bound.
        names = [tensor["name"] for tensor in segment["outputs"]]
        whole_inputs = {tensor["name"]: tensors[tensor["name"]] for tensor in segment["inputs"]}
        tensors.update(zip(names, session.run(names, whole_inputs), strict=True))
        return
    for tensor in segment["outputs"]:
        tensors[tensor["name"]] = np.empty(tensor["whole_shape"], tensor["dtype"])
    for run in np.ndindex(*segment["grid"]):
        feed = {}
        for tensor in segment["inputs"]:
            in_whole, _ = locate(tensor, run, drop_halo=False)
            feed[tensor["name"]] = tensors[tensor["name"]][in_whole].copy()
        for tensor, result in zip(segment["outputs"], session.run(None, feed), strict=True):
            in_whole, in_run = locate(tensor, run, drop_halo=True)
            tensors[tensor["name"]][in_whole] = result[in_run]


def main() -> None:
    if len(sys.argv) != 4:
        sys.exit(__doc__)
    folder = Path(sys.argv[1])
    plan = json.loads((folder / "plan.json").read_bytes())
    if plan["format"] not in (1, 2):
        sys.exit(f"plan.json has format {plan['format']}, and this program knows only 1 and 2")
    tensors = dict(np.load(sys.argv[2]))
    for segment in plan["segments"]:
        run_segment(folder, as_grid(segment), tensors)
    outputs: Record = {tensor["name"]: tensors[tensor["name"]] for tensor in plan["outputs"]}
    np.savez(sys.argv[3], **outputs)


if __name__ == "__main__":
    main()
