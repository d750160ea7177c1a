"""Models and data for the tests."""

import functools
import subprocess

import fixtures
import numpy as np
import onnx
import onnxruntime

import onnxcut

BERT_DIMS = {"batch": 1, "sequence": 16}

stored = functools.cache(fixtures.with_weights)


def parsed(graph, opset=17):
    """A model from ONNX's text form."""
    return onnx.parser.parse_model(f'<ir_version: 8, opset_import: ["": {opset}]> {graph}')


def with_skip():
    """Three steps, of which the last reads the first one's result too. Cut at a and b, that is a skip."""
    return parsed("g (float[1,4] x) => (float[1,4] y) { a = Neg(x) b = Exp(a) y = Add(a, b) }")


def sample(chain, seed=0):
    random = np.random.default_rng(seed)
    return {
        name: random.standard_normal(t.shape).astype(t.dtype) if "float" in t.dtype else np.ones(t.shape, t.dtype)
        for name, t in chain.inputs.items()
    }


def run_whole(model, inputs):
    session = onnxruntime.InferenceSession(model.SerializeToString())
    return dict(zip([output.name for output in session.get_outputs()], session.run(None, inputs), strict=True))


def run_command(folder, inputs):
    np.savez("inputs.npz", **inputs)
    subprocess.run([onnxcut.find_binary(), "run", folder, "--input", "inputs.npz", "-o", "outputs.npz"], check=True)
    with np.load("outputs.npz") as outputs:
        return dict(outputs)


def assert_same(got, wanted, tolerance=0.0):
    assert got.keys() == wanted.keys()
    for name in wanted:
        assert got[name].dtype == wanted[name].dtype
        np.testing.assert_allclose(got[name], wanted[name], rtol=0, atol=tolerance * np.abs(wanted[name]).max())
