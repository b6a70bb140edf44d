"""From a trained model to a fast one, judged by the clock. The papers' recipes are in `papers`."""

import logging
import time
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from pitwatch.boxes import Size
from pitwatch.errors import InputError, PitwatchError
from pitwatch.evaluation.detections.bootstrap import Interval, map50_gain
from pitwatch.files import write_bytes
from pitwatch.inference import Detector
from pitwatch.workshop.compress import material as materials
from pitwatch.workshop.compress.bound import Bound
from pitwatch.workshop.compress.candidates import Candidate, Examiner
from pitwatch.workshop.compress.goal import DEFAULT_MAX_DROP, SPEEDUP_WITHOUT_LABELS, Goal
from pitwatch.workshop.compress.material import Material
from pitwatch.workshop.compress.outcome import Outcome
from pitwatch.workshop.compress.plan import chosen
from pitwatch.workshop.compress.report import write_report
from pitwatch.workshop.compress.search import Search
from pitwatch.workshop.distilling.lessons import require_same_places
from pitwatch.workshop.export import checkpoint_beside
from pitwatch.workshop.export.onnx_model import engine_of, to_onnx
from pitwatch.workshop.lighting import MOST_IMAGES, with_lighting_head
from pitwatch.workshop.nets.checkpoint import SUFFIX, save_checkpoint
from pitwatch.workshop.nets.loading import load_model
from pitwatch.workshop.nets.model import Model
from pitwatch.workshop.nets.rewrites import only_classes
from pitwatch.workshop.pruning.cutting import require_cuttable
from pitwatch.workshop.training import training_data
from pitwatch.workshop.training.hardware import training_hardware
from pitwatch.workshop.training.run import Run, already_there, fingerprint

__all__ = ["Goal", "MissedTargetError", "Outcome", "compress"]

log = logging.getLogger(__name__)

_REPORT_SECONDS = 8.0
_FINAL_TIMING_SECONDS = 0.6
_LIGHTING_PASSES = 8  # its cost, in evaluations of the parent


class MissedTargetError(PitwatchError):
    def __init__(self, outcome: Outcome, kept: Path, report: Path) -> None:
        super().__init__(
            f"The target was missed: {'; '.join(outcome.misses)}. {outcome.advice} The nearest "
            f"model is kept as {kept}; {report} lists the others."
        )
        self.outcome = outcome


def compress(
    source: Path,
    data: Sequence[Path],
    result: Path,
    goal: Goal,
    *,
    footage: Sequence[Path] = (),
    teacher: Path | None = None,
    classes: Sequence[str] | None = None,
    aliases: Mapping[str, str] | None = None,
    clock: Callable[[], float] = time.monotonic,
) -> Outcome:
    """Write INT8 to `result`, with its checkpoint and a report beside it.

    If the goal is missed, they get another name and this raises `MissedTargetError`.
    `goal.minutes` are counted by `clock`.
    """
    started = clock()
    checkpoint = checkpoint_beside(result, source)
    goal = _completed(goal, bool(data), bool(footage))
    parent = load_model(source).with_lighting(None)
    require_cuttable(parent.network.graph)
    parent = only_classes(parent, classes or parent.info.classes)
    master = _teacher(teacher, parent) if teacher else parent
    parent = parent.changed(size=goal.size or parent.info.size)
    bound = _bound(goal, parent)

    with training_hardware() as hardware:
        if hardware.processes > 1:
            raise InputError("The default recipe runs in one process. Start it without torchrun.")
        material = _material(parent, master, goal, bound, data, footage, aliases, checkpoint)
        judged = (material.steering, material.reporting) if material.labelled else ()
        identity = fingerprint(goal, (parent, master), (material.learning, *judged))
        run = Run(checkpoint, identity)
        _require_free(result, run)
        with run.claimed():
            examiner = Examiner(parent, material, bound, run.folder / f"candidates-{identity}")
            search = Search(examiner, master, goal, run, hardware, clock, started)
            log.info(
                "Learning from %d pictures, steering by %d and reporting on %d; %s.",
                *map(len, (material.learning, material.steering, material.reporting)),
                hardware,
            )
            return _search_and_report(search, examiner, goal, run, source, result)


def _completed(goal: Goal, has_labels: bool, has_footage: bool) -> Goal:
    if has_labels:
        return replace(goal, max_drop=DEFAULT_MAX_DROP if goal.max_drop is None else goal.max_drop)
    if not has_footage:
        raise InputError("Give labelled images with --data, or a site's videos with --footage.")
    if goal.max_drop is not None or goal.unbounded or goal.lighting:
        option = "--lighting" if goal.lighting else "--max-drop"
        raise InputError(
            f"{option} needs labels: with footage alone, accuracy is unmeasured. "
            f"Add --data, or leave {option} out."
        )
    return replace(goal, speedup=goal.speedup or SPEEDUP_WITHOUT_LABELS)


def _teacher(path: Path, parent: Model) -> Model:
    teacher = load_model(path).with_lighting(None)
    if missing := [name for name in parent.info.classes if teacher.info.find_class(name) is None]:
        raise InputError(
            f"The teacher {path} has no class '{missing[0]}'. Train it on the same classes, or "
            "keep only those that it has with --classes."
        )
    teacher = only_classes(teacher, parent.info.classes)
    require_same_places(parent, teacher)
    return teacher.changed(classes=parent.info.classes)


def _bound(goal: Goal, parent: Model) -> Bound:
    free = parent.info.class_ids(goal.unbounded)
    names = {name.casefold() for index, name in enumerate(parent.info.classes) if index not in free}
    if not names:
        raise InputError("--unbounded names every class, so nothing is left to judge by.")
    return Bound(goal.max_drop, names if goal.max_drop is not None else (), parent.info.threshold)


def _material(
    parent: Model,
    teacher: Model,
    goal: Goal,
    bound: Bound,
    data: Sequence[Path],
    footage: Sequence[Path],
    aliases: Mapping[str, str] | None,
    checkpoint: Path,
) -> Material:
    size = parent.info.size
    sees_more = not data and max(teacher.info.size) > max(size)
    sight = teacher.info.size if sees_more else size

    def pictures() -> list[list[Path]]:
        folder = checkpoint.with_suffix(".run") / "footage"
        # Twice the input leaves room to zoom in.
        largest = Size(*(max(2 * own, seen) for own, seen in zip(size, sight, strict=True)))
        return materials.footage_files(footage, largest, folder) if footage else []

    if not data:
        detector = Detector(engine_of(to_onnx(teacher)), teacher.info, size=sight)
        material = materials.from_footage(pictures(), detector)
        return replace(material, labeller=detector) if sees_more else material
    dataset = training_data(data, None, aliases)
    counts = dataset.count_boxes((part := dataset.test or dataset.val).keep_boxes(~part.crowd))
    by_name = {name.casefold(): count for name, count in counts.items()}
    boxes = {name: by_name.get(name.casefold(), 0) for name in parent.info.classes}
    bound.require_enough(boxes, "test" if dataset.test else "validation")
    return materials.with_footage(materials.from_labels(dataset, goal.seed), pictures())


def _require_free(result: Path, run: Run) -> None:
    if not run.finished() and result.exists():
        raise already_there(result)


def _search_and_report(
    search: Search, examiner: Examiner, goal: Goal, run: Run, source: Path, result: Path
) -> Outcome:
    material, spent = examiner.material, search.spent
    before = examiner.parents_report  # now, to learn how long the result's turn will take
    per_image = (search.spent - spent) / len(material.reporting)
    images = len(material.reporting)
    if goal.lighting:
        images += _LIGHTING_PASSES * min(MOST_IMAGES, len(material.learning))
    search.run(reserve=_REPORT_SECONDS + per_image * images)

    candidates = examiner.timed(search.progress.candidates, _FINAL_TIMING_SECONDS)
    best = chosen(candidates, goal.speedup)
    if goal.lighting:
        best = _with_lighting(best, examiner)
        candidates.append(best)
    after = examiner.report_on(best)
    outcome = Outcome(
        goal=goal,
        chosen=best,
        candidates=candidates,
        changes=examiner.bound.changes(before, after, best.threshold),
        gain=Interval(*(100 * share for share in map50_gain(before, after))),
        is_labelled=material.labelled is not None,
        part=material.reported_part,
        images=len(material.reporting),
        steps=search.progress.steps,
        minutes=search.spent / 60,
        most_speedup=search.progress.most_speedup,
    )
    kept = result.with_suffix(".nearest.onnx") if outcome.misses else result
    model, report = examiner.model(best), result.with_suffix(".report.html")
    _require_free(result, run)
    save_checkpoint(model.changed(step=f"Chosen by compress {run.tag}"), kept.with_suffix(SUFFIX))
    write_bytes(kept, examiner.path(best).read_bytes())
    files = {"Parent": source, "Result": kept, "Candidates": examiner.folder}
    write_report(report, outcome, (examiner.parent, model), (before, after), files)
    if outcome.misses:
        raise MissedTargetError(outcome, kept, report)
    return outcome


def _with_lighting(best: Candidate, examiner: Examiner) -> Candidate:
    assert examiner.material.labelled  # `_completed` saw to it
    model = with_lighting_head(examiner.model(best), examiner.material.labelled)
    lit = next(examiner.candidates(model, f"{best.network}-lighting", [best.size]))
    return replace(lit, latency_ms=best.latency_ms, speedup=best.speedup)
