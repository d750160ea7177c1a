"""Export the architectures that estimates.py needs besides the stored ones, with random weights.

estimates_export.py DIR [NAME...]
"""

import sys
from collections.abc import Callable
from pathlib import Path

import timm
import torch
import transformers


class Hidden(torch.nn.Module):  # type: ignore[misc,unused-ignore]
    """A transformers model, reduced to one input and its first output."""

    def __init__(self, inner: torch.nn.Module) -> None:
        super().__init__()
        self.inner = inner

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        mask = {} if x.is_floating_point() else {"attention_mask": torch.ones_like(x)}
        hidden: torch.Tensor = self.inner(x, **mask)[0]
        return hidden


def vision(name: str, size: int) -> tuple[torch.nn.Module, torch.Tensor]:
    return timm.create_model(name), torch.zeros(1, 3, size, size)


def wav2vec2() -> tuple[torch.nn.Module, torch.Tensor]:
    return Hidden(transformers.Wav2Vec2Model(transformers.Wav2Vec2Config(num_hidden_layers=4))), torch.zeros(1, 160000)


def whisper() -> tuple[torch.nn.Module, torch.Tensor]:
    config = transformers.WhisperConfig(
        d_model=768, encoder_layers=6, encoder_attention_heads=12, encoder_ffn_dim=3072, decoder_layers=1
    )
    return Hidden(transformers.models.whisper.modeling_whisper.WhisperEncoder(config)), torch.zeros(1, 80, 3000)


def gpt2() -> tuple[torch.nn.Module, torch.Tensor]:
    config = transformers.GPT2Config(n_layer=6, use_cache=False, attn_implementation="eager")
    return Hidden(transformers.GPT2Model(config)), torch.zeros(1, 1024, dtype=torch.int64)


def t5() -> tuple[torch.nn.Module, torch.Tensor]:
    return Hidden(transformers.T5EncoderModel(transformers.T5Config())), torch.zeros(1, 512, dtype=torch.int64)


def opt() -> tuple[torch.nn.Module, torch.Tensor]:
    config = transformers.OPTConfig(num_hidden_layers=3, use_cache=False)
    return Hidden(transformers.OPTModel(config)), torch.zeros(1, 512, dtype=torch.int64)


def bart() -> tuple[torch.nn.Module, torch.Tensor]:
    config = transformers.BartConfig(encoder_layers=3, decoder_layers=1, vocab_size=20000)
    return Hidden(transformers.BartModel(config).encoder), torch.zeros(1, 512, dtype=torch.int64)


def gptj_half() -> tuple[torch.nn.Module, torch.Tensor]:
    config = transformers.GPTJConfig(n_embd=768, n_head=12, n_layer=2, vocab_size=32000, use_cache=False)
    return Hidden(transformers.GPTJForCausalLM(config).half()), torch.zeros(1, 64, dtype=torch.int64)


MODELS: dict[str, Callable[[], tuple[torch.nn.Module, torch.Tensor]]] = {
    "resnet": lambda: vision("resnet50", 224),
    "convnext": lambda: vision("convnext_base", 224),
    "mixer": lambda: vision("mixer_b16_224", 224),
    "efficientnet": lambda: vision("efficientnet_b4", 320),
    "whisper": whisper,
    "wav2vec2": wav2vec2,
    "swin": lambda: vision("swin_tiny_patch4_window7_224", 224),
    "mobilenet": lambda: vision("mobilenetv3_large_100", 224),
    "densenet": lambda: vision("densenet121", 224),
    "vgg": lambda: vision("vgg16", 224),
    "gpt2": gpt2,
    "t5": t5,
    "regnet": lambda: vision("regnety_032", 224),
    "inception": lambda: vision("inception_v3", 299),
    "poolformer": lambda: vision("poolformer_s12", 224),
    "pit": lambda: vision("pit_s_224", 224),
    "opt": opt,
    "xception": lambda: vision("xception41", 299),
    "mobilevit": lambda: vision("mobilevit_s", 256),
    "resmlp": lambda: vision("resmlp_12_224", 224),
    "cait": lambda: vision("cait_xxs24_224", 224),
    "bart": bart,
    "resnext": lambda: vision("resnext50_32x4d", 224),
    "ghostnet": lambda: vision("ghostnet_100", 224),
    "gmlp": lambda: vision("gmlp_ti16_224", 224),
    "convmixer": lambda: vision("convmixer_1024_20_ks9_p14", 224),
    "pvt": lambda: vision("pvt_v2_b1", 224),
    "gptj_half": gptj_half,
}


def main() -> None:
    folder = Path(sys.argv[1])
    folder.mkdir(parents=True, exist_ok=True)
    for name in sys.argv[2:] or MODELS:
        torch.manual_seed(0)
        model, sample = MODELS[name]()
        with torch.no_grad():
            for weight in model.parameters():  # or the exporter would merge those that start out equal
                weight.add_(torch.rand_like(weight) / 100)
            torch.onnx.export(
                model.eval(),
                (sample,),
                folder / f"{name}.onnx",
                input_names=["x"],
                dynamic_axes={"x": {0: "batch"}},
                opset_version=17,
                dynamo=False,
            )


if __name__ == "__main__":
    main()
