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
_REPEATED = 0.1
_NOISY, _SOME_NOISE, _NOISELESS = 0.5, 0.25, 0.15

# Of the change between keyframes, against what it was when live.
_FADED, _RETURNED, _STEADY = 0.55, 0.75, 0.05
_SPANS_TO_SETTLE = 3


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
        self._still_spans = self._recovering_spans = 0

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
            self.fault, self._still_spans = None, 0
        span = self._span
        if span is None:
            self._begin(picture, sample, now)
        elif is_keyframe and now - span.start >= _SHORTEST_SPAN:
            self._intervals.append(now - span.start)
            self._history.append(span.close(sample, self._keyframes))
            self._still_spans = self._still_spans + 1 if motion.last_seen <= span.start else 0
            if self._still_spans:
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
        back = min(self._still_spans, _SPANS_TO_SETTLE) + 2  # the span between was only part live
        live = self._history[-back] if len(self._history) >= back else None
        motion.halted &= bool(self.fault) or self._still_spans <= _SPANS_TO_SETTLE
        if noise.repeated >= _REPEATED:
            self._recovering_spans = 0
            self._raise("keyframes repeat exactly", live, motion.halted)
        elif self.fault:
            self._recover(noise)
        elif noise.wandering >= _SOME_NOISE:
            motion.halted = False
        elif motion.halted and not self._noise_goes_on(noise, live):
            self._raise("all movement stopped dead", live, needs_activity=True)
        elif noise.wandering < _NOISELESS and (live := self._noisier_past()):
            self._raise("the sensor's noise has vanished", live)

    def _noise_goes_on(self, noise: Noise, live: Noise | None) -> bool:
        """Whether keyframes differ just as they did. That may be chance, so it is asked again."""
        change = noise.keyframe_change_over(live) if live else None
        if self._still_spans > 1:
            return change is None or change > _RETURNED
        if change is None or noise.refined:
            return False
        return abs(change - 1) < _STEADY + noise.wandering

    def _noisier_past(self) -> Noise | None:
        """The same scene with much more noise, just before."""
        *past, noise = self._history
        for index in range(len(past) - 2, -1, -1):
            live = past[index]
            if (change := noise.keyframe_change_over(live)) is None:
                return None
            # Two spans must agree, as an encoder's first keyframes differ while it finds its rate.
            older = noise.keyframe_change_over(past[index - 1]) if index else None
            if older is not None and max(change, older) < _FADED:
                return min(past[index - 1], live, key=lambda span: span.wandering)
            # At a constant bit rate, the bits that went on noise now go on refinement.
            starved = noise.refined and live.wandering >= max(_NOISELESS, 8 * noise.wandering)
            if live.wandering >= _NOISY or starved:
                return live
        return None

    def _raise(self, reason: str, live: Noise | None, needs_activity: bool = False) -> None:
        if not self.fault:
            self.fault, self._live, self._recovering_spans = reason, live, 0
            self._needs_activity = needs_activity or bool(live and live.wandering >= _NOISY)

    def _recover(self, noise: Noise) -> None:
        """A scene with nothing moving comes back to life when its noise does."""
        change = noise.keyframe_change_over(self._live) if self._live else None
        as_before = noise.repeated < _REPEATED / 10 and (change is None or change > _RETURNED)
        # A smaller share comes and goes by chance, and waiting for it would hold the fault up.
        if self._live and self._live.wandering >= _NOISELESS:
            as_before &= noise.wandering >= self._live.wandering / 2 - 0.02
        self._recovering_spans = self._recovering_spans + 1 if as_before else 0
        recovered = self._recovering_spans >= _SPANS_TO_SETTLE and not self._needs_activity
        if recovered or noise.wandering >= _SOME_NOISE:
            self.fault = None
            self._history.clear()
