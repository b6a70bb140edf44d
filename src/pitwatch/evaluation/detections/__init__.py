"""A detector's boxes against labelled ones, by COCO's rules."""

from pitwatch.evaluation.detections.scores import ClassScore, Evaluation
from pitwatch.evaluation.detections.scoring import EVALUATION_CONF, evaluate, score

__all__ = ["EVALUATION_CONF", "ClassScore", "Evaluation", "evaluate", "score"]
