"""What `compress` reached, on the part that steered nothing, and whether that is enough."""

from dataclasses import asdict, dataclass
from typing import Any

from pitwatch.evaluation.detections.bootstrap import Interval
from pitwatch.workshop.compress.bound import Change
from pitwatch.workshop.compress.candidates import Candidate
from pitwatch.workshop.compress.goal import Goal


@dataclass(frozen=True)
class Outcome:
    goal: Goal
    chosen: Candidate
    candidates: list[Candidate]  # the first is the parent, uncut, in INT8
    changes: list[Change]  # from the float parent
    gain: Interval  # of mAP50 over all classes, in points
    is_labelled: bool  # if not, the figures are agreement with the teacher
    part: str
    images: int
    steps: int
    minutes: float
    most_speedup: float | None

    @property
    def misses(self) -> list[str]:
        wanted, reached = self.goal.speedup, self.chosen.speedup
        slow = (
            [f"it is {reached:.2f} times as fast, not {wanted:g}"]
            if wanted and reached < wanted
            else []
        )
        return slow + [
            f"{one.name} falls by {one.loss:.1f} points, where {one.allowed:g} may be lost"
            for one in self.changes
            if one.excess > 0
        ]

    @property
    def advice(self) -> str:
        goal = self.goal
        ideas = [f"more --minutes than {goal.minutes:g}", "more --footage of the site"]
        if goal.speedup and goal.speedup > (self.most_speedup or goal.speedup):
            ideas = ["a smaller --size"]
        if goal.speedup:
            ideas.append("a lower --speedup")
        if self.is_labelled:
            ideas.append("a larger --max-drop")
        return f"Try {', '.join(ideas[:-1])} or {ideas[-1]}."

    @property
    def summary(self) -> str:
        mean, gain = self.changes[0], self.gain
        what = (
            "mAP50"
            if self.is_labelled
            else "Accuracy is unmeasured. Agreement with the teacher, as mAP50,"
        )
        caution = "" if self.is_labelled else " Use it only on the cameras that it learnt from."
        chosen, uncut = self.chosen, self.candidates[0]
        return (
            f"{chosen.speedup:.2f} times as fast in INT8 at {chosen.size}: "
            f"{chosen.latency_ms:.2f} ms, from {uncut.latency_ms:.2f}. "
            f"{what} goes from {mean.before:.1f} to {mean.after:.1f} "
            f"on {self.images:,} images ({self.part}); "
            f"the change is {gain.low:+.1f} to {gain.high:+.1f} with 95% confidence. "
            f"The threshold is {chosen.threshold:g}.{caution}"
        )

    def to_json(self) -> dict[str, Any]:
        return {
            "met": not self.misses,
            "misses": self.misses,
            "speedup": self.chosen.speedup,
            "size": self.chosen.size,
            "threshold": self.chosen.threshold,
            "measure": "accuracy" if self.is_labelled else "agreement",
            "part": self.part,
            "changes": [asdict(one) for one in self.changes],
            "map50_gain": self.gain._asdict(),
            "steps": self.steps,
            "minutes": self.minutes,
            "chosen": self.chosen.name,
            "candidates": [{"name": one.name, **asdict(one)} for one in self.candidates],
        }
