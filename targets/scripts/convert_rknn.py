"""Build a float16 RKNN model: convert_rknn.py IN.onnx OUT.rknn PLATFORM [RULE...]. Written by onnxcut.

Each RULE is one of RKNN's graph rewrites to leave out. If one of them crashes, the script starts again without it.
The simulator cannot load a .rknn file, so whatever uses it imports `build`, and gets the same model.
"""

import os
import re
import sys
from typing import Any

# Both are read when the toolkit is loaded. At this level its log says where each operator runs.
os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")
os.environ.setdefault("RKNN_LOG_LEVEL", "3")

from rknn.api import RKNN  # type: ignore[import-not-found,unused-ignore]


class RuleCrashed(Exception):
    """One of RKNN's graph rewrites crashed. The build may succeed with `rule` among the disabled ones."""

    def __init__(self, rule: str) -> None:
        super().__init__(f"RKNN's rewrite {rule} crashed")
        self.rule = rule


def check(call: str, status: int | None) -> None:
    if status:
        sys.exit(f"RKNN's {call} failed with status {status}")


def build(segment: str, platform: str, disabled_rules: list[str]) -> Any:
    """The toolkit with the segment built in it, ready for export_rknn or init_runtime."""
    toolkit = RKNN()
    check("config", toolkit.config(target_platform=platform, disable_rules=disabled_rules))
    check("load_onnx", toolkit.load_onnx(segment))
    try:
        check("build", toolkit.build(do_quantization=False))
    except ValueError as error:  # its text is the toolkit's own traceback, in which a rule's function is _p_RULE
        rule = re.search(r"rknn\.api\.rules\.\w+\._p_(\w+)", str(error))
        if not rule or rule[1] in disabled_rules:
            raise
        raise RuleCrashed(rule[1]) from error
    return toolkit


def main() -> None:
    segment, result, platform, *disabled_rules = sys.argv[1:]
    try:
        toolkit = build(segment, platform, disabled_rules)
    except RuleCrashed as crash:
        print(f"{crash}; building again without it", flush=True)
        os.execv(sys.executable, [sys.executable, *sys.argv, crash.rule])  # a new process, which has its memory back
    check("export_rknn", toolkit.export_rknn(result))
    toolkit.release()


if __name__ == "__main__":
    main()
