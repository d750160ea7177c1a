"""Optimize as `hailo optimize` does, for an archive that has several inputs. Written by onnxcut."""

import argparse

import numpy as np
from hailo_sdk_client import ClientRunner  # type: ignore[import-not-found,unused-ignore]

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("archive")
parser.add_argument("calibration", help="an .npz file keyed NET/input_layer1, NET/input_layer2, ...")
parser.add_argument("optimized")
parser.add_argument("--model-script")
arguments = parser.parse_args()

runner = ClientRunner(har=arguments.archive)
if arguments.model_script:
    runner.load_model_script(arguments.model_script)
with np.load(arguments.calibration) as arrays:
    runner.optimize(dict(arrays))
runner.save_har(arguments.optimized)
