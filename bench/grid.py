"""Time `onnxcut run` of the upscaler at 1080x1920, whole and on a grid under 64 MiB, for docs/measurements.md."""

import argparse
import subprocess
import sys
import tempfile
from pathlib import Path

from speed import Bench, Command, measure

# NumPy runs in child processes, since a child's peak memory starts from that of its parent.
MAKE_IMAGE = "import numpy as np, sys; np.save(sys.argv[1], np.random.default_rng(0).random((1, 3, 1080, 1920), 'f'))"
COMPARE = (
    "import numpy as np, sys; whole, grid = (np.load(path)['output'] for path in sys.argv[1:]);"
    "print(f'\\nThe outputs differ by {abs(whole - grid).max() / abs(whole).max():.1e} of their range.')"
)
PLANS = {"whole": ["--segments", "1"], "grid": ["--tile-grid", "--max-memory", "64MiB"]}


def compare_plans(bench: Bench) -> None:
    model = bench.fixture("weights", "upscaler", "upscaler.onnx")
    image = bench.scratch / "image.npy"
    subprocess.run([sys.executable, "-c", MAKE_IMAGE, image], check=True)
    commands: dict[str, Command] = {}
    for name, flags in PLANS.items():
        folder = bench.scratch / name
        measure([bench.onnxcut, "split", model, "--dim", "height=1080", "--dim", "width=1920", "-o", folder, *flags])
        commands[name] = [bench.onnxcut, "run", folder, "--input", f"image={image}", "-o", f"{folder}.npz"]
    bench.compare("`onnxcut run` of the upscaler", commands)
    subprocess.run([sys.executable, "-c", COMPARE, *(bench.scratch / f"{name}.npz" for name in PLANS)], check=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=5)
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        compare_plans(Bench(Path(scratch), args.rounds))


if __name__ == "__main__":
    main()
