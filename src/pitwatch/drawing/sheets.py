"""Contact sheets: many captioned pictures as one."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np

from pitwatch.boxes import Size
from pitwatch.drawing.colours import INK, from_hex
from pitwatch.drawing.overlays import Mark, draw_marks
from pitwatch.drawing.text import draw_label, line_height
from pitwatch.images import Image, resize, size_of

TILE_SIZE = Size(400, 300)

_GAP = 10
_CAPTION_FONT, _TITLE_FONT = 14, 20
_CELL_COLOUR = from_hex("#232a35")


class Tile(NamedTuple):
    image: Image
    caption: str
    marks: Sequence[Mark] = ()  # in the pixels of `image`; drawn after scaling, to stay legible


def contact_sheet(
    tiles: Iterable[Tile], title: str = "", columns: int = 4, tile_size: Size = TILE_SIZE
) -> Image:
    """Tiles in rows, in the order given. With a generator, one full image is held at a time."""
    cells = [_cell(tile, tile_size) for tile in tiles]
    across = tile_size.width + _GAP
    down = tile_size.height + line_height(_CAPTION_FONT) + _GAP
    heading = line_height(_TITLE_FONT) + _GAP if title else 0
    rows = -(-len(cells) // columns)
    # Two columns at least, so that a title has room.
    width = min(columns, max(2, len(cells))) * across + _GAP
    sheet = np.full((heading + rows * down + _GAP, width, 3), INK, np.uint8)
    if title:
        draw_label(sheet, title, (_GAP // 2, _GAP), INK, _TITLE_FONT)
    for index, cell in enumerate(cells):
        row, column = divmod(index, columns)
        top, left = heading + _GAP + row * down, _GAP + column * across
        sheet[top : top + cell.shape[0], left : left + cell.shape[1]] = cell
    return sheet


def _cell(tile: Tile, tile_size: Size) -> Image:
    height = tile_size.height + line_height(_CAPTION_FONT)
    cell = np.full((height, tile_size.width, 3), _CELL_COLOUR, np.uint8)
    size = size_of(tile.image).fitted_in(tile_size)
    picture = resize(tile.image, size).copy()
    scale = size.xyxy / size_of(tile.image).xyxy
    draw_marks(picture, [mark._replace(box=mark.box * scale) for mark in tile.marks])
    top, left = (tile_size.height - size.height) // 2, (tile_size.width - size.width) // 2
    cell[top : top + size.height, left : left + size.width] = picture
    draw_label(cell, tile.caption, (0, tile_size.height), _CELL_COLOUR, _CAPTION_FONT)
    return cell
