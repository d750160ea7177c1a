"""Export the ViT that this example embeds, with seeded random weights. It needs torch, timm and onnx."""

from pathlib import Path

import torch
from timm.models.vision_transformer import VisionTransformer

torch.manual_seed(0)
model = VisionTransformer(img_size=64, patch_size=8, embed_dim=32, depth=4, num_heads=2, num_classes=10).eval()
with torch.no_grad():
    for parameter in model.parameters():  # as after training, no two are equal, so the exporter shares none
        parameter.add_(torch.randn_like(parameter) / 20)
torch.onnx.export(
    model,
    (torch.zeros(1, 3, 64, 64),),
    Path(__file__).with_name("vit.onnx"),
    input_names=["image"],
    output_names=["logits"],
    opset_version=17,
    dynamo=False,
)
