"""A stand-in for the `hailo` command."""

import argparse
import json
from pathlib import Path

import numpy as np
from hailo_sdk_client import ClientRunner
from hailo_sdk_client.exposed_definitions import Dims

parser = argparse.ArgumentParser(allow_abbrev=False)
commands = parser.add_subparsers(dest="command", required=True)
parse = commands.add_parser("parser")
parse.add_argument("framework", choices=["onnx"])
parse.add_argument("model")
for flag in ("--hw-arch", "--net-name", "--har-path"):
    parse.add_argument(flag, required=True)
for flag in ("--start-node-names", "--end-node-names"):
    parse.add_argument(flag, nargs="+")
parse.add_argument("--input-format")
optimize = commands.add_parser("optimize")
optimize.add_argument("har")
for flag in ("--calib-set-path", "--output-har-path", "--model-script"):
    optimize.add_argument(flag)
commands.add_parser("compiler").add_argument("har")
given = parser.parse_args()

if given.command == "parser":
    runner = ClientRunner(hw_arch=given.hw_arch)
    formats = {}
    if given.input_format:
        name, letters = given.input_format.split("=")
        assert letters == "BHWC", "no log shows another"
        formats[name] = [Dims.BATCH, Dims.HEIGHT, Dims.WIDTH, Dims.CHANNELS]
    runner.translate_onnx_model(given.model, given.net_name, given.start_node_names, given.end_node_names, formats)
    if len(given.end_node_names) > 1:  # they may be a detector's heads
        assert input("Add NMS? (y/n)") == "n"
    runner.save_har(given.har_path)
elif given.command == "optimize":
    runner = ClientRunner(har=given.har)
    if given.model_script:
        runner.load_model_script(given.model_script)
    runner.optimize(np.load(given.calib_set_path))
    runner.save_har(given.output_har_path)
else:
    compiled = ClientRunner(har=given.har).compile()
    Path(json.loads(compiled)["name"] + ".hef").write_bytes(compiled)
