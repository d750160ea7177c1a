"""The exceptions. Each carries its evidence as attributes."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any


class Error(Exception):
    """A failure of the command or of a chain.

    `kind` and `details` are those of the command's JSON error. An attribute that does not apply is None or empty.
    """

    kind = "failed"

    def __init__(self, message: str, details: Mapping[str, Any] | None = None) -> None:
        super().__init__(message)
        self.details = dict(details or {})
        self.kind = self.details.get("kind", self.kind)
        self.segment: str | None = self.details.get("segment")
        self.nodes: list[str] = self.details.get("nodes", [])
        self.names: list[str] = self.details.get("names", [])


class UsageError(Error, ValueError):
    """The arguments make no sense, whatever the model."""

    kind = "usage"


class InfeasibleError(Error):
    """No plan meets the request. The same call succeeds with `smallest_cap_bytes` for the cap that `cap` names."""

    kind = "infeasible"

    def __init__(self, message: str, details: Mapping[str, Any] | None = None) -> None:
        super().__init__(message, details)
        self.smallest_cap_bytes: int | None = self.details.get("smallest_cap_bytes")
        self.cap: str | None = self.details.get("cap", "").replace("-", "_") or None


class ModelError(Error):
    """The model cannot be read, lacks a size, or has no such name. `names` has what to give, or the nearest names."""

    kind = "format"


class InputError(Error, ValueError):
    """An array does not fit the input that `names` has."""

    kind = "input"


class NotFoundError(Error, FileNotFoundError):
    """A file, the command or a runtime is missing."""

    kind = "not_found"


class SegmentError(Error):
    """The segment that `segment` names failed, or gave a wrong result."""

    kind = "segment"


_CLASSES: dict[str, type[Error]] = {
    "usage": UsageError,
    "infeasible": InfeasibleError,
    "segment": SegmentError,
    "not_found": NotFoundError,
    "no_runtime": NotFoundError,
    "format": ModelError,
    "unbound": ModelError,
    "unknown_size": ModelError,
    "unknown_name": ModelError,
    "open_cut": ModelError,
}


def from_json(failure: Mapping[str, Any]) -> Error:
    """Make the exception for an error that the command printed."""
    return _CLASSES.get(failure["kind"], Error)(failure["message"], failure)
