"""Time onnxcut beside cp and its peers, and print the tables of docs/measurements.md.

This file imports only the standard library: a child's peak memory starts from that of its parent.
"""

import argparse
import os
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

HERE = Path(__file__).parent
FOR_HAILO = ["--target", "hailo8", "--max-memory", "16GiB"]
FOR_QUALCOMM = ["--target", "qnn-htp", "--adapt", "--tile", "--max-memory", "1GiB"]
LEAST_PAIRS = 7
Command = list[str | Path]


def measure(command: Command) -> tuple[float, float]:
    """Seconds, and peak resident MiB."""
    os.sync()  # so that no run pays for the writes of the one before
    start = time.perf_counter()
    with subprocess.Popen(command, stdout=subprocess.DEVNULL) as child:
        _, status, usage = os.wait4(child.pid, 0)
    if status:
        sys.exit(f"failed: {command}")
    return time.perf_counter() - start, usage.ru_maxrss / (2**20 if sys.platform == "darwin" else 2**10)


class Bench:
    def __init__(self, scratch: Path, rounds: int, trained: Path | None = None) -> None:
        self.scratch, self.rounds, self.trained = scratch, rounds, trained
        self.onnxcut, self.out = scratch / "onnxcut", scratch / "out"
        subprocess.run(["go", "build", "-o", self.onnxcut, "./cmd/onnxcut"], cwd=HERE.parent, check=True)

    def fixture(self, kind: str, source: str, name: str) -> Path:
        path = self.scratch / name
        if not path.exists():
            subprocess.run([sys.executable, HERE / "fixtures.py", kind, source, path], check=True)
        return path

    def vitl(self) -> Path:
        return self.trained or self.fixture("weights", "vjepa2_vitl", "vjepa2.onnx")

    def afresh(self, command: Command) -> tuple[float, float]:
        """Measure a command, without the output of the one before."""
        shutil.rmtree(self.out, ignore_errors=True)
        self.out.unlink(missing_ok=True)
        return measure(command)

    def compare(self, title: str, commands: dict[str, Command], rounds: int | None = None) -> None:
        """Run the commands in turn, round after round. Ratios are to the first."""
        samples: dict[str, list[tuple[float, float]]] = {name: [] for name in commands}
        for _ in range(rounds or self.rounds):
            for name, command in commands.items():
                samples[name].append(self.afresh(command))
                print("{}: {:.2f} s, {:.0f} MiB".format(name, *samples[name][-1]), file=sys.stderr)
        print(f"\n| {title} | Median | Range | Ratio | Peak memory |\n|---|--:|--:|--:|--:|")
        medians = {name: statistics.median(seconds for seconds, _ in runs) for name, runs in samples.items()}
        for name, runs in samples.items():
            times, memory = zip(*runs, strict=True)
            ratio = medians[name] / next(iter(medians.values()))
            spread = f"{min(times):.2f} to {max(times):.2f} s"
            print(f"| {name} | {medians[name]:.2f} s | {spread} | {ratio:.2f} | {max(memory):,.0f} MiB |", flush=True)

    def ratios(self) -> None:
        """Each split beside a cp of the same file, since the disk's pace drifts. They take turns to go first."""
        model = self.vitl()
        copy: Command = ["cp", model, self.out]
        count = max(self.rounds, LEAST_PAIRS)
        print(f"\n| Against `cp`, {count} pairs | Median ratio | Range | Quickest | Of `cp` | Peak memory |")
        print("|---|--:|--:|--:|--:|--:|")
        for name, flags in {"`onnxcut split`": FOR_HAILO, "`onnxcut split --adapt`": FOR_QUALCOMM}.items():
            split: Command = [self.onnxcut, "split", model, "-o", self.out, *flags]
            self.afresh(copy)  # warms the page cache
            pairs = []
            for turn in range(count):
                if turn % 2:
                    ours, theirs = self.afresh(split), self.afresh(copy)
                else:
                    theirs, ours = self.afresh(copy), self.afresh(split)
                pairs.append((*theirs, *ours))
            copies, _, splits, memory = zip(*pairs, strict=True)
            ratios = [taken / copied for taken, copied in zip(splits, copies, strict=True)]
            print(
                f"| {name} | {statistics.median(ratios):.2f} | {min(ratios):.2f} to {max(ratios):.2f} "
                f"| {min(splits):.2f} s | {min(copies):.2f} s | {max(memory):,.0f} MiB |",
                flush=True,
            )

    def split(self) -> None:
        model, plan = self.vitl(), self.scratch / "plan.json"
        plan.write_bytes(subprocess.check_output([self.onnxcut, "plan", model, "--json", *FOR_HAILO]))
        peer: Command = [sys.executable, HERE / "peers.py"]
        commands: dict[str, Command] = {
            "`cp`": ["cp", model, self.out],
            "`onnxcut split`": [self.onnxcut, "split", model, "-o", self.out, *FOR_HAILO],
            "`onnx.utils.Extractor`": [*peer, "extractor", model, plan, self.out],
            "ONNX GraphSurgeon": [*peer, "graphsurgeon", model, plan, self.out],
        }
        self.compare("V-JEPA2 ViT-L into 24", commands)

    def adapt(self) -> None:
        model = self.vitl()
        commands: dict[str, Command] = {
            "`cp`": ["cp", model, self.out],
            "`onnxcut split --adapt`": [self.onnxcut, "split", model, "-o", self.out, *FOR_QUALCOMM],
            "`onnxcut adapt`": [self.onnxcut, "adapt", model, "-o", self.out],
            "onnxslim": [sys.executable, "-m", "onnxslim", model, self.out],
        }
        self.compare("Rewriting V-JEPA2 ViT-L", commands)
        count = "import onnx, sys; print(f'\\nonnxslim leaves {len(onnx.load(sys.argv[1]).graph.node):,} nodes.')"
        subprocess.run([sys.executable, "-c", count, self.out], check=True)

    def scale(self) -> None:
        commands: dict[str, Command] = {}
        for nodes in (10_000, 100_000, 1_000_000):
            model = self.fixture("deep", str(nodes), f"deep{nodes}.onnx")
            commands[f"{nodes:,} nodes"] = [self.onnxcut, "plan", model, "--max-memory", "256KiB"]
        self.compare("`onnxcut plan`", commands)

    def large(self) -> None:
        model = self.fixture("zeros", "llama3_8b", "llama.onnx")
        commands: dict[str, Command] = {
            "`cp --sparse=never`": ["cp", "--sparse=never", model.with_suffix(".data"), self.out],
            "`onnxcut split`": [self.onnxcut, "split", model, "--segments", "4", "-o", self.out],
        }
        self.compare("Llama 3 8B into 4", commands, rounds=1)
        check = "import onnx, sys; [onnx.checker.check_model(path) for path in sys.argv[1:]]"
        subprocess.run([sys.executable, "-c", check, *self.out.glob("*.onnx")], check=True)
        print("\nThe segments pass onnx.checker.")

    def tiles(self) -> None:
        model = self.vitl()
        sample = self.fixture("input", str(model), "input.npy")
        commands: dict[str, Command] = {}
        for name, flags in {
            "blocks": ["--measure", "total", "--max-memory", "16GiB"],
            "tiles": ["--tile", "--max-memory", "512MiB"],
        }.items():
            folder = self.scratch / name
            measure([self.onnxcut, "split", model, "-o", folder, *flags])
            commands[name] = [self.onnxcut, "run", folder, "--input", f"input={sample}", "-o", f"{folder}.npz"]
        self.compare("`onnxcut run` of V-JEPA2 ViT-L", commands)
        difference = (
            "import numpy as np, sys; a, b = map(np.load, sys.argv[1:]);"
            "[print(f'\\n{k}: they differ by {abs(a[k] - b[k]).max() / abs(a[k]).max():.1e} of the range.') for k in a]"
        )
        results = [self.scratch / f"{name}.npz" for name in commands]
        subprocess.run([sys.executable, "-c", difference, *results], check=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    names = "ratios, split, adapt, scale, large or tiles"
    parser.add_argument("parts", nargs="*", default=["split", "scale"], help=names)
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--vitl", type=Path, help="an export of V-JEPA2 ViT-L, in place of one with random weights")
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        bench = Bench(Path(scratch), args.rounds, args.vitl)
        parts = (bench.ratios, bench.split, bench.adapt, bench.scale, bench.large, bench.tiles)
        by_name = {part.__name__: part for part in parts}
        for name in args.parts:
            by_name[name]()


if __name__ == "__main__":
    main()
