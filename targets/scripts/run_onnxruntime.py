"""Load a segment in ONNX Runtime with default options, and run it once on zeros. Written by onnxcut."""

import os
import sys

os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")  # read when ONNX Runtime is loaded

import numpy as np
import onnxruntime  # type: ignore[import-untyped,unused-ignore]

NUMPY_NAMES = {"float": "float32", "double": "float64", "string": "str"}

session = onnxruntime.InferenceSession(sys.argv[1], providers=["CPUExecutionProvider"])
feed = {}
for tensor in session.get_inputs():
    element = tensor.type.removeprefix("tensor(").removesuffix(")")
    # Unlike zeros(), full() touches its pages, so the inputs count as they would in real use.
    feed[tensor.name] = np.full(tensor.shape, 0, NUMPY_NAMES.get(element, element))
session.run(None, feed)
print("ran", sys.argv[1], "in ONNX Runtime", onnxruntime.__version__)
