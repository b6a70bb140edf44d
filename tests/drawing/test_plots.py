import subprocess
import sys

import matplotlib
import pytest

from pitwatch.drawing.colours import class_colour
from pitwatch.drawing.plots import add_legend, figure, plot_curves
from pitwatch.errors import InputError
from pitwatch.images import read_image


@pytest.mark.filterwarnings("error")
def test_curves_are_drawn_whatever_they_are_called(tmp_path):
    settings = matplotlib.rcParams.copy()
    panels = {"loss $x^$": {r"$\nonsense$": [3, 2, float("nan")], "_" + "long" * 50: [1]}, "no": {}}
    plot_curves(tmp_path / "curves.png", panels)
    image = read_image(tmp_path / "curves.png")
    assert all((image == class_colour(line)).all(axis=2).any() for line in (0, 1))
    assert dict.__eq__(matplotlib.rcParams, settings)


def test_chinese_names_have_their_own_shapes_and_none_is_left_out(tmp_path):
    pictures = set()
    for name in ("_矿", "_工"):
        with figure(tmp_path / "plot.png", 1.5, 1) as drawing:
            axes = drawing.add_subplot()
            add_legend(axes, axes.plot([1, 2], label=name))
        pictures.add((tmp_path / "plot.png").read_bytes())
    assert len(pictures) == 2
    with figure(tmp_path / "plot.svg", 1, 1) as drawing:
        drawing.text(0, 0, "矿")
    assert "NotoSansCJK" in (tmp_path / "plot.svg").read_text(encoding="utf-8")


def test_an_unknown_format_is_refused(tmp_path):
    with pytest.raises(InputError, match=r"\.png"):
        plot_curves(tmp_path / "curves.txt", {})
    assert not list(tmp_path.iterdir())


def test_matplotlib_is_not_loaded_until_a_plot_is_drawn():
    program = "import sys, pitwatch.drawing.plots; print('matplotlib' in sys.modules)"
    assert subprocess.check_output([sys.executable, "-c", program], text=True) == "False\n"
