"""Zones and lines on a picture. Their state is shown by a word as well as by colour."""

from collections.abc import Sequence
from typing import NamedTuple

import cv2
import numpy as np
from numpy.typing import NDArray

from pitwatch.drawing.colours import GREEN, GREY, RED, Colour, from_hex
from pitwatch.drawing.overlays import line_width_for
from pitwatch.drawing.text import font_size_for, paste, render_label
from pitwatch.images import Image, size_of

# In order of drawing, so that the gravest lies on top.
_COLOURS = {
    "disarmed": GREY,
    "clear": GREEN,
    "info": from_hex("#38bdf8"),
    "warning": from_hex("#fbbf24"),
    "critical": RED,
}
_QUIET = ("disarmed", "clear")
_TINT = 0.22


class Outline(NamedTuple):
    name: str
    # In fractions of the frame. Two make a line, whose inside is on the right of its direction.
    points: Sequence[tuple[float, float]]
    state: str = "clear"  # or "disarmed", or the severity of a standing alarm
    note: str = ""


def draw_zones(image: Image, outlines: Sequence[Outline]) -> None:
    """Draw in place. A zone in alarm is tinted too."""
    far_corner = np.subtract(size_of(image), 1)
    width = line_width_for(image)
    captions = []
    for outline in sorted(outlines, key=lambda outline: list(_COLOURS).index(outline.state)):
        points = (np.array(outline.points) * far_corner).round().astype(np.int32)
        colour = _COLOURS[outline.state]
        if len(points) == 2:
            _draw_inward_arrow(image, points, colour, width)
        elif outline.state not in _QUIET:
            _tint(image, points, colour)
        cv2.polylines(image, [points], True, colour, width, cv2.LINE_AA)
        captions.append((_caption(outline), colour, min(points.tolist(), key=sum)))
    _draw_captions(image, captions)


def _caption(outline: Outline) -> str:
    word = outline.state if outline.state in _QUIET else outline.state.upper()
    return f"{outline.name}: {word}" + (f" ({outline.note})" if outline.note else "")


def _draw_captions(image: Image, captions: list[tuple[str, Colour, list[int]]]) -> None:
    """Zones that share a corner, as whole-frame ones do, have their captions stacked."""
    stacked: dict[tuple[int, int], int] = {}
    for text, colour, (left, top) in captions:
        label = render_label(text, colour, font_size_for(image), image.shape[1])
        below = stacked.get((left, top), 0)
        stacked[left, top] = below + len(label)
        paste(image, label, (left, top + below))


def _tint(image: Image, points: NDArray[np.int32], colour: Colour) -> None:
    left, top, width, height = cv2.boundingRect(points)
    patch = image[top : top + height, left : left + width]
    filled = cv2.fillPoly(patch.copy(), [points], colour, offset=(-left, -top))
    patch[:] = cv2.addWeighted(filled, _TINT, patch, 1 - _TINT, 0)


def _draw_inward_arrow(image: Image, ends: NDArray[np.int32], colour: Colour, width: int) -> None:
    run, fall = ends[1] - ends[0]
    inward = np.array([-fall, run]) / max(np.hypot(run, fall), 1)
    middle = ends.mean(axis=0)
    tail, tip = np.array([middle, middle + inward * 14 * width]).round().astype(int).tolist()
    cv2.arrowedLine(image, tail, tip, colour, width, cv2.LINE_AA, tipLength=0.35)
