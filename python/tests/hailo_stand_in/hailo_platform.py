"""A stand-in for HailoRT. It runs the stand-in compiler's files in ONNX Runtime."""

import enum
import json
import types
import weakref
from pathlib import Path

import numpy as np
import onnxruntime
from hailo_sdk_client import frame_shape

FormatType = enum.Enum("FormatType", "UINT8 FLOAT32")
HailoSchedulingAlgorithm = enum.Enum("HailoSchedulingAlgorithm", "NONE ROUND_ROBIN")

frames_received = {}  # the last one of each input stream, for the tests
failures = []  # the errors of the next jobs, set by the tests


class VDevice:
    in_use = False
    networks = weakref.WeakSet()

    @staticmethod
    def create_params():
        return types.SimpleNamespace(scheduling_algorithm=HailoSchedulingAlgorithm.NONE, device_ids=[])

    def __init__(self, params=None, *, device_ids=None):
        assert not VDevice.in_use, "HAILO_OUT_OF_PHYSICAL_DEVICES"
        if device_ids:  # HailoRT 4 then throws the parameters away
            params = VDevice.create_params()
        assert params.scheduling_algorithm == HailoSchedulingAlgorithm.ROUND_ROBIN, "nothing would activate a network"
        assert isinstance(params.device_ids, list)
        VDevice.in_use, VDevice.device_ids = True, params.device_ids

    def create_infer_model(self, hef_source, name=""):
        assert VDevice.in_use and isinstance(hef_source, str)
        return InferModel(json.loads(Path(hef_source).read_text()))

    def release(self):
        VDevice.in_use = False
        assert not VDevice.networks, "a configured model's destructor would call the freed device"


class Network:
    """The native half of a configured model. It needs its device until it is destroyed, even after a shutdown."""

    def __init__(self):
        VDevice.networks.add(self)


class Stream:
    def __init__(self, description):
        self.description, self.shape, self.format_type = description, frame_shape(description), FormatType.UINT8
        self.axes = description["format"].replace("N", "").lower()
        self.frame_axes = "".join(letter for letter in "hwgc" if letter in self.axes)

    def set_format_type(self, type):
        self.format_type = type

    def to_tensor(self, frame):
        size = dict(zip(self.description["format"].lower(), self.description["shape"], strict=True))
        tensor = np.einsum(f"{self.frame_axes}->{self.axes}", frame.reshape([size[a] for a in self.frame_axes]))
        if "n" not in size:
            return tensor
        return np.stack([tensor] * size["n"], self.description["format"].index("N"))

    def to_frame(self, tensor):
        if "N" in self.description["format"]:
            tensor = tensor.take(0, self.description["format"].index("N"))
        return np.einsum(f"{self.axes}->{self.frame_axes}", tensor).reshape(self.shape)


class InferModel:
    def __init__(self, net):
        self._inputs = {stream["name"]: Stream(stream) for stream in net["inputs"]}
        self._outputs = {stream["name"]: Stream(stream) for stream in net["outputs"]}
        self._session = onnxruntime.InferenceSession(bytes.fromhex(net["model"]))
        self.input, self.output = self._inputs.__getitem__, self._outputs.__getitem__
        self.output_names = sorted(self._outputs)
        self.hef = types.SimpleNamespace(
            get_original_names_from_vstream_name=lambda name: [self._outputs[name].description["origin"]],
            get_sorted_output_names=lambda: list(self._outputs),
        )

    def configure(self):
        return ConfiguredInferModel(self._session, self._inputs, self._outputs)


class ConfiguredInferModel:
    def __init__(self, session, inputs, outputs):
        self._session, self._inputs, self._outputs = session, inputs, outputs
        self._network = Network()
        self._types = {name: stream.format_type.name.lower() for name, stream in (inputs | outputs).items()}

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self._network = None

    def create_bindings(self, input_buffers=None, output_buffers=None):
        for buffers, streams in ((input_buffers, self._inputs), (output_buffers, self._outputs)):
            assert buffers.keys() == streams.keys()
            for name, buffer in buffers.items():
                assert buffer.flags.c_contiguous
                assert (buffer.dtype, list(buffer.shape)) == (self._types[name], streams[name].shape)
        return input_buffers, output_buffers

    def run(self, bindings, timeout):
        self.run_async(bindings).wait(timeout)

    def run_async(self, bindings, callback=None):
        def wait(timeout_ms):
            """Only the callback learns of a failure."""
            assert VDevice.in_use and isinstance(timeout_ms, int)
            failure = failures.pop() if failures else None
            if failure is None:
                self._compute(bindings)
            if callback:
                callback(completion_info=types.SimpleNamespace(exception=failure))

        return types.SimpleNamespace(wait=wait)

    def _compute(self, bindings):
        for sent, received in bindings:
            frames_received.update(sent)
            feed = {s.description["tensor"]: s.to_tensor(sent[name]) for name, s in self._inputs.items()}
            for name, stream in self._outputs.items():
                received[name][...] = stream.to_frame(self._session.run([stream.description["tensor"]], feed)[0])

    def shutdown(self):
        self._session = None
