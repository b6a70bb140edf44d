"""Telling a frozen picture from a live one in which nothing happens."""

from collections import deque
from math import isclose

from pitwatch.monitor.health.motion import Motion
from pitwatch.monitor.health.noise import Noise, Span
from pitwatch.monitor.health.thumbnails import Grey

_SHORTEST_SPAN = 0.9  # seconds; in MJPEG every frame is a keyframe
_UNKNOWN_KEYFRAME_WAIT = 30.0
_HALTED_KEYFRAME_WAIT = 10.0

# Shares of the picture.
_REPEATED = 0.2
_NOISY, _NOISELESS = 0.5, 0.15

# Of the change between keyframes, against what it was when live.
_FADED, _RETURNED, _AS_BEFORE = 0.55, 0.75, 0.85
_SPANS_TO_RECOVER = 3


class Freeze:
    """`fault` holds the reason while the picture is frozen. Stillness alone is never one."""

    def __init__(self) -> None:
        self.fault: str | None = None
        self._motion: Motion | None = None
        self._span: Span | None = None
        self._history: deque[Noise] = deque(maxlen=5)
        self._keyframes: deque[Grey] = deque(maxlen=12)
        self._intervals: deque[float] = deque(maxlen=32)
        self._live: Noise | None = None  # from just before the fault
        self._needs_activity = False
        self._recovering_spans = 0

    def restart(self) -> None:
        """After a break in the stream. A fault stands until there is a sign of life."""
        self._span = None
        self._history.clear()
        self._keyframes.clear()  # a new encoder may well begin as the last one did

    def observe(self, picture: Grey, sample: Grey, is_keyframe: bool, now: float) -> None:
        motion = self._motion = self._motion or Motion(picture, now)
        before = motion.last_seen
        motion.observe(picture, now)
        if motion.last_seen > before:
            self.fault = None
        span = self._span
        if span is None:
            self._begin(picture, sample, now)
        elif is_keyframe and now - span.start >= _SHORTEST_SPAN:
            self._intervals.append(now - span.start)
            self._history.append(span.close(sample, self._keyframes))
            if motion.last_seen <= span.start:
                self._judge(motion)
            self._begin(picture, sample, now)
        elif now - max(span.start, motion.last_seen) > self._keyframe_wait(motion):
            if span.close(sample, ()).wandering < _NOISELESS:
                self._raise("the picture is still and its keyframes have stopped", None)
            self._begin(picture, sample, now)
        else:
            span.add(picture, sample)

    def _begin(self, picture: Grey, sample: Grey, now: float) -> None:
        self._span = Span(picture, sample, now)
        self._keyframes.append(sample)

    def _keyframe_wait(self, motion: Motion) -> float:
        wait = _UNKNOWN_KEYFRAME_WAIT
        if len(self._intervals) >= 2:
            second, longest = sorted(self._intervals)[-2:]
            # One interval may have been cut short by a change of scene.
            wait = 2 * longest if isclose(second, longest, rel_tol=0.1) else max(wait, 2 * longest)
        return min(wait, _HALTED_KEYFRAME_WAIT) if motion.halted else wait

    def _judge(self, motion: Motion) -> None:
        """Weigh the latest span, in which nothing moved."""
        noise = self._history[-1]
        live = self._history[-3] if len(self._history) >= 3 else None
        if noise.repeated >= _REPEATED:
            self._recovering_spans = 0
            self._raise("keyframes repeat exactly", live, motion.halted)
        elif self.fault:
            self._recover(noise)
        elif noise.wandering >= _NOISELESS:
            motion.halted = False
        elif motion.halted:
            change = noise.keyframe_change_over(live) if live else None
            if change and _AS_BEFORE < change < 1 / _AS_BEFORE and not noise.refined:
                motion.halted = False  # the noise goes on as it was
            else:
                self._raise("all movement stopped dead", live, needs_activity=True)
        elif live := self._noisier_past():
            self._raise("the sensor's noise has vanished", live)

    def _noisier_past(self) -> Noise | None:
        """The same scene with much more noise, just before. The span between was only part live."""
        *past, noise = self._history
        for index in range(len(past) - 2, -1, -1):
            live = past[index]
            if (change := noise.keyframe_change_over(live)) is None:
                return None
            # Two spans must agree, as an encoder's first keyframes differ while it finds its rate.
            older = noise.keyframe_change_over(past[index - 1]) if index else None
            if older is not None and max(change, older) < _FADED:
                return past[index - 1]
            # At a constant bit rate, the bits that went on noise now go on refinement.
            starved = noise.refined and live.wandering >= max(_NOISELESS, 8 * noise.wandering)
            if live.wandering >= _NOISY or starved:
                return live
        return None

    def _raise(self, reason: str, live: Noise | None, needs_activity: bool = False) -> None:
        if not self.fault:
            self.fault, self._live, self._recovering_spans = reason, live, 0
            self._needs_activity = needs_activity or bool(live and live.wandering >= _NOISELESS)

    def _recover(self, noise: Noise) -> None:
        """A scene with nothing moving comes back to life when its noise does."""
        change = noise.keyframe_change_over(self._live) if self._live else None
        as_before = noise.repeated < _REPEATED / 10 and (change is None or change > _RETURNED)
        self._recovering_spans = self._recovering_spans + 1 if as_before else 0
        recovered = self._recovering_spans >= _SPANS_TO_RECOVER and not self._needs_activity
        if recovered or noise.wandering >= _NOISELESS:
            self.fault = None
            self._history.clear()
