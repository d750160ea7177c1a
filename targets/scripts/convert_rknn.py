"""Build a float16 RKNN model: convert_rknn.py IN.onnx OUT.rknn PLATFORM. Written by onnxcut."""

import os
import sys

# Both are read when the toolkit is loaded. At this level its log says where each operator runs.
os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")
os.environ.setdefault("RKNN_LOG_LEVEL", "3")

from rknn.api import RKNN  # type: ignore[import-not-found,unused-ignore]


def check(call: str, status: int | None) -> None:
    if status:
        sys.exit(f"RKNN's {call} failed with status {status}")


segment, result, platform = sys.argv[1:]
toolkit = RKNN()
check("config", toolkit.config(target_platform=platform))
check("load_onnx", toolkit.load_onnx(segment))
check("build", toolkit.build(do_quantization=False))
check("export_rknn", toolkit.export_rknn(result))
toolkit.release()
