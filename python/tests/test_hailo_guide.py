"""Run docs/guides/hailo.md as written: with the real tools up to the first of Hailo's, and then with the stand-in."""

import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

import onnxcut

GUIDE = Path(__file__).parents[2] / "docs/guides/hailo.md"

# transformers looks for a model's name among the local folders first, so the guide finds this small one.
SMALL_MODEL_AND_CLIPS = """
import pathlib, numpy, PIL.Image, transformers

name = "facebook/vjepa2-vitl-fpc64-256"
config = transformers.VJEPA2Config(
    crop_size=32, frames_per_clip=12, hidden_size=48, num_attention_heads=2, num_hidden_layers=1,
    pred_hidden_size=24, pred_num_attention_heads=2, pred_num_hidden_layers=1,
)
transformers.VJEPA2Model(config).save_pretrained(name)
transformers.VJEPA2VideoProcessor(crop_size=32).save_pretrained(name)
for index, frame in enumerate(numpy.random.default_rng(0).integers(0, 255, (24, 40, 60, 3), "uint8")):
    pathlib.Path(f"clips/{index // 12}").mkdir(parents=True, exist_ok=True)
    PIL.Image.fromarray(frame).save(f"clips/{index // 12}/{index}.jpg")
"""

SET_THE_EXPORT_ASIDE = """
pathlib.Path("{0}").mkdir()
for path in pathlib.Path().glob("vjepa2.onnx*"):
    path.rename(pathlib.Path("{0}", path.name))
"""


def blocks(language):
    return re.findall(rf"^```{language}\n(.*?)^```", GUIDE.read_text(), re.MULTILINE | re.DOTALL)


@pytest.fixture(scope="module")
def exported(tmp_path_factory):
    """Run the guide's PyTorch blocks in one process, since importing PyTorch is what takes the time."""
    python = os.environ.get("ONNXCUT_TORCH_PYTHON")
    if python is None:
        (pytest.fail if os.environ.get("ONNXCUT_REQUIRE_TOOLS") else pytest.skip)(
            "set ONNXCUT_TORCH_PYTHON to a Python that has the packages which the guide names"
        )
    load, default_export, older_export, samples = blocks("python")[:4]
    program = [SMALL_MODEL_AND_CLIPS, load, default_export, SET_THE_EXPORT_ASIDE.format("default")]
    program += [older_export, SET_THE_EXPORT_ASIDE.format("older"), samples]
    folder = tmp_path_factory.mktemp("guide")
    (folder / "guide.py").write_text("\n".join(program))
    subprocess.run([python, "guide.py"], cwd=folder, check=True)
    return folder


@pytest.mark.usefixtures("hailo_stand_in")
@pytest.mark.parametrize("exporter", ["default", "older"])
def test_the_guide_works_as_written(exported, exporter, monkeypatch):
    monkeypatch.chdir(exported / exporter)
    Path("clips.npy").write_bytes((exported / "clips.npy").read_bytes())
    for program in (sys.executable, onnxcut.find_binary()):
        monkeypatch.setenv("PATH", os.path.dirname(program), prepend=os.pathsep)

    shell = subprocess.run(["sh", "-ec", "\n".join(blocks("sh"))], stderr=subprocess.PIPE, text=True)
    assert shell.returncode == 0, shell.stderr
    assert "warning" not in shell.stderr
    assert Path("out/work/vjepa2_01/vjepa2_01.hef").exists()

    variables = {}
    exec("\n".join(blocks("python")[4:]), variables)
    assert variables["features"].shape == (1, 24, 48)
