"""A camera's `health:` section. Its defaults suit a fixed camera at 2 frames a second or more."""

from typing import Annotated

from pydantic import Field, StrictBool

from pitwatch.monitor.site.section import Section
from pitwatch.monitor.site.shapes import Polygon


class MustChange(Section):
    """A part of the picture that is never still in a live camera, such as a blinking lamp."""

    points: Polygon
    within: Annotated[float, Field(strict=True, ge=0.5, le=60)] = 2.0


class Health(Section):
    offline_after: Annotated[float, Field(strict=True, ge=0.2, le=10)] = 0.8
    late_after: Annotated[float, Field(strict=True, ge=0.2, le=10)] = 1.0
    fixed_view: StrictBool = True  # false for a camera that rides on a support
    must_change: MustChange | None = None
