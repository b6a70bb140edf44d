"""People as facebook/detr-resnet-50 finds them."""

import re

import openvino as ov
import torch
from huggingface_hub import hf_hub_download
from safetensors.torch import load_file
from transformers import DetrConfig, DetrForObjectDetection, ResNetConfig

from pitwatch.boxes import Floats, Size
from pitwatch.images import Image, resize, size_of
from pitwatch.parallel import usable_cores
from pitwatch.workshop.nets.resnet import DEVIATION, MEAN
from pitwatch.workshop.training.hardware import as_input

REPOSITORY = "facebook/detr-resnet-50"
_LIMIT = Size(640, 640)  # Hard Hat's images are 500 px wide; DETR's usual 800 high costs 4 times
_PERSON = 1

# From timm's names for the backbone to transformers' own. timm would need torchvision.
_RENAMINGS = (
    (r"model\.conv1\.", "model.embedder.embedder.convolution."),
    (r"model\.bn1\.", "model.embedder.embedder.normalization."),
    (r"layer(\d)\.", lambda found: f"encoder.stages.{int(found[1]) - 1}.layers."),
    (r"\.conv(\d)\.", lambda found: f".layer.{int(found[1]) - 1}.convolution."),
    (r"\.bn(\d)\.", lambda found: f".layer.{int(found[1]) - 1}.normalization."),
    (r"downsample\.0", "shortcut.convolution"),
    (r"downsample\.1", "shortcut.normalization"),
)


class _People(torch.nn.Module):
    def __init__(self, model: DetrForObjectDetection) -> None:
        super().__init__()
        self.model = model

    def forward(self, pixels: torch.Tensor) -> torch.Tensor:
        mean, deviation = (torch.tensor(each)[:, None, None] for each in (MEAN, DEVIATION))
        found = self.model(pixel_values=(pixels - mean) / deviation)
        middles, sides = found.pred_boxes[0].chunk(2, dim=1)
        scores = found.logits[0].softmax(1)[:, _PERSON, None]
        return torch.cat([middles - sides / 2, middles + sides / 2, scores], dim=1).clamp(0, 1)


class Detr:
    """On OpenVINO, which takes two thirds of PyTorch's time on a CPU."""

    def __init__(self) -> None:
        weights = load_file(hf_hub_download(REPOSITORY, "model.safetensors"))
        config = DetrConfig.from_pretrained(
            REPOSITORY, backbone_config=ResNetConfig(out_features=["stage4"])
        )
        renamed = {_renamed(key): weights[key] for key in weights if "num_batches" not in key}
        model, loading = DetrForObjectDetection.from_pretrained(
            None, config=config, state_dict=renamed, output_loading_info=True
        )
        if loading["missing_keys"]:
            raise RuntimeError(f"DETR's weights lack {sorted(loading['missing_keys'])[0]}.")
        example = torch.zeros(1, 3, 96, 128)
        graph = ov.convert_model(_People(model).eval(), example_input=example, input=[1, 3, -1, -1])
        settings = {"INFERENCE_NUM_THREADS": usable_cores(), "INFERENCE_PRECISION_HINT": "f32"}
        self._run = ov.compile_model(graph, "CPU", settings)

    def people(self, image: Image) -> Floats:
        """A row for each of its 100 guesses: x1, y1, x2 and y2 in fractions, and the score."""
        fitted = resize(image, size_of(image).fitted_in(_LIMIT))
        pixels = as_input(fitted[None], torch.device("cpu")).contiguous().numpy()
        rows: Floats = self._run(pixels)[0]
        return rows


def _renamed(key: str) -> str:
    if ".backbone." in key:
        for pattern, replacement in _RENAMINGS:
            key = re.sub(pattern, replacement, key)
    return key
