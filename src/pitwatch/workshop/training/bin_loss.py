"""YOLOv8's loss: task-aligned assignment (Feng et al., 2021) and distribution focal loss."""

from dataclasses import dataclass

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from pitwatch.workshop.nets.heads import Prediction
from pitwatch.workshop.training.batches import Targets, contains
from pitwatch.workshop.training.box_losses import middles, paired_iou, sides

_PLACES_PER_OBJECT = 10
_SCORE_POWER, _IOU_POWER = 0.5, 6.0
_BOX_GAIN, _CLASS_GAIN, _BIN_GAIN = 7.5, 0.5, 1.5


@dataclass(frozen=True)
class Assignment:
    """One entry for each place that is to predict an object."""

    images: Tensor
    places: Tensor
    objects: Tensor
    quality: Tensor  # the score that the place should give: higher where its box is better


@torch.no_grad()
def assign(prediction: Prediction, targets: Targets) -> Assignment:
    # A box smaller than the finest cell may hold no cell's centre, and would never be learnt.
    reach = sides(targets.boxes).clamp(min=prediction.strides.min() + 0.01) / 2
    middle = middles(targets.boxes)
    inside = contains(torch.cat([middle - reach, middle + reach], 2), prediction.centres)
    inside &= targets.classes.any(2, keepdim=True)

    pairs = images, objects, places = inside.nonzero(as_tuple=True)
    overlap = paired_iou(prediction.boxes[images, places], targets.boxes[images, objects])
    score = (prediction.scores[images, places] * targets.classes[images, objects]).amax(1)
    overlaps, fits = prediction.boxes.new_zeros(2, *inside.shape)
    overlaps[pairs] = overlap
    fits[pairs] = (score**_SCORE_POWER * overlap**_IOU_POWER).clamp(min=1e-30)

    best = fits.topk(min(_PLACES_PER_OBJECT, fits.shape[2]), dim=2).indices
    chosen = torch.zeros_like(inside).scatter_(2, best, True) & inside
    images, places = chosen.any(1).nonzero(as_tuple=True)
    # A place that several objects chose goes to the one that it overlaps most.
    objects = torch.where(chosen[images, :, places], overlaps[images, :, places], -1).argmax(1)

    fit, overlap = fits[images, objects, places], overlaps[images, objects, places]
    owner = images * inside.shape[1] + objects

    def owners_best(values: Tensor) -> Tensor:
        return values.new_zeros(inside.shape[:2].numel()).scatter_reduce_(0, owner, values, "amax")

    quality = fit / owners_best(fit)[owner] * owners_best(overlap)[owner]
    return Assignment(images, places, objects, quality)


class BinLoss(nn.Module):
    def __init__(self, box_loss: nn.Module) -> None:
        super().__init__()
        self.box_loss = box_loss

    def forward(self, prediction: Prediction, targets: Targets) -> dict[str, Tensor]:
        assigned = assign(prediction, targets)
        place = assigned.images, assigned.places
        classes = targets.classes[assigned.images, assigned.objects]
        boxes = targets.boxes[assigned.images, assigned.objects]

        scores = torch.zeros_like(prediction.class_logits)
        scores[place] = classes * assigned.quality[:, None]
        known = targets.known_at(prediction.centres)
        known[place] = torch.maximum(known[place], classes)
        class_loss = F.binary_cross_entropy_with_logits(
            prediction.class_logits, scores, known, reduction="sum"
        )

        box_loss = self.box_loss(prediction.boxes[place], boxes)
        centres, units = prediction.centres[assigned.places], prediction.units[assigned.places]
        distances = torch.cat([centres - boxes[:, :2], boxes[:, 2:] - centres], 1)
        bin_loss = distribution_focal_loss(
            prediction.raw_boxes[place], distances / units.repeat(1, 2)
        )
        # Summed over the batch, which is the scale that YOLOv8's published SGD rates assume.
        scale = len(scores) / assigned.quality.sum().clamp(min=1)
        return {
            "box": _BOX_GAIN * scale * (box_loss * assigned.quality).sum(),
            "class": _CLASS_GAIN * scale * class_loss,
            "bins": _BIN_GAIN * scale * (bin_loss * assigned.quality).sum(),
        }


def distribution_focal_loss(logits: Tensor, distances: Tensor) -> Tensor:
    """Cross-entropy of (n, 4, bins) logits to the bins round each distance (Li et al., 2020)."""
    bins = torch.arange(logits.shape[2], device=logits.device)
    wanted = (1 - (distances.clamp(0, len(bins) - 1)[..., None] - bins).abs()).clamp(min=0)
    return -(wanted * logits.log_softmax(2)).sum(2).mean(1)
