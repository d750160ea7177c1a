import itertools
import json
import subprocess
import sys
import threading
import time
import weakref
from pathlib import Path

import numpy as np
import onnx
import pytest

import onnxcut

from .models import BERT_DIMS, assert_same, parsed, run_command, run_whole, sample, stored, with_skip

IMAGE = {"height": 70, "width": 110}
FOLDERS = {
    "plain, with skips": ("unet_small", {"segments": 8, "cuts": "safe"}, lambda s: len(s["inputs"]) > 1),
    "tiled": ("vjepa2_long", {"max_memory": "8MiB", "tile": True}, lambda s: "runs" in s and "grid" not in s),
    "host": ("bert_small", {"dim": BERT_DIMS, "host_op": "Gather"}, lambda s: s.get("host")),
    "gridded": ("upscaler", {"dim": IMAGE, "max_memory": "2MiB", "tile_grid": True}, lambda s: "grid" in s),
    "gridded, with a host": (
        "upscaler",
        {"dim": IMAGE, "max_memory": "2MiB", "tile_grid": True, "host_op": "DepthToSpace"},
        lambda s: s.get("host"),
    ),
}


@pytest.mark.parametrize("kind", FOLDERS)
def test_chain_equals_the_run_command(kind):
    name, options, is_of_kind = FOLDERS[kind]
    plan = onnxcut.split(stored(name), "out", **options)
    assert any(map(is_of_kind, plan["segments"]))
    assert plan["format"] == (2 if "gridded" in kind else 1)
    with onnxcut.Chain("out") as chain:
        inputs = sample(chain)
        wanted = run_command("out", inputs)
        assert_same(chain.run(inputs), wanted)
        assert_same(next(chain.stream([inputs])), wanted)
    assert_same(onnxcut.Chain("out", one_at_a_time=True).run(inputs), wanted)
    assert_same(onnxcut.Chain("out", "openvino").run(inputs), wanted, tolerance=1e-4)


class Spy:
    """A back end of the user's own, which tells what is loaded and calls `before` ahead of each run."""

    def __init__(self, before=lambda segment, inputs: None):
        self.before, self.loaded, self.most_loaded = before, set(), 0

    def __call__(self, segment):
        inner = onnxcut.backends.ONNXRuntime()(segment)
        self.loaded.add(segment.name)
        self.most_loaded = max(self.most_loaded, len(self.loaded))

        def run(inputs):
            self.before(segment, inputs)
            return inner(inputs)

        run.close = lambda: self.loaded.remove(segment.name)
        return run


@pytest.fixture
def folder():
    onnxcut.split(with_skip(), "out", cut_at=["a", "b"])
    return "out"


def numbered(count=None):
    return ({"x": np.full((1, 4), i, np.float32)} for i in itertools.islice(itertools.count(), count))


def chain_threads():
    return [thread for thread in threading.enumerate() if thread.name.startswith("onnxcut")]


def test_a_tensor_is_freed_after_its_last_reader(folder):
    seen, alive = {}, []

    def note(segment, inputs):
        seen.update({name: weakref.ref(array) for name, array in inputs.items()})
        alive.append({name for name, reference in seen.items() if reference() is not None})

    onnxcut.Chain(folder, Spy(note)).run(next(numbered()))
    assert alive == [{"x"}, {"a"}, {"a", "b"}]


@pytest.mark.parametrize(("one_at_a_time", "most"), [(False, 3), (True, 1)])
def test_segments_are_loaded_as_asked_and_released(folder, one_at_a_time, most):
    spy = Spy()
    with onnxcut.Chain(folder, spy, one_at_a_time=one_at_a_time) as chain:
        assert len(list(chain.stream(numbered(3)))) == 3
    assert (spy.most_loaded, spy.loaded) == (most, set())
    with pytest.raises(onnxcut.UsageError, match="closed"):
        chain.run(next(numbered()))


def test_stream_keeps_the_order_though_the_caller_reuses_its_buffer(folder):
    def refilled():
        buffer = np.zeros((1, 4), np.float32)
        for i in range(30):
            buffer[:] = i
            yield {"x": buffer}

    chain = onnxcut.Chain(folder)
    for got, inputs in zip(chain.stream(refilled()), numbered(30), strict=True):
        assert_same(got, chain.run(inputs))


def test_stream_has_all_segments_at_work_at_once(folder):
    together, runs = threading.Barrier(3, timeout=30), [0, 0, 0]

    def meet(segment, inputs):
        if runs[segment.index] == 2 - segment.index:  # they meet on samples 2, 1 and 0
            together.wait()
        runs[segment.index] += 1

    assert len(list(onnxcut.Chain(folder, Spy(meet)).stream(numbered(3)))) == 3


def test_stream_reads_only_so_far_ahead_and_ends_when_closed(folder):
    taken = []
    results = onnxcut.Chain(folder).stream((taken.append(1) or inputs for inputs in numbered()), queue_size=1)
    next(results)
    time.sleep(0.3)
    results.close()
    assert len(taken) <= 9  # one yielded, and one in each of four queues and four threads
    assert not chain_threads()


def test_an_error_in_a_segment_ends_the_stream_after_the_results_before_it(folder):
    def fail(segment, inputs):
        if segment.index == 1 and inputs["a"][0, 0] == -5:
            raise OSError("the chip is unplugged")

    results = []
    with pytest.raises(onnxcut.SegmentError, match="unplugged") as caught:
        for result in onnxcut.Chain(folder, Spy(fail)).stream(numbered()):
            results.append(result)
    assert (len(results), caught.value.segment, chain_threads()) == (5, "model_01", [])
    assert isinstance(caught.value.__cause__, OSError)


def test_python_ends_cleanly_in_the_middle_of_a_stream():
    onnxcut.split(stored("vjepa2_long"), "out", segments=3)
    program = (
        "import itertools, numpy, onnxcut; chain = onnxcut.Chain('out');"
        "inputs = {name: numpy.ones(tensor.shape) for name, tensor in chain.inputs.items()};"
        "results = chain.stream(itertools.repeat(inputs)); next(results)"
    )
    ended = subprocess.run([sys.executable, "-c", program], stderr=subprocess.PIPE, timeout=120)
    complaints = ended.stderr.replace(b"Failed to create DXGI factory.\n", b"")  # ONNX Runtime's, under Wine
    assert (ended.returncode, complaints) == (0, b"")


def test_an_error_in_the_samples_reaches_the_caller(folder):
    def camera():
        yield from numbered(2)
        raise EOFError

    results = onnxcut.Chain(folder).stream(camera())
    assert len(list(itertools.islice(results, 2))) == 2
    with pytest.raises(EOFError):
        next(results)


@pytest.mark.parametrize(
    ("inputs", "words"),
    [
        ({}, "no data is given"),
        ({"x": np.zeros((1, 4)), "z": 1}, "has no input"),
        ({"x": np.zeros((4, 1))}, r"needs the shape \[1, 4\]"),
        ({"x": np.zeros((1, 4), np.uint8)}, "preprocess"),
        (np.zeros((1, 4)), "give a dict"),
    ],
)
def test_bad_inputs_are_refused(folder, inputs, words):
    with pytest.raises(onnxcut.InputError, match=words):
        onnxcut.Chain(folder).run(inputs)


@pytest.mark.parametrize(("result", "words"), [({}, "not its output"), ({"a": np.zeros(4)}, r"as \[4\]"), ([], "dict")])
def test_a_back_end_is_held_to_the_plan(folder, result, words):
    with pytest.raises(onnxcut.SegmentError, match=words):
        onnxcut.Chain(folder, lambda segment: lambda inputs: result).run(next(numbered()))


def test_a_missing_provider_is_no_silent_fall_back_to_the_cpu(folder):
    with pytest.raises(onnxcut.NotFoundError, match="cannot use CUDA"), pytest.warns(UserWarning):
        onnxcut.Chain(folder, providers=["CUDAExecutionProvider"])


@pytest.mark.parametrize(
    ("damage", "words"),
    [
        (lambda plan: plan.update(format=3), "newer onnxcut"),
        (lambda plan: plan["segments"].pop(0), "nothing before"),
        (lambda plan: plan["segments"][0].update(file="../x.onnx"), "not a file in the folder"),
        (lambda plan: plan["segments"][0].update(runs=2), "needs windows"),
    ],
)
def test_a_damaged_plan_is_refused(folder, damage, words):
    index = Path(folder, "plan.json")
    plan = json.loads(index.read_text())
    damage(plan)
    index.write_text(json.dumps(plan), encoding="utf-16")
    with pytest.raises(onnxcut.Error, match=words):
        onnxcut.Chain(folder)


def test_chain_needs_neither_the_command_nor_onnx(folder):
    program = (
        "import sys; sys.modules['onnx'] = sys.modules['typing_extensions'] = None; import numpy, onnxcut;"
        "print(onnxcut.Chain('out').run({'x': numpy.zeros((1, 4))})['y'].sum())"
    )
    printed = subprocess.check_output(
        [sys.executable, "-c", f"import os; os.environ['ONNXCUT_BINARY'] = '-'; {program}"]
    )
    assert float(printed) == 4


def test_bfloat16_crosses_a_cut():
    model = parsed("g (float[1,4] x) => (float[1,4] y) { a = Cast<to=16>(x) y = Cast<to=1>(a) }")
    onnxcut.split(model, "out", cut_at="a")
    inputs = {"x": np.array([[1, 2.5, 1.001, -7]], np.float32)}
    assert_same(onnxcut.Chain("out").run(inputs), run_whole(model, inputs))


def test_a_host_segment_may_return_maps_and_sizes_that_depend_on_data():
    model = onnx.parser.parse_model("""<ir_version: 8, opset_import: ["": 17, "ai.onnx.ml": 3]>
        g (float[1,2] x, float[2,2] w) => (seq(map(int64, float)) labels, int64[2,n] where) {
        p = MatMul(x, w) labels = ai.onnx.ml.ZipMap<classlabels_int64s=[7, 9]>(p) where = NonZero(p) }""")
    onnxcut.split(model, "out", host_op=["ZipMap", "NonZero"])
    outputs = onnxcut.Chain("out").run({"x": [[0.0, 1.0]], "w": np.eye(2)})
    assert (outputs["labels"], outputs["where"].tolist()) == ([{7: 0, 9: 1}], [[0], [1]])


def test_a_decoder_generates_with_its_cache():
    model, prompt, room = stored("llm_small"), [5, 9, 2], 6
    for name, tokens, past in (("prefill", len(prompt), 0), ("decode", 1, room)):
        dim = {"batch_size": 1, "sequence_length": tokens, "past_sequence_length": past}
        onnxcut.split(model, name, dim=dim, segments=3)
    prefill, decode = onnxcut.Chain("prefill"), onnxcut.Chain("decode")

    def whole_text(tokens):
        return {"input_ids": [tokens], "attention_mask": [[1] * len(tokens)], "position_ids": [range(len(tokens))]}

    tokens = list(prompt)
    outputs = prefill.run(whole_text(tokens))
    for _ in range(3):
        tokens.append(int(outputs["logits"][0, -1].argmax()))
        mask = [0] * (room + 1 - len(tokens)) + [1] * len(tokens)
        step = {"input_ids": [tokens[-1:]], "attention_mask": [mask], "position_ids": [[len(tokens) - 1]]}
        outputs = decode.run(step | onnxcut.present_to_past(outputs, decode.inputs))

    no_past = {name: array for name, array in sample(prefill).items() if array.size == 0}
    text = {name: np.array(values, np.int64) for name, values in whole_text(tokens).items()}
    wanted = run_whole(model, text | no_past)["logits"]
    np.testing.assert_allclose(outputs["logits"][0, -1], wanted[0, -1], atol=1e-5)
