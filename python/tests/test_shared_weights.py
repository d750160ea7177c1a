"""The qnn back end on a context that shares its weights, against stand-ins for the plug-in and the session."""

import sys
from pathlib import Path
from unittest import mock

import pytest

import onnxcut

from .models import parsed


@pytest.fixture
def runtime(monkeypatch):
    plan = onnxcut.split(parsed("g (float[1,4] x) => (float[1,4] y) { y = Relu(x) }"), "out", target="qnn-htp")
    Path("out", plan["segments"][0]["name"] + "_ctx.onnx").write_bytes(b"onnxcut.shared_weights")
    for module in ("onnxruntime_qnn", "onnxruntime"):
        monkeypatch.setitem(sys.modules, module, mock.MagicMock())
    return sys.modules["onnxruntime"]


def offer(runtime, *kinds):
    devices = [mock.Mock(ep_name=sys.modules["onnxruntime_qnn"].get_ep_name()) for _ in kinds]
    for device, kind in zip(devices, kinds, strict=True):
        device.device.type.name = kind
    runtime.get_ep_devices.return_value = devices


def test_the_emulator_is_not_given_shared_weights(runtime):
    offer(runtime, "CPU")
    with pytest.raises(onnxcut.Error, match="emulator cannot load"):
        onnxcut.Chain("out", backend="qnn").run({"x": [[1.0] * 4]})
    runtime.InferenceSession.assert_not_called()


def test_a_chip_loads_shared_weights_once_even_from_python_for_x86(runtime, monkeypatch):
    monkeypatch.setattr("platform.machine", lambda: "AMD64")
    offer(runtime, "CPU", "NPU")
    runtime.InferenceSession().run.side_effect = lambda names, inputs: [inputs["x"]]
    onnxcut.Chain("out", backend="qnn").run({"x": [[1.0] * 4]})
    runtime.SessionOptions().add_session_config_entry.assert_any_call("ep.share_ep_contexts", "1")
