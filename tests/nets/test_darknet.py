import re

import pytest
import torch
from scipy.spatial import KDTree

from pitwatch.errors import InputError
from pitwatch.workshop.nets.darknet_cfg import read_cfg
from pitwatch.workshop.nets.loading import load_model
from pitwatch.workshop.nets.yolov3 import yolov3, yolov3_tiny
from tests.support import darknet
from tests.support.networks import assert_same_outputs, outputs, randomised

pytestmark = pytest.mark.skipif(not darknet.LIBRARY.exists(), reason="darknet is not installed")


def slim_cfg(name, folder):
    """The published file, for a small input and with a sixteenth of the filters."""
    text = (darknet.CFGS / f"{name}.cfg").read_text()
    text = re.sub(r"filters=(?!255)(\d+)", lambda m: f"filters={max(4, int(m[1]) // 16)}", text)
    for key, value in {"width": 96, "height": 64, "batch": 1, "subdivisions": 1}.items():
        text = re.sub(rf"(?m)^{key}=.*", f"{key}={value}", text)
    (folder / "mine.cfg").write_text(text)
    return folder / "mine.cfg"


@pytest.mark.parametrize("name", ["yolov3-tiny", "yolov3"])
def test_an_import_gives_darknets_boxes(tmp_path, name):
    cfg, weights = slim_cfg(name, tmp_path), tmp_path / "mine_final.weights"
    darknet.write_weights(randomised(read_cfg(cfg)[0]), weights)
    images = torch.rand(1, 3, 64, 96)
    boxes, scores = (batch[0] for batch in outputs(load_model(weights).network, images))
    expected = darknet.run_darknet(cfg, weights, images[0].numpy())
    # Darknet's places may come in another order.
    order = KDTree(boxes).query(expected[0])[1]
    assert len(set(order)) == len(boxes)
    # On a CPU it adds BatchNorm's epsilon after the square root, unlike when it trains.
    assert_same_outputs((boxes[order], scores[order]), expected, 1, 0.01)


@pytest.mark.parametrize(("name", "build"), [("yolov3-tiny", yolov3_tiny), ("yolov3", yolov3)])
def test_the_built_in_graphs_are_the_published_ones(name, build):
    def outline(graph):
        nodes = [node.model_dump(exclude={"name", "inputs"}) for node in graph.nodes]
        return nodes, list(graph.shapes.values()), [level.anchors for level in graph.head.levels]

    assert outline(build(80)) == outline(read_cfg(darknet.CFGS / f"{name}.cfg")[0])


def test_a_cfg_saved_on_windows_reads_the_same(tmp_path):
    cfg = slim_cfg("yolov3-tiny", tmp_path)
    clean = read_cfg(cfg)
    cfg.write_text(cfg.read_text().replace("=", " = "), "utf-8-sig", newline="\r\n")
    assert read_cfg(cfg) == clean


@pytest.mark.parametrize(
    ("old", "new", "complaint"),
    [
        ("activation=leaky", "activation=mish", r"line \d+, \[convolutional\].*activation"),
        ("[maxpool]", "[dropout]", r"line \d+, \[dropout\]"),
        ("classes=80", "classes=2", "the head needs"),
        ("layers = -4", "layers = 400", "does not come before"),
    ],
)
def test_a_wrong_cfg_is_named(tmp_path, old, new, complaint):
    cfg = slim_cfg("yolov3-tiny", tmp_path)
    cfg.write_text(cfg.read_text().replace(old, new))
    with pytest.raises(InputError, match=complaint):
        read_cfg(cfg)


def test_weights_cut_short_are_refused(tmp_path):
    cfg, weights = slim_cfg("yolov3-tiny", tmp_path), tmp_path / "mine.weights"
    darknet.write_weights(randomised(read_cfg(cfg)[0]), weights)
    weights.write_bytes(weights.read_bytes()[:-4])
    with pytest.raises(InputError, match="cut short"):
        load_model(weights)
