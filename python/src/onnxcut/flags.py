"""The commands' flags as keywords. `onnxcut COMMAND --help` says what each one means.

A keyword is its flag with underscores. A flag that is repeated takes a list, and one of the form NAME=VALUE a dict.
"""

from __future__ import annotations

import datetime
import difflib
import numbers
import os
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, Literal, TypedDict

import numpy as np

from .folder import PathLike

Size = int | str
"""Bytes, or a text such as "16GiB"."""

Names = str | Sequence[str]
Measure = Literal["weights", "peak", "total"]
ModelScripts = PathLike | Mapping[str | int | None, PathLike]
"""One file for all segments, or files by a segment's name or number, where None stands for all the others."""


class ModelFlags(TypedDict, total=False):
    dim: Mapping[str, int]
    shape: Mapping[str, Sequence[int] | str]


class InspectFlags(ModelFlags, total=False):
    top: int
    fit: str
    max_memory: Size
    measure: Measure
    training: Literal["sgd", "adam"]
    html: PathLike


class RewriteFlags(ModelFlags, total=False):
    target: str
    passes: Names  # --pass, whose name Python reserves
    set_input: Mapping[str, Any]


class CutFlags(RewriteFlags, total=False):
    max_memory: Size
    measure: Measure
    segments: int
    segment_caps: Sequence[Size] | str
    max_device_memory: Size
    device_bits: int
    cuts: Literal["auto", "block", "sublayer", "safe", "any"]
    cut_at: Names
    cut_through: Names
    start_node_names: Names
    end_node_names: Names
    cuts_from: PathLike
    keep_together: Names
    host_op: Names
    host_node: Names
    host_tail: bool
    device_ops: PathLike
    tile: bool
    tile_grid: bool
    balance: Literal["memory", "compute"]
    device_tops: float | Sequence[float] | str
    link_speed: Size
    adapt: bool


class PlanFlags(CutFlags, total=False):
    html: PathLike


class SplitFlags(CutFlags, total=False):
    force: bool
    model_script: ModelScripts


class ExtractFlags(ModelFlags, total=False):
    inputs: Names
    outputs: Names
    start_node_names: Names
    end_node_names: Names
    force: bool


class AdaptFlags(RewriteFlags, total=False):
    only: bool
    force: bool


class VerifyFlags(TypedDict, total=False):
    seed: int
    chain_only: bool
    max_memory: Size
    cut_bits: int
    converted: bool
    min_cosine: float


class CalibSetFlags(TypedDict, total=False):
    optimize: bool
    model_script: ModelScripts


class ConvertFlags(TypedDict, total=False):
    tool_memory: Size
    tool_time: float | datetime.timedelta | str  # a number is seconds
    jobs: int
    bisect: bool
    share_weights: PathLike
    precision: str | Mapping[str | int | None, str]  # or by a segment's name or number, with None for all the others
    min_cosine: float
    model_script: ModelScripts


class JoinFlags(TypedDict, total=False):
    converted: bool
    quantized: bool
    force: bool


_COMMA_LISTS = {"segment_caps", "device_tops"}


def flag_of(keyword: str) -> str:
    return "--pass" if keyword == "passes" else "--" + keyword.replace("_", "-")


def to_arguments(keywords: Mapping[str, object], known: type) -> list[str]:
    """Write keywords as flags. `known` is one of the classes above. None leaves a flag out."""
    arguments = []
    for given, value in keywords.items():
        keyword = "passes" if given in ("pass", "pass_") else given
        if keyword not in known.__annotations__:
            nearest = difflib.get_close_matches(keyword, known.__annotations__, n=1)
            advice = f"did you mean {nearest[0]!r}?" if nearest else f"use {', '.join(known.__annotations__)}"
            raise TypeError(f"unexpected keyword argument {keyword!r}; {advice}")
        if value is not None:
            # Joined by "=", a value that starts with a dash is not taken for a flag.
            arguments += [f"{flag_of(keyword)}={text}" for text in _values(keyword, value)]
    return arguments


def _values(keyword: str, value: object) -> list[str]:
    """The text of each repetition of a flag."""
    if keyword == "tool_time" and isinstance(value, datetime.timedelta | numbers.Real):
        return [f"{value.total_seconds() if isinstance(value, datetime.timedelta) else float(value):f}s"]
    if isinstance(value, Mapping):
        return [_text(item) if name is None else f"{name}={_text(item)}" for name, item in value.items()]
    if isinstance(value, Iterable) and not isinstance(value, str | bytes):
        items = [_text(item) for item in value]
        return [",".join(items)] if keyword in _COMMA_LISTS else items
    return [_text(value)]


def _text(value: object) -> str:
    if isinstance(value, np.ndarray | np.generic):
        value = value.tolist()
    if isinstance(value, bool):
        return str(value).lower()
    if isinstance(value, str | bytes | os.PathLike):
        return os.fsdecode(value)
    if isinstance(value, float) and value.is_integer():  # 4e9 is a size too
        return str(int(value))
    if isinstance(value, Iterable):
        return "[" + ",".join(_text(item) for item in value) + "]"
    return str(value)
