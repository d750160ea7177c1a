"""Hold the estimate of the qnn-htp, rknn or intel-npu target against its compiler's peak resident memory.

    estimates_npu.py ONNXCUT DIR TARGET PYTHON [MODEL...]

PYTHON is the one that has the compiler. It prints a Markdown table. DIR keeps the segments and each measurement, as
for estimates.py, and needs the models from estimates_export.py.
"""

import json
import statistics
import subprocess
import sys
from pathlib import Path
from typing import Any

from estimates import MIB, ROOT, Case, cases, plan, write_segment

ARGUMENTS = {
    "qnn-htp": ["convert_qnn_htp.py", "out_ctx.onnx", "57", "75"],
    "rknn": ["convert_rknn.py", "out.rknn", "rk3588"],
    "intel-npu": ["convert_intel_npu.py", "out.blob", "4000"],
}
LIMITS = ["prlimit", "--data=9000000000", "--cpu=75"]


FIRST_SET = [
    *cases("vit_l16", "", (0, 24), (2, 8), (1, 3)),
    *cases("bert_base", "batch=1 sequence=128", (0, 4)),
    *cases("bert_base", "batch=1 sequence=512", (13, 14)),
    *cases("bert_base", "batch=4 sequence=512", (3, 14)),
    *cases("bert_base", "batch=16 sequence=512", (3, 14)),
    *cases("gru_encoders", "batch=1", (2, 3)),
    *cases("unet_small", "", (0, 1)),
    *cases("unet_b8", "", (0, 12), (11, 24)),
    *cases("llama_small", "", (0, 1)),
    *cases("yolo_small", "", (0, 1)),
    *cases("upscaler", "height=540 width=960", (0, 1)),
    *cases("vjepa2_long", "", (1, 3)),
    *cases("resnet", "batch=1", (0, 1)),
    *cases("resnet", "batch=8", (0, 3)),
    *cases("efficientnet", "batch=1", (0, 1)),
    *cases("efficientnet", "batch=8", (0, 4)),
    *cases("mobilenet", "batch=1", (0, 1)),
    *cases("mobilenet", "batch=32", (0, 3)),
    *cases("swin", "batch=1", (0, 1)),
    *cases("swin", "batch=8", (0, 3)),
    *cases("whisper", "batch=1", (0, 6)),
    *cases("whisper", "batch=4", (2, 6)),
    *cases("t5", "batch=1", (0, 1)),
    *cases("wav2vec2", "batch=1", (0, 3)),
    *cases("densenet", "batch=1", (0, 1)),
    *cases("mobilevit", "batch=1", (0, 1)),
    *cases("inception", "batch=1", (0, 1)),
    *cases("poolformer", "batch=8", (0, 2)),
    *cases("convnext", "batch=1", (1, 3)),
]
SECOND_SET = [
    *cases("resnext", "batch=1", (0, 1)),
    *cases("resnext", "batch=8", (0, 4)),
    *cases("ghostnet", "batch=1", (0, 1)),
    *cases("ghostnet", "batch=16", (0, 4)),
    *cases("gmlp", "batch=1", (0, 1)),
    *cases("gmlp", "batch=16", (1, 15)),
    *cases("convmixer", "batch=1", (0, 1)),
    *cases("convmixer", "batch=8", (1, 20)),
    *cases("pvt", "batch=1", (0, 1)),
    *cases("pvt", "batch=4", (0, 4)),
]
THIRD_SET = [
    *cases("regnet", "batch=1", (0, 1)),
    *cases("regnet", "batch=8", (0, 4)),
    *cases("xception", "batch=1", (0, 1)),
    *cases("xception", "batch=4", (0, 4)),
    *cases("resmlp", "batch=1", (0, 1)),
    *cases("resmlp", "batch=16", (1, 6)),
    *cases("cait", "batch=1", (0, 1)),
    *cases("cait", "batch=8", (1, 12)),
    *cases("pit", "batch=1", (0, 1)),
    *cases("pit", "batch=8", (1, 6)),
]
# Intel's compiler is slower, so its segments are smaller.
INTEL_FITTED = [
    *cases("vit_l16", "", (1, 24), (2, 8)),
    *cases("bert_base", "batch=1 sequence=128", (0, 14)),
    *cases("bert_base", "batch=1 sequence=512", (13, 14)),
    *cases("bert_base", "batch=4 sequence=512", (3, 14)),
    *cases("llama3_8b", "", (5, 34)),
    *cases("gru_encoders", "batch=1", (2, 3)),
    *cases("unet_small", "", (0, 1)),
    *cases("unet_b8", "", (11, 24)),
    *cases("llama_small", "", (0, 1)),
    *cases("yolo_small", "", (0, 1)),
    *cases("upscaler", "height=540 width=960", (0, 1)),
    *cases("vjepa2_long", "", (1, 3)),
    *cases("resnet50", "height=224 width=224", (0, 1)),
    *cases("mobilenet", "batch=1", (0, 1)),
    *cases("mobilenet", "batch=8", (0, 3)),
    *cases("swin", "batch=1", (0, 3), (2, 3)),
    *cases("regnet", "batch=1", (0, 1)),
    *cases("regnet", "batch=8", (0, 4)),
    *cases("xception", "batch=1", (0, 4), (3, 4)),
    *cases("resmlp", "batch=1", (0, 1)),
    *cases("resmlp", "batch=16", (1, 6)),
    *cases("pit", "batch=1", (0, 1)),
    *cases("pit", "batch=8", (1, 6)),
    *cases("gptj_half", "batch=1", (0, 1), (2, 3)),
    *cases("resnext", "batch=1", (0, 1)),
    *cases("densenet", "batch=1", (0, 1)),
    *cases("ghostnet", "batch=1", (0, 1)),
    *cases("inception", "batch=1", (0, 1)),
]
INTEL_HELD_OUT = [
    *cases("gmlp", "batch=1", (0, 1)),
    *cases("gmlp", "batch=16", (1, 15)),
    *cases("convmixer", "batch=1", (0, 1)),
    *cases("convmixer", "batch=8", (1, 20)),
    *cases("pvt", "batch=1", (0, 1)),
    *cases("pvt", "batch=4", (0, 4)),
    *cases("mobilevit", "batch=1", (0, 1)),
    *cases("mobilevit", "batch=4", (1, 4)),
    *cases("cait", "batch=1", (0, 1)),
    *cases("cait", "batch=8", (1, 12)),
]
FITTED = {"qnn-htp": FIRST_SET + SECOND_SET, "rknn": FIRST_SET, "intel-npu": INTEL_FITTED}
# No constant of the target's estimate was chosen with these in view. Whoever changes one to suit them must hold out
# others.
HELD_OUT = {"qnn-htp": THIRD_SET, "rknn": SECOND_SET, "intel-npu": INTEL_HELD_OUT}


def measure(path: Path, target: str, python: str) -> dict[str, Any]:
    script, *arguments = ARGUMENTS[target]
    command = [*LIMITS, "time", "-f", "%M %U %S", python, str(ROOT / "targets/scripts" / script), str(path)]
    done = subprocess.run([*command, *arguments], input=b"", capture_output=True, cwd=path.parent)  # Wine needs pipes
    kibibytes, user, system = done.stderr.split()[-3:]
    return {"peak": int(kibibytes) * 1024, "seconds": float(user) + float(system), "done": done.returncode == 0}


def compare(onnxcut: str, case: Case, folder: Path, target: str, python: str) -> float | None:
    """Print the row of a case, and return estimate / measurement, or None if the compiler did not finish."""
    path, record = folder / f"{case.name}.onnx", folder / f"{case.name}.{target}.json"
    if not path.exists():
        write_segment(onnxcut, case, folder, path)
    if not record.exists():
        record.write_text(json.dumps(measure(path, target, python)))
    measured = json.loads(record.read_text())
    estimate = plan(onnxcut, path, f"--target={target}", "--segments=1", "--max-memory=1TiB")[0]["memory_bytes"]
    ratio = estimate / measured["peak"] if measured["done"] else None
    cells = [case.model, " ".join(case.dims), f"{case.index + 1} of {case.count}", f"{measured['seconds']:.0f}"]
    cells += [f"{estimate / MIB:,.0f}", f"{measured['peak'] / MIB:,.0f}", f"{ratio:.2f}" if ratio else "did not finish"]
    print("|", " | ".join(cells), "|", flush=True)
    return ratio


def main() -> None:
    onnxcut, directory, target, python, *only = sys.argv[1:]
    folder = Path(directory).resolve()
    folder.mkdir(parents=True, exist_ok=True)
    for title, group in (("Fitted", FITTED[target]), ("Held out", HELD_OUT[target])):
        chosen = [case for case in group if not only or case.model in only]
        if not chosen:
            continue
        print(f"\n| {title} | Dimensions | Segment | CPU s | {target}: estimate | measured | ratio |")
        print("|---|---|---|--:|--:|--:|--:|")
        results = [compare(onnxcut, case, folder, target, python) for case in chosen]
        ratios = [ratio for ratio in results if ratio]
        print(f"\nLeast {min(ratios):.2f}, median {statistics.median(ratios):.2f}, most {max(ratios):.2f}.")


if __name__ == "__main__":
    main()
