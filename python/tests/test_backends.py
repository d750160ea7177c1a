"""The back ends for devices, against stand-ins. HailoRT's is in test_hailo.py."""

import importlib
import json
import struct
import sys
import types
from pathlib import Path
from unittest import mock

import numpy as np
import onnx
import onnxruntime
import pytest

import onnxcut
from onnxcut.backends._runtime import import_runtime

from .models import assert_same, parsed, run_whole, sample


class StandInForRKNNLite:
    """Like Rockchip's runtime, it takes rank 4 with the channels last. Its .rknn files are copies of the .onnx ones."""

    running = 0

    def load_rknn(self, path):
        self.session = onnxruntime.InferenceSession(Path(path).read_bytes())
        return 0

    def init_runtime(self, core_mask=0):
        StandInForRKNNLite.running += 1
        return 0 if core_mask < 8 else -1

    def inference(self, inputs):
        arrays = [x.transpose(0, 3, 1, 2) if x.ndim == 4 else x for x in inputs]
        return self.session.run(None, {i.name: x for i, x in zip(self.session.get_inputs(), arrays, strict=True)})

    def release(self):
        StandInForRKNNLite.running -= 1


def test_rknn_on_a_board(monkeypatch):
    model = parsed("g (float[1,2,3,4] x) => (float[1,24] y) { a = Sin(x) b = Flatten(a) y = Softmax(b) }")
    onnxcut.split(model, "out", target="rknn", cut_at="a")
    for path in Path("out").glob("*.onnx"):
        path.rename(path.with_suffix(".rknn"))

    monkeypatch.setitem(sys.modules, "rknnlite.api", None)
    with pytest.raises(onnxcut.NotFoundError, match="rknn-toolkit-lite2"):
        onnxcut.Chain("out", "rknn")

    monkeypatch.setitem(sys.modules, "rknnlite.api", types.SimpleNamespace(RKNNLite=StandInForRKNNLite))
    with onnxcut.Chain("out", "rknn", core_mask=1) as chain:
        inputs = sample(chain)
        assert_same(chain.run(inputs), run_whole(model, inputs))
    assert StandInForRKNNLite.running == 0
    with pytest.raises(onnxcut.SegmentError, match="init_runtime failed"):
        onnxcut.Chain("out", "rknn", core_mask=8)


def test_rknn_pairs_tensors_by_name(monkeypatch):
    """As the toolkit does, the file drops a folded input, a copy of an output and a constant one."""
    model = parsed(
        """g (float[1,4] like, float s, float[1,4] x) => (float[1,4] a, float[1,4] k, float[1,4] b, float t) {
            shape = Shape(like) k = ConstantOfShape(shape)
            a = Mul(x, s) b = Identity(a) t = ReduceSum<keepdims=0>(a) }"""
    )
    onnxcut.split(model, "out", segments=1)
    ends = json.dumps({"input_num": 2, "norm_tensor": [{"url": name} for name in "sxbt"]}).encode()
    Path("out/model_00.rknn").write_bytes(struct.pack("<8sQQ43xQ", b"RKNN", 6, 3, len(ends)) + ends)

    def inference(inputs):
        s, x = inputs
        assert s.shape == (1,)
        return [x * s, (x * s).sum().reshape(1)]

    runtime = mock.Mock(inference=inference, **{"load_rknn.return_value": 0, "init_runtime.return_value": 0})
    monkeypatch.setitem(sys.modules, "rknnlite.api", types.SimpleNamespace(RKNNLite=lambda: runtime))
    with onnxcut.Chain("out", "rknn") as chain:
        inputs = sample(chain)
        assert_same(chain.run(inputs), run_whole(model, inputs))

    whole = Path("out/model_00.rknn").read_bytes()
    for size in (0, 30, 70, len(whole) - 1):
        Path("out/model_00.rknn").write_bytes(whole[:size])
        with pytest.raises(onnxcut.SegmentError, match="cut short"):
            onnxcut.Chain("out", "rknn")


def test_rknns_script_is_installed_and_guards_a_quantised_output_that_is_read(monkeypatch):
    monkeypatch.setitem(sys.modules, "rknn.api", mock.Mock())
    script = importlib.import_module("_onnxcut_convert_rknn")
    model = parsed(
        """g (float[1,2,4] x) => (uint8[1,2,4] q, float[1,2,4] y) <float s = {0.5}> {
            q = QuantizeLinear(x, s) y = DequantizeLinear(q, s) }"""
    )
    onnxcut.split(model, "out", segments=1)
    mended, rules = script.prepare("out/model_00.onnx", ".")
    assert onnx.load(mended).graph.node[-1].op_type == "Identity"
    assert rules == ["swap_reshape_transpose_v2"]


def test_rknns_quantiser_gets_no_more_samples_than_its_budget(monkeypatch, tmp_path):
    monkeypatch.setitem(sys.modules, "rknn.api", mock.Mock())
    script = importlib.import_module("_onnxcut_convert_rknn")
    monkeypatch.setattr(script, "SAMPLE_BUDGET", 10 * 3 * 16)  # ten samples of three tensors
    onnx.save(parsed("g (float[1,4] x, float[1,4] y) => (float[1,4] z) { z = Add(x, y) }"), "m.onnx")
    numbered = np.arange(50, dtype=np.float32).repeat(4).reshape(50, 4)
    np.savez("set.npz", x=numbered, y=-numbered)
    dataset = Path(script.write_dataset("m.onnx", "set.npz", str(tmp_path)))
    pairs = [[np.load(tmp_path / name)[0, 0] for name in line.split()] for line in dataset.read_text().splitlines()]
    assert len({x for x, _ in pairs}) == 10
    assert all(x == -y for x, y in pairs)
    assert max(x for x, _ in pairs) > 25


def test_rknns_simulator_gets_the_precision_of_the_build(monkeypatch):
    script = mock.Mock()
    monkeypatch.setitem(sys.modules, "rknn.api", mock.Mock())
    monkeypatch.setitem(sys.modules, "_onnxcut_convert_rknn", script)
    onnxcut.split(parsed("g (float[1,4] x) => (float[1,4] y) { y = Relu(x) }"), "out", target="rknn")
    onnxcut.calib_set("out", {"x": np.ones((2, 4), np.float32)})
    with pytest.raises(onnxcut.Error):  # there is no toolkit, but the choice is kept
        onnxcut.convert("out", precision={0: "w8a8"})
    onnxcut.Chain("out", "rknn", simulate=True)
    precision, calibration = script.Simulator.call_args.args[3]
    assert precision == "w8a8"
    assert np.load(calibration).shape == (2, 4)


@pytest.mark.parametrize("options", [{"backend": "qnn"}, {"providers": ["QNNExecutionProvider"]}])
def test_qualcomm_runs_only_compiled_contexts(options):
    onnxcut.split(parsed("g (float[1,4] x) => (float[1,4] y) { y = Relu(x) }"), "out", target="qnn-htp")
    with pytest.raises(onnxcut.NotFoundError, match="model_00_ctx.onnx is missing"):
        onnxcut.Chain("out", **options)


def test_an_unknown_back_end_is_refused():
    onnxcut.split(parsed("g (float[1,4] x) => (float[1,4] y) { y = Relu(x) }"), "out", segments=1)
    with pytest.raises(onnxcut.UsageError, match="use one of onnxruntime"):
        onnxcut.Chain("out", "tensorflow")


def test_intels_npu_loads_blobs(monkeypatch):
    """The stand-in for the NPU is the CPU, whose blobs go through the same calls."""
    openvino = import_runtime("openvino", "")
    model = parsed("g (float[1,4] x, float[1,4] z) => (float[1,4] y) { a = Sub(z, x) b = Sin(a) y = Softmax(b) }")
    onnxcut.split(model, "out", target="intel-npu", cut_at="a", host_op="Softmax")
    with pytest.raises(onnxcut.NotFoundError, match="model_00.blob is missing"):
        onnxcut.Chain("out", "openvino", device="NPU")

    cpu, exact = openvino.Core(), {"INFERENCE_PRECISION_HINT": "f32"}
    for path in Path("out").glob("model_0[01].onnx"):
        path.with_suffix(".blob").write_bytes(cpu.compile_model(path, "CPU", exact).export_model().getvalue())
        path.unlink()
    core = mock.Mock(available_devices=["CPU"], compile_model=cpu.compile_model)
    core.import_model.side_effect = lambda blob, device, config: cpu.import_model(blob, "CPU", exact)
    monkeypatch.setattr(openvino, "Core", lambda: core)
    with pytest.raises(onnxcut.NotFoundError, match="finds no NPU"):
        onnxcut.Chain("out", "openvino", device="NPU")

    core.available_devices.append("NPU")
    with onnxcut.Chain("out", "openvino", device="NPU") as chain:
        inputs = sample(chain)
        assert_same(chain.run(inputs), run_whole(model, inputs), 1e-5)
    assert [call.args[1] for call in core.import_model.call_args_list] == ["NPU", "NPU"]
