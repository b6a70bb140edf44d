"""Torch-Pruning's magnitude cut, then Ultralytics' fine-tuning.

Run by the peer's Python: WEIGHTS DATA FLOPS SIZE EPOCHS SEED OUT.
"""

import copy
import sys
from bisect import bisect_left

import torch
import torch_pruning as tp
from ultralytics import YOLO
from ultralytics.models.yolo.detect import DetectionTrainer
from ultralytics.nn.modules import C2f

weights, data, flops, size, epochs, seed, out = sys.argv[1:]
example = torch.zeros(1, 3, int(size), int(size))


def with_rows(block, parts):
    """A copy of a Conv block whose channels are these (block, slice) parts, in order."""
    block = copy.deepcopy(block)
    for owner in ("conv", "bn"):
        module = getattr(block, owner)
        for key, value in module.state_dict().items():
            if value.ndim:
                rows = [getattr(getattr(part, owner), key).data[kept] for part, kept in parts]
                getattr(module, key).data = torch.cat(rows)
    block.conv.out_channels = block.bn.num_features = len(block.conv.weight)
    return block


class Halves(torch.nn.Module):
    """C2f with its first convolution in two, since Torch-Pruning cannot follow a chunk."""

    def forward(self, features):
        parts = [half(features) for half in self.cv1]
        for bottleneck in self.m:
            parts.append(bottleneck(parts[-1]))
        return self.cv2(torch.cat(parts, 1))


def cut(model, ratio):
    model = copy.deepcopy(model).eval().requires_grad_(True)
    blocks = [layer for layer in model.model if isinstance(layer, C2f)]
    for block in blocks:
        halves = (slice(block.c), slice(block.c, None))
        block.cv1 = torch.nn.ModuleList(with_rows(block.cv1, [(block.cv1, h)]) for h in halves)
        block.__class__ = Halves
    head = model.model[-1]
    kept_whole = [head.dfl, model.model[0], *(branch[-1] for branch in (*head.cv2, *head.cv3))]
    importance = tp.importance.GroupMagnitudeImportance()
    tp.pruner.BasePruner(
        model, example, importance, pruning_ratio=ratio, round_to=8, ignored_layers=kept_whole
    ).step()
    for block in blocks:
        block.c = block.cv1[0].conv.out_channels
        block.cv1 = with_rows(block.cv1[0], [(half, slice(None)) for half in block.cv1])
        block.__class__ = C2f
    return model


def cost(model):
    return tp.utils.count_ops_and_params(model, example)[0]


parent = YOLO(weights).model.float()
allowed = float(flops) * cost(parent)
percent = bisect_left(range(70), True, key=lambda n: cost(cut(parent, n / 100)) <= allowed)
settings = {
    "imgsz": int(size),
    "epochs": int(epochs),
    "seed": int(seed),
    "plots": False,
    "val": False,
}
where = {"project": out, "name": "run", "exist_ok": True}
trainer = DetectionTrainer(overrides={"model": weights, "data": data, **settings, **where})
trainer.model = cut(parent, percent / 100)
trainer.train()
