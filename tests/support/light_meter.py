"""A real ONNX model whose one score is its input's brightness, so that any enhancement shows."""

import numpy as np
import onnx
from onnx import numpy_helper

from pitwatch.boxes import Size
from pitwatch.inference.info import METADATA_KEY, LightingInfo, ModelInfo

DARK, LIT, DAZZLING = 30, 150, 230  # its head chooses FOR_DARK, off, and does not know the last
FOR_DARK = "4,2"
SIZE = Size(96, 64)

_GRAPH = """
<ir_version: 9, opset_import: ["": 17]>
meter (float[batch, 3, height, width] images)
    => (float[batch, 1, 4] boxes, float[batch, 1, 1] scores, float[batch, 3] lighting)
{
    by_row = ReduceMean <axes = [1, 3], keepdims = 0> (images)
    level = ReduceMean <axes = [1]> (by_row)
    scores = Unsqueeze (level, last_axis)
    nothing = Mul (scores, zero)
    boxes = Add (nothing, box)
    logits = Gemm (level, slopes, offsets)
    lighting = Softmax <axis = 1> (logits)
}
"""


def write_light_meter(path):
    model = onnx.parser.parse_model(_GRAPH)
    constants = {
        "last_axis": np.int64([2]),
        "zero": np.float32(0),
        "box": np.float32([24, 16, 72, 48]),
        "slopes": np.float32([[0, -40, 40]]),
        "offsets": np.float32([0, 12, -30]),
    }
    model.graph.initializer.extend(
        numpy_helper.from_array(np.asarray(value), name) for name, value in constants.items()
    )
    head = LightingInfo(
        candidates=("off", FOR_DARK, "8,8"), layers=(), size=SIZE, brightness=(5, 200)
    )
    facts = {"stride": 32, "parameters": 6, "flops_per_pixel": 3, "threshold": 0.01}
    info = ModelInfo(classes=("person",), size=SIZE, lighting=head, **facts)
    onnx.helper.set_model_props(model, {METADATA_KEY: info.to_json()})
    onnx.save(model, path)
    return path


def scene(level, seed=0):
    """Grey grain round a level of brightness."""
    grain = np.random.default_rng(seed).integers(-10, 11, (SIZE.height // 4, SIZE.width // 4, 1))
    return np.kron(level + grain, np.ones((4, 4, 3))).astype(np.uint8)
