"""How far mAP50 would move on other images of the same kind, by drawing these ones again."""

from typing import NamedTuple

import numpy as np

from pitwatch.boxes import Ints
from pitwatch.evaluation.detections.coco import RECALLS
from pitwatch.evaluation.detections.scores import Doubles, Evaluation, Matches

ROUNDS = 500


class Interval(NamedTuple):
    """95% of the draws fall between `low` and `high`."""

    value: float
    low: float
    high: float


def map50_gain(before: Evaluation, after: Evaluation, images: Ints | None = None) -> Interval:
    """`after` less `before`, which scored the same images and get the same draws."""
    gains = drawn_map50(after, images) - drawn_map50(before, images)
    return Interval(float(gains[0]), *np.nanquantile(gains[1:], (0.025, 0.975)).tolist())


def drawn_map50(evaluation: Evaluation, images: Ints | None = None) -> Doubles:
    """mAP50 on `images` (by default all), and then on ROUNDS draws from them, always the same.

    The matches are COCO's own. Only their weights change, since matching again would take minutes.
    """
    count = len(evaluation.tables.paths)
    images = np.arange(count) if images is None else images
    draws = [images, *np.random.default_rng(0).choice(images, (ROUNDS, len(images)))]
    weights = np.array([np.bincount(draw, minlength=count) for draw in draws])
    by_class = [_weighted_ap(evaluation.matches[name], weights) for name in evaluation.label_counts]
    return np.asarray(np.ma.masked_invalid(by_class).mean(axis=0).filled(np.nan))


def _weighted_ap(matches: Matches, weights: Ints) -> Doubles:
    """For each row of weights, which has one for each image. NaN where there is no label."""
    found, false = matches.found_at >= 0, matches.false_detections
    images = np.concatenate([matches.labels["image"][found], false["image"]])
    order = np.lexsort((images, -np.concatenate([matches.found_at[found], false["score"]])))
    images, is_true = images[order], order < found.sum()
    results = np.full(len(weights), np.nan)
    for row, weight in enumerate(weights):
        if labels := weight[matches.labels["image"]].sum():
            true = np.cumsum(weight[images] * is_true)
            precision = np.append(true / np.maximum(1, np.cumsum(weight[images])), 0)
            best_beyond = np.maximum.accumulate(precision[::-1])[::-1]
            results[row] = best_beyond[np.searchsorted(true / labels, RECALLS)].mean()
    return results
