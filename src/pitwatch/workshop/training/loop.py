"""The one training loop."""

import copy
import logging
import math
import time
from contextlib import nullcontext
from dataclasses import dataclass, field
from datetime import timedelta
from pathlib import Path
from typing import Any

from pitwatch.boxes import Size
from pitwatch.datasets import Dataset
from pitwatch.progress import track
from pitwatch.workshop.nets.checkpoint import save_checkpoint
from pitwatch.workshop.nets.model import Model
from pitwatch.workshop.training.batches import Batches
from pitwatch.workshop.training.hardware import Hardware, training_hardware
from pitwatch.workshop.training.learner import Learner
from pitwatch.workshop.training.recipe import Recipe
from pitwatch.workshop.training.run import Epoch, Run, fingerprint
from pitwatch.workshop.training.validation import validate

log = logging.getLogger(__name__)

SECONDS_BETWEEN_SAVES = 60.0  # within an epoch; the state is also saved after each
# Validating on an image costs about a third of training on one; this keeps it near 5% of a run.
_TRAINED_PER_VALIDATED = 6


def fit(model: Model, dataset: Dataset, recipe: Recipe, result: Path, step: str) -> Model | None:
    """Train `model`, whose classes are the dataset's, and save its best weights as `result`.

    `step` describes the run in the model's history. Under `torchrun`, only the first process
    gets the model; the others get None.
    """
    model = model.changed(size=recipe.size or model.info.size)
    run = Run(result, _identity(model, dataset, recipe))
    with training_hardware() as hardware:
        finished = run.finished() if hardware.is_first else None
        if hardware.from_first(finished is not None):
            log.info("%s is already the result of this command.", result)
            return finished
        with run.claimed() if hardware.is_first else nullcontext():
            trained = _Loop(model, dataset, recipe, run, hardware).run() if recipe.epochs else model
            if not hardware.is_first:
                return None
            trained = trained.changed(step=f"{step} {run.tag}")
            run.finished()  # refuses if something else has appeared there meanwhile
            save_checkpoint(trained, result)
            run.drop_state()
    return trained


def fit_stage(model: Model, dataset: Dataset, recipe: Recipe, result: Path, step: str) -> Model:
    """`fit`, as a stage on the way to `result`. It is kept, and every process gets it."""
    with training_hardware() as hardware:
        model = hardware.from_first(model)
        name = f"stage-{_identity(model, dataset, recipe)}{result.suffix}"
        trained = fit(model, dataset, recipe, result.with_suffix(".run") / name, step)
        return hardware.from_first(trained or model)


def _identity(model: Model, dataset: Dataset, recipe: Recipe) -> str:
    return fingerprint(recipe, [model], [dataset.train, dataset.val])


@dataclass
class _Progress:
    """All that resuming needs, besides the learner."""

    step: int = 0
    history: list[Epoch] = field(default_factory=list)
    epoch_losses: dict[str, float] = field(default_factory=dict)
    best_epoch: int = 0
    best_fitness: float = -1.0
    best_weights: dict[str, Any] = field(default_factory=dict)
    stopped: bool = False


class _Loop:
    def __init__(
        self, model: Model, dataset: Dataset, recipe: Recipe, run: Run, hardware: Hardware
    ) -> None:
        self._model, self._dataset, self._recipe = model, dataset, recipe
        self._run, self._hardware = run, hardware
        self._batches = Batches(dataset.train, recipe, hardware)
        self._learner = Learner(model, recipe, hardware)
        self._progress = _Progress()
        self._saved_at = time.monotonic()
        if state := hardware.from_first(run.saved_state() if hardware.is_first else None):
            self._learner.restore(state["learner"])
            self._progress = _Progress(**state["progress"])
            self._say("Resuming at step %d.", self._progress.step)

    def run(self) -> Model:
        progress, epochs = self._progress, self._recipe.epochs
        self._say(
            "Training on %d images, validating on %d; %s.",
            *(len(self._dataset.train), len(self._dataset.val), self._hardware),
        )
        started, first_step = time.monotonic(), progress.step
        for epoch in range(len(progress.history), epochs):
            if progress.stopped:
                self._say("Stopping early: no better since epoch %d.", progress.best_epoch + 1)
                break
            self._train(epoch)
            if self._hardware.is_first:
                self._review(epoch)
                self._save()
                self._report(epoch, time.monotonic() - started, first_step)
            progress.stopped = self._hardware.from_first(progress.stopped)
        network = copy.deepcopy(self._model.network)
        if self._hardware.is_first:
            self._run.write_history(progress.history)
            network.load_state_dict(progress.best_weights)
        if self._recipe.validate and self._hardware.is_first:
            best = progress.history[progress.best_epoch]
            self._say("Kept epoch %d: %s", progress.best_epoch + 1, _describe(best, "map"))
        return self._model.changed(network)

    def _size(self, epoch: int) -> Size:
        return self._recipe.size_at(epoch, self._model.info.size, self._model.info.stride)

    def _train(self, epoch: int) -> None:
        progress, per_epoch = self._progress, self._batches.per_epoch
        done = progress.step - epoch * per_epoch
        batches = self._batches.of_epoch(epoch, self._size(epoch), skip=done)
        if self._hardware.is_first:
            batches = track(batches, f"Epoch {epoch + 1}", per_epoch - done)
        for images, targets in batches:
            losses = self._learner.step(images, targets, progress.step, per_epoch)
            progress.step += 1
            for name, loss in losses.items():
                so_far = progress.epoch_losses.get(f"loss_{name}", 0.0)
                progress.epoch_losses[f"loss_{name}"] = so_far + loss / per_epoch
            is_due = time.monotonic() - self._saved_at > SECONDS_BETWEEN_SAVES
            if is_due and self._hardware.is_first:
                self._save()

    def _review(self, epoch: int) -> None:
        """Close the epoch's row of the history, validating if it is due."""
        progress, recipe, dataset = self._progress, self._recipe, self._dataset
        row = {"epoch": epoch + 1, **progress.epoch_losses}
        progress.history.append(row)
        progress.epoch_losses = {}
        if not recipe.validate:
            progress.best_epoch = epoch
            progress.best_weights = copy.deepcopy(self._learner.average.state_dict())
            return
        every = math.ceil(_TRAINED_PER_VALIDATED * len(dataset.val) / len(dataset.train))
        if (recipe.epochs - 1 - epoch) % every:
            return
        average = self._learner.average
        scores = validate(self._model.changed(average), dataset.val, dataset.classes)
        row |= {"map50": scores.map50, "map50_95": scores.map50_95}
        fitness = scores.map50 + scores.map50_95
        if fitness >= progress.best_fitness:
            progress.best_epoch, progress.best_fitness = epoch, fitness
            progress.best_weights = copy.deepcopy(average.state_dict())
        waited = epoch - max(progress.best_epoch, recipe.first_full_size_epoch)
        progress.stopped = waited >= recipe.patience
        if epoch + 1 < recipe.epochs:
            self._run.write_history(progress.history)

    def _save(self) -> None:
        self._run.save_state({"learner": self._learner.state(), "progress": vars(self._progress)})
        self._saved_at = time.monotonic()

    def _report(self, epoch: int, seconds: float, first_step: int) -> None:
        def work(first: int, end: int) -> int:
            """An epoch costs in proportion to its pixels."""
            return sum(math.prod(self._size(one)) for one in range(first, end))

        first_epoch = min(first_step // self._batches.per_epoch, epoch)
        left = seconds * work(epoch + 1, self._recipe.epochs) / work(first_epoch, epoch + 1)
        self._say(
            "Epoch %d of %d at %s: %s; %s left",
            *(epoch + 1, self._recipe.epochs, self._size(epoch)),
            *(
                _describe(self._progress.history[-1], ("loss", "map")),
                timedelta(seconds=round(left)),
            ),
        )

    def _say(self, message: str, *values: object) -> None:
        if self._hardware.is_first:
            log.info(message, *values)


def _describe(row: Epoch, prefixes: str | tuple[str, ...]) -> str:
    return ", ".join(
        f"{name} {value:.3f}" for name, value in row.items() if name.startswith(prefixes)
    )
