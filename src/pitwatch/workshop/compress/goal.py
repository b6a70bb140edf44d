"""What the user asks of `compress`."""

import math
from dataclasses import dataclass, field

from pitwatch.boxes import Size
from pitwatch.errors import InputError
from pitwatch.workshop.distilling.method import Method

DEFAULT_MAX_DROP = 1.0
SPEEDUP_WITHOUT_LABELS = 3.0
MOST_MINUTES = 100_000


@dataclass(frozen=True, kw_only=True)
class Goal:
    speedup: float | None = None  # None: the most that `max_drop` allows
    max_drop: float | None = None  # points of mAP50; None: DEFAULT_MAX_DROP, if there are labels
    unbounded: tuple[str, ...] = ()  # classes that may lose any amount
    minutes: float = 30
    size: Size | None = None  # None: the parent's own, or smaller if the labels allow
    lighting: bool = False
    seed: int = 0
    method: Method = field(default_factory=Method)

    def __post_init__(self) -> None:
        for option, value, least, most in (
            ("--speedup", self.speedup, 1, math.inf),
            ("--max-drop", self.max_drop, 0, 100),
            ("--minutes", self.minutes, 0, MOST_MINUTES),
        ):
            if value is not None and not (least <= value <= most and math.isfinite(value)):
                upper = f" to {most:,}" if math.isfinite(most) else " up"
                raise InputError(f"{option} must be from {least}{upper}, not {value:g}.")
