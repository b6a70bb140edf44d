"""Decoding a head's feature maps into boxes and scores, for the loss and the export alike."""

from collections.abc import Mapping
from dataclasses import dataclass

import torch
from torch import Tensor

from pitwatch.workshop.nets.graph import AnchorHead, BinHead, Graph

# A box the size of its level's anchor has its sides 4 bins from its centre, of the 15 there are.
BINS_PER_ANCHOR = 8
_MAX_LOG_SCALE = 8.0  # keeps exp() finite


@dataclass(frozen=True)
class Prediction:
    """A batch's outputs at each of its places (a cell of a level, or an anchor in a cell)."""

    boxes: Tensor  # (batch, places, 4), in input pixels
    class_logits: Tensor  # (batch, places, classes)
    raw_boxes: Tensor  # (batch, places, 4, bins) bin logits, or (batch, places, 4) offsets
    objectness_logits: Tensor | None  # (batch, places, 1), for an anchor head
    centres: Tensor  # (places, 2), of the cells
    strides: Tensor  # (places, 1)
    units: Tensor  # (places, 2): the pixels in one bin, or the anchor

    @property
    def scores(self) -> Tensor:
        scores = self.class_logits.sigmoid()
        if self.objectness_logits is None:
            return scores
        return scores * self.objectness_logits.sigmoid()


def decode(graph: Graph, features: Mapping[str, Tensor]) -> Prediction:
    # Half precision would move boxes by pixels.
    with torch.autocast(features[graph.outputs[0]].device.type, enabled=False):
        if isinstance(graph.head, BinHead):
            return _decode_bins(graph, graph.head, features)
        return _decode_anchors(graph, graph.head, features)


def _decode_bins(graph: Graph, head: BinHead, features: Mapping[str, Tensor]) -> Prediction:
    grids = []
    for level in head.levels:
        stride = graph.shapes[level.boxes].stride
        width, height = level.anchor or (stride * BINS_PER_ANCHOR,) * 2
        unit = (width / BINS_PER_ANCHOR, height / BINS_PER_ANCHOR)
        grids.append(_grid(features[level.boxes], stride, (unit,)))
    centres, strides, units = torch.split(torch.cat(grids), [2, 1, 2], dim=1)
    raw = _by_place([features[level.boxes] for level in head.levels], 4, head.bins)
    logits = _by_place([features[level.classes] for level in head.levels], graph.class_count)
    bins = torch.arange(head.bins, dtype=raw.dtype, device=raw.device)
    distances = raw.softmax(dim=3) @ bins
    boxes = torch.cat([centres, centres], dim=1) + distances * torch.cat([-units, units], dim=1)
    return Prediction(boxes, logits, raw, None, centres, strides, units)


def _decode_anchors(graph: Graph, head: AnchorHead, features: Mapping[str, Tensor]) -> Prediction:
    grids = [
        _grid(features[level.source], graph.shapes[level.source].stride, level.anchors)
        for level in head.levels
    ]
    centres, strides, anchors = torch.split(torch.cat(grids), [2, 1, 2], dim=1)
    values = _by_place([features[level.source] for level in head.levels], 5 + graph.class_count)
    raw, objectness, logits = torch.split(values, [4, 1, graph.class_count], dim=2)
    middles = centres + (raw[..., :2].sigmoid() - 0.5) * strides
    halves = raw[..., 2:].clamp(max=_MAX_LOG_SCALE).exp() * (anchors / 2)
    boxes = torch.cat([middles - halves, middles + halves], dim=2)
    return Prediction(boxes, logits, raw, objectness, centres, strides, anchors)


def _by_place(maps: list[Tensor], *shape: int) -> Tensor:
    """Feature maps as one (batch, places, *shape) tensor: by level, row, column and anchor."""
    flat = [level.permute(0, 2, 3, 1).reshape(level.shape[0], -1, *shape) for level in maps]
    return torch.cat(flat, dim=1).float()


def _grid(level: Tensor, stride: int, units: tuple[tuple[float, float], ...]) -> Tensor:
    """A row for each place of one level: its centre's x and y, its stride, and its unit."""
    rows, columns = (
        (torch.arange(cells, device=level.device).float() + 0.5) * stride
        for cells in (level.shape[2], level.shape[3])
    )
    # Built by broadcasting, which exports for any height and width.
    x_part = columns[None, :, None, None] * rows.new_tensor([1, 0, 0, 0, 0])
    y_part = rows[:, None, None, None] * rows.new_tensor([0, 1, 0, 0, 0])
    fixed = rows.new_tensor([[0, 0, stride, *unit] for unit in units])
    return (x_part + y_part + fixed).reshape(-1, 5)
