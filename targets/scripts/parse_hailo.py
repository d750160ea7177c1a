"""Parse as `hailo parser onnx` does, with the format of the inputs that it would misread. Written by onnxcut."""

import argparse

from hailo_sdk_client import ClientRunner  # type: ignore[import-not-found,unused-ignore]
from hailo_sdk_client.exposed_definitions import Dims  # type: ignore[import-not-found,unused-ignore]

AXES = {"N": "BATCH", "G": "GROUPS", "H": "HEIGHT", "W": "WIDTH", "C": "CHANNELS"}

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("model")
parser.add_argument("--hw-arch", required=True)
parser.add_argument("--net-name", required=True)
parser.add_argument("--har-path", required=True)
parser.add_argument("--start-node-names", nargs="+")
parser.add_argument("--end-node-names", nargs="+")
parser.add_argument("--input-format", action="append", default=[], metavar="INPUT=NGWC")
arguments = parser.parse_args()

formats = {}
for entry in arguments.input_format:
    name, _, letters = entry.rpartition("=")
    formats[name] = [getattr(Dims, AXES[letter]) for letter in letters]

runner = ClientRunner(hw_arch=arguments.hw_arch)
runner.translate_onnx_model(
    arguments.model,
    arguments.net_name,
    start_node_names=arguments.start_node_names,
    end_node_names=arguments.end_node_names,
    net_input_format=formats,
)
runner.save_har(arguments.har_path)
