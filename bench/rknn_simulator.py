"""Run one segment of each kind in RKNN's simulator, and compare it with ONNX Runtime.

    rknn_simulator.py FOLDER [SEGMENT...]

Run it with the Python that has rknn-toolkit2, after `onnxcut convert`. Segments are of one kind if they have the same
operators and shapes. The simulator cannot load a .rknn file, so each is built again, as convert_rknn.py built it.
"""

import json
import os
import re
import sys
from pathlib import Path

os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")

import numpy as np
import onnx
import onnxruntime
from rknn.api import RKNN


def kind(path: Path) -> str:
    graph = onnx.load(path, load_external_data=False).graph
    ends = [[dim.dim_value for dim in end.type.tensor_type.shape.dim] for end in (*graph.input, *graph.output)]
    return str((sorted(node.op_type for node in graph.node), sorted(ends)))


def compare(path: Path) -> list[str]:
    """A line for each output, with its largest error as a share of its range, and its cosine."""
    session = onnxruntime.InferenceSession(path, providers=["CPUExecutionProvider"])
    random = np.random.default_rng(0)
    feed = {tensor.name: random.standard_normal(tensor.shape, np.float32) for tensor in session.get_inputs()}
    expected = session.run(None, feed)
    del session

    toolkit = RKNN()
    log = (path.parent / "logs" / f"{path.stem}.convert.log").read_text(errors="replace")
    toolkit.config(target_platform="rk3588", disable_rules=re.findall(r"RKNN's rewrite (\w+) crashed", log))
    if toolkit.load_onnx(str(path)) or toolkit.build(do_quantization=False) or toolkit.init_runtime():
        sys.exit(f"RKNN failed on {path}")
    simulated = toolkit.inference(list(feed.values()), data_format=["nchw"] * len(feed))
    toolkit.release()

    lines = []
    for want, got in zip(expected, simulated, strict=True):
        a, b = want.astype(np.float64).ravel(), got.astype(np.float64).ravel()
        error, cosine = np.abs(a - b).max() / np.ptp(a), a @ b / np.linalg.norm(a) / np.linalg.norm(b)
        lines.append(f"{path.stem} {list(want.shape)}: error {error:.1e} of the range, cosine {cosine:.7f}")
    return lines


def main() -> None:
    folder = Path(sys.argv[1])
    first_of_kind: dict[str, Path] = {}
    for segment in json.loads((folder / "plan.json").read_text())["segments"]:
        if not segment.get("host") and segment["name"] in (sys.argv[2:] or [segment["name"]]):
            first_of_kind.setdefault(kind(folder / segment["file"]), folder / segment["file"])
    for path in first_of_kind.values():
        for line in compare(path):
            print("Result:", line, flush=True)  # among RKNN's own output


if __name__ == "__main__":
    main()
