"""Compile a blob for Intel's NPU, with no chip: convert_intel_npu.py IN.onnx OUT.blob PLATFORM.

OUT.blob is left only if it is whole. Written by onnxcut.
"""

import importlib
import os
import sys
from pathlib import Path
from typing import Any

os.environ.setdefault("OPENVINO_TELEMETRY_OPTOUT", "1")  # read when OpenVINO is loaded

# The other kind of compiler is part of the chip's driver.
OWN_COMPILER = {"NPU_COMPILER_TYPE": "PLUGIN"}
WHERE_TO_GET_IT = (
    "On Windows, run `pip install --upgrade openvino`. The wheels for Linux lack the compiler: there, take OpenVINO "
    "2026 or newer as an archive, by Intel's installation guide, and source its setupvars.sh."
)


def core_with_compiler() -> Any:
    try:
        core = importlib.import_module("openvino").Core()
        print("NPU compiler:", core.get_property("NPU", "NPU_COMPILER_VERSION", OWN_COMPILER), flush=True)
    except (ImportError, RuntimeError) as error:
        sys.exit(f"{str(error).strip()}\nThis Python has no OpenVINO with Intel's NPU compiler. {WHERE_TO_GET_IT}")
    return core


def compile_blob(segment: Path, platform: str) -> memoryview:
    # One thread, so that the memory is as estimated on any machine. `onnxcut convert --jobs` uses more cores.
    config = {**OWN_COMPILER, "NPU_PLATFORM": platform, "COMPILATION_NUM_THREADS": 1}
    try:
        compiled = core_with_compiler().compile_model(str(segment), "NPU", config)
    except RuntimeError as error:
        sys.exit(f"Intel's compiler failed on {segment.name}: {str(error).strip()}")
    content: memoryview = compiled.export_model().getbuffer()
    return content


def main() -> None:
    segment, blob, platform = Path(sys.argv[1]), Path(sys.argv[2]), sys.argv[3]
    partial = blob.with_name(blob.name + ".partial")
    blob.unlink(missing_ok=True)  # or an earlier one would pass for the result of a failed run
    try:
        partial.write_bytes(compile_blob(segment, platform))
        partial.replace(blob)
    finally:
        partial.unlink(missing_ok=True)


if __name__ == "__main__":
    main()
