"""A picture of how anchors cover a set's labels."""

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from pitwatch.anchors.file import Anchors
from pitwatch.anchors.shapes import Shapes
from pitwatch.boxes import Floats
from pitwatch.drawing.plots import figure, line_colour, short_name

if TYPE_CHECKING:
    from matplotlib.axes import Axes

MAX_CLASSES = 12
MAX_POINTS = 1500  # of each class


def plot_anchors(path: Path, anchors: Anchors, shapes: Shapes, classes: Sequence[str]) -> None:
    """Labels and anchors by width and height, and the most labelled classes' aspect ratios."""
    counts = np.bincount(shapes.class_ids)
    shown = np.sort(
        np.argsort(-counts, kind="stable")[: min(MAX_CLASSES, np.count_nonzero(counts))]
    )
    sizes = {classes[class_id]: shapes.sizes[shapes.class_ids == class_id] for class_id in shown}
    others = shapes.sizes[~np.isin(shapes.class_ids, shown)]
    with figure(path, 11, 5.2) as drawing:
        left, right = drawing.subplots(1, 2, width_ratios=(5, 4))
        _plot_sizes(left, anchors, sizes, others)
        _plot_ratios(right, sizes)


def _plot_sizes(axes: Axes, anchors: Anchors, sizes: dict[str, Floats], others: Floats) -> None:
    axes.set(title=f"Labels (dots) and anchors (diamonds) at {anchors.input_size}")
    axes.set(xlabel="width in pixels", ylabel="height in pixels")
    dots: dict[str, Any] = {"markersize": 3, "markeredgewidth": 0, "alpha": 0.45}
    axes.plot(*others[:MAX_POINTS].T, "o", color="#c3cad4", **dots)
    for index, own in enumerate(sizes.values()):
        axes.plot(*own[:MAX_POINTS].T, "o", color=line_colour(index), **dots)
    axes.plot(*anchors.sizes.T, "D", color="#14181f", markeredgecolor="white", markersize=8)
    for set_scale, axis in ((axes.set_xscale, axes.xaxis), (axes.set_yscale, axes.yaxis)):
        set_scale("log", base=2)
        axis.set_major_formatter("{x:g}")


def _plot_ratios(axes: Axes, sizes: dict[str, Floats]) -> None:
    axes.set(title="Aspect ratios: median, middle 50% and 90%", xlabel="height / width")
    for row, own in enumerate(sizes.values()):
        ratios = own[:, 1] / own[:, 0]
        least, low, median, high, most = np.quantile(ratios, [0.05, 0.25, 0.5, 0.75, 0.95])
        axes.plot([least, most], [row, row], color=line_colour(row))
        axes.plot([low, high], [row, row], color=line_colour(row), lw=12, solid_capstyle="butt")
        axes.plot(median, row, "|", color="#14181f", markersize=12, markeredgewidth=2)
    axes.set_yticks(range(len(sizes)), [short_name(name) for name in sizes])
    axes.set(xlim=(0, None), ylim=(len(sizes) - 0.5, -0.5))
    axes.grid(visible=False, axis="y")
