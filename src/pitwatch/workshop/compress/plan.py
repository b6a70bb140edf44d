"""Deciding from the candidates so far: what to train next, and which one to give the user."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

from pitwatch.workshop.compress.candidates import UNCUT, Candidate

MARGIN = 1.04  # so that timing it again does not fall short
_OPENING_SHARE, _OPENING_DEPTH = 0.2, 0.55  # of the time, and as a power of the speed-up
_MOST_ROUNDS = 5
_FIRST_STEP, _BOLD_STEP, _CAREFUL_STEP = 1.8, 1.4, 1.15
_TRAINING_PER_EXAM = 5  # a shorter round would spend too much on being exported and scored


@dataclass(frozen=True)
class Step:
    start: Candidate
    speedup: float
    seconds: float  # of training


def next_step(
    trained: Sequence[Candidate], speedup: float | None, seconds_left: float, exam_seconds: float
) -> Step | None:
    """`trained` has the model that training began from, and then each round's result."""
    last, done = trained[-1], len(trained) - 1
    affordable = int(seconds_left / exam_seconds / (1 + _TRAINING_PER_EXAM))
    if seconds_left < (2 if done else 1.1) * exam_seconds:
        return None
    if speedup is None:
        rounds = max(1, min(affordable, _MOST_ROUNDS - done))
        return Step(*_towards_the_bound(trained), seconds_left / rounds - exam_seconds)
    if last.speedup >= speedup and not done:
        return None
    if done or affordable < 1 / _OPENING_SHARE:
        return Step(last, speedup * MARGIN, seconds_left - exam_seconds)
    # A milder model on the way, to fall back on.
    milder = last.speedup * (speedup / last.speedup) ** _OPENING_DEPTH
    return Step(last, milder, _OPENING_SHARE * seconds_left - exam_seconds)


def _towards_the_bound(trained: Sequence[Candidate]) -> tuple[Candidate, float]:
    last = trained[-1]
    if last.network == UNCUT:
        return last, last.speedup * _FIRST_STEP
    if last.excess <= 0:
        mean = last.changes[0]
        has_room = mean.loss <= (mean.allowed or 0) / 2
        return last, last.speedup * (_BOLD_STEP if has_room else _CAREFUL_STEP)
    if trained[-2].excess <= 0 or trained[-2].network == UNCUT:  # more training may be enough
        return last, 0
    safe = next((one for one in reversed(trained) if one.excess <= 0), trained[0])
    return safe, math.sqrt(safe.speedup * last.speedup)


def chosen(candidates: Sequence[Candidate], speedup: float | None) -> Candidate:
    """By the steering part alone."""
    if fast := [one for one in candidates if speedup and one.speedup >= speedup]:
        return max(fast, key=lambda one: (one.excess <= 0, one.accuracy))
    if within := [one for one in candidates if one.excess <= 0]:
        return max(within, key=lambda one: one.speedup)
    return min(candidates, key=lambda one: one.excess)
