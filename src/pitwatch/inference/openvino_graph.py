"""A model's graph as OpenVINO runs it: bytes in, and boxes left undecoded until they are wanted."""

from collections.abc import Mapping, Sequence

import numpy as np
import openvino as ov
from openvino.preprocess import ColorFormat, PrePostProcessor

from pitwatch.boxes import Floats, Ints, Size

# From the output back: boxes = centres + softmax(bin logits) @ bins * units.
_BIN_DECODING = (("Add", 1), ("Multiply", 0), ("MatMul", 0), ("Softmax", 0))


def runnable(model: ov.Model, size: Size | None, outputs: Sequence[str]) -> ov.Model:
    """A copy for one BGR image of `size`, or of any size, with only these outputs."""
    whole = model.clone()
    model = ov.Model([whole.output(name) for name in outputs], whole.get_parameters())
    model.reshape([1, 3, size.height, size.width] if size else [1, 3, -1, -1])
    return _taking_bgr(_without_bin_decoding(model) if "boxes" in outputs else model)


def boxes_at(outputs: Mapping[str, Floats], places: Ints) -> Floats:
    """The boxes at some places, from the outputs of a `runnable` model."""
    if "boxes" in outputs:
        return outputs["boxes"].take(places, axis=1).reshape(-1, 4)
    logits = outputs["bin_logits"][0].take(places, axis=0)
    weights = np.exp(logits - logits.max(axis=2, keepdims=True))
    bins = np.arange(logits.shape[2], dtype=np.float32)
    distances = np.einsum("psb,b->ps", weights, bins) / np.einsum("psb->ps", weights)
    centres, units = (outputs[name].take(places, axis=0) for name in ("centres", "units"))
    boxes: Floats = centres + distances * units
    return boxes


def _without_bin_decoding(model: ov.Model) -> ov.Model:
    """The softmax at every place is a tenth of a compressed network's time; few places need it."""
    steps = []
    source = model.output("boxes").node.input_value(0)
    for kind, onward in _BIN_DECODING:
        if source.node.get_type_name() != kind:
            return model  # an anchor head, whose decoding is cheap
        steps.append(source.node)
        source = source.node.input_value(onward)
    add, multiply, *_ = steps
    parts = {"bin_logits": source, "centres": add.input_value(0), "units": multiply.input_value(1)}
    for name, part in parts.items():
        part.tensor.set_names({name})
    return ov.Model([model.output("scores"), *parts.values()], model.get_parameters())


def _taking_bgr(model: ov.Model) -> ov.Model:
    """Compiling folds the colour order and the scale into the first convolution."""
    steps = PrePostProcessor(model)
    source = steps.input()
    source.tensor().set_element_type(ov.Type.u8).set_layout(ov.Layout("NHWC"))
    source.tensor().set_color_format(ColorFormat.BGR)
    source.model().set_layout(ov.Layout("NCHW"))
    source.preprocess().convert_element_type(ov.Type.f32).convert_color(ColorFormat.RGB)
    source.preprocess().scale(255.0)
    return steps.build()
