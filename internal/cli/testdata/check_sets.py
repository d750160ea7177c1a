"""check_sets.py FOLDER SAMPLES: hold a folder's Hailo calibration sets against Python's onnxruntime."""

import json
import sys
from pathlib import Path

import numpy as np
import onnxruntime as ort

folder, samples = Path(sys.argv[1]), np.load(sys.argv[2])
plan = json.loads((folder / "plan.json").read_text())
options = ort.SessionOptions()
options.graph_optimization_level = ort.GraphOptimizationLevel.ORT_DISABLE_ALL

batches = [sample[None] for sample in samples]
for segment in plan["segments"]:
    stacked = np.concatenate(batches)
    want = stacked.transpose(0, 2, 3, 1) if stacked.ndim == 4 else stacked[:, None]
    np.testing.assert_array_equal(np.load(folder / segment["calibration"]), want, strict=True)
    session = ort.InferenceSession(folder / segment["file"], options)
    batches = [session.run(None, {segment["inputs"][0]["name"]: batch})[0] for batch in batches]
