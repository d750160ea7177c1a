import shutil
import sys
from pathlib import Path

import numpy as np
import pytest
from onnx import TensorProto, helper

import onnxcut

from .models import assert_same, run_whole, sample, stored, with_skip


@pytest.fixture(scope="module")
def converted_once(tmp_path_factory):
    if sys.platform == "win32" and not shutil.which("ovc"):
        pytest.skip("pip makes no ovc.exe when it installs for Wine from Linux")
    folder = tmp_path_factory.mktemp("openvino") / "out"
    onnxcut.split(stored("vit_small"), folder, target="openvino", segments=3)
    with pytest.raises(onnxcut.NotFoundError, match="onnxcut convert"):
        onnxcut.Chain(folder, "openvino")
    assert [segment["status"] for segment in onnxcut.convert(folder)["segments"]] == ["converted"] * 3
    return folder


@pytest.fixture
def converted(converted_once):
    return Path(shutil.copytree(converted_once, "out"))


def test_the_converted_chain_computes_the_model(converted):
    comparison = onnxcut.compare(converted, backend="openvino")
    assert [cut.segment for cut in comparison.cuts] == ["model_00", "model_01", "model_02"]
    assert "model_02" in str(comparison)

    for segment in converted.glob("*.onnx"):
        segment.unlink()
    chain = onnxcut.Chain(converted, "openvino")
    inputs = sample(chain)
    assert_same(chain.run(inputs), run_whole(stored("vit_small"), inputs), tolerance=1e-4)


def damage(weights, count):
    content = bytearray(weights.read_bytes())
    middle = len(content) // 8 * 4
    content[middle : middle + 4 * count] = np.full(count, 0.5, np.float32).tobytes()
    weights.write_bytes(content)


def test_a_damaged_bin_is_named(converted):
    damage(converted / "model_01.bin", 256)
    with pytest.raises(onnxcut.DriftError, match="model_01 is the first") as caught:
        onnxcut.compare(converted, backend="openvino", tolerance=1e-4)
    assert caught.value.segment == "model_01"
    first, damaged, last = caught.value.comparison.cuts
    assert max(first.own_error, last.own_error) < 1e-4 < damaged.own_error


@pytest.mark.parametrize("overwrite", [lambda size: b"", bytes, lambda size: np.random.default_rng(0).bytes(size)])
def test_an_overwritten_bin_is_named(converted, overwrite):
    weights = converted / "model_01.bin"
    weights.write_bytes(overwrite(weights.stat().st_size))
    with pytest.raises(onnxcut.SegmentError) as caught:
        onnxcut.compare(converted, backend="openvino")
    assert caught.value.segment == "model_01"


def test_errors_that_only_add_up_are_told_from_a_broken_segment():
    onnxcut.split(with_skip(), "out", cut_at=["a", "b"])

    def slightly_off(segment):
        run = onnxcut.backends.ONNXRuntime()(segment)
        return lambda inputs: {name: array * 1.01 for name, array in run(inputs).items()}

    samples = [{"x": np.full((1, 4), value)} for value in (-0.1, -3.0)]
    with pytest.raises(onnxcut.DriftError, match="add up") as caught:
        onnxcut.compare("out", samples, backend=slightly_off, tolerance=0.02)
    assert caught.value.segment == "model_01"
    assert caught.value.details["own_error"] == pytest.approx(0.01, rel=1e-3)


def verdicts(folder, inputs, **options):
    """The segment that compare blames and the one that the command does, each None if it blames none."""
    blamed = []
    for check in (
        lambda: onnxcut.compare(folder, inputs, backend="openvino", **options),
        lambda: onnxcut.verify(folder, inputs, converted=True, **options),
    ):
        try:
            check()
            blamed.append(None)
        except onnxcut.SegmentError as error:
            blamed.append(error.segment)
    return blamed


def test_the_command_measures_and_judges_as_compare_does(converted):
    inputs = sample(onnxcut.Chain(converted))
    assert verdicts(converted, inputs) == [None, None]

    damage(converted / "model_01.bin", 16)
    cuts = onnxcut.compare(converted, inputs, backend="openvino", min_cosine=0.01).cuts
    listed = onnxcut.verify(converted, inputs, converted=True, min_cosine=0.01)["converted"]
    assert [(t["tensor"], t["cosine"], t["own_cosine"]) for t in listed] == [
        (cut.tensor, pytest.approx(cut.cosine), pytest.approx(cut.own_cosine)) for cut in cuts
    ]
    error = 1 - cuts[-1].cosine
    assert verdicts(converted, inputs, min_cosine=1 - 2 * error) == [None, None]
    assert verdicts(converted, inputs, min_cosine=1 - error / 2) == ["model_01", "model_01"]


def detector():
    """It returns its input, which stands for 4 rows of boxes and 6 of scores."""
    ends = [helper.make_tensor_value_info(name, TensorProto.FLOAT, [1, 10, 64]) for name in "xy"]
    graph = helper.make_graph([helper.make_node("Relu", ["x"], ["y"])], "detector", ends[:1], ends[1:])
    return helper.make_model(graph, opset_imports=[helper.make_opsetid("", 17)], ir_version=8)


def rounding_to(step):
    return lambda segment: lambda inputs: {"y": np.round(inputs["x"] / step) * step}


def test_scores_are_judged_apart_from_boxes():
    onnxcut.split(detector(), "out", segments=1)
    x = np.random.default_rng(0).random((1, 10, 64))
    x[:, :4] *= 640
    onnxcut.compare("out", {"x": x}, backend=rounding_to(640 / 65536))
    with pytest.raises(onnxcut.DriftError, match="--host-tail"):
        onnxcut.compare("out", {"x": x}, backend=rounding_to(640 / 256))


def test_the_default_passes_a_chips_rounding_and_fails_another_scale():
    onnxcut.split(detector(), "out", segments=1)
    x = np.random.default_rng(0).random((1, 10, 64))
    assert onnxcut.compare("out", {"x": x}, backend=rounding_to(0.2)).cuts[0].error > 0.05
    with pytest.raises(onnxcut.DriftError, match="too long"):
        onnxcut.compare("out", {"x": x}, backend=lambda segment: lambda inputs: {"y": 2 * inputs["x"]})
