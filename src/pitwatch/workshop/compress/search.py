"""Rounds of distillation within a time limit, each ending in candidates. It can resume."""

import logging
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from datetime import timedelta

from pydantic import TypeAdapter

from pitwatch.workshop.compress.candidates import UNCUT, Candidate, Examiner, smaller_sizes
from pitwatch.workshop.compress.goal import Goal
from pitwatch.workshop.compress.model_labels import ModelLabels, as_samples, label_while
from pitwatch.workshop.compress.plan import next_step
from pitwatch.workshop.distilling.cost import Stopwatch
from pitwatch.workshop.distilling.cuts import narrowest_network
from pitwatch.workshop.distilling.lessons import label_lessons, lessons
from pitwatch.workshop.distilling.rounds import Classroom, Round, Tutor, begin
from pitwatch.workshop.distilling.student import with_relu
from pitwatch.workshop.nets.checkpoint import network_from
from pitwatch.workshop.nets.graph import Graph
from pitwatch.workshop.nets.model import Model
from pitwatch.workshop.training.hardware import Hardware
from pitwatch.workshop.training.run import Run

log = logging.getLogger(__name__)

SECONDS_BETWEEN_SAVES = 30.0
_SMALLER_INPUT_SHARE = 1 / 3  # of the bound, which a smaller input may use before any training
_LABELLING_SHARE = 0.25  # of the time, at most


@dataclass
class Progress:
    """All that resuming needs, besides the weights of the round under way."""

    spent: float = 0.0
    exam_seconds: float = 0.0  # what the candidates of one network take
    steps: int = 0
    candidates: list[Candidate] = field(default_factory=list)  # the first is the uncut one
    trained: list[Candidate] = field(default_factory=list)  # see `next_step`
    most_speedup: float | None = None  # with every layer at its narrowest
    round: Round | None = None
    start: Candidate | None = None  # of that round
    labels: ModelLabels = field(default_factory=dict)
    is_over: bool = False


_PROGRESS = TypeAdapter(Progress)


class Search:
    """`started` is by `clock`, and what came before this search counts against the limit."""

    def __init__(
        self,
        examiner: Examiner,
        teacher: Model,
        goal: Goal,
        run: Run,
        hardware: Hardware,
        clock: Callable[[], float],
        started: float,
    ) -> None:
        self._examiner, self._teacher, self._goal, self._run = examiner, teacher, goal, run
        self._hardware, self._clock = hardware, clock
        self._state = run.saved_state()
        self.progress = (
            _PROGRESS.validate_json(self._state["progress"]) if self._state else Progress()
        )
        self._started = started - self.progress.spent
        if self._state and not self.progress.is_over:
            log.info("Resuming after %s.", timedelta(seconds=round(self.progress.spent)))

    @property
    def spent(self) -> float:
        return self._clock() - self._started

    def run(self, reserve: float) -> None:
        """Use all the time, but for `reserve` seconds."""
        progress, goal = self.progress, self._goal
        if not progress.candidates:
            self._open()

        def left() -> float:
            # Timing the candidates at the end takes about a second each.
            return 60 * goal.minutes - self.spent - reserve - len(progress.candidates)

        if (round_ := progress.round) and progress.start and self._state:
            # Starting again took time too.
            round_.seconds = min(
                round_.seconds, round_.spent + max(1, left() - progress.exam_seconds)
            )
            graph = Graph.model_validate_json(self._state["graph"])
            network = network_from(graph, self._state["weights"], self._run.folder)
            model = self._examiner.model(progress.start).changed(network)
            self._teach(model, round_)
        reachable = goal.speedup if (goal.speedup or 0) <= (progress.most_speedup or 0) else None
        while not progress.is_over:
            if step := next_step(progress.trained, reachable, left(), progress.exam_seconds):
                progress.start, target = step.start, 1 / max(step.speedup, 1e-3)
                self._teach(
                    *begin(self._examiner.model(step.start), target, step.seconds, goal.method)
                )
            else:
                progress.is_over = True
                self._save()

    def _open(self) -> None:
        progress, parent = self.progress, self._examiner.parent
        allowed = _SMALLER_INPUT_SHARE * (self._examiner.bound.max_drop or 0)

        def is_harmless(one: Candidate) -> bool:
            return one.excess <= 0 and one.changes[0].loss <= allowed

        uncut, *smaller = self._examine(parent, UNCUT, is_harmless)
        progress.trained = [[uncut, *filter(is_harmless, smaller)][-1]]
        if speedup := self._goal.speedup:
            start = self._examiner.model(progress.trained[0])
            least = start.changed(narrowest_network(with_relu(start.network)))
            progress.most_speedup = 1 / self._stopwatch()(least).share
            if speedup > progress.most_speedup:
                log.warning(
                    "--speedup %g is out of reach: with almost no channels left, this model is "
                    "%.1f times as fast. Looking for the fastest one that is still accurate.",
                    *(speedup, progress.most_speedup),
                )
        self._label()
        self._save()

    def _label(self) -> None:
        material, goal = self._examiner.material, self._goal
        until = self.spent + _LABELLING_SHARE * (60 * goal.minutes - self.spent)
        self.progress.labels = label_while(lambda: self.spent < until, material, goal.seed)
        if material.labeller:
            log.info(
                "Learning from the teacher's boxes at %s, in %d of the pictures.",
                *(material.labeller.size, len(self.progress.labels)),
            )

    def _examine(
        self, model: Model, name: str, go_on: Callable[[Candidate], bool]
    ) -> list[Candidate]:
        """At the model's size, and then at smaller ones until `go_on` says no."""
        progress, started = self.progress, self._clock()
        sizes = [model.info.size]
        if self._goal.size is None and self._examiner.bound.max_drop is not None:
            sizes += smaller_sizes(model.info.size, model.info.stride)
        new = []
        for candidate in self._examiner.candidates(model, name, sizes):
            new.append(candidate)
            if not go_on(candidate):
                break
        new = self._examiner.timed([*progress.candidates[:1], *new])[-len(new) :]
        for one in new:
            mean, verdict = one.changes[0], "" if one.excess <= 0 else ", which breaks the bound"
            log.info(
                "Candidate %s: %.2f times as fast; while steering, %.1f to %.1f%s.",
                *(one.name, one.speedup, mean.before, mean.after, verdict),
            )
        progress.candidates += new
        progress.exam_seconds = max(progress.exam_seconds, self._clock() - started)
        return new

    def _teach(self, model: Model, round_: Round) -> None:
        progress, goal, number = self.progress, self._goal, len(self.progress.trained)
        progress.round = round_
        material, hardware = self._examiner.material, self._hardware
        seed = goal.seed + progress.steps  # so that no round, nor a resumed one, repeats pictures
        labelled = as_samples(progress.labels, material)
        # With its boxes to settle on, a large teacher's answers are not worth their cost.
        teacher = self._examiner.parent if labelled else self._teacher
        stream = lessons(teacher, model, material.learning, goal.method, hardware, seed)
        settling = label_lessons(model, labelled, hardware, seed) if labelled else None
        room = Classroom(stream, self._stopwatch(), goal.method, hardware, self._clock, settling)
        tutor = Tutor(model, round_, room)
        saved_at = round_.spent
        for losses in tutor.steps():
            progress.steps += 1
            if round_.spent - saved_at > SECONDS_BETWEEN_SAVES:
                saved_at = round_.spent
                self._save(tutor.model)
                left = timedelta(seconds=round(max(0, 60 * goal.minutes - self.spent)))
                log.info(
                    "Round %d, step %d: %.1f times as fast, loss %.2f; %s left",
                    *(number, progress.steps, tutor.speedup, sum(losses.values()), left),
                )
        for lesson_stream in filter(None, (stream, settling)):
            lesson_stream.close()
        model = tutor.model
        self._save(model)
        new = self._examine(model, f"round{number}", lambda one: one.excess <= 0)
        progress.trained.append(new[0])
        progress.round = progress.start = None
        self._save()

    def _stopwatch(self) -> Stopwatch:
        return Stopwatch(self._examiner.on_one_thread(self.progress.candidates[0]))

    def _save(self, student: Model | None = None) -> None:
        state: dict[str, object] = {
            "progress": _PROGRESS.dump_json(replace(self.progress, spent=self.spent)).decode()
        }
        if student:
            network = student.network
            state |= {"graph": network.graph.model_dump_json(), "weights": network.state_dict()}
        self._run.save_state(state)
