"""Debian's build of Darknet, the reference for YOLOv3."""

import ctypes
import struct
from pathlib import Path

import numpy as np

LIBRARY = Path("/usr/lib/darknet/libdarknet.so")
CFGS = Path("/usr/share/darknet/cfg")


class _Detection(ctypes.Structure):
    _fields_ = (
        ("box", ctypes.c_float * 4),
        ("classes", ctypes.c_int),
        ("scores", ctypes.POINTER(ctypes.c_float)),
        ("mask", ctypes.c_void_p),
        ("objectness", ctypes.c_float),
        ("sort_class", ctypes.c_int),
    )


def run_darknet(cfg, weights, image):
    """Boxes and scores at every place, for a (3, height, width) image of the cfg's size."""
    library = ctypes.CDLL(LIBRARY)
    library.load_network.restype = ctypes.c_void_p
    library.get_network_boxes.restype = ctypes.POINTER(_Detection)
    network = ctypes.c_void_p(library.load_network(bytes(cfg), bytes(weights), 0))
    library.set_batch_network(network, 1)
    pixels = np.ascontiguousarray(image, np.float32)
    library.network_predict(network, pixels.ctypes.data_as(ctypes.c_void_p))
    count, everything = ctypes.c_int(), ctypes.c_float(-1)
    found = library.get_network_boxes(
        network, *image.shape[:0:-1], everything, everything, None, 0, ctypes.byref(count)
    )[: count.value]
    middles, sides = np.split(np.float32([one.box[:] for one in found]), 2, axis=1)
    scores = np.float32([one.scores[: one.classes] for one in found])
    return np.hstack([middles - sides / 2, middles + sides / 2]), scores


def write_weights(network, path):
    with path.open("wb") as file:
        file.write(struct.pack("<3iq", 0, 2, 0, 0))
        for unit in network.units.values():
            norm = unit.norm
            first = (norm.bias, norm.weight, norm.running_mean, norm.running_var) if norm else None
            for tensor in (*(first or [unit.conv.bias]), unit.conv.weight):
                file.write(tensor.detach().numpy().tobytes())
