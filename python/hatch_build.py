"""Compile the onnxcut command into the wheel, where it is installed as a script.

GOOS and GOARCH choose the platform. ONNXCUT_NO_BINARY=1 gives a wheel for any platform, with no command and no need
for Go, in which Chain still works.
"""

import os
import shutil
import subprocess
import sysconfig
import tempfile
from pathlib import Path
from typing import Any

from hatchling.builders.hooks.plugin.interface import BuildHookInterface

VERSION_VARIABLE = "github.com/onnxcut/onnxcut/internal/cli.stampedVersion"

# On Linux the command needs glibc only to load ONNX Runtime, so any version will do. Go itself needs macOS 12.
PLATFORM_TAGS = {
    "linux/amd64": "manylinux_2_17_x86_64.manylinux2014_x86_64",
    "linux/arm64": "manylinux_2_17_aarch64.manylinux2014_aarch64",
    "darwin/amd64": "macosx_12_0_x86_64",
    "darwin/arm64": "macosx_12_0_arm64",
    "windows/amd64": "win_amd64",
    "windows/arm64": "win_arm64",
}

GO_SOURCES = ["go.mod", "go.sum", "LICENSE", "cmd", "cost", "internal", "onnxio", "partition", "targets"]

NO_GO = """\
Building onnxcut needs Go on the PATH: 1.21 or newer, which fetches the release that it needs.
Install it (Debian and conda-forge have it), or install a wheel that was built elsewhere, which needs no Go.
If you need only onnxcut.Chain, set ONNXCUT_NO_BINARY=1."""


class CommandHook(BuildHookInterface):  # type: ignore[misc,type-arg,unused-ignore]
    def initialize(self, version: str, build_data: dict[str, Any]) -> None:
        self._scratch = tempfile.TemporaryDirectory()
        root = Path(self.root)
        module = root / "go" if (root / "go" / "go.mod").exists() else root.parent
        if self.target_name == "sdist":
            build_data["force_include"].update({str(module / name): f"go/{name}" for name in GO_SOURCES})
            return
        build_data["extra_metadata"][str(module / "LICENSE")] = "LICENSE"
        # RKNN's simulator must build as `onnxcut convert` does. Outside the package, an editable install finds it too.
        build_data["force_include"][str(module / "targets/scripts/convert_rknn.py")] = "_onnxcut_convert_rknn.py"
        if os.environ.get("ONNXCUT_NO_BINARY"):
            return
        platform = go_platform(module)
        binary = Path(self._scratch.name, "onnxcut.exe" if platform.startswith("windows/") else "onnxcut")
        compile_command(module, binary, self.metadata.version)
        this_machine = sysconfig.get_platform().replace("-", "_").replace(".", "_")
        build_data["shared_scripts"][str(binary)] = binary.name
        build_data["pure_python"] = False
        build_data["tag"] = f"py3-none-{PLATFORM_TAGS.get(platform, this_machine)}"

    def finalize(self, version: str, build_data: dict[str, Any], artifact_path: str) -> None:
        self._scratch.cleanup()


def go_platform(module: Path) -> str:
    if shutil.which("go") is None:
        raise SystemExit(NO_GO)
    return "/".join(subprocess.check_output(["go", "env", "GOOS", "GOARCH"], cwd=module, text=True).split())


def compile_command(module: Path, binary: Path, version: str) -> None:
    linker_flags = f"-s -w -X {VERSION_VARIABLE}={version}"
    command = ["go", "build", "-trimpath", "-buildvcs=false", "-ldflags", linker_flags, "-o", str(binary)]
    subprocess.run([*command, "./cmd/onnxcut"], cwd=module, env={**os.environ, "CGO_ENABLED": "0"}, check=True)
