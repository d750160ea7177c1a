"""Carry a decoder's key-value cache from one run to the next."""

from __future__ import annotations

import re
from collections.abc import Mapping

import numpy as np

from .errors import InputError
from .folder import Array, Arrays, Tensor

# Exporters name the two sides alike, as in present.0.key and past_key_values.0.key, or present_key_0 and past_key_0.
_SIDE = re.compile(r"(past|present)(_key_values?)?")


def present_to_past(outputs: Mapping[str, Array], inputs: Mapping[str, Tensor]) -> Arrays:
    """Turn the `present` outputs of one run into the `past` inputs of the next.

    `inputs` is `Chain.inputs` of the chain that runs next. A folder's shapes are fixed, so the cache is fitted to the
    past's length with the newest position last: the oldest are dropped, or zeros come first. The attention mask must
    hide those zeros. A past with no present, such as an encoder's cache after the first run, is left to the caller.
    """
    presents = {_SIDE.sub("", name, count=1): name for name in outputs if "present" in name}
    pasts = {}
    for name, tensor in inputs.items():
        present = presents.get(_SIDE.sub("", name, count=1))
        if "past" in name and present is not None and tensor.shape is not None:
            pasts[name] = _fitted(outputs[present], name, tensor.shape)
    if not pasts:
        raise InputError(f"no `present` among the outputs {list(outputs)} matches a `past` among {list(inputs)}")
    return pasts


def _fitted(present: Array, name: str, shape: tuple[int, ...]) -> Array:
    if present.shape == shape:
        return present
    differing = [axis for axis, (has, needs) in enumerate(zip(present.shape, shape, strict=False)) if has != needs]
    if present.ndim != len(shape) or len(differing) != 1 or (differing == [0] and len(shape) > 3):
        message = f"{name!r} takes {list(shape)}, but its present is {list(present.shape)}; only the length may differ"
        raise InputError(message, {"names": [name]})
    axis = differing[0]
    kept = min(present.shape[axis], shape[axis])
    past = np.zeros(shape, present.dtype)
    past.swapaxes(0, axis)[shape[axis] - kept :] = present.swapaxes(0, axis)[present.shape[axis] - kept :]
    return past
