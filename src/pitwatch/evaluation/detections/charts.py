"""An evaluation's curves and confusion matrix, as plots."""

from pathlib import Path

import numpy as np

from pitwatch.drawing.plots import add_legend, figure, line_colour, short_name
from pitwatch.evaluation.detections import coco
from pitwatch.evaluation.detections.breakdown import confusion_matrix
from pitwatch.evaluation.detections.scores import THRESHOLDS, Evaluation

MAX_CURVES = 10
MAX_CONFUSED_CLASSES = 24

_MEAN_STYLE = {"color": "#14181f", "linewidth": 2.6}


def plot_precision_and_f2(path: Path, evaluation: Evaluation) -> None:
    names = _most_labelled(list(evaluation.label_counts), evaluation, MAX_CURVES)
    with figure(path, 11.5, 4.4) as drawing:
        left, right = drawing.subplots(1, 2)
        left.set(title="Precision and recall at IoU 0.5", xlabel="recall", ylabel="precision")
        right.set(title="F2 at each threshold", xlabel="threshold", ylabel="F2")
        for axes in (left, right):
            axes.set(xlim=(0, 1), ylim=(0, 1.02))
        for index, name in enumerate(names):
            precision, colour = evaluation.precision_curves[name][0], line_colour(index)
            label = f"{short_name(name)}  {precision.mean():.3f}"
            left.plot(coco.RECALLS, precision, color=colour, label=label)
            right.plot(THRESHOLDS, evaluation.matches[name].f2, color=colour)
        if (count := len(evaluation.label_counts)) > 1:
            mean = np.mean([curves[0] for curves in evaluation.precision_curves.values()], axis=0)
            label = f"mean of {count} classes  {evaluation.map50:.3f}"
            left.plot(coco.RECALLS, mean, label=label, **_MEAN_STYLE)
            right.plot(THRESHOLDS, evaluation.mean_f2, **_MEAN_STYLE)
        right.axvline(evaluation.threshold, color="#566070", linewidth=1, linestyle="--")
        right.set_title(f"suggested: {evaluation.threshold:g}", loc="right", color="#566070")
        title = "AP50" if count == len(names) else f"AP50 of the {len(names)} most labelled"
        add_legend(drawing, left.get_lines(), loc="outside right upper", title=title)


def plot_confusion(path: Path, evaluation: Evaluation) -> None:
    classes = evaluation.tables.classes
    names = _most_labelled(classes, evaluation, MAX_CONFUSED_CLASSES)
    shown = [*map(classes.index, names), len(classes)]
    matrix = confusion_matrix(evaluation)
    shares = matrix / matrix.sum(axis=1, keepdims=True).clip(min=1)
    shares[-1] = matrix[-1] / matrix.sum(axis=0).clip(min=1)
    counts, shares = matrix[np.ix_(shown, shown)], shares[np.ix_(shown, shown)]

    title = f"Confusions at threshold {evaluation.conf:g}"
    if len(names) < len(classes):
        title += f": the {len(names)} most labelled of {len(classes)} classes"
    ticks = [*map(short_name, names), "(nothing)"]
    side = 3.6 + 0.3 * len(shown)
    with figure(path, side + 0.8, side) as drawing:
        axes = drawing.add_subplot(title=title, xlabel="detected as", ylabel="labelled as")
        cells = axes.imshow(shares, cmap="Blues", vmin=0, vmax=1)
        axes.grid(visible=False)
        axes.spines[:].set_visible(True)
        axes.set_xticks(range(len(ticks)), ticks, rotation=40, ha="right", rotation_mode="anchor")
        axes.set_yticks(range(len(ticks)), ticks)
        for row, column in np.argwhere(counts):
            colour = "white" if shares[row, column] > 0.55 else "black"
            axes.text(column, row, str(counts[row, column]), color=colour, ha="center", va="center")
        drawing.colorbar(cells, label="share of labels (last row: of detections)", shrink=0.7)


def _most_labelled(names: list[str], evaluation: Evaluation, limit: int) -> list[str]:
    """At most `limit` of `names`, in their own order."""
    kept = sorted(names, key=lambda name: -evaluation.label_counts.get(name, 0))[:limit]
    return [name for name in names if name in kept]
