"""The Hailo way to its last step, against the stand-in: commands, scripts, sets and the HailoRT back end."""

import importlib
import json
import subprocess
from pathlib import Path

import numpy as np
import onnx
import pytest

import onnxcut
from onnxcut.backends import hailort

from .models import assert_same, parsed, run_whole, sample

pytestmark = pytest.mark.usefixtures("hailo_stand_in")


def with_weights(graph, **shapes):
    model, random = parsed(graph), np.random.default_rng(0)
    for name, shape in shapes.items():
        model.graph.initializer.append(onnx.numpy_helper.from_array(random.standard_normal(shape, np.float32), name))
    return model


# Each has a model, the tensors to cut at, and the layouts of each segment's inputs.
MODELS = {
    "sound, then tokens": (
        with_weights(
            """g (float[1,5,7] x) => (float[1,7,3] y) {
            a = Conv(x, u) b = Conv(a, v) c = Transpose<perm=[0,2,1]>(b) y = MatMul(c, w) }""",
            u=(6, 5, 1),
            v=(4, 6, 1),
            w=(4, 3),
        ),
        ["a", "c"],
        [["NCW"], ["NCW"], ["NWC"]],
    ),
    "channels last, in a batch": (
        with_weights(
            """g (float[2,4,5,3] x) => (float[2,6,4,5] y) {
            a = Transpose<perm=[0,3,1,2]>(x) b = Conv(a, w) y = Relu(b) }""",
            w=(6, 3, 1, 1),
        ),
        ["b"],
        [["NHWC"], ["NCHW"]],
    ),
    "per head, with two inputs and outputs": (
        parsed(
            """g (float[1,2,5,3] q, float[1,2,3,5] k, float[1,2,5,3] v) => (float[1,2,5,3] y, float[1,2,5,3] z) {
            s = MatMul(q, k) p = Softmax(s) y = MatMul(p, v) z = Neg(y) }"""
        ),
        ["p"],
        [["NGWC", "NGCW"], ["NGWC", "NGWC"]],
    ),
    "a clip": (
        with_weights("g (float[1,3,4,5,6] x) => (float[1,2,4,5,6] y) { y = Conv(x, w) }", w=(2, 3, 1, 1, 1)),
        [],
        [["NCDHW"]],
    ),
    "a clip with its frames first": (
        with_weights(
            "g (float[1,4,3,5,6] x) => (float[1,2,4,5,6] y) { a = Transpose<perm=[0,2,1,3,4]>(x) y = Conv(a, w) }",
            w=(2, 3, 1, 1, 1),
        ),
        [],
        [["NDCHW"]],
    ),
}


def calibrated(kind):
    model, cuts, _ = MODELS[kind]
    plan = onnxcut.split(model, "out", target="hailo8", cut_at=cuts)
    inputs = sample(onnxcut.Chain("out"))
    onnxcut.calib_set("out", inputs)
    return plan, inputs


@pytest.mark.parametrize("kind", MODELS)
def test_the_parser_the_sets_and_the_streams_agree_on_each_layout(kind):
    model, _, layouts = MODELS[kind]
    plan, inputs = calibrated(kind)
    assert [[tensor["layout"] for tensor in segment["inputs"]] for segment in plan["segments"]] == layouts
    subprocess.run(["sh", "out/convert.sh"], check=True)

    with onnxcut.Chain("out", "hailort") as chain:
        assert_same(chain.run(inputs), run_whole(model, inputs), tolerance=1e-5)
    platform = importlib.import_module("hailo_platform")
    assert not platform.VDevice.in_use
    for path in Path("out/calibration").iterdir():  # the chip gets what the optimizer was shown
        sets = dict(np.load(path)) if path.suffix == ".npz" else {f"{path.stem}/input_layer1": np.load(path)}
        for stream, samples in sets.items():
            np.testing.assert_allclose(platform.frames_received[stream], samples[-1], atol=1e-5)


def test_model_scripts_reach_the_optimizer_and_a_change_converts_again():
    def convert(**options):
        statuses = [segment["status"] for segment in onnxcut.convert("out", **options)["segments"]]
        compiled = [json.loads(path.read_text()) for path in sorted(Path("out").glob("work/*/*.hef"))]
        return statuses, [net.get("script") for net in compiled]

    calibrated("per head, with two inputs and outputs")
    Path("all.alls").write_text("all")
    Path("own.alls").write_text("own")
    assert convert(model_script="all.alls") == (["converted", "converted"], ["all", "all"])
    assert convert(model_script={1: "own.alls"}) == (["earlier", "converted"], ["all", "own"])
    Path("out/model_scripts/all.alls").write_text("edited")
    assert convert() == (["converted", "earlier"], ["edited", "own"])
    onnxcut.compare("out", backend="hailort", tolerance=1e-5)

    model = MODELS["a clip"][0]
    onnxcut.split(model, "out", target="hailo8", force=True, model_script="own.alls")
    assert not list(Path("out").glob("work/*/*.hef"))
    onnxcut.calib_set("out", sample(onnxcut.Chain("out")))
    assert convert() == (["converted"], ["own"])


def test_a_stream_in_another_layout_is_refused():
    calibrated("sound, then tokens")
    onnxcut.convert("out")
    compiled = Path("out/work/model_01/model_01.hef")
    compiled.write_text(compiled.read_text().replace("NCW", "NWC"))
    with pytest.raises(onnxcut.SegmentError, match=r"input_layer1 is \[1, 6, 7\]"):
        onnxcut.Chain("out", "hailort")
    assert not importlib.import_module("hailo_platform").VDevice.in_use


@pytest.mark.parametrize(
    ("layout", "shape", "stream", "fits"),
    [
        ("NC", (1, 512), [512], True),
        ("NC", (1, 512), [1, 1, 512], True),
        ("NC", (1, 512), [8, 8, 8], False),
        ("NCHW", (1, 3, 4, 6), [6, 4, 3], False),
        ("NCHW", (1, 1, 4, 6), [4, 6], True),
        ("NCHW", (1, 1, 4, 6), [1, 4, 6], False),
        ("NWC", (1, 24, 3), [4, 6, 3], True),
        ("NWC", (1, 24, 3), [4, 3, 6], False),
    ],
)
def test_a_stream_is_judged_by_its_shape_and_not_its_size(layout, shape, stream, fits):
    assert hailort._fits(dict(zip(layout, shape, strict=True)), stream) == fits


def test_the_chips_can_be_chosen_and_a_failed_job_is_an_error():
    _, inputs = calibrated("a clip")
    onnxcut.convert("out")
    platform = importlib.import_module("hailo_platform")
    with onnxcut.Chain("out", "hailort", device_ids=("0000:01:00.0",)) as chain:
        assert platform.VDevice.device_ids == ["0000:01:00.0"]
        platform.failures.append(RuntimeError("HAILO_STREAM_ABORT"))
        with pytest.raises(onnxcut.SegmentError, match="HAILO_STREAM_ABORT"):
            chain.run(inputs)
