import shutil
from pathlib import Path

import numpy as np
import pytest

import onnxcut

from .models import assert_same, run_whole, sample, stored, with_skip


@pytest.fixture(scope="module")
def converted_once(tmp_path_factory):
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


def test_a_damaged_bin_is_named(converted):
    weights = converted / "model_01.bin"
    content = bytearray(weights.read_bytes())
    middle = len(content) // 8 * 4
    content[middle : middle + 1024] = np.full(256, 0.5, np.float32).tobytes()
    weights.write_bytes(content)

    with pytest.raises(onnxcut.DriftError, match="model_01 is the first") as caught:
        onnxcut.compare(converted, backend="openvino")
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
