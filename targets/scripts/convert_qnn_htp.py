"""Compile a float16 context for Qualcomm's NPU: convert_qnn_htp.py IN.onnx OUT.onnx SOC_MODEL HTP_ARCH.

OUT.onnx refers to OUT_qnn.bin, which holds the compiled graphs. Written by onnxcut.
"""

import os
import shutil
import sys
from pathlib import Path

os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")  # read when ONNX Runtime is loaded

import onnx
import onnxruntime  # type: ignore[import-untyped,unused-ignore]
import onnxruntime_qnn  # type: ignore[import-not-found,import-untyped,unused-ignore]

segment, result, soc_model, htp_arch = sys.argv[1:]
context = Path(result)
for old in (context, context.with_name(context.stem + "_qnn.bin")):
    old.unlink(missing_ok=True)  # ONNX Runtime refuses to overwrite them

provider = onnxruntime_qnn.get_ep_name()
onnxruntime.register_execution_provider_library(provider, onnxruntime_qnn.get_library_path())
options = onnxruntime.SessionOptions()
options.add_session_config_entry("ep.context_enable", "1")
options.add_session_config_entry("ep.context_embed_mode", "0")
options.add_session_config_entry("ep.context_file_path", result)
options.add_provider_for_devices(
    [device for device in onnxruntime.get_ep_devices() if device.ep_name == provider],
    {
        "backend_path": onnxruntime_qnn.get_qnn_htp_path(),
        "soc_model": soc_model,
        "htp_arch": htp_arch,
        "enable_htp_fp16_precision": "1",
    },
)
# With the fallback on, a failure of Qualcomm's compiler would end in a session on the CPU.
onnxruntime.InferenceSession(segment, options, enable_fallback=False)
if not context.exists():  # the NPU takes none of the nodes, so the segment runs as it is
    shutil.copyfile(segment, result)

nodes = onnx.load(result, load_external_data=False).graph.node
print("NPU contexts:", sum(node.op_type == "EPContext" for node in nodes))
for node in nodes:
    if node.op_type not in ("EPContext", "Constant"):
        print("left on the CPU:", node.op_type, ascii(node.name))
