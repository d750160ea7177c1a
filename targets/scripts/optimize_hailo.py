"""Optimize a Hailo archive that has several inputs: optimize_hailo.py IN.har SET.npz OUT.har. Written by onnxcut."""

import sys

import numpy as np
from hailo_sdk_client import ClientRunner  # type: ignore[import-not-found,unused-ignore]

archive, calibration, optimized = sys.argv[1:]
runner = ClientRunner(har=archive)
with np.load(calibration) as arrays:  # keyed NET/input_layer1, NET/input_layer2, ...
    runner.optimize(dict(arrays))
runner.save_har(optimized)
