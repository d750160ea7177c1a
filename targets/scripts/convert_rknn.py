"""Build a float16 RKNN model: convert_rknn.py IN.onnx OUT.rknn PLATFORM. Written by onnxcut."""

import sys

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
