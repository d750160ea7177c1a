"""Find which operators an NPU compiler takes, with one small model for each.

    npu_operators.py qnn-htp|rknn|intel-npu [NAME...]

Run it with the Python that has the compiler. It prints "NPU", "failed", or the operators that were left on the CPU.
"""

import contextlib
import importlib
import math
import os
import re
import runpy
import signal
import sys
import tempfile
from pathlib import Path

os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")
os.environ.setdefault("OPENVINO_TELEMETRY_OPTOUT", "1")
os.environ.setdefault("RKNN_LOG_LEVEL", "3")

import onnx
import onnx.parser

SCRIPTS = Path(__file__).resolve().parent.parent / "targets/scripts"
# The module to load once, the script, its arguments after the segment, and how its output names a node on the CPU.
TOOLS = {
    "qnn-htp": ("onnxruntime", "convert_qnn_htp.py", ["out.onnx", "57", "75"], r"^left on the CPU: (\S+)"),
    "rknn": ("rknn.api", "convert_rknn.py", ["out.rknn", "rk3588"], r"\] \d+ +(?!\w+putOperator)(\S+) +\S+ +CPU "),
    "intel-npu": ("openvino", "convert_intel_npu.py", ["out.blob", "4000"], r"(?!)"),  # it leaves nothing there
}
INPUTS = {
    "x": "float[1,8,16,16] x",
    "z": "float[1,8,16,16] z",
    "row": "float[1,8,16] row",
    "clip": "float[1,4,4,8,8] clip",
    "six": "float[1,2,4,2,4,8] six",
    "grid": "float[1,16,16,2] grid",
    "ids": "int64[1,16] ids",
    "at": "int64[1,8,16,16] at",
    "places": "int64[1,2] places",
    "plane": "float[1,16,16] plane",
    "boxes": "float[1,16,4] boxes",
    "square": "float[8,8] square",
    **{f"of_{name}": f"{name}[1,8,16,16] of_{name}" for name in ("uint8", "int8", "int16", "uint32", "double")},
}
ON_X = """Abs Acos Acosh Asin Asinh Atan Atanh Ceil Celu Cos Cosh Elu Erf Exp Floor GlobalMaxPool HardSigmoid HardSwish
Hardmax IsInf IsNaN Log LogSoftmax LpNormalization MeanVarianceNormalization Neg NonZero RandomNormalLike
RandomUniformLike Bernoulli Reciprocal ReduceL1 ReduceL2 ReduceLogSum ReduceLogSumExp ReduceMax ReduceMean ReduceMin
ReduceProd ReduceSum ReduceSumSquare Round Selu Shrink Sign Sin Sinh Softplus Softsign Sqrt Tan Tanh ThresholdedRelu
Trilu ArgMax ArgMin Det"""
ON_X_AND_Z = "Div Equal Greater LessOrEqual Max Mean Min Pow Sum MatMul"


def ints(name: str, *values: int) -> str:
    return f"{name} = Constant<value = int64[{len(values)}] {{{','.join(map(str, values))}}}>() "


def floats(name: str, *dims: int) -> str:
    values = ",".join(str((i % 7 + 1) / 10) for i in range(math.prod(dims)))
    return f"{name} = Constant<value = float{list(dims)} {{{values}}}>() "


def probes() -> dict[str, str]:
    """The nodes of each model, in ONNX's text form. The result is y."""
    masks = "a = Greater(x, z) b = Less(x, z) "
    return {
        **{op: f"y = {op}(x)" for op in ON_X.split()},
        **{op: f"y = {op}(x, z)" for op in ON_X_AND_Z.split()},
        **{op: masks + f"y = {op}(a, b)" for op in ("And", "Or", "Xor")},
        "Not": masks + "y = Not(a)",
        "Where": masks + "y = Where(a, x, z)",
        "Mod": "y = Mod<fmod = 1>(x, z)",
        "CumSum": "k = Constant<value = int64 {3}>() y = CumSum(x, k)",
        "TopK": ints("k", 4) + "y, i = TopK(x, k)",
        "Tile": ints("k", 1, 2, 1, 1) + "y = Tile(x, k)",
        "Einsum": 'y = Einsum<equation = "bhik,bhjk->bhij">(x, z)',
        "GridSample": "y = GridSample(x, grid)",
        "OneHot": "k = Constant<value = int64 {8}>() " + floats("v", 2) + "y = OneHot(ids, k, v)",
        "EyeLike": "e = EyeLike(square) y = Add(e, square)",
        "Gather:lookup": floats("w", 32, 8) + "y = Gather(w, ids)",
        "Gather:slice": "k = Constant<value = int64 {1}>() y = Gather<axis = 1>(x, k)",
        "GatherElements": "y = GatherElements<axis = 3>(x, at)",
        "GatherND": "y = GatherND(x, places)",
        "GatherND:bool": masks + "y = GatherND(a, places)",
        "ScatterElements": "y = ScatterElements<axis = 3>(x, at, z)",
        "ScatterND": "y = ScatterND(x, places, plane)",
        "NonMaxSuppression": ints("k", 4) + "y = NonMaxSuppression(boxes, row, k)",
        "Unique": "y = Unique(x)",
        "Compress": "k = Greater(ids, ids) " + ints("s", 16) + "c = Reshape(k, s) y = Compress<axis = 3>(x, c)",
        "DFT": ints("s", 8, 256, 1) + "r = Reshape(x, s) y = DFT(r)",
        "LRN": "y = LRN<size = 3>(x)",
        "LSTM": floats("w", 1, 32, 16) + floats("r", 1, 32, 8) + "y = LSTM<hidden_size = 8>(row, w, r)",
        "GRU": floats("w", 1, 24, 16) + floats("r", 1, 24, 8) + "y = GRU<hidden_size = 8>(row, w, r)",
        "RNN": floats("w", 1, 8, 16) + floats("r", 1, 8, 8) + "y = RNN<hidden_size = 8>(row, w, r)",
        "Conv:1-D": floats("w", 8, 8, 3) + "y = Conv(row, w)",
        "Conv:3-D": floats("w", 4, 4, 3, 3, 3) + "y = Conv(clip, w)",
        "Constant:value_ints": "k = Constant<value_ints = [1, 8, 256]>() r = Reshape(x, k) y = Relu(r)",
        "Add:int64": "y = Add(ids, ids)",
        **{f"Cast:{name}": f"y = Cast<to = 1>({name})" for name in INPUTS if name.startswith("of_")},
        "Add:rank5": "y = Add(clip, clip)",
        "Add:rank6": "y = Add(six, six)",
        "Reshape:rank5": ints("s", 4, 4, 8, 8) + "r = Reshape(clip, s) y = Relu(r)",
        "Transpose:rank5": "y = Transpose<perm = [0,2,1,4,3]>(clip)",
        "Transpose:rank6": "y = Transpose<perm = [0,1,3,2,5,4]>(six)",
        "If": "m = ReduceMax<keepdims = 0>(x) c = Cast<to = 9>(m) y = If(c)"
        "<then_branch = t () => (float[1,8,16,16] p) {p = Relu(x)},"
        " else_branch = e () => (float[1,8,16,16] q) {q = Tanh(x)}>",
        "Loop": "k = Constant<value = int64 {3}>() c = Constant<value = bool {1}>() v = Loop(k, c, x)"
        "<body = b (int64 i, bool g, float[1,8,16,16] p) => (bool h, float[1,8,16,16] q) {h = Identity(g) q = Tanh(p)}>"
        " y = Add(v, x)",
    }


def write_model(nodes: str, path: str) -> None:
    inputs = ", ".join(declared for name, declared in INPUTS.items() if re.search(rf"\b{name}\b", nodes))
    model = onnx.parser.parse_model(f'<ir_version: 8, opset_import: ["" : 17]> probe ({inputs}) => () {{ {nodes} }}')
    inferred = onnx.shape_inference.infer_shapes(model).graph.value_info
    model.graph.output.extend(value for value in inferred if value.name == "y")
    onnx.save(model, path)


def run_script(script: str, arguments: list[str]) -> bool:
    sys.argv = [str(SCRIPTS / script), "in.onnx", *arguments]
    try:
        runpy.run_path(str(SCRIPTS / script), run_name="__main__")
    except BaseException as error:
        print(error)
        return False
    return True


def compile_here(script: str, arguments: list[str]) -> bool:
    """For Windows, which cannot copy a process. After a crash, name the probes that are left."""
    with open("log", "w") as log, contextlib.redirect_stdout(log):
        return run_script(script, arguments)


def compile_in_child(script: str, arguments: list[str]) -> bool:
    """Run a script in a copy of this process, which spares loading the compiler again and survives its crash."""
    child = os.fork()
    if child:
        return os.waitpid(child, 0)[1] == 0
    signal.alarm(60)
    log = os.open("log", os.O_WRONLY | os.O_CREAT | os.O_TRUNC)
    os.dup2(log, 1)
    os.dup2(log, 2)
    compiled = run_script(script, arguments)
    sys.stdout.flush()
    os._exit(0 if compiled else 1)


def main() -> None:
    tool, *only = sys.argv[1:]
    module, script, arguments, on_cpu = TOOLS[tool]
    importlib.import_module(module)
    compile_probe = compile_in_child if hasattr(os, "fork") else compile_here
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder:
        os.chdir(folder)
        for name, nodes in probes().items():
            if only and name not in only:
                continue
            write_model(nodes, "in.onnx")
            compiled = compile_probe(script, arguments)
            log = Path("log").read_text(errors="replace")
            left = sorted(set(re.findall(on_cpu, log, re.MULTILINE)))
            if not compiled:
                print(name, "failed:", log.strip().rpartition("\n")[2][:100], flush=True)
            else:
                print(name, "CPU: " + " ".join(left) if left else "NPU", flush=True)


if __name__ == "__main__":
    main()
