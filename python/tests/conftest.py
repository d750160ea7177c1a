import os
import shlex
import sys
from pathlib import Path

import pytest

os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")
os.environ.setdefault("OPENVINO_TELEMETRY_OPTOUT", "1")


@pytest.fixture(autouse=True)
def in_own_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def hailo_stand_in(tmp_path, monkeypatch):
    """Put the stand-ins for Hailo's modules and command where this process and its children find them."""
    if sys.platform == "win32":
        pytest.skip("Hailo's compiler is for Linux, and its stand-in is a shell script")
    modules = Path(__file__).with_name("hailo_stand_in")
    monkeypatch.syspath_prepend(modules)
    monkeypatch.setenv("PYTHONPATH", str(modules), prepend=os.pathsep)
    command = tmp_path / "bin" / "hailo"
    command.parent.mkdir()
    command.write_text(f'#!/bin/sh\nexec {shlex.quote(sys.executable)} -m hailo_command "$@"\n')
    command.chmod(0o755)
    monkeypatch.setenv("PATH", str(command.parent), prepend=os.pathsep)
