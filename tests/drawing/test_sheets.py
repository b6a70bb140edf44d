import numpy as np
import pytest

from pitwatch.boxes import Size
from pitwatch.drawing.colours import GREEN, RED
from pitwatch.drawing.overlays import Mark
from pitwatch.drawing.sheets import Tile, contact_sheet


def extent(sheet, colour):
    rows, columns = np.nonzero((sheet == colour).all(axis=2))
    return np.array([columns.min(), rows.min(), columns.max() + 1, rows.max() + 1])


def test_tiles_fill_rows_in_order_and_keep_their_shape():
    colours = [(200, 0, 0), (0, 200, 0), (0, 0, 200)]
    tiles = (Tile(np.full((50, 200, 3), colour, np.uint8), "名称") for colour in colours)
    sheet = contact_sheet(tiles, "Title", columns=2, tile_size=Size(100, 100))
    first, second, third = (extent(sheet, colour) for colour in colours)
    assert (first[2:] - first[:2]).tolist() == [100, 25]
    assert (second[0] > first[2], second[1]) == (True, first[1])
    assert (third[0], third[1] > first[3]) == (first[0], True)


@pytest.mark.parametrize("scale", [1, 5])
def test_marks_are_scaled_with_their_picture_which_is_left_alone(scale):
    image = np.full((300 * scale, 400 * scale, 3), GREEN, np.uint8)
    box = np.float32([40, 60, 200, 120])
    sheet = contact_sheet([Tile(image, "", [Mark(box * scale, "", RED)])])
    assert (extent(sheet, RED) - np.tile(extent(sheet, GREEN)[:2], 2) == box).all()
    assert (image == GREEN).all()


def test_a_sheet_of_nothing_still_shows_its_title():
    assert contact_sheet([], "Nothing was missed").max() > 200
