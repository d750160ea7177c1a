"""Write the first layers of the trained T5-small's encoder, and a real input for them: t5_encoder.py MODEL.onnx X.npy.

The weights come from Hugging Face. Each RMSNorm is spelled out as PyTorch exports it.
"""

import sys
from typing import Any

import numpy as np
import onnx
from huggingface_hub import hf_hub_download  # type: ignore[import-not-found,unused-ignore]
from onnx import TensorProto, helper, numpy_helper
from safetensors import safe_open  # type: ignore[import-not-found,unused-ignore]

LAYERS, HEADS, WIDTH = 4, 8, 512
# "The small model was cut into three parts, and each of them fits the chip."
TOKENS = [37, 422, 825, 47, 1340, 139, 386, 1467, 6, 11, 284, 13, 135, 7307, 8, 6591, 5, 1]

checkpoint = safe_open(hf_hub_download("google-t5/t5-small", "model.safetensors"), "numpy")
nodes: list[onnx.NodeProto] = []
weights: list[TensorProto] = []


def op(operator: str, *operands: Any, **attributes: Any) -> str:
    """Add a node. An operand that is no name becomes a weight."""
    inputs = []
    for operand in operands:
        if not isinstance(operand, str):
            weights.append(numpy_helper.from_array(np.asarray(operand), f"w{len(weights)}"))
        inputs.append(operand if isinstance(operand, str) else weights[-1].name)
    name = f"{operator}_{len(nodes)}"
    nodes.append(helper.make_node(operator, inputs, [f"{name}_out"], name, **attributes))
    return f"{name}_out"


def trained(module: str) -> Any:
    return checkpoint.get_tensor(f"encoder.{module}.weight")


def linear(x: str, module: str) -> str:
    return op("MatMul", x, trained(module).T)


def rms_norm(x: str, module: str) -> str:
    mean = op("ReduceMean", op("Pow", x, np.float32(2)), axes=[-1])
    scale = op("Div", np.float32(1), op("Sqrt", op("Add", mean, np.float32(1e-6))))
    return op("Mul", trained(module), op("Mul", x, scale))


def position_bias() -> Any:
    """Each direction has 8 exact distances, and 8 more that grow to 128."""
    offset = np.arange(len(TOKENS)) - np.arange(len(TOKENS))[:, None]
    distance = np.abs(offset)
    far = 8 + (8 * np.log(np.maximum(distance, 8) / 8) / np.log(128 / 8)).astype(int)
    bucket = 16 * (offset > 0) + np.where(distance < 8, distance, far)
    return trained("block.0.layer.0.SelfAttention.relative_attention_bias")[bucket].transpose(2, 0, 1)[None]


def attention(x: str, module: str) -> str:
    def heads(name: str, perm: list[int]) -> str:
        return op("Transpose", op("Reshape", linear(x, f"{module}.{name}"), [1, len(TOKENS), HEADS, -1]), perm=perm)

    scores = op("Add", op("MatMul", heads("q", [0, 2, 1, 3]), heads("k", [0, 2, 3, 1])), position_bias())
    mixed = op("Transpose", op("MatMul", op("Softmax", scores), heads("v", [0, 2, 1, 3])), perm=[0, 2, 1, 3])
    return linear(op("Reshape", mixed, [1, len(TOKENS), WIDTH]), f"{module}.o")


x = "x"
for layer in (f"block.{i}.layer" for i in range(LAYERS)):
    x = op("Add", x, attention(rms_norm(x, f"{layer}.0.layer_norm"), f"{layer}.0.SelfAttention"))
    hidden = op("Relu", linear(rms_norm(x, f"{layer}.1.layer_norm"), f"{layer}.1.DenseReluDense.wi"))
    x = op("Add", x, linear(hidden, f"{layer}.1.DenseReluDense.wo"))
y = rms_norm(x, "final_layer_norm")

ends = [helper.make_tensor_value_info(name, TensorProto.FLOAT, [1, len(TOKENS), WIDTH]) for name in ("x", y)]
graph = helper.make_graph(nodes, "t5_encoder", ends[:1], ends[1:], weights)
onnx.save(helper.make_model(graph, opset_imports=[helper.make_opsetid("", 17)], ir_version=8), sys.argv[1])
np.save(sys.argv[2], checkpoint.get_tensor("shared.weight")[TOKENS][None])
