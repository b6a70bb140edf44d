"""Training CAP-YOLO's AEPSM: a head on the frozen detector that chooses an enhancement."""

import logging
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from pitwatch.boxes import Size
from pitwatch.datasets import Dataset
from pitwatch.errors import InputError
from pitwatch.files import atomic_path
from pitwatch.inference.lighting.enhancement import OFF, Enhancement
from pitwatch.workshop.lighting.fitting import FOLDS, Evidence, fit_head
from pitwatch.workshop.lighting.trials import Trials, run_trials
from pitwatch.workshop.nets.checkpoint import save_checkpoint
from pitwatch.workshop.nets.loading import load_model
from pitwatch.workshop.nets.model import Model
from pitwatch.workshop.training import training_data
from pitwatch.workshop.training.run import require_checkpoint_name

log = logging.getLogger(__name__)

CANDIDATES = (
    OFF,
    Enhancement(1, 4),
    *(Enhancement(clip, grid) for clip in (2, 4, 8) for grid in (4, 8)),  # the paper's Table 6
    Enhancement(1, 4, soft=True),
    Enhancement(2, 4, soft=True),
)
MOST_IMAGES = 1000
LEAST_IMAGES = FOLDS


@dataclass(frozen=True, eq=False)
class Trained:
    model: Model
    trials: Trials
    evidence: Evidence

    def to_json(self) -> dict[str, Any]:
        """All on the training images. The head's own `map50` is cross-validated."""
        trials = self.trials
        candidates = {
            str(candidate): {
                "loss": float(trials.losses[:, index].mean()),
                "map50": trials.evaluations[index].map50,
                "allowed": bool(self.evidence.allowed[index]),
            }
            for index, candidate in enumerate(trials.candidates)
        }
        images = len(trials.losses)
        return {"images": images, "map50": self.evidence.map50, "candidates": candidates}


def train_lighting(
    source: Path,
    data: Sequence[Path],
    result: Path,
    *,
    classes: Sequence[str] | None = None,
    aliases: Mapping[str, str] | None = None,
    size: Size | None = None,
    most_images: int = MOST_IMAGES,
) -> Trained:
    """Save the model as `result`, with a head. `classes` are those to judge by; it keeps all."""
    require_checkpoint_name(result)
    if result.exists():
        raise InputError(f"{result} exists. Choose another name with -o, or delete it.")
    model = load_model(source)
    model = model.changed(size=size or model.info.size)
    model.info.class_ids(classes or ())
    dataset = training_data(data, classes, aliases)
    with atomic_path(result) as scratch:  # an unwritable place is refused before the long work
        trained = learn(model, _trials(model, dataset, most_images))
        save_checkpoint(trained.model, scratch)
    return trained


def with_lighting_head(model: Model, dataset: Dataset, most_images: int = MOST_IMAGES) -> Model:
    """The last step before export: any later change to the network drops the head."""
    return learn(model, _trials(model, dataset, most_images)).model


def learn(model: Model, trials: Trials) -> Trained:
    head, evidence = fit_head(model, trials)
    if not evidence.allowed[1:].any():
        log.warning("No enhancement clearly helps on this data, so the head always chooses off.")
    step = f"Given a lighting head on {len(trials.losses):,} images"
    return Trained(model.changed(step=step).with_lighting(head), trials, evidence)


def _trials(model: Model, dataset: Dataset, most_images: int) -> Trials:
    samples = dataset.train.take(dataset.train.spread(most_images))
    if len(samples) < LEAST_IMAGES:
        raise InputError(
            f"A lighting head needs at least {LEAST_IMAGES} training images, and has "
            f"{len(samples)}. Give it some hundreds, from every kind of light that it will meet."
        )
    return run_trials(model, samples, dataset.classes, CANDIDATES)
