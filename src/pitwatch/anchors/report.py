"""Fitting anchors to a set, with the figures, file and plot that go with them."""

from pathlib import Path
from typing import Any

from pitwatch.anchors.file import Anchors, write_anchors
from pitwatch.anchors.fitting import fit_sizes
from pitwatch.anchors.plot import plot_anchors
from pitwatch.anchors.shapes import measure_shapes
from pitwatch.boxes import Size
from pitwatch.datasets import Dataset


def report(
    dataset: Dataset,
    size: Size,
    count: int = 9,
    seed: int = 0,
    output: Path | None = None,
    plot: Path | None = None,
) -> dict[str, Any]:
    """Fit to the training images, or to all of a set that has none."""
    shapes = measure_shapes(dataset.train or dataset.everything, size, seed)
    fit = fit_sizes(shapes.sizes, count, seed)
    anchors = Anchors(fit.anchors, size)
    if plot:
        plot_anchors(plot, anchors, shapes, dataset.classes)
    if output:
        write_anchors(output, anchors)
    ratios = shapes.aspect_ratios(dataset.classes)
    return {
        "size": list(size),
        "anchors": fit.anchors.astype(float).round(1).tolist(),
        "fitness": fit.fitness,
        "kmeans_fitness": fit.kmeans_fitness,
        "images": shapes.images,
        "boxes": len(shapes.sizes),
        "too_small": shapes.too_small,
        "aspect_ratios": {name: ratio._asdict() for name, ratio in ratios.items()},
    }
