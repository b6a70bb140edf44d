import numpy as np
import pytest

from pitwatch.drawing.zones import Outline, draw_zones
from pitwatch.monitor.site.zones import Intrusion, LineCrossing
from tests.support.staging import INSIDE, MIDDLE, Stage


def drawn(outlines, size=400):
    image = np.zeros((size, size, 3), np.uint8)
    draw_zones(image, outlines)
    return image


def test_a_zone_says_its_state_in_a_word_and_is_tinted_only_in_alarm():
    shown, seen = Stage(Intrusion(points=MIDDLE, stops="belt", armed_by="running")), []
    for running, things in [(True, []), (False, []), (True, [("person", INSIDE)])]:
        shown.signals = {"running": running}
        outlines = shown.show(0.1, *things).rules.outlines()
        seen.append((outlines[0].state, drawn(outlines)[260, 240].any()))
    assert seen == [("clear", False), ("disarmed", False), ("critical", True)]


@pytest.mark.parametrize(("inward", "column"), [("left", 192), ("right", 208)])
def test_a_lines_arrow_points_inward(inward, column):
    outlines = Stage(LineCrossing(points="0.5,0 0.5,1", inward=inward)).rules.outlines()
    image = drawn(outlines)
    assert outlines[0].note == "0 in, 0 out"
    assert (image[200, column].any(), image[200, 400 - column].any()) == (True, False)


def test_a_long_name_in_the_corner_of_a_small_picture_is_drawn():
    corner = [(0.9, 0.9), (1, 0.9), (1, 1)]
    assert drawn([Outline("\u76ae\u5e26" * 32, corner, "warning")] * 5, size=32).any()
