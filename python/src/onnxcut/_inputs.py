"""Hold a user's arrays against the model's inputs."""

from __future__ import annotations

from collections.abc import Mapping

import numpy as np
from numpy.typing import ArrayLike

from .errors import InputError
from .folder import Array, Arrays, Folder, Tensor

Sample = Mapping[str, ArrayLike]


def check_sample(folder: Folder, sample: Sample) -> Arrays:
    """Copy a sample into the model's types. An input that is empty, or that nothing reads, may be left out.

    The copy lets the caller fill its buffer again while the sample is still on its way through a stream.
    """
    if not isinstance(sample, Mapping):
        raise InputError(f"give a dict of arrays under the names {list(folder.inputs)}, not a {type(sample).__name__}")
    unknown = [name for name in sample if name not in folder.inputs]
    if unknown:
        raise InputError(f"the model has no input {unknown}; its inputs are {list(folder.inputs)}", {"names": unknown})
    needed = {tensor.name for segment in folder.segments for tensor in segment.inputs} | set(folder.outputs)
    arrays, missing = {}, []
    for name, tensor in folder.inputs.items():
        if name in sample:
            arrays[name] = _converted(tensor, sample[name])
        elif tensor.shape is not None and 0 in tensor.shape:
            arrays[name] = np.empty(tensor.shape, tensor.numpy_type())
        elif name in needed:
            missing.append(name)
    if missing:
        raise InputError(f"no data is given for {missing}; add it to the dict", {"names": missing})
    return arrays


def _converted(tensor: Tensor, value: ArrayLike) -> Array:
    if tensor.shape is None:
        return value  # type: ignore[return-value]  # a sequence or a map goes to the runtime as it is
    array, wanted = np.asarray(value), tensor.numpy_type()
    details = {"names": [tensor.name]}
    if array.shape != tensor.shape:
        raise InputError(
            f"input {tensor.name!r} needs the shape {list(tensor.shape)}, not {list(array.shape)}; "
            "give the data in that shape, or split the model again for this one",
            details,
        )
    # Whole numbers for a float input are most often pixels that have not been scaled.
    if is_float(array) != ("float" in tensor.dtype) and array.dtype != bool:
        raise InputError(
            f"input {tensor.name!r} is {tensor.dtype}, not {array.dtype}; "
            "preprocess the data as the model expects, and convert it with astype",
            details,
        )
    converted: Array = array.astype(wanted, order="C")
    if wanted.kind in "iu" and wanted != array.dtype and not np.array_equal(converted, array):
        raise InputError(f"input {tensor.name!r} is {tensor.dtype}, which cannot hold these values", details)
    return converted


def is_float(array: Array) -> bool:
    """Whether the elements are floats, those of ml_dtypes included."""
    return "float" in array.dtype.name
