"""Models on the way, each exported in INT8, timed, and scored on the steering part."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

from pitwatch.boxes import MIN_SIDE, Size
from pitwatch.datasets import Sample
from pitwatch.evaluation.detections import Evaluation, evaluate
from pitwatch.files import write_bytes
from pitwatch.images import Still, read_image
from pitwatch.inference import Detector
from pitwatch.inference.lighting.choice import choose_by_folder, setting_for
from pitwatch.inference.openvino_engine import open_onnx_bytes
from pitwatch.inference.timing import processor_latencies
from pitwatch.workshop.compress.bound import Bound, Change
from pitwatch.workshop.compress.material import Material
from pitwatch.workshop.export.calibration import letterboxed
from pitwatch.workshop.export.checked_int8 import to_int8
from pitwatch.workshop.export.footage import spread
from pitwatch.workshop.export.onnx_model import engine_of, set_info, to_onnx
from pitwatch.workshop.nets.checkpoint import SUFFIX, load_checkpoint, save_checkpoint
from pitwatch.workshop.nets.model import Model

UNCUT = "uncut"
_CALIBRATION_PICTURES = 48
_SMALLER_INPUTS = (0.9, 0.8, 0.7, 0.6, 0.5, 0.4)
_SECONDS_TIMED = 0.4
_FORGOTTEN_SHARE = 0.25


@dataclass(frozen=True)
class Candidate:
    network: str  # several sizes share one
    size: Size
    threshold: float
    gflops: float
    changes: list[Change]  # from the parent, on the steering part
    latency_ms: float = 0
    speedup: float = 1

    @property
    def name(self) -> str:
        return f"{self.network}-{self.size}"

    @property
    def excess(self) -> float:
        """By how many points its worst figure breaks the bound. Within it, at most 0."""
        return max(change.excess for change in self.changes)

    @property
    def accuracy(self) -> float:
        """mAP50 and mAP50-95 together are steadier than either."""
        return self.changes[0].after + self.changes[1].after


class Examiner:
    """Makes candidates in `folder`, and compares them with the float parent."""

    def __init__(self, parent: Model, material: Material, bound: Bound, folder: Path) -> None:
        self.parent, self.material, self.bound, self.folder = parent, material, bound, folder
        self._in_float = Detector(engine_of(to_onnx(parent)), parent.info)
        self._steering = self._evaluate(self._in_float, material.steering)

    def path(self, candidate: Candidate) -> Path:
        return self.folder / f"{candidate.name}.onnx"

    def model(self, candidate: Candidate) -> Model:
        model = load_checkpoint(self.folder / f"{candidate.network}{SUFFIX}")
        return model.changed(size=candidate.size, threshold=candidate.threshold)

    def candidates(self, model: Model, name: str, sizes: Sequence[Size]) -> Iterator[Candidate]:
        """One for each size, for as long as the caller wants them."""
        save_checkpoint(model, self.folder / f"{name}{SUFFIX}")
        samples = spread(self.material.learning, _CALIBRATION_PICTURES)
        pictures = (Still(read_image(sample.path)) for sample in samples)
        exported, info = to_int8(model, letterboxed(pictures, model.info))
        engine = engine_of(exported)
        for size in sizes:
            scores = self._evaluate(Detector(engine, info, size=size), self.material.steering)
            own = replace(info, size=size, threshold=scores.threshold)
            changes = self.bound.changes(self._steering, scores, own.threshold)
            if name != UNCUT and self.material.reported_part == "validation":
                changes = self._forgiving(changes, own.threshold)
            candidate = Candidate(name, size, own.threshold, own.gflops, changes)
            set_info(exported, own)
            write_bytes(self.path(candidate), exported.SerializeToString())
            yield candidate

    def timed(
        self, candidates: Sequence[Candidate], seconds: float = _SECONDS_TIMED
    ) -> list[Candidate]:
        """In turn, on one thread. Speed is against the first."""
        times = processor_latencies([self.on_one_thread(one) for one in candidates], seconds)
        return [
            replace(one, latency_ms=ms, speedup=times[0] / ms)
            for one, ms in zip(candidates, times, strict=True)
        ]

    def on_one_thread(self, candidate: Candidate) -> Detector:
        """For timing. What a network finds in noise is not the cost that is sought."""
        return self._open(candidate, threads=1).with_settings(conf=1)

    @cached_property
    def parents_report(self) -> Evaluation:
        return self._evaluate(self._in_float, self.material.reporting)

    def report_on(self, candidate: Candidate) -> Evaluation:
        return self._evaluate(self._open(candidate), self.material.reporting)

    def _forgiving(self, changes: list[Change], threshold: float) -> list[Change]:
        """The parent has learnt the steering slice, and a student that forgets it loses nothing.

        How much better the parent does there than on unseen images shows what there is to forget.
        """
        unseen = self.bound.changes(self.parents_report, self.parents_report, threshold)
        known = {one.name: one.before for one in unseen}

        def forgiven(one: Change) -> Change:
            if one.allowed is None:
                return one
            remembered = max(0, one.before - known.get(one.name, one.before))
            return replace(one, allowed=one.allowed + _FORGOTTEN_SHARE * remembered)

        return list(map(forgiven, changes))

    def _open(self, candidate: Candidate, threads: int | None = None) -> Detector:
        """From bytes, which keeps it out of the cache of compiled models."""
        path = self.path(candidate)
        return Detector(*open_onnx_bytes(path.read_bytes(), path, threads))

    def _evaluate(self, detector: Detector, samples: Sequence[Sample]) -> Evaluation:
        files = ((sample.folder, sample.path) for sample in samples)
        lighting = choose_by_folder(detector, setting_for(detector.info, None), files)
        return evaluate(detector, samples, self.material.classes, lighting=lighting)


def smaller_sizes(size: Size, stride: int) -> list[Size]:
    """Largest first. The longer side is a multiple of the stride, since padding costs time."""
    sides = dict.fromkeys(round(max(size) * share / stride) * stride for share in _SMALLER_INPUTS)
    sizes = [size.fitted_in(Size(side, side)) for side in sides if side < max(size)]
    return [one for one in sizes if min(one) >= max(MIN_SIDE, 2 * stride)]
