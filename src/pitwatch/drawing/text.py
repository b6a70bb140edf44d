"""Lines of text on pictures. OpenCV's own font has no Chinese, so Pillow sets them."""

import unicodedata
from functools import lru_cache
from importlib.resources import files
from typing import TYPE_CHECKING

import numpy as np

from pitwatch.drawing.colours import Colour, readable_on
from pitwatch.images import Image

if TYPE_CHECKING:
    from PIL.ImageFont import FreeTypeFont

NOTO_FILE = str(files("noto_cjk_sans_otc") / "NotoSansCJK-Regular.ttc")
_SIMPLIFIED_CHINESE = 2  # which face of that collection

MAX_CHARACTERS = 200


def font_size_for(image: Image) -> int:
    """A size in pixels that can still be read when the whole image is fitted to a screen."""
    return max(12, round(max(image.shape[:2]) / 64))


def line_height(font_size: int) -> int:
    return round(font_size * 1.35)


def draw_label(
    image: Image, text: str, corner: tuple[int, int], colour: Colour, font_size: int | None = None
) -> None:
    """Draw text on a plate of `colour`, in place, with its top left as near `corner` as fits."""
    label = render_label(text, colour, font_size or font_size_for(image), image.shape[1])
    paste(image, label, corner)


def paste(image: Image, patch: Image, corner: tuple[int, int]) -> None:
    """Copy `patch` into `image`, moved or cut as needed to lie inside it."""
    patch = patch[: image.shape[0], : image.shape[1]]
    height, width = patch.shape[:2]
    left = max(0, min(corner[0], image.shape[1] - width))
    top = max(0, min(corner[1], image.shape[0] - height))
    image[top : top + height, left : left + width] = patch


@lru_cache(maxsize=1024)  # a video shows the same few labels again and again
def render_label(text: str, colour: Colour, font_size: int, max_width: int) -> Image:
    """One read-only line on a plate of `colour`. Text that is too wide loses its middle."""
    import PIL.Image
    import PIL.ImageDraw

    text = " ".join(text.split())
    font = _font(font_size, _is_set_in_noto(text))
    margin = round(font_size * 0.3)
    text = _shortened(text, font, max_width - 2 * margin)
    size = (round(font.getlength(text)) + 2 * margin, line_height(font_size))
    plate = PIL.Image.new("RGB", size, colour)  # Pillow keeps the channels in the order given
    baseline = (margin, round(font_size * 1.03))
    PIL.ImageDraw.Draw(plate).text(baseline, text, readable_on(colour), font, anchor="ls")
    return np.asarray(plate)


def _shortened(text: str, font: FreeTypeFont, width: int) -> str:
    if len(text) <= MAX_CHARACTERS and font.getlength(text) <= width:
        return text
    for kept in range(min(len(text), MAX_CHARACTERS) // 2, 0, -1):
        shorter = f"{text[:kept]}\u2026{text[-kept:]}"
        if font.getlength(shorter) <= width:
            return shorter
    return ""


def _is_set_in_noto(text: str) -> bool:
    """Noto Sans CJK lacks many accented letters, such as Polish ones; DejaVu lacks Chinese."""
    return text.isascii() or any(unicodedata.east_asian_width(letter) in "WF" for letter in text)


@lru_cache(maxsize=32)
def _font(size: int, noto: bool) -> FreeTypeFont:
    from PIL.ImageFont import truetype

    if noto:
        return truetype(NOTO_FILE, size, index=_SIMPLIFIED_CHINESE)
    return truetype(str(files("matplotlib") / "mpl-data/fonts/ttf/DejaVuSans.ttf"), size)
