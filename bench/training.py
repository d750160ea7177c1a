"""Compare `onnxcut inspect --training` with the tensors that PyTorch saves for the backward pass.

Usage: training.py ONNXCUT [MODEL ...]

Needs torch, torchvision, timm, transformers and onnx. The models have random weights, so nothing is downloaded.
Prints the figures of docs/measurements.md, and fails if an estimate is off by more than 15%.
"""

# PyTorch and its model libraries are often absent where this file is type-checked.
# mypy: disable-error-code="import-not-found, import-untyped, misc"

import json
import subprocess
import sys
import tempfile
import warnings
from collections.abc import Callable
from pathlib import Path

import timm
import torch
import torchvision
import transformers

TOLERANCE = 0.15

Case = tuple[torch.nn.Module, torch.Tensor]


class Logits(torch.nn.Module):
    """A language model that takes tokens and returns one tensor."""

    def __init__(self, model: torch.nn.Module) -> None:
        super().__init__()
        self.model = model

    def forward(self, tokens: torch.Tensor) -> torch.Tensor:
        length = tokens.shape[1]
        causal = torch.full((1, 1, length, length), -1e9).triu(1)
        logits: torch.Tensor = self.model(tokens, attention_mask=causal, use_cache=False).logits
        return logits


def images(batch: int) -> torch.Tensor:
    return torch.randn(batch, 3, 224, 224)


def vit() -> Case:
    timm.layers.set_fused_attn(False)
    return timm.create_model("vit_large_patch16_224"), images(1)


def llama() -> Case:
    config = transformers.LlamaConfig(
        vocab_size=4096,
        hidden_size=512,
        intermediate_size=1792,
        num_hidden_layers=4,
        num_attention_heads=8,
        num_key_value_heads=2,
        attn_implementation="eager",
    )
    return Logits(transformers.LlamaForCausalLM(config)), torch.randint(4096, (2, 512))


CASES: dict[str, Callable[[], Case]] = {
    "vit_l16": vit,
    "resnet50": lambda: (torchvision.models.resnet50(), images(2)),
    "mobilenet_v3": lambda: (torchvision.models.mobilenet_v3_large(dropout=0.0), images(2)),
    "convnext_tiny": lambda: (torchvision.models.convnext_tiny(stochastic_depth_prob=0.0), images(2)),
    "llama_4_layers": llama,
}


def saved_by_pytorch(model: torch.nn.Module, sample: torch.Tensor) -> int:
    """Return the bytes of the distinct storages that a forward pass saves, other than the model's own."""
    own = {tensor.untyped_storage().data_ptr() for tensor in [*model.parameters(), *model.buffers()]}
    saved: dict[int, torch.UntypedStorage] = {}  # holding each storage keeps its address from being used again

    def pack(tensor: torch.Tensor) -> None:
        storage = tensor.untyped_storage()
        if storage.data_ptr() not in own:
            saved[storage.data_ptr()] = storage

    with torch.autograd.graph.saved_tensors_hooks(pack, lambda _: sample):
        model.train()(sample)
    return sum(storage.nbytes() for storage in saved.values())


def saved_by_estimate(onnxcut: str, model: torch.nn.Module, sample: torch.Tensor) -> int:
    """Export the model, with its BatchNorm layers left unfolded, and return onnxcut's estimate."""
    with tempfile.TemporaryDirectory() as folder, warnings.catch_warnings(action="ignore"):
        path = str(Path(folder) / "model.onnx")
        torch.onnx.export(model.eval(), (sample,), path, opset_version=17, dynamo=False, do_constant_folding=False)
        report = subprocess.check_output([onnxcut, "inspect", path, "--training", "sgd", "--json"])
    return int(json.loads(report)["training"]["saved_activation_bytes"])


def main(onnxcut: str, *names: str) -> int:
    print("| Model | Input | PyTorch, bytes | Estimate, bytes | Difference |\n|---|---|---|---|---|")
    worst = 0.0
    for name in names or CASES:
        model, sample = CASES[name]()
        measured, estimate = saved_by_pytorch(model, sample), saved_by_estimate(onnxcut, model, sample)
        difference = estimate / measured - 1
        worst = max(worst, abs(difference))
        shape = "x".join(map(str, sample.shape))
        print(f"| `{name}` | {shape} | {measured:,} | {estimate:,} | {difference:+.1%} |", flush=True)
    return int(worst > TOLERANCE)


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]) if len(sys.argv) > 1 else __doc__)
