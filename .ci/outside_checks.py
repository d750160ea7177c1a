"""Hold a built onnxcut against the independent checks: outside_checks.py BINARY CHECKS_FOLDER NEWEST_PYTHON.

NEWEST_PYTHON has the newest onnx package, whose operator tests are checked too, and Qualcomm's compiler.
"""

import csv
import json
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import partial
from pathlib import Path

SMALL = {
    "vjepa2_small": [],
    "vit_small": [],
    "llama_small": [],
    "bert_small": ["--dim=batch=2", "--dim=sequence=24"],
    "gru_small": ["--dim=batch=4"],
    "unet_small": [],
}
TILED = {"vjepa2_long": "32MiB", "unet_small": "640KiB"}
BUILT_CASES = (
    "faults",
    "adapt",
    "placement",
    "tiling",
    "balance",
    "hailo",
    "hailo_probes",
    "soundness",
    "planner",
    "laptops",
)
QUALCOMM_CASES = ("chip", "integer")

Result = tuple[str, str | None]  # what was checked, and what is wrong with it


@dataclass(frozen=True)
class Case:
    model: Path
    flags: list[str]
    expect: str = "split"  # or "refuse", or "either"


def python(script: Path, *args: str | Path, interpreter: str = sys.executable) -> subprocess.CompletedProcess[str]:
    return subprocess.run([interpreter, "-B", script, *args], capture_output=True, text=True, check=False)


def cases(checks: Path, scratch: Path) -> Iterator[Case]:
    for name in {*SMALL, *TILED}:
        python(
            checks / "tools/inflate.py", checks / f"models/{name}.onnx.gz", scratch / f"{name}.onnx"
        ).check_returncode()
    for name, dims in SMALL.items():
        yield Case(scratch / f"{name}.onnx", [*dims, "--segments=3"])
    for name, cap in TILED.items():
        yield Case(scratch / f"{name}.onnx", ["--tile", f"--max-memory={cap}"])
    python(checks / "tools/edge_cases.py", scratch / "edge").check_returncode()
    for path in sorted((scratch / "edge").glob("*.onnx")):
        yield Case(path, ["--segments=2", "--cuts=any"])
    with (checks / "public/cases.tsv").open(newline="") as table:
        for row in csv.DictReader(table, delimiter="\t"):
            whole = row["expect"] == "whole"
            flags = [*(f"--dim={dim}" for dim in row["dims"].split()), f"--segments={1 if whole else 2}"]
            yield Case(checks / "public" / row["file"], flags, "split" if whole else row["expect"])


def fault(binary: str, checks: Path, case: Case) -> str | None:
    with tempfile.TemporaryDirectory() as scratch:
        out = Path(scratch) / "out"
        command = [binary, "split", str(case.model), "-o", str(out), "--json", *case.flags]
        split = subprocess.run(command, capture_output=True, text=True, check=False)
        if split.returncode == 0 and case.expect != "refuse":
            checked = python(checks / "tools/check_split.py", case.model, out)
            return checked.stderr if checked.returncode else None
        if split.returncode in (1, 3) and case.expect != "split":
            named = json.loads(split.stdout)["error"].get("nodes") and not out.exists()
            return None if named else f"the refusal names no node, or left a folder: {split.stderr}"
        return f"exit {split.returncode}: {split.stderr}"


def scripted_checks(binary: str, checks: Path, newest_python: str) -> list[Callable[[], Result]]:
    """The checks that are scripts of their own, each of which ends in a line that sums it up."""

    def check(name: str, script: Path, *args: str, interpreter: str = sys.executable) -> Result:
        done = python(script, binary, *args, interpreter=interpreter)
        print(f"{name}: {''.join(done.stdout.strip().splitlines()[-1:])}", flush=True)
        return name, done.stdout + done.stderr if done.returncode else None

    shapes = checks / "tools/check_shapes.py"
    return [
        *(
            partial(check, f"cases of {name}", checks / f"cases/{name}.py", interpreter=newest_python)
            for name in QUALCOMM_CASES
        ),
        *(partial(check, f"cases of {name}", checks / f"cases/{name}.py") for name in BUILT_CASES),
        partial(check, "shapes of the corpus", shapes, "corpus"),
        partial(check, "shapes of the operators", shapes, "operators"),
        partial(check, "shapes of the newest operators", shapes, "operators", interpreter=newest_python),
    ]


def main() -> int:
    binary, checks, newest_python = sys.argv[1], Path(sys.argv[2]).resolve(), sys.argv[3]
    with tempfile.TemporaryDirectory() as scratch, ThreadPoolExecutor(2) as pool:
        results = list(pool.map(lambda check: check(), scripted_checks(binary, checks, newest_python)))
        every = list(cases(checks, Path(scratch)))
        faults = pool.map(lambda case: fault(binary, checks, case), every)
        results += [(f"{case.model.name} {' '.join(case.flags)}", why) for case, why in zip(every, faults, strict=True)]
    failed = [(name, why) for name, why in results if why is not None]
    for name, why in failed:
        print(f"FAULT {name}: {why}")
    print(f"{len(results) - len(failed)} passed, {len(failed)} failed")
    return int(bool(failed))


if __name__ == "__main__":
    sys.exit(main())
