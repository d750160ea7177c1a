"""Hold examples/host, which the manual offers as a pattern, against the run command."""

import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import onnxcut

from .models import assert_same, parsed, run_command, sample, stored

HOST = Path(__file__).parents[2] / "examples/host/host.py"


def run_example(folder, inputs):
    np.savez("inputs.npz", **inputs)
    subprocess.run([sys.executable, HOST, folder, "inputs.npz", "outputs.npz"], check=True)
    return dict(np.load("outputs.npz"))


@pytest.mark.parametrize(
    ("name", "options", "field"),
    [
        ("vit_small", {"max_memory": "60KiB", "tile": True}, "runs"),
        ("upscaler", {"dim": {"height": 70, "width": 110}, "max_memory": "2MiB", "tile_grid": True}, "grid"),
    ],
)
def test_it_runs_tiled_segments(name, options, field):
    plan = onnxcut.split(stored(name), "out", **options)
    assert any(field in segment for segment in plan["segments"])
    inputs = sample(onnxcut.Chain("out"))
    assert_same(run_example("out", inputs), run_command("out", inputs), tolerance=1e-4)


def test_an_output_may_be_shorter_than_its_bound():
    model = parsed("g (float[4] x) => (int64[1,n] y) { r = Relu(x) y = NonZero(r) }")
    onnxcut.split(model, "out", segments=2)
    outputs = run_example("out", {"x": np.array([0, 0, 1, 0], np.float32)})
    assert outputs["y"].tolist() == [[2]]
