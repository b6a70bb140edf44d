"""Greedy NMS by OpenVINO's vectorised loop, which is ten times as fast as OpenCV's in a crowd."""

from functools import cache

import numpy as np
import openvino as ov
from openvino import opset13

from pitwatch.boxes import Floats, Ints
from pitwatch.inference.openvino_program import Program


def surviving(boxes: Floats, scores: Floats, max_iou: float, most: int) -> Ints:
    program = _program(max_iou, most)
    return program([boxes, scores[None]], lambda out: out["kept"][:, 2].astype(np.int64))


@cache
def _program(max_iou: float, most: int) -> Program:
    inputs = [opset13.parameter(shape, np.float32) for shape in ([1, -1, 4], [1, 1, -1])]
    # OpenVINO suppresses at the limit too, and OpenCV only above it.
    above = np.nextafter(np.float32(max_iou), np.float32(2))
    limits = map(opset13.constant, (np.int64(most), above, np.float32(0)))
    kept = opset13.non_max_suppression(*inputs, *limits).output(0)
    kept.set_names({"kept"})
    settings = {
        "INFERENCE_NUM_THREADS": 1,
        "INFERENCE_PRECISION_HINT": "f32",
        "ENABLE_CPU_PINNING": False,
    }
    return Program(ov.Core().compile_model(ov.Model([kept], inputs), "CPU", settings))
