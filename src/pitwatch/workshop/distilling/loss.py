"""How far a student's answers are from its teacher's. It needs no labels."""

from collections.abc import Mapping

import torch
import torch.nn.functional as F
from torch import Tensor

from pitwatch.workshop.nets.graph import Concat, Graph
from pitwatch.workshop.nets.heads import Prediction

_BOX_GAIN = 4.0
_LEAST_WEIGHT = 0.02  # where the teacher is less sure than this, its box means nothing
_RIDGE = 1e-3


def answer_losses(student: Prediction, teacher: Prediction) -> dict[str, Tensor]:
    """Each is 0 when the two agree, and is a mean over the teacher's detections."""
    sureness = teacher.scores.amax(2)
    total = sureness.sum().clamp(min=len(sureness))  # footage may be empty for a whole batch
    sure = sureness > _LEAST_WEIGHT
    own, wanted = student.raw_boxes[sure], teacher.raw_boxes[sure]
    classes = _divergence(student.class_logits, teacher.class_logits).sum(2, keepdim=True)
    if student.objectness_logits is None or teacher.objectness_logits is None:
        bins = F.kl_div(
            own.log_softmax(2), wanted.log_softmax(2), reduction="none", log_target=True
        )
        boxes = bins.sum(2).mean(1)
    else:
        classes = classes * teacher.objectness_logits.sigmoid()
        classes = classes + _divergence(student.objectness_logits, teacher.objectness_logits)
        boxes = _divergence(own[:, :2], wanted[:, :2]).sum(1)
        boxes = boxes + (own[:, 2:] - wanted[:, 2:]).square().sum(1)
    return {
        "class": classes.sum() / total,
        "box": _BOX_GAIN * (boxes * sureness[sure]).sum() / total,
    }


def _divergence(logits: Tensor, wanted: Tensor) -> Tensor:
    """Kullback-Leibler's, of each probability on its own."""
    chances = wanted.sigmoid()
    own, least = (
        F.binary_cross_entropy_with_logits(one, chances, reduction="none")
        for one in (logits, wanted)
    )
    return own - least


def compared_features(student: Graph, teacher: Graph) -> list[str]:
    """The convolutions that end a block or feed the head, and that both networks have."""
    joins = {node.name for node in teacher.nodes if isinstance(node, Concat)}
    ends = [name for name, conv in teacher.convs.items() if conv.inputs[0] in joins]
    read_by_head = [teacher.convs[name].inputs[0] for name in teacher.outputs]
    read = [source for node in teacher.nodes for source in node.inputs]
    return [
        name
        for name in dict.fromkeys([*(end for end in ends if read.count(end) > 1), *read_by_head])
        if name in student.convs and student.shapes[name].stride == teacher.shapes[name].stride
    ]


def feature_loss(student: Mapping[str, Tensor], teacher: Mapping[str, Tensor]) -> Tensor:
    """The mean share of each teacher map's variance that no linear map of the student's explains.

    It has no weights of its own, so it holds across every cut, and for a teacher of any width.
    """
    shares = [_unexplained(centred_rows(student[name]), rows) for name, rows in teacher.items()]
    return torch.stack(shares).mean()


def centred_rows(features: Tensor) -> Tensor:
    """A row for each cell of each picture."""
    rows = features.permute(0, 2, 3, 1).flatten(0, 2).float()
    return rows - rows.mean(0)


def _unexplained(own: Tensor, wanted: Tensor) -> Tensor:
    with torch.no_grad():  # at the best map, the loss does not depend on how that map moves
        gram = own.T @ own
        gram.diagonal().add_(_RIDGE * gram.diagonal().mean() + 1e-6)
        mapping = torch.linalg.solve(gram, own.T @ wanted)
    error = F.mse_loss(own @ mapping, wanted, reduction="sum")
    return error / wanted.square().sum().clamp(min=1e-6)
