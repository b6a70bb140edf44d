"""The colours that every picture shares. They are BGR, as in OpenCV."""

Colour = tuple[int, int, int]


def from_hex(code: str) -> Colour:
    red, green, blue = bytes.fromhex(code.removeprefix("#"))
    return blue, green, red


def to_hex(colour: Colour) -> str:
    return "#" + bytes(reversed(colour)).hex()


INK = from_hex("#14181f")
PAPER = from_hex("#f5f7fa")
GREY = from_hex("#9aa4b2")
RED = from_hex("#e5252a")
GREEN = from_hex("#22c55e")

# No class is red: that is kept for alarms and misses.
_CLASS_CODES = "1e9bf0 f5b014 22c55e c065f0 f5781e 14c8c8 f06eb4 a0c81e 6e6ef5 b48c5a 0a8264 8c9bb4"
_CLASS_COLOURS = [from_hex(code) for code in _CLASS_CODES.split()]


def class_colour(class_id: int) -> Colour:
    return _CLASS_COLOURS[class_id % len(_CLASS_COLOURS)]


def readable_on(background: Colour) -> Colour:
    blue, green, red = background
    return INK if 0.299 * red + 0.587 * green + 0.114 * blue > 120 else PAPER
