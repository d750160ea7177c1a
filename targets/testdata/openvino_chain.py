"""Run the converted segments of a folder in OpenVINO, against the original in ONNX Runtime. Prints the error."""

import json
import sys
from pathlib import Path

import numpy as np
import onnxruntime  # type: ignore[import-untyped,unused-ignore]
import openvino  # type: ignore[import-untyped,unused-ignore]

folder = Path(sys.argv[1])
plan = json.loads((folder / "plan.json").read_text())
random = np.random.default_rng(0)
feed = {
    t["name"]: (random.normal(size=t["shape"]) if "float" in t["dtype"] else np.ones(t["shape"])).astype(t["dtype"])
    for t in plan["inputs"]
}
values = dict(feed)
for segment in plan["segments"]:
    compiled = openvino.Core().compile_model(
        folder / f"{segment['name']}.xml", "CPU", {"INFERENCE_PRECISION_HINT": "f32"}
    )
    results = compiled({t["name"]: values[t["name"]] for t in segment["inputs"]})
    values |= {t["name"]: results[t["name"]] for t in segment["outputs"]}
names = [t["name"] for t in plan["outputs"]]
wanted = onnxruntime.InferenceSession(folder / plan["model"]).run(names, feed)
print(np.max([np.abs(values[n] - w).max() / np.abs(w).max() for n, w in zip(names, wanted, strict=True)]))
