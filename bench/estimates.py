"""Hold the estimates of the onnxruntime and openvino targets against the tools' peak resident memory.

    estimates.py ONNXCUT DIR [MODEL...]

Prints a Markdown table. DIR takes about 20 GB of segments, and keeps each measurement, so a second run only asks for
the estimates again. It needs GNU time, 12 GiB of memory, and the models from estimates_export.py in DIR.
"""

import gzip
import json
import math
import os
import statistics
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import onnx

ROOT = Path(__file__).resolve().parent.parent
CORPUS = ROOT / "internal/onnxtest/testdata"
TARGETS = ("onnxruntime", "openvino")
MIB = 1 << 20
PERIOD = 1_048_573  # of the random weights; a prime, so that a compiler finds no two blocks of a matrix equal


@dataclass(frozen=True)
class Case:
    """Segment number `index` of the plan that cuts `model` into `count`."""

    model: str
    count: int
    index: int
    dims: tuple[str, ...] = ()

    @property
    def name(self) -> str:
        return "_".join([self.model, *(d.replace("=", "") for d in self.dims), f"{self.index}of{self.count}"])


def cases(model: str, dims: str, *picks: tuple[int, int]) -> list[Case]:
    return [Case(model, count, index, tuple(dims.split())) for index, count in picks]


FITTED = [
    *cases("vit_l16", "", (0, 24), (3, 12), (1, 4), (0, 1)),
    *cases("bert_base", "batch=1 sequence=128", (0, 4), (0, 1)),
    *cases("bert_base", "batch=4 sequence=512", (0, 6), (1, 3)),
    *cases("bert_base", "batch=16 sequence=512", (3, 14), (13, 14)),
    *cases("gru_encoders", "batch=4", (0, 3), (1, 3), (2, 3), (0, 1)),
    *cases("unet_b8", "", (0, 6), (2, 6), (4, 6), (5, 6), (0, 1)),
    *cases("vjepa2_long", "", (1, 3), (0, 1)),
    *cases("vjepa2_vitl", "", (0, 26), (5, 26), (3, 12)),
    *cases("llama3_8b", "", (0, 34), (5, 34), (33, 34), (3, 16), (2, 7)),
    *cases("resnet", "batch=1", (0, 1)),
    *cases("resnet", "batch=32", (0, 3), (2, 3)),
    *cases("convnext", "batch=1", (0, 1)),
    *cases("convnext", "batch=16", (0, 4), (2, 4)),
    *cases("mixer", "batch=1", (0, 1)),
    *cases("mixer", "batch=32", (1, 6)),
    *cases("efficientnet", "batch=1", (0, 1)),
    *cases("efficientnet", "batch=32", (0, 4), (3, 4)),
    *cases("whisper", "batch=1", (0, 1)),
    *cases("whisper", "batch=12", (2, 6)),
    *cases("wav2vec2", "batch=1", (0, 1)),
    *cases("wav2vec2", "batch=8", (0, 3), (2, 3)),
    *cases("swin", "batch=1", (0, 1)),
    *cases("swin", "batch=32", (0, 3), (2, 3)),
    *cases("mobilenet", "batch=8", (0, 1)),
    *cases("mobilenet", "batch=128", (0, 3), (1, 3)),
    *cases("densenet", "batch=4", (0, 1)),
    *cases("densenet", "batch=32", (0, 4), (2, 4)),
    *cases("vgg", "batch=1", (0, 1)),
    *cases("vgg", "batch=16", (0, 4), (3, 4)),
    *cases("gpt2", "batch=1", (0, 1)),
    *cases("gpt2", "batch=16", (2, 6)),
    *cases("t5", "batch=1", (0, 1)),
    *cases("t5", "batch=16", (0, 3), (2, 3)),
    *cases("regnet", "batch=1", (0, 1)),
    *cases("regnet", "batch=32", (0, 4)),
    *cases("inception", "batch=1", (0, 1)),
    *cases("inception", "batch=32", (2, 4)),
    *cases("poolformer", "batch=1", (0, 1)),
    *cases("poolformer", "batch=64", (0, 4)),
    *cases("pit", "batch=1", (0, 1)),
    *cases("pit", "batch=64", (1, 6)),
    *cases("opt", "batch=1", (0, 1)),
    *cases("opt", "batch=16", (2, 3)),
    *cases("xception", "batch=1", (0, 1)),
    *cases("xception", "batch=32", (0, 4)),
    *cases("mobilevit", "batch=2", (0, 1)),
    *cases("mobilevit", "batch=32", (1, 3)),
    *cases("resmlp", "batch=1", (0, 1)),
    *cases("resmlp", "batch=128", (1, 6)),
    *cases("cait", "batch=1", (0, 1)),
    *cases("cait", "batch=64", (1, 12)),
    *cases("bart", "batch=1", (0, 1)),
    *cases("bart", "batch=32", (2, 3)),
]
# No constant of an estimate was chosen with these in view. Whoever changes one to suit them must hold out others.
HELD_OUT = [
    *cases("resnext", "batch=1", (0, 1)),
    *cases("resnext", "batch=32", (0, 4)),
    *cases("ghostnet", "batch=8", (0, 1)),
    *cases("ghostnet", "batch=128", (0, 4)),
    *cases("gmlp", "batch=1", (0, 1)),
    *cases("gmlp", "batch=128", (1, 15)),
    *cases("convmixer", "batch=1", (0, 1)),
    *cases("convmixer", "batch=32", (1, 20)),
    *cases("pvt", "batch=1", (0, 1)),
    *cases("pvt", "batch=32", (0, 4)),
]


def plan(onnxcut: str, model: Path, *flags: str) -> Any:
    done = subprocess.run([onnxcut, "plan", model, "--json", *flags], check=True, capture_output=True)
    return json.loads(done.stdout)["segments"]


def fill_weights(graph: onnx.GraphProto, segment: Any, folder: Path) -> None:
    """Give random values to the weights of one segment, and leave the rest of the data file a hole."""
    needed, inputs = {t["name"] for t in segment["outputs"]}, {t["name"] for t in segment["inputs"]}
    for node in reversed(graph.node):
        if needed.intersection(node.output) - inputs:
            needed.update(node.input)
    random = np.random.default_rng(0)
    for tensor in graph.initializer:
        where = {entry.key: entry.value for entry in tensor.external_data}
        if where and tensor.name in needed:
            values = (random.random(min(math.prod(tensor.dims), PERIOD), np.float32) + 0.1) / 100
            stored = values.astype(onnx.helper.tensor_dtype_to_np_dtype(tensor.data_type))
            with open(os.open(folder / where["location"], os.O_WRONLY | os.O_CREAT), "wb") as data:
                data.seek(int(where.get("offset", 0)))
                np.resize(stored, math.prod(tensor.dims)).tofile(data)


def write_segment(onnxcut: str, case: Case, folder: Path, path: Path) -> None:
    model, stored = folder / f"{case.model}.onnx", CORPUS / f"{case.model}.onnx.gz"
    if stored.exists():
        model.write_bytes(gzip.decompress(stored.read_bytes()))
    dims = [f"--dim={dim}" for dim in case.dims]
    segment = plan(onnxcut, model, *dims, "--measure=total", f"--segments={case.count}")[case.index]
    if stored.exists():
        fill_weights(onnx.load(model, load_external_data=False).graph, segment, folder)
    ends = [f"--{side}={tensor['name']}" for side in ("inputs", "outputs") for tensor in segment[side]]
    subprocess.run([onnxcut, "extract", model, "-o", path, *dims, *ends], check=True, capture_output=True)


def peak(*command: str | Path) -> int:
    environment = os.environ | {"OPENVINO_TELEMETRY_OPTOUT": "1"}
    done = subprocess.run(["time", "-f", "%M", *command], check=True, capture_output=True, env=environment)
    return int(done.stderr.split()[-1]) * 1024


def measure(path: Path) -> dict[str, int]:
    xml = path.with_suffix(".xml")
    compile_model = "import sys, openvino; openvino.Core().compile_model(sys.argv[1], 'CPU')"
    peaks = {
        "onnxruntime": peak(sys.executable, ROOT / "targets/scripts/run_onnxruntime.py", path),
        "ovc": peak("ovc", path, "--output_model", xml, "--compress_to_fp16=False"),
        "compile_model": peak(sys.executable, "-c", compile_model, xml),
    }
    xml.with_suffix(".bin").unlink()
    return peaks | {"openvino": max(peaks["ovc"], peaks["compile_model"])}


def compare(onnxcut: str, case: Case, folder: Path) -> dict[str, float]:
    """Print the row of a case, and return estimate / measurement for each target."""
    path, record = folder / f"{case.name}.onnx", folder / f"{case.name}.json"
    if not path.exists():
        write_segment(onnxcut, case, folder, path)
    if not record.exists():
        record.write_text(json.dumps(measure(path)))
    measured, ratios = json.loads(record.read_text()), {}
    cells = [case.model, " ".join(case.dims), f"{case.index + 1} of {case.count}"]
    for target in TARGETS:
        estimate = plan(onnxcut, path, f"--target={target}", "--segments=1")[0]["memory_bytes"]
        ratios[target] = estimate / measured[target]
        cells += [f"{estimate / MIB:,.0f}", f"{measured[target] / MIB:,.0f}", f"{ratios[target]:.2f}"]
    print("|", " | ".join(cells), "|", flush=True)
    return ratios


def main() -> None:
    onnxcut, folder, only = sys.argv[1], Path(sys.argv[2]), sys.argv[3:]
    folder.mkdir(parents=True, exist_ok=True)
    for title, group in (("Fitted", FITTED), ("Held out", HELD_OUT)):
        if not (chosen := [case for case in group if not only or case.model in only]):
            continue
        print(f"\n| {title} | Dimensions | Segment |", *(f"{t}: estimate | measured | ratio |" for t in TARGETS))
        print("|---|---|---|" + "--:|" * 3 * len(TARGETS))
        rows = [compare(onnxcut, case, folder) for case in chosen]
        print()
        for target in TARGETS:
            ratios = [row[target] for row in rows]
            print(f"{target}: least {min(ratios):.2f}, median {statistics.median(ratios):.2f}, most {max(ratios):.2f}")


if __name__ == "__main__":
    main()
