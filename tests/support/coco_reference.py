"""pycocotools, the reference for every AP."""

import numpy as np
from pycocotools.coco import COCO
from pycocotools.cocoeval import COCOeval


def reference_aps(document, results):
    """{class name: (AP50, AP50-95)} for the classes that have labels."""
    truth = COCO()
    truth.dataset = {"info": {}, **document}
    truth.createIndex()
    evaluator = COCOeval(truth, truth.loadRes(results), "bbox")
    evaluator.params.areaRng = evaluator.params.areaRng[:1]
    evaluator.params.maxDets = [100]
    evaluator.evaluate()
    evaluator.accumulate()
    curves = np.moveaxis(evaluator.eval["precision"][..., 0, 0], 2, 0)
    return {
        truth.cats[category]["name"]: (own[0].mean(), own.mean())
        for category, own in zip(evaluator.params.catIds, curves, strict=True)
        if own.min() >= 0
    }


def xywh(box):
    left, top, right, bottom = map(float, box)
    return [left, top, right - left, bottom - top]
