"""k-means, then a genetic search."""

import warnings
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from pitwatch.anchors.file import MAX_ANCHORS, MIN_ANCHOR_SIDE, sorted_by_area
from pitwatch.anchors.shapes import MIN_PIXELS, measure_shapes
from pitwatch.boxes import Floats, Size
from pitwatch.datasets import Sample
from pitwatch.errors import InputError

MUTATIONS = 1000
MAX_BOXES = 50_000  # a random draw of this many stands for more

_KMEANS_STARTS = 8  # one start can miss a whole cluster, and no mutation jumps that far
_KMEANS_STEPS = 30
_MUTATED_SHARE = 0.3  # of the widths and heights, in one mutation
_LARGEST_SPREAD = 0.2  # of a mutation's factors, as the deviation of their logarithm


@dataclass(frozen=True, eq=False)
class Fit:
    anchors: Floats  # (count, 2): width and height, sorted by area
    fitness: float
    kmeans_fitness: float  # before the mutations


def fit_anchors(samples: Sequence[Sample], size: Size, count: int = 9, seed: int = 0) -> Floats:
    """`count` rows of width and height, in pixels of an input of `size`, sorted by area."""
    return fit_sizes(measure_shapes(samples, size, seed).sizes, count, seed).anchors


def fit_sizes(sizes: Floats, count: int, seed: int) -> Fit:
    if not 1 <= count <= MAX_ANCHORS:
        raise InputError(f"The number of anchors must be from 1 to {MAX_ANCHORS}, not {count}.")
    random = np.random.default_rng(seed)
    drawn = random.permutation(sizes)[:MAX_BOXES]
    start = _cluster(drawn, count, random)
    anchors = sorted_by_area(_evolve(start, drawn, random).round(1))
    return Fit(anchors, fitness(anchors, sizes), fitness(start, sizes))


def fitness(anchors: Floats, sizes: Floats) -> float:
    """The mean over boxes of the best match to an anchor.

    A match is the smaller over the larger, of the widths or of the heights, whichever is worse:
    1 for the same shape, and 0.5 if a side is twice or half the anchor's.
    """
    return _fitness(anchors, np.log(sizes.T))


def _fitness(anchors: Floats, log_sizes: Floats) -> float:
    log_widths, log_heights = log_sizes
    least = np.full_like(log_widths, np.inf)
    for width, height in np.log(anchors):
        np.minimum(least, np.maximum(abs(log_widths - width), abs(log_heights - height)), out=least)
    return float(np.exp(-least).mean(dtype=np.float64))


def _cluster(sizes: Floats, count: int, random: np.random.Generator) -> Floats:
    from scipy.cluster.vq import kmeans2

    distinct = len(np.unique(sizes.round(1), axis=0))
    if distinct < count:
        raise InputError(
            f"{count} anchors need boxes of at least {count} different sizes, and the "
            f"labels have {distinct} (of {MIN_PIXELS} pixels or more at this input size). "
            "Label more, or ask for fewer anchors."
        )
    with warnings.catch_warnings(action="ignore"):  # an empty cluster keeps its centre
        starts = [
            kmeans2(sizes.astype(float), count, _KMEANS_STEPS, minit="++", rng=random)[0]
            for _ in range(_KMEANS_STARTS)
        ]
    candidates: list[Floats] = list(np.array(starts, np.float32).clip(min=MIN_ANCHOR_SIDE))
    return max(candidates, key=lambda centres: fitness(centres, sizes))


def _evolve(anchors: Floats, sizes: Floats, random: np.random.Generator) -> Floats:
    log_sizes = np.ascontiguousarray(np.log(sizes.T))
    best = _fitness(anchors, log_sizes)
    for _ in range(MUTATIONS):
        steps = random.normal(0, random.uniform(0, _LARGEST_SPREAD), anchors.shape)
        steps *= random.random(anchors.shape) < _MUTATED_SHARE
        mutant = (anchors * np.exp(steps)).astype(np.float32).clip(min=MIN_ANCHOR_SIDE)
        if (mutant_fitness := _fitness(mutant, log_sizes)) > best:
            anchors, best = mutant, mutant_fitness
    return anchors
