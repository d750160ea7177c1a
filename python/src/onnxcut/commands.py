"""The commands as functions. Each takes its command's flags as keywords, and returns its JSON.

Progress and warnings go to sys.stderr, unless `progress` is False, or a function that takes each line.
"""

from __future__ import annotations

import os
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, cast

from . import flags, results
from ._command import Progress, run_command
from ._files import Data, Model, as_argument, input_flags, kept_model_file, model_file
from .flags import to_arguments
from .folder import PathLike

if TYPE_CHECKING:
    from typing_extensions import Unpack


def inspect(model: Model, *, progress: Progress = True, **options: Unpack[flags.InspectFlags]) -> results.Inspection:
    """Show where a model's memory goes."""
    arguments = to_arguments(options, flags.InspectFlags)
    with model_file(model) as path:
        return cast(results.Inspection, run_command(["inspect", path, "--json", *arguments], progress))


def plan(model: Model, *, progress: Progress = True, **options: Unpack[flags.PlanFlags]) -> results.Plan:
    """Choose the cuts, and write nothing."""
    arguments = to_arguments(options, flags.PlanFlags)
    with model_file(model) as path:
        return cast(results.Plan, run_command(["plan", path, "--json", *arguments], progress))


def split(
    model: Model, out: PathLike, *, progress: Progress = True, **options: Unpack[flags.SplitFlags]
) -> results.Plan:
    """Write the segments to a folder. A model in memory is saved there too, as the original for verify and convert."""
    arguments = [f"--output={os.fspath(out)}", *to_arguments(options, flags.SplitFlags)]
    with kept_model_file(model, Path(out)) as path:
        return cast(results.Plan, run_command(["split", path, "--json", *arguments], progress))


def extract(
    model: Model, out: PathLike, *, progress: Progress = True, **options: Unpack[flags.ExtractFlags]
) -> results.Extraction:
    """Write the part of a model between given tensors or nodes."""
    arguments = [f"--output={os.fspath(out)}", *to_arguments(options, flags.ExtractFlags)]
    with model_file(model) as path:
        return cast(results.Extraction, run_command(["extract", path, "--json", *arguments], progress))


def adapt(
    model: Model, out: PathLike, *, progress: Progress = True, **options: Unpack[flags.AdaptFlags]
) -> results.Adaptation:
    """Write the whole model, rewritten by a target's passes or the general ones."""
    arguments = [f"--output={os.fspath(out)}", *to_arguments(options, flags.AdaptFlags)]
    with model_file(model) as path:
        return cast(results.Adaptation, run_command(["adapt", path, "--json", *arguments], progress))


def verify(
    folder: PathLike,
    input: Data | None = None,
    *,
    model: Model | None = None,
    progress: Progress = True,
    **options: Unpack[flags.VerifyFlags],
) -> results.Verification:
    """Check the .onnx segments against the original, and raise SegmentError for the first that goes wrong.

    Inputs that are not given are generated. With `converted=True` it checks what the vendor's tool has made instead,
    in that vendor's emulator. On a device, use `compare`.
    """
    arguments = to_arguments(options, flags.VerifyFlags)
    with input_flags(input) as inputs:
        return cast(results.Verification, _run_on_folder("verify", folder, model, [*inputs, *arguments], progress))


def calib_set(
    folder: PathLike, input: Data, *, progress: Progress = True, **options: Unpack[flags.CalibSetFlags]
) -> results.Calibration:
    """Make each segment's calibration set from samples of the model's inputs, stacked along a first axis."""
    arguments = to_arguments(options, flags.CalibSetFlags)
    with input_flags(input) as inputs:
        return cast(results.Calibration, _run_on_folder("calib-set", folder, None, [*inputs, *arguments], progress))


def convert(
    folder: PathLike,
    command: Sequence[PathLike] | None = None,
    *,
    model: Model | None = None,
    progress: Progress = True,
    **options: Unpack[flags.ConvertFlags],
) -> results.Conversion:
    """Run the target's tool on each segment, or a command in which {file}, {name} and {dir} are filled in."""
    if isinstance(command, str):
        raise TypeError('give the command as a list of words, as in ["mytool", "{file}"]; no shell reads it')
    arguments = to_arguments(options, flags.ConvertFlags)
    if command is not None:
        arguments += ["--", *(os.fspath(word) for word in command)]
    return cast(results.Conversion, _run_on_folder("convert", folder, model, arguments, progress))


def join(
    folder: PathLike, out: PathLike, *, progress: Progress = True, **options: Unpack[flags.JoinFlags]
) -> results.Joined:
    """Write the segments as one model: as they are, or with `quantized` or `converted` what `convert` made of them."""
    arguments = [f"--output={os.fspath(out)}", *to_arguments(options, flags.JoinFlags)]
    return cast(results.Joined, _run_on_folder("join", folder, None, arguments, progress))


def _run_on_folder(
    name: str, folder: PathLike, model: Model | None, arguments: Sequence[str], progress: Progress
) -> object:
    if model is None:
        return run_command([name, as_argument(folder), "--json", *arguments], progress)
    with model_file(model) as path:
        return run_command([name, as_argument(folder), "--json", f"--model={path}", *arguments], progress)
