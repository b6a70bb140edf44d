"""YOLOv3's loss: each object is learnt by the anchor most like it, in the cell of its middle."""

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from pitwatch.workshop.nets.heads import Prediction
from pitwatch.workshop.training.batches import Targets
from pitwatch.workshop.training.box_losses import middles, paired_iou, sides

_IGNORE_IOU = 0.5  # a box this good is not punished for being the second to find its object


@torch.no_grad()
def responsible_places(prediction: Prediction, boxes: Tensor) -> Tensor:
    """The place for each of (n, 4) boxes."""
    anchors, anchor_of_place = torch.unique(
        torch.cat([prediction.units, prediction.strides], 1), dim=0, return_inverse=True
    )
    at_origin = [F.pad(shapes, (2, 0)) for shapes in (sides(boxes), anchors[:, :2])]
    best_anchor = paired_iou(at_origin[0][:, None], at_origin[1]).argmax(1)
    distance = torch.cdist(middles(boxes), prediction.centres, p=1)
    return distance.masked_fill_(anchor_of_place != best_anchor[:, None], torch.inf).argmin(1)


class AnchorLoss(nn.Module):
    """`box_loss` replaces YOLOv3's own loss on the offsets, if given."""

    def __init__(self, box_loss: nn.Module | None = None) -> None:
        super().__init__()
        self.box_loss = box_loss

    def forward(self, prediction: Prediction, targets: Targets) -> dict[str, Tensor]:
        assert prediction.objectness_logits is not None
        images, objects = targets.classes.any(2).nonzero(as_tuple=True)
        boxes, classes = targets.boxes[images, objects], targets.classes[images, objects]
        places = responsible_places(prediction, boxes)
        known = targets.known_at(prediction.centres)

        image_area = (prediction.centres + prediction.strides / 2).amax(0).prod()
        emphasis = 2 - sides(boxes).prod(1) / image_area  # small boxes count double
        if self.box_loss is None:
            box_loss = _offset_loss(prediction, images, places, boxes)
        else:
            box_loss = self.box_loss(prediction.boxes[images, places], boxes)
        class_loss = F.binary_cross_entropy_with_logits(
            prediction.class_logits[images, places],
            classes,
            torch.maximum(known[images, places], classes),
            reduction="sum",
        )

        objectness = prediction.objectness_logits[..., 0]
        is_background = ~_finds_an_object(prediction, targets)
        is_background[images, places] = False
        # Where some class is not labelled there may well be an object: only the labelled classes'
        # scores are known to be wrong there.
        labelled_score = (prediction.scores * known).amax(2).clamp(max=1 - 1e-6)
        background = torch.where(known.all(2), F.softplus(objectness), -(-labelled_score).log1p())
        object_loss = (
            background[is_background].sum() - F.logsigmoid(objectness[images, places]).sum()
        )

        batch = len(objectness)
        return {
            "box": (emphasis * box_loss).sum() / batch,
            "class": class_loss / batch,
            "object": object_loss / batch,
        }


def _offset_loss(prediction: Prediction, images: Tensor, places: Tensor, boxes: Tensor) -> Tensor:
    raw = prediction.raw_boxes[images, places]
    in_cell = (middles(boxes) - prediction.centres[places]) / prediction.strides[places] + 0.5
    log_scale = (sides(boxes) / prediction.units[places]).log()
    position = F.binary_cross_entropy_with_logits(raw[:, :2], in_cell.clamp(0, 1), reduction="none")
    return (position + (raw[:, 2:] - log_scale).square() / 2).sum(1)


@torch.no_grad()
def _finds_an_object(prediction: Prediction, targets: Targets) -> Tensor:
    # An image at a time, to bound memory in a crowd.
    return torch.stack(
        [
            paired_iou(found[:, None], wanted).amax(1) > _IGNORE_IOU
            for found, wanted in zip(prediction.boxes, targets.boxes, strict=True)
        ]
    )
