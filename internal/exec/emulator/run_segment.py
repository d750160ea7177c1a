"""Run one converted segment for `onnxcut verify --converted`, in its vendor's emulator, simulator or runtime.

The first line of the input is a job in JSON, and is answered by a line once the segment is loaded. Each further line
is followed by the bytes of the segment's inputs. It is answered, for each output, by its type and shape as a line of
JSON, and then its bytes. A failure ends the process, and the last line of its log says why.
"""

from __future__ import annotations

import importlib
import json
import math
import os
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

# The vendors' tools print as they please, so the answers get a descriptor of their own.
answers = os.fdopen(os.dup(1), "wb")
os.dup2(2, 1)

Job = dict[str, Any]
Runner = Callable[[dict[str, Any]], dict[str, Any]]


def need(module: str) -> Any:
    try:
        return importlib.import_module(module)
    except ImportError as error:
        print(error, file=sys.stderr)
        sys.exit(69)  # exitNotInstalled


np = need("numpy")


def qualcomm(job: Job) -> Runner:
    plugin, onnxruntime = need("onnxruntime_qnn"), need("onnxruntime")
    context = Path(job["folder"], job["result"])
    provider = plugin.get_ep_name()
    onnxruntime.register_execution_provider_library(provider, plugin.get_library_path())
    options = onnxruntime.SessionOptions()
    devices = [device for device in onnxruntime.get_ep_devices() if device.ep_name == provider]
    is_emulated = all(device.device.type.name == "CPU" for device in devices)
    if is_emulated and b"onnxcut.shared_weights" in context.read_bytes():  # loading it would crash
        remedy = "verify before --share-weights, or remove the _ctx.onnx files and convert this folder alone"
        print(f"it shares its weights, and Qualcomm's emulator cannot load such a context; {remedy}", file=sys.stderr)
        sys.exit(68)  # exitNeedsChip
    options.add_provider_for_devices(devices, {"backend_path": plugin.get_qnn_htp_path()})
    session = onnxruntime.InferenceSession(context, options, enable_fallback=False)
    read = [value.name for value in session.get_inputs()]
    made = [output["name"] for output in job["outputs"]]
    return lambda inputs: dict(zip(made, session.run(made, {name: inputs[name] for name in read}), strict=True))


def openvino(job: Job) -> Runner:
    config = {"INFERENCE_PRECISION_HINT": "f32"}  # some processors would compute in 16 bits
    model = need("openvino").Core().compile_model(os.path.join(job["folder"], job["result"]), "CPU", config)
    made = [output["name"] for output in job["outputs"]]
    # Conversion may change a name, but it keeps the order.
    return lambda inputs: dict(zip(made, model(list(inputs.values())).to_tuple(), strict=True))


def rknn(job: Job) -> Runner:
    """The simulator cannot load a .rknn file, so the script that made that builds the segment again."""
    script = need("convert_rknn")
    asked = script.parse(job["command"][2:])
    precision, calibration = asked.quantize or (None, None)
    quantize = (precision, os.path.join(job["folder"], calibration)) if calibration else None
    segment = os.path.join(job["folder"], asked.segment)
    simulator: Runner = script.Simulator(segment, asked.platform, asked.rules, quantize)
    return simulator


def read_input(tensor: dict[str, Any]) -> Any:
    content = sys.stdin.buffer.read(math.prod(tensor["shape"]) * np.dtype(tensor["dtype"]).itemsize)
    return np.frombuffer(bytearray(content), tensor["dtype"]).reshape(tensor["shape"])


def write_output(tensor: dict[str, Any], result: Any) -> None:
    array = np.asarray(result, tensor["dtype"])
    if not tensor.get("bounded"):
        array = array.reshape(tensor["shape"])
    answers.write(json.dumps({"dtype": tensor["dtype"], "shape": array.shape}).encode() + b"\n")
    answers.write(array.tobytes())


def main() -> None:
    job = json.loads(sys.stdin.buffer.readline())
    run = {"qnn-htp": qualcomm, "openvino": openvino, "rknn": rknn}[job["vendor"]](job)
    answers.write(b"loaded\n")
    answers.flush()
    while sys.stdin.buffer.readline():
        results = run({tensor["name"]: read_input(tensor) for tensor in job["inputs"]})
        for tensor in job["outputs"]:
            write_output(tensor, results[tensor["name"]])
        answers.flush()


try:
    main()
except Exception as error:
    sys.exit(" ".join(f"{type(error).__name__}: {error}".split()))
