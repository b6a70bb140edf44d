"""A model as ONNX, in float, with a free batch, height and width."""

import io
import warnings
from pathlib import Path

import onnx
import torch
from torch import Tensor, nn

from pitwatch.inference import Engine
from pitwatch.inference.info import METADATA_KEY, ModelInfo
from pitwatch.inference.openvino_engine import open_onnx_bytes
from pitwatch.workshop.nets.heads import decode
from pitwatch.workshop.nets.model import Model

INPUT_NAME = "images"
_OPSET = 17


class _Deployed(nn.Module):
    def __init__(self, model: Model) -> None:
        super().__init__()
        self.network = model.network.folded().cpu()
        self.lighting = model.lighting

    def forward(self, images: Tensor) -> tuple[Tensor, ...]:
        features = self.network.features(images)
        prediction = decode(self.network.graph, features)
        lighting = [self.lighting(features)] if self.lighting else []
        return prediction.boxes, prediction.scores, *lighting


def to_onnx(model: Model) -> onnx.ModelProto:
    side = 2 * model.info.stride
    by_place = {0: "batch", 1: "places"}
    outputs = {"boxes": by_place, "scores": by_place}
    widths = [4, len(model.info.classes)]
    if model.lighting:
        outputs["lighting"] = {0: "batch"}
        widths.append(len(model.lighting.info.candidates))
    file = io.BytesIO()
    # The tracing exporter takes a second, where the newer one takes many and needs more packages.
    with warnings.catch_warnings(action="ignore"):
        torch.onnx.export(
            _Deployed(model).eval(),
            (torch.zeros(1, 3, side, side),),
            file,  # type: ignore[arg-type]
            input_names=[INPUT_NAME],
            output_names=list(outputs),
            dynamic_axes={INPUT_NAME: {0: "batch", 2: "height", 3: "width"}, **outputs},
            opset_version=_OPSET,
            dynamo=False,
        )
    exported = onnx.load_from_string(file.getvalue())
    for output, width in zip(exported.graph.output, widths, strict=True):
        output.type.tensor_type.shape.dim[-1].dim_value = width
    set_info(exported, model.info)
    return exported


def set_info(exported: onnx.ModelProto, info: ModelInfo) -> None:
    onnx.helper.set_model_props(exported, {METADATA_KEY: info.to_json()})


def engine_of(exported: onnx.ModelProto, threads: int | None = None) -> Engine:
    return open_onnx_bytes(exported.SerializeToString(), Path("the exported model"), threads)[0]
