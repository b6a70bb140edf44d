"""YOLOv3 and YOLOv3-tiny (Redmon and Farhadi, 2018), the detectors of CAP-YOLO.

Convolutions come in Darknet's order, which is that of its `.weights` files.
"""

from pitwatch.workshop.nets.builder import Builder
from pitwatch.workshop.nets.graph import INPUT, Anchor, AnchorHead, AnchorLevel, Graph

NORM_EPSILON = 1e-5

# The published anchors, clustered from COCO at 416.
_ANCHORS: dict[int, tuple[Anchor, ...]] = {
    32: ((116, 90), (156, 198), (373, 326)),
    16: ((30, 61), (62, 45), (59, 119)),
    8: ((10, 13), (16, 30), (33, 23)),
}
_TINY_ANCHORS: dict[int, tuple[Anchor, ...]] = {
    32: ((81, 82), (135, 169), (344, 319)),
    16: ((10, 14), (23, 27), (37, 58)),
}


def yolov3(class_count: int) -> Graph:
    net = Builder("leaky")
    top = net.conv("stem", INPUT, 32, 3)
    stages = {}
    for stride, blocks in ((2, 1), (4, 2), (8, 8), (16, 8), (32, 4)):
        top = net.conv(f"down{stride}", top, 32 * stride, 3, 2)
        for index in range(blocks):
            name = f"stage{stride}_{index}"
            narrow = net.conv(f"{name}a", top, 16 * stride)
            top = net.add(name, top, net.conv(f"{name}b", narrow, 32 * stride, 3))
        stages[stride] = top

    levels: list[AnchorLevel] = []
    for stride, anchors in _ANCHORS.items():
        if levels:
            top = _join(net, stride, top, 16 * stride, stages[stride])
        for index in range(2):
            top = net.conv(f"neck{stride}_{index}a", top, 16 * stride)
            top = net.conv(f"neck{stride}_{index}b", top, 32 * stride, 3)
        top = net.conv(f"neck{stride}", top, 16 * stride)
        levels.append(_level(net, stride, top, 32 * stride, anchors, class_count))
    return anchor_graph(net, levels, class_count)


def yolov3_tiny(class_count: int) -> Graph:
    net = Builder("leaky")
    top = INPUT
    for stride in (1, 2, 4, 8, 16, 32):
        top = net.conv(f"stage{stride}", top, 16 * stride, 3)
        top = net.max_pool(f"pool{stride}", top, 2, 2 if stride < 32 else 1)
    top = net.conv("neck32", net.conv("wide", top, 1024, 3), 256)
    coarse = _level(net, 32, top, 512, _TINY_ANCHORS[32], class_count)
    top = _join(net, 16, top, 128, "stage16")
    fine = _level(net, 16, top, 256, _TINY_ANCHORS[16], class_count)
    return anchor_graph(net, [coarse, fine], class_count)


def anchor_graph(net: Builder, levels: list[AnchorLevel], class_count: int) -> Graph:
    head = AnchorHead(levels=tuple(levels))
    return Graph(
        nodes=tuple(net.nodes), head=head, class_count=class_count, norm_epsilon=NORM_EPSILON
    )


def _join(net: Builder, stride: int, coarse: str, channels: int, fine: str) -> str:
    upsampled = net.upsample(f"up{stride}", net.conv(f"lateral{stride}", coarse, channels))
    return net.concat(f"joined{stride}", upsampled, fine)


def _level(
    net: Builder, stride: int, source: str, width: int, anchors: tuple[Anchor, ...], classes: int
) -> AnchorLevel:
    hidden = net.conv(f"head{stride}_a", source, width, 3)
    output = net.output(f"head{stride}", hidden, len(anchors) * (5 + classes))
    return AnchorLevel(source=output, anchors=anchors)
