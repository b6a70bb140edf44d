"""One round: cut a little at a time until the network is fast enough, and then let it settle.

Its schedule runs by the clock and not by steps, so it fits its time on any machine.
"""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass

from pitwatch.workshop.distilling.cost import Cost, Stopwatch
from pitwatch.workshop.distilling.cuts import cheapest_cut
from pitwatch.workshop.distilling.lessons import Lesson
from pitwatch.workshop.distilling.method import Method
from pitwatch.workshop.distilling.student import Student, silu_convs, with_relu
from pitwatch.workshop.nets.model import Model
from pitwatch.workshop.training.hardware import Hardware

_FADED_BY, _CUT_BY, _LABELS_FROM = 0.25, 0.4, 0.45  # shares of a round
_WARM_UP_STEPS = 10
_STEPS_TO_RANK, _STEPS_WHEN_LATE = 10, 3
_CUTS_BETWEEN_TIMINGS = 7  # at most
_TIMING_SHARE = 0.08  # of a round, for timing more often than that
_LAST_RATE = 0.02


@dataclass
class Round:
    """All that resuming needs, besides the student's weights."""

    target: float  # the share of the reference's latency to come down to
    seconds: float
    fading: list[str]
    spent: float = 0.0
    steps: int = 0
    cuts: int = 0

    @property
    def done(self) -> float:
        return min(1.0, self.spent / self.seconds)


@dataclass(frozen=True)
class Classroom:
    lessons: Iterator[Lesson]
    stopwatch: Stopwatch
    method: Method
    hardware: Hardware
    clock: Callable[[], float]
    label_lessons: Iterator[Lesson] | None = None  # to settle on, in place of `lessons`


def begin(model: Model, target: float, seconds: float, method: Method) -> tuple[Model, Round]:
    fading = silu_convs(model.network) if method.relu else []
    network = with_relu(model.network) if fading else model.network
    return model.changed(network), Round(target, seconds, fading)


class Tutor:
    """Takes a model through a round, or through the rest of one."""

    def __init__(self, model: Model, round_: Round, room: Classroom) -> None:
        self._model, self._round, self._room = model, round_, room
        self._started = room.clock() - round_.spent
        self._student = Student(model.network, round_.fading, room.method, room.hardware)
        self._timing_seconds = 0.0
        self._cost = self._timed()

    @property
    def model(self) -> Model:
        return self._model.changed(self._student.network())

    @property
    def speedup(self) -> float:
        return 1 / self._cost.share

    def steps(self) -> Iterator[dict[str, float]]:
        """Train until the time is up, and give each step's losses."""
        round_, room = self._round, self._room
        while round_.done < 1:
            settling = max(0, round_.done - _CUT_BY) / (1 - _CUT_BY)
            rate = min(1, (round_.steps + 1) / _WARM_UP_STEPS) * (1 - (1 - _LAST_RATE) * settling)
            lessons = (round_.done >= _LABELS_FROM and room.label_lessons) or room.lessons
            losses = self._student.learn(next(lessons), rate, round_.done / _FADED_BY)
            round_.steps += 1
            if self._cost.share > round_.target:
                self._student.importance.note_gradients()
                if due := self._cuts_due():
                    self._cut(due)
            round_.spent = room.clock() - self._started
            yield losses

    def _cuts_due(self) -> int:
        """The number of the cut to make now, or 0. In a short round, several are made as one."""
        round_, cuts, steps = self._round, self._room.method.cuts, self._student.steps
        if round_.done >= _CUT_BY:
            return cuts if steps >= _STEPS_WHEN_LATE else 0
        due = math.ceil(cuts * round_.done / _CUT_BY)
        return due if due > round_.cuts and steps >= _STEPS_TO_RANK else 0

    def _cut(self, due: int) -> None:
        """Take the cuts up to number `due`. They get smaller, as what is left matters more."""
        round_, method, cost = self._round, self._room.method, self._cost
        before, after = ((1 - cuts / method.cuts) ** 2 for cuts in (round_.cuts, due))
        saving = (cost.share - round_.target) * (1 - after / before if before else 1)
        graph, scores = self._model.network.graph, self._student.importance.scores
        kept, saved = cheapest_cut(graph, scores, cost.prices, saving, method.drop_blocks)
        if not kept:  # nothing is left to cut
            round_.target = cost.share
            return
        self._model = self._model.changed(self._student.network(kept))
        self._student = Student(self._model.network, round_.fading, method, self._room.hardware)
        self._cost = Cost(cost.share - saved, cost.prices)
        passed_a_timing = due // _CUTS_BETWEEN_TIMINGS > round_.cuts // _CUTS_BETWEEN_TIMINGS
        # Deep cuts save more than their prices say, so untimed ones go on past the target.
        can_afford = self._timing_seconds < _TIMING_SHARE * round_.seconds * due / method.cuts
        if passed_a_timing or can_afford or self._cost.share <= round_.target:
            self._cost = self._timed()
        if can_afford and self._cost.share <= round_.target:  # one of many timings may be lucky
            self._cost = max(self._cost, self._timed(), key=lambda cost: cost.share)
        round_.cuts = due

    def _timed(self) -> Cost:
        room, started = self._room, self._room.clock()
        cost = room.stopwatch(self._model, room.method.timed_cost)
        self._timing_seconds += room.clock() - started
        return cost
