"""Cut an ONNX model into segments that each fit a memory cap, and run them as one.

onnxcut.split("vit.onnx", "out", max_memory="1GiB")
logits = onnxcut.Chain("out").run({"pixel_values": image})["logits"]
"""

from . import backends
from ._command import find_binary
from .chain import Chain
from .commands import adapt, calib_set, convert, extract, inspect, join, plan, split, verify
from .decoder import present_to_past
from .drift import Comparison, CutError, DriftError, compare
from .errors import Error, InfeasibleError, InputError, ModelError, NotFoundError, SegmentError, UsageError
from .folder import Segment, Tensor

__version__ = "0.1.0"

__all__ = [
    "Chain",
    "Comparison",
    "CutError",
    "DriftError",
    "Error",
    "InfeasibleError",
    "InputError",
    "ModelError",
    "NotFoundError",
    "Segment",
    "SegmentError",
    "Tensor",
    "UsageError",
    "adapt",
    "backends",
    "calib_set",
    "compare",
    "convert",
    "extract",
    "find_binary",
    "inspect",
    "join",
    "plan",
    "present_to_past",
    "split",
    "verify",
]
