"""A real ONNX model, nearly free to run, that finds a rectangle of pure red, green or blue."""

import numpy as np
import onnx
from onnx import numpy_helper

from pitwatch.boxes import Size
from pitwatch.inference.info import METADATA_KEY, ModelInfo

# The pixels of each colour form a mask; its first and last rows and columns are the box.
_GRAPH = """
<ir_version: 9, opset_import: ["": 17]>
blob (float[batch, 3, height, width] images)
    => (float[batch, N, 4] boxes, float[batch, N, N] scores)
{
    purity = Conv <strides = [2, 2]> (images, colours)
    is_pure = Greater (purity, least_purity)
    mask = Cast <to = 1> (is_pure)
    area = ReduceSum <keepdims = 0> (mask, both_axes)
    is_seen = Greater (area, least_area)
    seen = Cast <to = 1> (is_seen)
    seen_column = Unsqueeze (seen, last_axis)
    scores = Mul (seen_column, sureness)
    columns = ReduceMax <axes = [2], keepdims = 0> (mask)
    rows = ReduceMax <axes = [3], keepdims = 0> (mask)
    left = ArgMax <axis = 2> (columns)
    top = ArgMax <axis = 2> (rows)
    right = ArgMax <axis = 2, select_last_index = 1> (columns)
    bottom = ArgMax <axis = 2, select_last_index = 1> (rows)
    cells = Concat <axis = 2> (left, top, right, bottom)
    corners = Cast <to = 1> (cells)
    outer = Add (corners, far_side)
    boxes = Mul (outer, cell_size)
}
"""


def write_blob_model(path, classes=("person",), size=None, score=0.9, threshold=0.25):
    """Red is the first class, green the second, blue the third; one box for each."""
    count = len(classes)
    model = onnx.parser.parse_model(_GRAPH.replace(" N", f" {count}"))
    colours = (2 * np.eye(3) - 1)[:count, :, None, None] * np.full((2, 2), 0.25)
    constants = {
        "colours": np.float32(colours),
        "least_purity": np.float32(0.55),
        "least_area": np.float32(3),
        "sureness": np.float32(score * np.eye(count)),
        "far_side": np.float32([0, 0, 1, 1]),
        "cell_size": np.float32(2),
        "both_axes": np.int64([2, 3]),
        "last_axis": np.int64([2]),
    }
    model.graph.initializer.extend(
        numpy_helper.from_array(np.asarray(value), name) for name, value in constants.items()
    )
    info = ModelInfo(
        classes=tuple(classes),
        size=size or Size(160, 160),
        stride=32,
        threshold=threshold,
        parameters=colours.size,
        flops_per_pixel=6 * count,
    )
    onnx.helper.set_model_props(model, {METADATA_KEY: info.to_json()})
    onnx.save(model, path)
    return path
