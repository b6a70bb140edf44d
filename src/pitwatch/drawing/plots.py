"""Plots, in one style. Matplotlib is imported on first use, and pyplot never."""

import math
import warnings
from collections.abc import Generator, Mapping, Sequence
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING, Any

from pitwatch.drawing.colours import INK, class_colour, to_hex
from pitwatch.drawing.text import NOTO_FILE
from pitwatch.errors import InputError
from pitwatch.files import atomic_path

if TYPE_CHECKING:
    from matplotlib.artist import Artist
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

PLOT_SUFFIXES = (".png", ".jpg", ".jpeg", ".pdf", ".svg")

_MAX_NAME_LENGTH = 32
_STYLE = {
    "font.family": ["DejaVu Sans", "Noto Sans CJK SC"],
    "font.size": 9,
    "text.parse_math": False,  # a class may be named "$5 tag$"
    "text.color": to_hex(INK),
    "axes.titlelocation": "left",
    "axes.titlesize": 10.5,
    "axes.edgecolor": "#9aa4b2",
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.grid": True,
    "axes.axisbelow": True,
    "grid.color": "#e6e9ee",
    "xtick.color": "#566070",
    "ytick.color": "#566070",
    "legend.frameon": False,
    "lines.linewidth": 1.8,
    "savefig.dpi": 130,
}


def check_plot_path(path: Path) -> None:
    if path.suffix.lower() not in PLOT_SUFFIXES:
        raise InputError(f"Cannot draw a plot as {path}. End it in {', '.join(PLOT_SUFFIXES)}.")


@contextmanager
def figure(path: Path, width: float, height: float) -> Generator[Figure]:
    """Yield a figure of that many inches, and write it to `path` if the block ends well."""
    from matplotlib import style
    from matplotlib.figure import Figure

    check_plot_path(path)
    _add_chinese_font()
    with atomic_path(path) as scratch, style.context(["default", _STYLE]):
        drawing = Figure((width, height), layout="constrained")
        yield drawing
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "Glyph .* missing")  # it shows as a box
            drawing.savefig(scratch)


def line_colour(index: int) -> str:
    return to_hex(class_colour(index))


def short_name(name: str) -> str:
    """A user's name for something, cut to a length that leaves room for the plot."""
    return name if len(name) <= _MAX_NAME_LENGTH else name[: _MAX_NAME_LENGTH - 1] + "\u2026"


def add_legend(owner: Axes | Figure, entries: Sequence[Artist], **options: Any) -> None:
    """Names are passed outright, since Matplotlib would skip one that starts with `_`."""
    owner.legend(entries, [str(entry.get_label()) for entry in entries], **options)


def plot_curves(
    path: Path, panels: Mapping[str, Mapping[str, Sequence[float]]], x_label: str = "epoch"
) -> None:
    """A panel for each key, with a line for each of its series. The first value is at 1."""
    from matplotlib.ticker import MaxNLocator

    columns = 2 if len(panels) == 4 else min(3, max(1, len(panels)))
    rows = max(1, -(-len(panels) // columns))
    with figure(path, 4.2 * columns, 3.2 * rows) as drawing:
        for position, (title, series) in enumerate(panels.items(), start=1):
            axes = drawing.add_subplot(rows, columns, position, title=title, xlabel=x_label)
            axes.xaxis.set_major_locator(MaxNLocator("auto", integer=True, min_n_ticks=1))
            for index, (name, values) in enumerate(series.items()):
                # A line joins its values across the gaps, which are NaN.
                known = [x for x, value in enumerate(values, start=1) if not math.isnan(value)]
                axes.plot(
                    known,
                    [values[x - 1] for x in known],
                    label=short_name(name),
                    color=line_colour(index),
                    marker="o" if len(values) <= 30 else "",
                    markersize=3.5,
                )
            if series:
                add_legend(axes, axes.get_lines())


@cache
def _add_chinese_font() -> None:
    from matplotlib.font_manager import fontManager

    fontManager.addfont(NOTO_FILE)
