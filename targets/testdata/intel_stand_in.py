"""Stands in for an OpenVINO with the NPU compiler. The step that $FAIL names fails."""

import io
import os
from types import SimpleNamespace


def take(step: str) -> None:
    if os.environ["FAIL"] == step:
        raise RuntimeError(step)


assert os.environ["OPENVINO_TELEMETRY_OPTOUT"] == "1"
take("import")


class Core:
    def get_property(self, device: str, name: str, config: dict[str, str]) -> int:
        take("get_property")
        return 1

    def compile_model(self, path: str, device: str, config: dict[str, str]) -> SimpleNamespace:
        def export_model() -> io.BytesIO:
            take("export_model")
            return io.BytesIO(f"{path} for {device} {config['NPU_PLATFORM']} by {config['NPU_COMPILER_TYPE']}".encode())

        take("compile_model")
        return SimpleNamespace(export_model=export_model)
