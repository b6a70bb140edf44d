"""Alarms against labels: misses, false alarms, delay, splits and merges."""

from pitwatch.evaluation.alarms.labels import BoxLabels, TimeLabels, read_labels
from pitwatch.evaluation.alarms.scoring import AlarmScore, Span, Truth, score_alarms
from pitwatch.evaluation.alarms.truth import truth_from_boxes, truth_from_times

__all__ = [
    "AlarmScore",
    "BoxLabels",
    "Span",
    "TimeLabels",
    "Truth",
    "read_labels",
    "score_alarms",
    "truth_from_boxes",
    "truth_from_times",
]
