"""Train, shrink and run detectors that guard people near machines.

    found = pitwatch.Detector("model.onnx")(image)

The public names are `pitwatch.api`'s. They load on first use, so that the commands start fast.
"""

import importlib
import os
from typing import TYPE_CHECKING

# The engines report usage to their makers unless told not to before they are imported.
os.environ["OPENVINO_TELEMETRY_OPTOUT"] = "1"
os.environ["ORT_DISABLE_TELEMETRY"] = "1"

__all__ = [
    "Detections",
    "Detector",
    "Event",
    "InputError",
    "ModelInfo",
    "PitwatchError",
    "Size",
    "compress",
    "describe",
    "detect",
    "evaluate",
    "export",
    "train",
    "watch",
]

if TYPE_CHECKING:
    from pitwatch.api import Detector, compress, describe, detect, evaluate, export, train, watch
    from pitwatch.boxes import Detections, Size
    from pitwatch.errors import InputError, PitwatchError
    from pitwatch.inference import ModelInfo
    from pitwatch.monitor.events import Event
else:

    def __getattr__(name):
        if name not in __all__:
            raise AttributeError(f"module 'pitwatch' has no attribute '{name}'")
        return getattr(importlib.import_module("pitwatch.api"), name)
