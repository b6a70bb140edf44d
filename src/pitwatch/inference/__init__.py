"""Running a model on pictures: pre-processing, engines, NMS and model metadata."""

from pitwatch.inference.detector import Detector, Engine
from pitwatch.inference.info import ModelInfo

__all__ = ["Detector", "Engine", "ModelInfo"]
