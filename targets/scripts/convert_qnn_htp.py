"""Compile a float16 context for Qualcomm's NPU: convert_qnn_htp.py IN.onnx OUT.onnx SOC_MODEL HTP_ARCH.

OUT.onnx refers to OUT_qnn.bin, which holds the compiled graphs. Both go if they fail to load. Written by onnxcut.

To share weights, a first call adds `share OTHER.onnx HANDOVER`, and compiles both into its binary. A second call,
for OTHER.onnx, adds `take FIRST_OUT.onnx HANDOVER`. HANDOVER is a folder that lasts from the one to the other.
"""

import json
import os
import shutil
import sys
from pathlib import Path
from typing import Any

os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")  # read when ONNX Runtime is loaded

import onnx
import onnxruntime  # type: ignore[import-untyped,unused-ignore]
import onnxruntime_qnn  # type: ignore[import-not-found,import-untyped,unused-ignore]

SHARED = "onnxcut.shared_weights"  # a key in the metadata of a context


def open_on_npu(model: Path, provider_options: dict[str, str], config: dict[str, str]) -> None:
    options = onnxruntime.SessionOptions()
    for key, value in config.items():
        options.add_session_config_entry(key, value)
    devices = [device for device in onnxruntime.get_ep_devices() if device.ep_name == onnxruntime_qnn.get_ep_name()]
    options.add_provider_for_devices(devices, {"backend_path": onnxruntime_qnn.get_qnn_htp_path(), **provider_options})
    # With the fallback on, a failure of Qualcomm's code would end in a session on the CPU.
    onnxruntime.InferenceSession(model, options, enable_fallback=False)


def binary_of(context: Path) -> Path:
    return context.with_name(context.stem + "_qnn.bin")


def remove(context: Path) -> None:
    context.unlink(missing_ok=True)
    binary_of(context).unlink(missing_ok=True)


def compile_context(segment: Path, context: Path, chip: dict[str, str], sharing: dict[str, str] | None = None) -> None:
    remove(context)  # ONNX Runtime refuses to overwrite it
    config = {"ep.context_enable": "1", "ep.context_embed_mode": "0", "ep.context_file_path": str(context)}
    config.update(sharing or {})
    # The second option has the size of the spill buffer written into the context.
    open_on_npu(segment, {**chip, "enable_htp_fp16_precision": "1", "enable_htp_spill_fill_buffer": "1"}, config)
    if not context.exists():  # the NPU takes none of the nodes, so the segment runs as it is
        shutil.copyfile(segment, context)


def compile_pair(segment: Path, context: Path, chip: dict[str, str], other: Path, handover: Path) -> None:
    """The first session's context gives the binary its name, and the last one's its place."""
    handover.mkdir(exist_ok=True)
    compile_context(other, handover / context.name, chip, {"ep.share_ep_contexts": "1"})
    compile_context(segment, context, chip, {"ep.share_ep_contexts": "1", "ep.stop_share_ep_contexts": "1"})
    if binary_of(context).exists():
        save_shared(onnx.load(context, load_external_data=False), context)


def take_context(segment: Path, context: Path, chip: dict[str, str], first: Path, handover: Path) -> None:
    """A context finds its binary only in its own folder, so that gets a link to the shared one."""
    model = onnx.load(handover / first.name, load_external_data=False)
    if not paths_in(model) or not binary_of(first).exists():  # the NPU takes nothing of one of the two
        compile_context(segment, context, chip)
        return
    remove(context)
    try:
        os.link(binary_of(first), binary_of(context))
    except OSError:  # another disk, or one without links
        shutil.copyfile(binary_of(first), binary_of(context))
    save_shared(model, context)


def paths_in(model: Any) -> list[Any]:
    return [field for node in model.graph.node for field in node.attribute if field.name == "ep_cache_context"]


def save_shared(model: Any, context: Path) -> None:
    for path in paths_in(model):
        path.s = binary_of(context).name.encode()
    model.metadata_props.add(key=SHARED, value="1")
    onnx.save(model, context)


def graph_of(model: Path) -> Any:
    return onnx.load(model, load_external_data=False).graph


def report(context: Path) -> None:
    """Print the lines that `onnxcut convert` reads."""
    nodes = graph_of(context).node
    compiled = [node for node in nodes if node.op_type == "EPContext"]
    print("NPU contexts:", len(compiled))
    for node in nodes:
        if node.op_type not in ("EPContext", "Constant"):
            print("left on the CPU:", node.op_type, json.dumps(node.name))
    spills = [attribute.i for node in compiled for attribute in node.attribute if attribute.name == "max_size"]
    if spills:  # the graphs of one binary share one buffer
        print(f"device memory: {binary_of(context).stat().st_size} bytes of contexts, {max(spills)} of spill buffer")
    sys.stdout.flush()


def check_loads(segment: Path, context: Path, chip: dict[str, str]) -> None:
    """The compiler can succeed, and yet write a context that no session opens."""
    if SHARED.encode() in context.read_bytes():
        print("Not loaded as a check: shared weights crash the emulator.")
        return
    try:
        open_on_npu(context, chip, {})
    except Exception as error:  # ONNX Runtime's errors share no narrower base class
        remove(context)
        sys.exit(f"The compiler wrote {context.name}, but it cannot be loaded: {error}{likely_cause(segment)}")


def likely_cause(segment: Path) -> str:
    graph = graph_of(segment)
    listed = {tensor.name for tensor in graph.initializer} & {value.name for value in graph.input}
    if not listed:
        return ""
    return (
        f"\nThe model lists {len(listed)} of its weights as inputs too, which is known to cause that. "
        "Split it again with --adapt, which makes them constants."
    )


def main() -> None:
    segment, context = Path(sys.argv[1]), Path(sys.argv[2])
    soc_model, htp_arch = sys.argv[3:5]
    chip = {"soc_model": soc_model, "htp_arch": htp_arch}
    onnxruntime.register_execution_provider_library(onnxruntime_qnn.get_ep_name(), onnxruntime_qnn.get_library_path())
    if len(sys.argv) > 5:
        role, other, handover = sys.argv[5:]
        {"share": compile_pair, "take": take_context}[role](segment, context, chip, Path(other), Path(handover))
    else:
        compile_context(segment, context, chip)
    report(context)
    check_loads(segment, context, chip)


if __name__ == "__main__":
    main()
