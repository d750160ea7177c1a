"""The types of the commands' JSON. The results are plain dicts, and may have more keys than are declared here."""

from __future__ import annotations

from typing import Any, TypedDict


class _Tensor(TypedDict):
    name: str
    dtype: str
    shape: list[int] | None


class TensorInfo(_Tensor, total=False):
    bytes: int | None
    bounded: bool
    axis: int
    whole_shape: list[int]
    windows: list[dict[str, Any]]
    channel_axis: int
    head_axis: int
    layout: str
    quantization: dict[str, float]


class _Segment(TypedDict):
    name: str
    file: str
    inputs: list[TensorInfo]
    outputs: list[TensorInfo]
    start_node_names: list[str]
    end_node_names: list[str]
    nodes: int
    weight_bytes: int
    peak_activation_bytes: int
    total_activation_bytes: int
    memory_bytes: int
    macs: int
    input_bytes: int
    output_bytes: int
    commands: list[list[str]]


class PlannedSegment(_Segment, total=False):
    host: bool
    runs: int
    grid: list[int]
    blocks: list[int]
    data_file: str
    device_bytes: int
    calibration: str
    model_script: str
    command_dirs: list[str]
    results: list[str]


class AppliedPass(TypedDict, total=False):
    name: str
    arguments: dict[str, str]
    changed: str


class _Plan(TypedDict):
    format: int
    model: str
    measure: str
    options: dict[str, Any]
    inputs: list[TensorInfo]
    outputs: list[TensorInfo]
    segments: list[PlannedSegment]
    warnings: list[str]


class Plan(_Plan, total=False):
    target: str
    max_memory_bytes: int
    dims: dict[str, int]
    shapes: dict[str, list[int]]
    passes: list[AppliedPass]


class _Memory(TypedDict):
    weight_bytes: int | None
    peak_activation_bytes: int | None
    total_activation_bytes: int | None


class Block(_Memory):
    label: str
    first_node: str
    last_node: str


class _Inspection(_Memory):
    model: str
    nodes: int
    macs: int | None
    measures: dict[str, dict[str, int | None]]
    tensors: list[TensorInfo]
    blocks: list[Block]
    tail_end_nodes: list[str]
    warnings: list[str]


class Inspection(_Inspection, total=False):
    fit: dict[str, Any]
    training: dict[str, Any]
    split_command: list[str]


class Extraction(TypedDict):
    file: str
    nodes: int
    inputs: list[TensorInfo]
    outputs: list[TensorInfo]


class Adaptation(Extraction):
    nodes_before: int
    passes: list[AppliedPass]


class Joined(TypedDict):
    file: str
    binaries: list[str]
    sources: list[str]


class CutRounding(TypedDict):
    tensor: str
    min: float
    max: float
    output_cosine: float


class Overflow(TypedDict):
    segment: str
    tensor: str
    node: str
    largest: float


class ConvertedTensor(TypedDict):
    segment: str
    tensor: str
    cosine: float
    own_cosine: float


class Verification(TypedDict, total=False):
    """It has `cuts` for `cut_bits`, `converted` for `converted`, and `overflows` if the target computes in float16.

    `unchecked` means that an error could hide in one of the `tensors`.
    """

    onnxruntime: str
    ran_original: bool
    compared_weights: bool
    outdated_segments: list[str]
    unchecked: bool
    tensors: list[dict[str, Any]]
    overflows: list[Overflow]
    converted: list[ConvertedTensor]
    cuts: list[CutRounding]
    warnings: list[str]


class CalibrationSet(TypedDict):
    segment: str
    file: str
    arrays: list[dict[str, Any]]


class Calibration(TypedDict):
    sets: list[CalibrationSet]
    bytes: int


class _ConvertedSegment(TypedDict):
    name: str
    status: str
    memory_bytes: int


class ConvertedSegment(_ConvertedSegment, total=False):
    peak_bytes: int
    seconds: float
    left_on_cpu: dict[str, int]
    reported_device_bytes: int
    precision: str
    trials: dict[str, float]  # by precision, the outputs' cosine with only this segment converted
    log: str


class _Conversion(TypedDict):
    tool_memory_bytes: int
    segments: list[ConvertedSegment]
    recuts: int


class Conversion(_Conversion, total=False):
    npu_share: float
    cosine: float  # of the outputs, with the precisions that "auto" chose
    uncalibrated: list[str]
    warnings: list[str]
