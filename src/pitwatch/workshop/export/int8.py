"""Post-training quantisation with NNCF, written as QDQ ONNX."""

import io
import logging
from collections.abc import Sequence
from contextlib import redirect_stdout

import nncf
import numpy as np
import onnx
from onnx import numpy_helper

from pitwatch.boxes import Floats
from pitwatch.images import Image
from pitwatch.workshop.export.onnx_model import INPUT_NAME


def quantise(exported: onnx.ModelProto, inputs: Sequence[Image]) -> onnx.ModelProto:
    """`inputs` are letterboxed BGR images, from which each layer's range is learnt."""
    # One picture tells nothing of the bias that rounding causes.
    advanced = nncf.AdvancedQuantizationParameters(disable_bias_correction=len(inputs) < 2)
    logging.getLogger("nncf").setLevel(logging.ERROR)
    with redirect_stdout(io.StringIO()):  # its progress bars
        quantised: onnx.ModelProto = nncf.quantize(
            exported,
            nncf.Dataset(inputs, _as_input),
            preset=nncf.QuantizationPreset.MIXED,
            advanced_parameters=advanced,
            subset_size=len(inputs),
            ignored_scope=nncf.Scope(names=_decoding(exported), validate=False),
        )
    _make_activations_unsigned(quantised)
    return quantised


def _make_activations_unsigned(model: onnx.ModelProto) -> None:
    """The same values, stored 128 higher.

    NNCF makes an activation signed if it can be negative, and on CPUs without VNNI OpenVINO then
    gives scores near zero.
    """
    constants = {tensor.name: tensor for tensor in model.graph.initializer}
    zero_points = {
        node.input[2]
        for node in model.graph.node
        if node.op_type in ("QuantizeLinear", "DequantizeLinear") and node.input[0] not in constants
    }
    for name in zero_points:
        if (signed := numpy_helper.to_array(constants[name])).dtype == np.int8:
            unsigned = np.asarray(signed.astype(int) + 128, np.uint8)
            constants[name].CopyFrom(numpy_helper.from_array(unsigned, name))
    del model.graph.value_info[:]  # it records the old types


def _as_input(image: Image) -> dict[str, Floats]:
    return {
        INPUT_NAME: np.divide(image[None, ..., ::-1].transpose(0, 3, 1, 2), 255, dtype=np.float32)
    }


def _decoding(exported: onnx.ModelProto) -> list[str]:
    """The nodes that feed no convolution. They mix pixels with scores, and must stay in float."""
    feeding: set[str] = set()
    names = []
    for node in reversed(exported.graph.node):
        if node.op_type == "Conv" or feeding.intersection(node.output):
            feeding.update(node.input)
        else:
            names.append(node.name)
    return names
