"""Import a vendor's runtime."""

import importlib
import os
from typing import Any

from ..errors import NotFoundError


def import_runtime(module: str, remedy: str) -> Any:
    """Import a module with telemetry off, unless the user has chosen otherwise."""
    os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")
    os.environ.setdefault("OPENVINO_TELEMETRY_OPTOUT", "1")
    try:
        return importlib.import_module(module)
    except ImportError as error:
        raise NotFoundError(f"cannot import {module} ({error}); {remedy}", {"kind": "no_runtime"}) from error
