"""Time ResNet-50 as a pipeline of two segments against the whole model, with one thread for each: stream.py [SAMPLES].

It needs the onnxcut package, onnx and onnxruntime, and two idle cores. The weights are random.
"""

import statistics
import sys
import tempfile
import time
from collections.abc import Callable
from typing import Any

import fixtures
import numpy as np
import onnxruntime

import onnxcut
from onnxcut.backends import ONNXRuntime

ROUNDS = 5


def median_seconds(jobs: dict[str, Callable[[], object]]) -> dict[str, float]:
    """The jobs take turns, so that a change in the machine's speed meets them all. The first round only warms up."""
    seconds: dict[str, list[float]] = {name: [] for name in jobs}
    for _ in range(ROUNDS + 1):
        for name, job in jobs.items():
            start = time.perf_counter()
            job()
            seconds[name].append(time.perf_counter() - start)
    return {name: statistics.median(times[1:]) for name, times in seconds.items()}


def repeated(run: Callable[[Any], object], inputs: dict[str, Any], count: int) -> Callable[[], None]:
    def job() -> None:
        for _ in range(count):
            run(inputs)

    return job


def main(count: int, folder: str) -> None:
    model = fixtures.with_weights("resnet50")
    plan = onnxcut.split(model, folder, dim={"height": 224, "width": 224}, segments=2, balance="compute")
    backend = ONNXRuntime(threads=1, optimize=True)
    chain = onnxcut.Chain(folder, backend)
    image = {name: np.ones(tensor.shape or (), np.float32) for name, tensor in chain.inputs.items()}

    options = onnxruntime.SessionOptions()  # the defaults, but for the one thread
    options.intra_op_num_threads = 1
    whole = onnxruntime.InferenceSession(model.SerializeToString(), options)
    jobs: dict[str, Callable[[], object]] = {
        "whole": repeated(lambda inputs: whole.run(None, inputs), image, count),
        "stream": lambda: list(chain.stream([image] * count)),
    }
    inputs: dict[str, Any] = image
    for segment in chain.segments:
        run = backend(segment)
        jobs[segment.name] = repeated(run, inputs, count)
        inputs = run(inputs)

    ms = {name: 1000 * seconds / count for name, seconds in median_seconds(jobs).items()}
    print(f"ONNX Runtime {onnxruntime.__version__}; medians of {ROUNDS} rounds of {count} images")
    print(f"whole model: {ms['whole']:.1f} ms an image")
    stages = [ms[planned["name"]] for planned in plan["segments"]]
    for planned, stage in zip(plan["segments"], stages, strict=True):
        print(f"{planned['name']}: {stage:.1f} ms, {planned['macs'] / 1e9:.2f} G multiply-adds")
    print(f"the slower segment takes {100 * (max(stages) / min(stages) - 1):.0f}% longer than the faster")
    print(f"stream: {ms['stream']:.1f} ms an image, {ms['whole'] / ms['stream']:.2f} times the throughput")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(int(sys.argv[1]) if len(sys.argv) > 1 else 50, scratch)
