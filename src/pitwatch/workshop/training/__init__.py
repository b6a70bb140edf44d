"""Training a detector: augmentation, assignment, losses and the loop."""

import logging
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Literal

import torch

from pitwatch.datasets import Dataset, load_dataset, warn_if_split_leaks
from pitwatch.workshop.nets import rewrites
from pitwatch.workshop.nets.graph import Block
from pitwatch.workshop.nets.groups import lone_convs
from pitwatch.workshop.nets.loading import load_or_build
from pitwatch.workshop.nets.model import Model
from pitwatch.workshop.training.loop import fit
from pitwatch.workshop.training.recipe import PRESETS, Recipe
from pitwatch.workshop.training.run import require_checkpoint_name

log = logging.getLogger(__name__)


def train(
    source: Path,
    data: Sequence[Path],
    result: Path,
    recipe: Recipe = PRESETS["default"],
    *,
    classes: Sequence[str] | None = None,
    aliases: Mapping[str, str] | None = None,
    anchors: Path | Literal["fit"] | None = None,
    stride4: bool = False,
    attention: Block | None = None,
) -> Model | None:
    """Train a model file, or an architecture such as `yolov8n`, and save it as `result`."""
    require_checkpoint_name(result)
    torch.manual_seed(recipe.seed)
    model = load_or_build(source)
    dataset = training_data(data, classes, aliases)
    if model.is_trained:
        if new := [name for name in dataset.classes if model.info.find_class(name) is None]:
            log.info("New to this model, and starting untrained: %s.", ", ".join(new))
    else:
        log.info("%s has no weights, so it starts from nothing and needs many epochs.", source)
    model = rewrites.with_classes(model, dataset.classes)
    model = model.changed(size=recipe.size or model.info.size)
    if stride4:
        model = rewrites.with_stride4(model)
    if attention:
        model = rewrites.with_attention(model, attention, lone_convs(model.network.graph))
    if anchors:
        model = with_anchors_from(model, dataset, anchors, recipe.seed)
    names = ", ".join(path.resolve().name for path in data)
    return fit(model, dataset, recipe, result, f"Trained on {names} for {recipe.epochs} epochs")


def training_data(
    data: Sequence[Path], classes: Sequence[str] | None, aliases: Mapping[str, str] | None
) -> Dataset:
    given = load_dataset(data, classes, aliases)
    warn_if_split_leaks(given)
    return given.for_training()


def with_anchors_from(
    model: Model, dataset: Dataset, source: Path | Literal["fit"], seed: int
) -> Model:
    from pitwatch.anchors import fit_anchors, read_anchors

    graph, size = model.network.graph, model.info.size
    if source == "fit":
        sizes = fit_anchors(dataset.train, size, rewrites.anchors_needed(graph), seed)
    else:
        sizes = read_anchors(source).at(size)
    log.info("Anchors: %s.", ", ".join(f"{w:.0f}x{h:.0f}" for w, h in sizes))
    return rewrites.with_anchors(model, [(width, height) for width, height in sizes.tolist()])
