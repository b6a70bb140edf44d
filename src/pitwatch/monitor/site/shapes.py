"""Polygons and lines, in fractions of the frame."""

import re
from typing import Annotated

from pydantic import AfterValidator, BeforeValidator, Field

MAX_POINTS = 100
MIN_AREA = 1e-5  # of the frame: about four pixels of a 704x576 camera

Point = tuple[float, float]

WHOLE_FRAME: tuple[Point, ...] = ((0, 0), (1, 0), (1, 1), (0, 1))

_NUMBER = r"[-+]?(?:\d{1,20}(?:\.\d{0,20})?|\.\d{1,20})"


def _read_points(given: object) -> object:
    """Points are a list of pairs, or text as on the command line: "x,y x,y x,y"."""
    if isinstance(given, str):
        # A Chinese keyboard types a full-width comma.
        pairs = ",".join(part.strip() for part in re.split("[,\uff0c]", given)).split()
        if not all(re.fullmatch(f"{_NUMBER},{_NUMBER}", pair) for pair in pairs):
            raise ValueError('write the points as in "0.1,0.5 0.6,0.5 0.6,1"')
        given = [[float(number) for number in pair.split(",")] for pair in pairs]
    if not isinstance(given, list | tuple) or not all(
        isinstance(point, list | tuple) and len(point) == 2 for point in given
    ):
        raise ValueError("write the points as in [[0.1, 0.5], [0.6, 0.5], [0.6, 1]]")
    if len(given) > MAX_POINTS:
        raise ValueError(f"has more points than the limit of {MAX_POINTS}")
    return given


def _check_fractions(points: tuple[Point, ...]) -> tuple[Point, ...]:
    for x, y in points:
        if not (0 <= x <= 1 and 0 <= y <= 1):
            raise ValueError(
                f"the point {x:g},{y:g} is outside the frame. Points are fractions from 0 to 1: "
                "divide pixels by the frame's width and height"
            )
    return points


def _check_polygon(points: tuple[Point, ...]) -> tuple[Point, ...]:
    import shapely

    if len(set(points)) < 3:
        raise ValueError("a zone needs at least three different points")
    polygon = shapely.Polygon(points)
    if polygon.convex_hull.area >= MIN_AREA and not polygon.is_valid:
        raise ValueError("the zone crosses itself. List its corners in order round its edge")
    if polygon.area < MIN_AREA:
        raise ValueError("the zone has next to no area. Move its points apart, and out of line")
    return points


def _check_line(points: tuple[Point, ...]) -> tuple[Point, ...]:
    if len(points) != 2 or points[0] == points[1]:
        raise ValueError("a line needs exactly two different points")
    return points


_Coordinate = Annotated[float, Field(strict=True)]
_Points = Annotated[
    tuple[tuple[_Coordinate, _Coordinate], ...],
    BeforeValidator(_read_points),
    AfterValidator(_check_fractions),
]
Polygon = Annotated[_Points, AfterValidator(_check_polygon)]
Line = Annotated[_Points, AfterValidator(_check_line)]
