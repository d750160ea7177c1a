"""Put models and arrays that are in memory into files, for the command."""

from __future__ import annotations

import contextlib
import copy
import hashlib
import importlib
import os
import re
import shutil
import tempfile
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Protocol

import numpy as np
from numpy.typing import ArrayLike

from ._inputs import is_float
from .folder import Array, PathLike


class ModelProto(Protocol):
    """An onnx.ModelProto. This package does not depend on onnx."""

    def SerializeToString(self) -> bytes: ...


Model = PathLike | ModelProto
Data = PathLike | Array | Mapping[str, PathLike | ArrayLike]
"""Arrays or .npy files by input name; one of them, for a model with one input; or an .npz file keyed by input name."""

_MODEL_FILE = "model.onnx"
_KEPT_MODEL = re.compile(r"original-[0-9a-f]{16}")


def as_argument(path: PathLike) -> str:
    """Write a path so that it cannot be taken for a flag."""
    text = os.fspath(path)
    return os.path.join(".", text) if text.startswith("-") else text


@contextlib.contextmanager
def model_file(model: Model) -> Iterator[str]:
    """Give the path of a model, which for one in memory lasts only as long as the context."""
    if isinstance(model, str | os.PathLike):
        yield as_argument(model)
        return
    with tempfile.TemporaryDirectory(prefix="onnxcut-") as scratch:
        _save(model, Path(scratch))
        yield os.path.join(scratch, _MODEL_FILE)


@contextlib.contextmanager
def kept_model_file(model: Model, folder: Path) -> Iterator[str]:
    """Like model_file, but a model in memory stays in the folder of its split, where verify and convert look for it.

    Its subfolder is named after its content, so a split that fails leaves an earlier one whole.
    """
    if isinstance(model, str | os.PathLike):
        yield as_argument(model)
        return
    with contextlib.ExitStack() as on_failure:
        if not folder.exists():
            folder.mkdir(parents=True)
            on_failure.callback(_remove_if_empty, folder)
        with tempfile.TemporaryDirectory(prefix=".original-", dir=folder) as scratch:
            saved = Path(scratch, "model")
            saved.mkdir()
            _save(model, saved)
            kept = folder / f"original-{_digest(saved)}"
            if not kept.exists():
                saved.rename(kept)
                on_failure.callback(shutil.rmtree, kept)
        yield as_argument(kept / _MODEL_FILE)
        on_failure.pop_all()
    for earlier in folder.iterdir():
        if earlier != kept and _KEPT_MODEL.fullmatch(earlier.name):
            shutil.rmtree(earlier)


def _remove_if_empty(folder: Path) -> None:
    with contextlib.suppress(OSError):
        folder.rmdir()


def _save(model: ModelProto, folder: Path) -> None:
    if not hasattr(model, "graph"):
        raise TypeError(f"give the model as a path or an onnx.ModelProto, not a {type(model).__name__}")
    try:
        content = model.SerializeToString()
    except Exception:  # protobuf gives out at 2 GB, with an error that differs between its releases
        onnx = importlib.import_module("onnx")
        own = copy.deepcopy(model)  # saving takes the weights out of the message
        onnx.save_model(own, str(folder / _MODEL_FILE), save_as_external_data=True, location="model.data")
    else:
        (folder / _MODEL_FILE).write_bytes(content)


def _digest(folder: Path) -> str:
    digest = hashlib.sha256()
    for path in sorted(folder.iterdir()):
        with path.open("rb") as file:
            for chunk in iter(lambda: file.read(1 << 20), b""):  # noqa: B023
                digest.update(chunk)
    return digest.hexdigest()[:16]


@contextlib.contextmanager
def input_flags(data: Data | None) -> Iterator[list[str]]:
    """Give the --input flags for some data. The files of arrays last as long as the context."""
    named: dict[str, PathLike | ArrayLike] = {}
    if isinstance(data, Mapping):
        named = {f"{name}=": value for name, value in data.items()}
    elif data is not None:
        named = {"": data}
    with tempfile.TemporaryDirectory(prefix="onnxcut-") as scratch:
        flags = []
        for number, (prefix, value) in enumerate(named.items()):
            if isinstance(value, str | os.PathLike):
                path = os.fspath(value)
            else:
                path = os.path.join(scratch, f"input{number}.npy")
                np.save(path, _storable(np.asarray(value)), allow_pickle=False)
            flags.append(f"--input={prefix}{path}")
        yield flags


def _storable(array: Array) -> Array:
    """An .npy file has no name for the floats of ml_dtypes, and float32 holds them all exactly."""
    if is_float(array) and not np.issubdtype(array.dtype, np.floating):
        return array.astype(np.float32)
    return np.asarray(array, order="C")
