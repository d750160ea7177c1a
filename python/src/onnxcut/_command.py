"""Find the onnxcut command, and run it for its JSON."""

from __future__ import annotations

import importlib.metadata
import importlib.util
import json
import os
import shutil
import signal
import subprocess
import sys
import sysconfig
import tempfile
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import IO, Any

from .errors import Error, NotFoundError, from_json

Progress = bool | Callable[[str], object]

_NAME = "onnxcut.exe" if sys.platform == "win32" else "onnxcut"
_ERROR_PREFIX = "onnxcut: "


def find_binary() -> str:
    """The path of the command: $ONNXCUT_BINARY, else the one installed with this package, else the one on the PATH."""
    chosen = os.environ.get("ONNXCUT_BINARY")
    if chosen and not os.path.isfile(chosen):
        raise NotFoundError(f"ONNXCUT_BINARY names {chosen}, which does not exist; correct it, or unset it")
    found = chosen or _installed_binary() or shutil.which(_NAME)
    if found is None:
        raise NotFoundError("the onnxcut command is not installed; install a wheel that has it, or set ONNXCUT_BINARY")
    return os.path.abspath(found)


def _installed_binary() -> str | None:
    site = Path(__file__).parents[1]
    candidates = [site / "bin" / _NAME]  # where `pip install --target` puts it
    for distribution in importlib.metadata.distributions(name="onnxcut"):
        candidates += [Path(file.locate()) for file in distribution.files or () if file.name == _NAME]
    return next((str(path) for path in candidates if path.is_file()), None)


def run_command(arguments: Sequence[str], progress: Progress) -> Any:
    """Return what the command prints as JSON, or raise its error. Any exception here stops the command first."""
    draws_bars = progress is True and sys.stderr is sys.__stderr__ and sys.stderr is not None and sys.stderr.isatty()
    with tempfile.TemporaryFile() as output:  # unlike a second pipe, a file cannot fill up while we read the first
        child = subprocess.Popen(
            [find_binary(), *arguments],
            stdin=subprocess.DEVNULL,
            stdout=output,
            stderr=None if draws_bars else subprocess.PIPE,
            env=environment(),
        )
        try:
            last_words = _relay(child.stderr, progress) if child.stderr else ""
            child.wait()
        except BaseException as cause:
            _stop(child, interrupted=isinstance(cause, KeyboardInterrupt))
            raise
        finally:
            if child.stderr:
                child.stderr.close()
        output.seek(0)
        printed = output.read()
    try:
        result = json.loads(printed)
    except ValueError:
        raise Error(f"onnxcut ended with status {child.returncode} and no result. {last_words}".strip()) from None
    if child.returncode != 0:
        raise from_json(result["error"])
    return result


def _relay(stream: IO[bytes], progress: Progress) -> str:
    """Pass the command's lines on, but not its error, which becomes the exception. Return the last of them."""
    line, failed = "", False
    for raw in stream:
        line = raw.decode(errors="replace").rstrip()
        failed = failed or line.startswith(_ERROR_PREFIX)
        if failed or progress is False:
            continue
        if progress is True:
            print(line, file=sys.stderr, flush=True)
        else:
            progress(line)
    return line


def _stop(child: subprocess.Popen[bytes], interrupted: bool) -> None:
    """Let the command remove its half-written files and stop its tools, and kill it only if it will not end."""
    try:
        # Ctrl-C in a terminal has reached the command too, and a second signal would cut its cleaning short.
        if _ends_within(child, 1 if interrupted else 0):
            return
        if sys.platform != "win32":
            child.send_signal(signal.SIGINT)
        elif not interrupted:
            return  # Windows has no signal to send. The next command clears the folder up.
        _ends_within(child, 10)
    finally:
        child.kill()
        child.wait()


def _ends_within(child: subprocess.Popen[bytes], seconds: float) -> bool:
    try:
        child.communicate(timeout=seconds)
    except subprocess.TimeoutExpired:
        return False
    return True


def environment() -> dict[str, str]:
    """Give the command this interpreter's tools and ONNX Runtime, even if its environment was never activated."""
    variables = dict(os.environ)
    own, path = [sysconfig.get_path("scripts")], os.get_exec_path()
    if sys.platform == "win32":  # where only a venv keeps python.exe among its scripts
        own.append(os.path.dirname(sys.executable))
    variables["PATH"] = os.pathsep.join([folder for folder in own if folder not in path] + path)
    library = _onnx_runtime_library()
    if library is not None:
        variables.setdefault("ONNXRUNTIME_LIB", str(library))
    return variables


def _onnx_runtime_library() -> Path | None:
    spec = importlib.util.find_spec("onnxruntime")
    if spec is None or spec.origin is None:
        return None
    folder = Path(spec.origin).parent / "capi"
    patterns = ["libonnxruntime.so*", "libonnxruntime.*dylib", "onnxruntime.dll"]
    return next((path for pattern in patterns for path in folder.glob(pattern)), None)
