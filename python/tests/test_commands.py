import datetime
import os
import pickle
import re
import signal
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import onnx
import pytest

import onnxcut
from onnxcut import flags

from .models import BERT_DIMS, parsed, stored, with_skip


@pytest.mark.parametrize(
    ("command", "keywords", "parameters"),
    [
        ("inspect", flags.InspectFlags, []),
        ("plan", flags.PlanFlags, []),
        ("split", flags.SplitFlags, ["--output"]),
        ("extract", flags.ExtractFlags, ["--output"]),
        ("adapt", flags.AdaptFlags, ["--output"]),
        ("verify", flags.VerifyFlags, ["--input", "--model"]),
        ("calib-set", flags.CalibSetFlags, ["--input"]),
        ("convert", flags.ConvertFlags, ["--model"]),
        ("join", flags.JoinFlags, ["--output"]),
    ],
)
def test_the_keywords_are_the_flags(command, keywords, parameters):
    usage = subprocess.check_output([onnxcut.find_binary(), command, "--help"], text=True)
    listed = set(re.findall(r"^ +(?:-\w, )?(--[\w-]+)", usage.split("Flags:", 1)[1], re.MULTILINE))
    assert {*map(flags.flag_of, keywords.__annotations__), *parameters} == listed - {"--json", "--dot", "--help"}


def test_values_are_written_as_the_command_reads_them():
    keywords = {"shape": {"x": (1, np.int64(3))}, "segment_caps": [4e9, "1GiB"], "cut_at": ["-a,b", "c"], "tile": False}
    assert flags.to_arguments({**keywords, "host_op": "Gather", "target": None, "pass": "p"}, flags.PlanFlags) == [
        "--shape=x=[1,3]",
        "--segment-caps=4000000000,1GiB",
        "--cut-at=-a,b",
        "--cut-at=c",
        "--tile=false",
        "--host-op=Gather",
        "--pass=p",
    ]
    minute = datetime.timedelta(minutes=1)
    assert flags.to_arguments({"tool_time": minute}, flags.ConvertFlags) == ["--tool-time=60.000000s"]
    with pytest.raises(TypeError, match="did you mean 'dim'"):
        onnxcut.plan("model.onnx", dims={})


def test_a_model_in_memory_goes_the_whole_way():
    model = stored("bert_small")
    assert len(onnxcut.inspect(model, dim=BERT_DIMS)["blocks"]) == 6
    planned = onnxcut.plan(model, dim=BERT_DIMS, segments=2)
    written = onnxcut.split(model, "out", dim=BERT_DIMS, segments=2)
    assert written["segments"] == planned["segments"]

    ids = np.ones((4, 16), np.int64)
    assert onnxcut.verify("out", {"input_ids": ids[:1]})["ran_original"]
    assert onnxcut.verify("out", model=model)["ran_original"]
    np.save("masks.npy", ids)
    sets = onnxcut.calib_set("out", {"input_ids": ids, "attention_mask": Path("masks.npy")})["sets"]
    assert [Path("out", entry["file"]).exists() for entry in sets] == [True, True]
    assert onnxcut.verify("out", {"input_ids": ids, "attention_mask": ids}, cut_bits=8)["cuts"]

    copy = "import shutil, sys; shutil.copy(*sys.argv[1:])"
    onnxcut.convert("out", [sys.executable, "-c", copy, "{file}", "{name}.copy"], tool_memory="1GiB", tool_time=60)
    assert sorted(path.name for path in Path().glob("*.copy")) == ["model_00.copy", "model_01.copy"]


def test_extract_and_adapt():
    model = parsed("g (float[1,4] x) => (float[1,4] y) { a = Neg(x) b = Identity(a) y = Exp(b) }")
    onnx.save(model, "-model.onnx")
    assert onnxcut.extract("-model.onnx", "part.onnx", outputs="a")["nodes"] == 1
    assert onnxcut.adapt(model, Path("adapted.onnx"))["passes"]
    assert [node.op_type for node in onnx.load("adapted.onnx").graph.node] == ["Neg", "Exp"]


def test_a_failed_split_leaves_the_folder_as_it_was_and_a_forced_one_drops_the_old_original():
    with pytest.raises(onnxcut.InfeasibleError):
        onnxcut.split(with_skip(), "out", max_memory=1)
    assert not Path("out").exists()

    onnxcut.split(with_skip(), "out", segments=2)
    before = sorted(Path("out").rglob("*"))
    with pytest.raises(onnxcut.Error, match="force") as caught:
        onnxcut.split(stored("vit_small"), "out", segments=2)
    assert (caught.value.kind, sorted(Path("out").rglob("*"))) == ("exists", before)

    onnxcut.split(stored("vit_small"), "out", segments=2, force=True)
    assert len(list(Path("out").glob("original-*"))) == 1
    onnxcut.verify("out")


def test_errors_carry_their_evidence(capsys):
    model = stored("vit_small")
    with pytest.raises(onnxcut.InfeasibleError) as caught:
        onnxcut.plan(model, max_memory="1KiB")
    error = pickle.loads(pickle.dumps(caught.value))  # as from a pool of processes
    assert error.nodes
    onnxcut.plan(model, **{error.cap: error.smallest_cap_bytes})

    with pytest.raises(onnxcut.ModelError) as caught:
        onnxcut.plan(stored("bert_small"), segments=2)
    assert {"batch", "sequence"} <= set(caught.value.names)
    with pytest.raises(FileNotFoundError):
        onnxcut.inspect("absent.onnx")
    with pytest.raises(onnxcut.UsageError):
        onnxcut.plan(model, max_memory="1,5GB")
    assert "onnxcut:" not in capsys.readouterr().err


def test_progress_shows(capsys):
    onnxcut.split(with_skip(), "out", segments=2, progress=False)
    lines = []
    onnxcut.convert("out", [sys.executable, "-c", "", "{file}"], progress=lines.append)
    assert any("model_01" in line for line in lines)
    onnxcut.convert("out", [sys.executable, "-c", "1", "{file}"], progress=False)
    assert not capsys.readouterr().err
    onnxcut.convert("out", [sys.executable, "-c", "2", "{file}"])
    assert "model_01" in capsys.readouterr().err


@pytest.mark.skipif(sys.platform == "win32", reason="it sends POSIX signals")
@pytest.mark.parametrize("send", ["kill", "killpg"], ids=["as a notebook does", "as a terminal does"])
def test_ctrl_c_stops_the_command_and_its_tool(send):
    onnxcut.split(with_skip(), "out", segments=2)
    tool = "import os, time; open('ids', 'w').write(f'{os.getpid()} {os.getppid()}'); time.sleep(600)"
    program = (
        "import onnxcut, signal, sys; signal.signal(signal.SIGINT, signal.default_int_handler);"
        f"onnxcut.convert('out', [sys.executable, '-c', {tool!r}, '{{file}}'])"
    )
    ids = Path("ids")
    with subprocess.Popen([sys.executable, "-c", program], stderr=subprocess.PIPE, start_new_session=True) as python:
        while python.poll() is None and not (ids.exists() and ids.read_text()):
            time.sleep(0.02)
        getattr(os, send)(python.pid, signal.SIGINT)
        assert b"KeyboardInterrupt" in python.communicate(timeout=60)[1]
    for process in map(int, ids.read_text().split()):
        with pytest.raises(ProcessLookupError):
            os.kill(process, 0)


def test_join_undoes_split(tmp_path):
    plan = onnxcut.split(with_skip(), tmp_path / "out", segments=2, cuts="any")
    joined = onnxcut.join(tmp_path / "out", tmp_path / "whole.onnx")
    assert joined["sources"] == [segment["file"] for segment in plan["segments"]]
    onnx.checker.check_model(joined["file"], full_check=True)
    assert onnxcut.verify(tmp_path / "out", model=joined["file"])["ran_original"]
