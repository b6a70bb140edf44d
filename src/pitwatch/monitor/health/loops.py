"""Noticing that the same few seconds are being played again.

A belt, a beacon and a shaking mount repeat too. A loop differs in that everything which moves
repeats, and besides: so does the noise, or there is a jump at the join, or it began out of nowhere.
"""

from collections import deque
from collections.abc import Sequence

import cv2
import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from pitwatch.boxes import Bools, Floats
from pitwatch.monitor.health.thumbnails import Grey, tile_means

_LONGEST_SECONDS = 10.5
_SHORTEST_FRAMES = 4
_MOST_FRAMES = 1500  # two passes of the longest loop and a little more, at 60 frames a second
_CHECK_SECONDS = 0.38
_LEAST_WINDOW = 10  # frames
_RECENT = 8  # frames whose changes are looked for in the past
_MOST_ROWS = 48  # frames compared in a window
_SIMPLE_PATTERNS = 4  # shaking across and down, a blinking lamp, the pulse of keyframes
_OVERLAY_SHARE = 0.04
_CODING_ERROR = 4  # grey levels, in the mean of a cell
_ORDER = 4  # of the differences in time, which cancel light that sweeps smoothly
_CELL = 5  # thumbnail pixels

# Correlations between one pass and the next.
_LIKELY, _REPEATS, _EXACT, _NOISE_REPEATS, _UNRELATED = 0.3, 0.55, 0.9, 0.3, 0.2


class Loops:
    """`fault` holds the reason while the picture loops."""

    def __init__(self) -> None:
        self.fault: str | None = None
        self._frames: deque[Floats] = deque(maxlen=_MOST_FRAMES)
        self._times: deque[float] = deque(maxlen=_MOST_FRAMES)
        self._keyframes: deque[bool] = deque(maxlen=_MOST_FRAMES)
        self._echoes = _Echoes()
        self._checked_at = -np.inf
        self._period = 0  # frames

    def observe(self, picture: Grey, is_keyframe: bool, now: float) -> None:
        self._keyframes.append(is_keyframe)
        self._frames.append(tile_means(picture, _CELL))
        self._times.append(now)
        self._echoes.add(self._frames)
        if now - self._checked_at < _CHECK_SECONDS or len(self._frames) < 2 * _LEAST_WINDOW:
            return
        self._checked_at = now
        # Time spent offline must not empty the history, so its length goes by the frame rate.
        times = np.array(self._times)
        interval = float(np.sort(times[8:] - times[:-8])[(len(times) - 8) // 2]) / 8
        longest = min(round(_LONGEST_SECONDS / max(interval, 1e-3)), _MOST_FRAMES // 2)
        while len(self._frames) > max(2.5 * longest, 4 * _LEAST_WINDOW):
            self._frames.popleft()
            self._times.popleft()
        if self.fault and _still_loops(np.array(self._frames), self._period):
            return
        periods = self._echoes.likely_periods(min(longest, len(self._frames) - _RECENT - 2))
        frames = np.array(self._frames if periods else ())
        self._period = next((lag for lag in periods if _loops(frames, lag, self._in_step(lag))), 0)
        seconds = self._period * interval
        self.fault = f"the picture repeats every {seconds:.1f} s" if self._period else None

    def _in_step(self, period: int) -> bool:
        """Whether keyframes come round with `period`. The encoder then repeats itself a little."""
        keyframes = list(self._keyframes)
        this, last = keyframes[-period:], keyframes[-2 * period : -period]
        return this == last and any(this) and not all(this)


class _Echoes:
    """Each frame's change as a unit vector, kept so that a check works out only what is new."""

    def __init__(self) -> None:
        self._changes = np.zeros((0, 0), np.float32)  # a row each, oldest first, up to `_end`
        self._end = 0
        self._needed = _MOST_FRAMES // 2 + _RECENT

    def add(self, frames: Sequence[Floats]) -> None:
        """`frames` ends with a new one."""
        if len(frames) < 3:
            return
        change = (frames[-1] - 2 * frames[-2] + frames[-3]).ravel().clip(-3, 3)
        if self._end == len(self._changes):
            kept = self._changes[-self._needed :].reshape(-1, len(change))
            room = np.empty((_MOST_ROWS, len(change)), np.float32)
            self._changes, self._end = np.concatenate([kept, room]), len(kept)
        self._changes[self._end] = change / (cv2.norm(change) + 1e-3)
        self._end += 1

    def likely_periods(self, longest: int) -> list[int]:
        """The shortest few lags at which the latest changes were seen before."""
        self._needed = longest + _MOST_ROWS
        changes = self._changes[: self._end][-longest - _RECENT :]
        lags = len(changes) - _RECENT
        runs = sliding_window_view(changes.ravel(), changes[:_RECENT].size)[:: changes.shape[1]]
        # Not `@`, which wakes a pool of threads that would compete with the detector.
        scores = np.vecdot(runs, runs[-1])[::-1][:lags] / _RECENT
        scores[:_SHORTEST_FRAMES] = 0
        likely = np.flatnonzero(scores > max(_LIKELY, 0.6 * scores.max(initial=0)))
        return [int(lag) for lag in likely[:3]]


def _loops(frames: Floats, period: int, in_step: bool) -> bool:
    window = max(period, _LEAST_WINDOW)
    if len(frames) < window + period + _ORDER or not _looks_the_same(frames, period, window // 2):
        return False
    passes = _Passes(frames, period, window)
    if passes.correlation < _REPEATS:
        return False
    if passes.typical_correlation() > (_EXACT if in_step else _NOISE_REPEATS):
        return True
    if not passes.moving.any():
        return False
    return period >= _LEAST_WINDOW and (
        _has_join(frames[-period - 1 :, passes.moving]) or _began(frames, period, passes.moving)
    )


def _looks_the_same(frames: Floats, period: int, window: int) -> bool:
    differences = frames[-window:] - frames[-window - period : -period]
    return bool(np.mean(np.square(differences).mean(axis=0) > _CODING_ERROR**2) < _OVERLAY_SHARE)


def _still_loops(frames: Floats, period: int) -> bool:
    window = min(max(period, _LEAST_WINDOW), len(frames) - period - _ORDER)
    return window > _ORDER and _Passes(frames, period, window).correlation > _LIKELY


def _has_join(frames: Floats) -> bool:
    """Whether one step in the pass is far larger than all the others."""
    second, largest = np.sort(np.square(np.diff(frames, axis=0)).sum(axis=1))[-2:]
    return bool(largest > 2.5 * second)


def _began(frames: Floats, period: int, moving: Bools) -> bool:
    """Whether the same places were as busy before the first pass, without repeating."""
    earlier = frames[:-period]
    window = min(period, len(earlier) - period - _ORDER)
    if window < 2 * _SIMPLE_PATTERNS:
        return False
    before = _Passes(earlier, period, window)
    return before.evenly_busy(moving) and before.typical_correlation(moving) < _UNRELATED


class _Passes:
    """The fine changes in the last `window` frames, cell by cell, against one period earlier."""

    def __init__(self, frames: Floats, period: int, window: int) -> None:
        shape = frames.shape[1:]
        ends = (len(frames), len(frames) - period)
        this, last = _without_simple_patterns(
            *(_fine_changes(frames[end - window - _ORDER : end]) for end in ends)
        )
        shared = (this * last).mean(axis=0).reshape(shape)
        self._energies = np.square([this, last]).mean(axis=1).reshape(2, *shape)
        energy = self._energies.mean(axis=0)
        self._correlations = shared / (energy + 1e-4)
        unshared = energy - shared
        scene = unshared <= np.quantile(unshared, 1 - _OVERLAY_SHARE)
        self.correlation = float(shared[scene].sum() / (energy[scene].sum() + 1e-2))
        self.moving: Bools = (energy > 1) & (self._correlations > _REPEATS)

    def typical_correlation(self, cells: Bools | None = None) -> float:
        """The median over `cells`; by default over all, so that it is mostly that of the noise."""
        return float(np.median(self._correlations if cells is None else self._correlations[cells]))

    def evenly_busy(self, cells: Bools) -> bool:
        this, last = self._energies[:, cells].sum(axis=1)
        return bool(this / 3 < last < this * 3)


def _fine_changes(frames: Floats) -> Floats:
    """A row for each frame, without what is smooth in time or in space."""
    changes = np.diff(frames, _ORDER, axis=0)[:: -(-(len(frames) - _ORDER) // _MOST_ROWS)]
    edged = np.pad(changes, ((0, 0), (1, 1), (1, 1)), "edge")
    around = edged[:, :-2, 1:-1] + edged[:, 2:, 1:-1] + edged[:, 1:-1, :-2] + edged[:, 1:-1, 2:]
    fine: Floats = (changes - around / 4) / 2 ** (_ORDER - 1)
    return fine.reshape(len(changes), -1)


def _without_simple_patterns(this: Floats, last: Floats) -> tuple[Floats, Floats]:
    """Take the strongest principal components out of both passes."""
    both = this + last
    _, weights = np.linalg.eigh(np.einsum("ik,jk->ij", both, both))
    patterns = np.einsum("ip,ik->pk", weights[:, -_SIMPLE_PATTERNS:], both)
    patterns /= np.linalg.norm(patterns, axis=1, keepdims=True) + 1e-6
    this, last = (
        rows - np.einsum("ip,pk->ik", np.einsum("ik,pk->ip", rows, patterns), patterns)
        for rows in (this, last)
    )
    return this, last
