"""Build a wheel and a plain archive of the command for each platform: release.py [-o DIR] [OS/ARCH ...].

It needs Go and `pip install hatchling`. The version is `__version__` in src/onnxcut/__init__.py. Nothing is published.
"""

import argparse
import hashlib
import io
import os
import tarfile
import zipfile
from pathlib import Path

from hatch_build import PLATFORM_TAGS
from hatchling.builders.wheel import WheelBuilder

HERE = Path(__file__).resolve().parent


def build_wheel(platform: str, out: Path) -> Path:
    os.environ["GOOS"], os.environ["GOARCH"] = platform.split("/")
    (wheel,) = WheelBuilder(str(HERE)).build(directory=str(out), versions=["standard"])
    return Path(wheel)


def build_archive(wheel: Path, platform: str) -> Path:
    """Pack the wheel's own binary, with the licence."""
    with zipfile.ZipFile(wheel) as source:
        (binary,) = (name for name in source.namelist() if ".data/scripts/" in name)
        files = {Path(binary).name: source.read(binary), "LICENSE": (HERE.parent / "LICENSE").read_bytes()}
    version = wheel.name.split("-")[1]
    stem = f"onnxcut-{version}-{platform.replace('/', '-')}"
    if platform.startswith("windows/"):
        return write_zip(wheel.with_name(f"{stem}.zip"), files)
    return write_tar(wheel.with_name(f"{stem}.tar.gz"), files)


def write_zip(path: Path, files: dict[str, bytes]) -> Path:
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in files.items():
            archive.writestr(name, content)
    return path


def write_tar(path: Path, files: dict[str, bytes]) -> Path:
    with tarfile.open(path, "w:gz") as archive:
        for name, content in files.items():
            entry = tarfile.TarInfo(name)
            entry.size = len(content)
            entry.mode = 0o755 if name == "onnxcut" else 0o644
            entry.mtime = int(path.stat().st_mtime)
            archive.addfile(entry, io.BytesIO(content))
    return path


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("-o", "--output", type=Path, default=Path("dist"), help="the folder to fill (default: dist)")
    parser.add_argument("platforms", nargs="*", help=f"some of {', '.join(PLATFORM_TAGS)} (default: all)")
    arguments = parser.parse_args()
    for platform in set(arguments.platforms) - set(PLATFORM_TAGS):
        parser.error(f"there is no platform {platform}; use {', '.join(PLATFORM_TAGS)}")
    os.environ.pop("ONNXCUT_NO_BINARY", None)
    out = arguments.output.resolve()
    out.mkdir(parents=True, exist_ok=True)
    sums = []
    for platform in arguments.platforms or PLATFORM_TAGS:
        wheel = build_wheel(platform, out)
        for path in (wheel, build_archive(wheel, platform)):
            print(path, flush=True)
            sums.append(f"{hashlib.sha256(path.read_bytes()).hexdigest()}  {path.name}\n")
    (out / "SHA256SUMS").write_text("".join(sums))


if __name__ == "__main__":
    main()
