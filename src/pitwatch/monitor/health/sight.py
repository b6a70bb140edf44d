"""Whether a camera can see, and whether it sees what it should."""

from dataclasses import replace

import cv2
import numpy as np

from pitwatch.boxes import Size
from pitwatch.monitor.health.detail import Detail
from pitwatch.monitor.health.hold import Hold
from pitwatch.monitor.health.thumbnails import Grey
from pitwatch.monitor.health.view import View

# Seconds.
_CHECK_EVERY, _CHECK_AIM_EVERY, _RENEW_EVERY = 0.19, 1.0, 600.0
_BLIND_FOR, _IMPAIRED_FOR, _CLEAR_FOR, _READY_AFTER = 0.55, 5.0, 1.0, 0.35
_MOVED_FOR, _BACK_FOR = 5.0, 2.0
_TRUSTED_FOR = 2.0  # a verdict on a good picture, while the next ones are all but the same

# Grey levels.
_BLACK, _BRIGHT, _BURNT = 16, 200, 240
_SAME = 2

# Shares of the picture.
_LEAST_SCENE = 0.15  # more than an overlay takes
_BURNT_OUT = 0.55
_MOSTLY_LOST, _PARTLY_LOST = 0.7, 0.4
_IN_PLACE = 0.3
_MAY_CHANGE = 0.25  # of the part that shows a scene: well under what any fault takes

_DETAIL_KEPT, _EDGES_KEPT = 0.3, 0.5
_MARGIN = 1.25  # between raising and clearing, so that a fault on the edge does not flicker

_REASONS = {
    "black": "the picture is too dark to see by",
    "blinded": "a light is washing out the picture",
    "covered": "something is in front of the lens",
    "fouled": "the picture has lost its detail; clean the lens",
}


class Sight:
    """Raises one of black, blinded, covered and fouled; and moved and aspect."""

    def __init__(self, fixed_view: bool, view: View | None) -> None:
        self.view = view
        self.obscured: str | None = None  # the name of the fault
        self._fixed_view = fixed_view
        self._moved = False
        self._aspect: str | None = None
        self._renewed_at: float | None = None
        self.restart()

    @property
    def faults(self) -> dict[str, str | None]:
        moved = "the camera does not show the view that it had" if self._moved else None
        obscured = {self.obscured: _REASONS[self.obscured]} if self.obscured else {}
        return {"aspect": self._aspect, "moved": moved} | obscured

    def restart(self) -> None:
        """After a break in the stream, the picture must prove itself again."""
        self.ready = False
        self._earlier: Grey | None = None
        self._good: tuple[Grey, Detail, float] | None = None  # the last that passed every check
        self._checked_at = self._aim_checked_at = -np.inf
        self._blind, self._impaired, self._clear, self._steady = Hold(), Hold(), Hold(), Hold()
        self._away, self._back = Hold(), Hold()

    def forget_view(self) -> None:
        self.view, self._moved, self._aspect = None, False, None
        self.restart()

    def observe(self, picture: Grey, size: Size, now: float) -> None:
        self._aspect = None
        if self.view and not self.view.has_shape_of(size):
            self._aspect = f"the picture was {self.view.size} and is now {size}"
        if now - self._checked_at < _CHECK_EVERY:
            return
        earlier, self._earlier, self._checked_at = self._earlier, picture, now
        if self._is_still_good(picture, now):
            return
        detail, self._good = Detail.of(picture, earlier), None
        can_see = self._check_clarity(picture, detail, now)
        if not self._steady.lasted(can_see and not self._aspect, now, _READY_AFTER):
            self._back = Hold()
            return
        self.view = self.view or View(size, picture, picture)
        if not self._fixed_view:
            self.ready, self._good = True, (picture, detail, now)
        elif now - self._aim_checked_at >= _CHECK_AIM_EVERY:
            self._aim_checked_at = now
            if self._check_aim(self.view, picture, now):
                self._good = picture, detail, now

    def _is_still_good(self, picture: Grey, now: float) -> bool:
        if not self._good or self._aspect:
            return False
        good, detail, since = self._good
        changed = np.count_nonzero(cv2.absdiff(picture, good) > _SAME) / picture.size
        return now - since < _TRUSTED_FOR and bool(changed < _MAY_CHANGE * detail.shows_scene)

    def _check_clarity(self, picture: Grey, detail: Detail, now: float) -> bool:
        margin = _MARGIN if self.obscured else 1.0
        lost = blurred = 0.0
        if self.view:
            lost = detail.share_lost(self.view.detail, _DETAIL_KEPT * margin)
            blurred = detail.share_blurred(self.view.detail, _EDGES_KEPT * margin)
        blind = bool(
            detail.shows_scene < _LEAST_SCENE * margin
            or np.mean(detail.brightness > _BLACK * margin) < _LEAST_SCENE / 2
            or np.mean(detail.brightness > _BURNT) > _BURNT_OUT / margin
            or lost > _MOSTLY_LOST
        )
        impaired = blind or max(lost, blurred) > _PARTLY_LOST / margin
        long_blind = self._blind.lasted(blind, now, _BLIND_FOR)
        if self._impaired.lasted(impaired, now, _IMPAIRED_FOR) or long_blind:
            self.obscured = self.obscured or self._cause(picture, detail)
        if self._clear.lasted(not impaired, now, _CLEAR_FOR):
            self.obscured = None
        return not impaired and not self.obscured

    def _cause(self, picture: Grey, detail: Detail) -> str:
        if np.quantile(detail.brightness, 0.65) > _BRIGHT:
            return "blinded"
        if np.quantile(detail.brightness, 0.85) < _BLACK * _MARGIN:
            return "black"
        return "fouled" if self.view and self.view.shows_through(picture) else "covered"

    def _check_aim(self, view: View, picture: Grey, now: float) -> bool:
        share = view.share_in_place(picture)
        in_place = share >= _IN_PLACE * (_MARGIN if self._moved else 1)
        self.ready |= in_place
        if self._away.lasted(not in_place, now, _MOVED_FOR):
            self._moved = True
        if self._back.lasted(in_place, now, _BACK_FOR):
            self._moved = False
        if self._renewed_at is None:
            self._renewed_at = now
        elif share > 2 * _IN_PLACE and not self._moved and now - self._renewed_at >= _RENEW_EVERY:
            self.view, self._renewed_at = replace(view, recent=picture), now
        return in_place and not self._moved
