"""YOLOv8 (Jocher et al., 2023), the detector of CM-YOLOv8, in its five scales."""

from dataclasses import dataclass

from pitwatch.workshop.nets.builder import Builder
from pitwatch.workshop.nets.graph import INPUT, BinHead, BinLevel, Graph

BINS = 16


@dataclass(frozen=True)
class Scale:
    widths: tuple[int, int, int, int, int]  # at strides 2, 4, 8, 16 and 32
    depth: int  # bottlenecks in a short block; the long blocks have twice as many

    @property
    def by_stride(self) -> dict[int, int]:
        return dict(zip((2, 4, 8, 16, 32), self.widths, strict=True))


SCALES = {
    "n": Scale((16, 32, 64, 128, 256), 1),
    "s": Scale((32, 64, 128, 256, 512), 1),
    "m": Scale((48, 96, 192, 384, 576), 2),
    "l": Scale((64, 128, 256, 512, 512), 3),
    "x": Scale((80, 160, 320, 640, 640), 3),
}


def yolov8(scale: Scale, class_count: int) -> Graph:
    """Nodes are named by their stride."""
    net = Builder("silu")
    width, depth = scale.by_stride, scale.depth

    top = net.conv("stem", INPUT, width[2], 3, 2)
    for stride, repeats in ((4, depth), (8, 2 * depth), (16, 2 * depth), (32, depth)):
        top = net.conv(f"down{stride}", top, width[stride], 3, 2)
        top = c2f(net, f"stage{stride}", top, width[stride], repeats, residual=True)
    return with_neck_and_head(net, top, scale, class_count, norm_epsilon=1e-3)


def with_neck_and_head(
    net: Builder, top: str, scale: Scale, class_count: int, norm_epsilon: float
) -> Graph:
    """For any backbone that has nodes `stage8` and `stage16`, and ends in `top` at stride 32."""
    width, depth = scale.by_stride, scale.depth
    top = _pyramid(net, "pyramid", top, width[32])
    for name, stride in (("top16", 16), ("out8", 8)):
        top = join_upsampled(net, name, top, f"stage{stride}")
        top = c2f(net, name, top, width[stride], depth)
    for stride, beside in ((16, "top16"), (32, "pyramid")):
        top = net.conv(f"across{stride}", top, width[stride // 2], 3, 2)
        top = net.concat(f"out{stride}_in", top, beside)
        top = c2f(net, f"out{stride}", top, width[stride], depth)

    box_width = max(4 * BINS, width[8] // 4)
    class_width = max(width[8], min(class_count, 100))
    levels = tuple(
        head_level(net, stride, f"out{stride}", box_width, class_width, class_count)
        for stride in (8, 16, 32)
    )
    head = BinHead(levels=levels, bins=BINS)
    return Graph(
        nodes=tuple(net.nodes), head=head, class_count=class_count, norm_epsilon=norm_epsilon
    )


def c2f(
    net: Builder, name: str, source: str, channels: int, repeats: int, residual: bool = False
) -> str:
    """The usual split of one convolution is two here, so that each half can be pruned alone."""
    half = channels // 2
    parts = [net.conv(f"{name}_kept", source, half), net.conv(f"{name}_worked", source, half)]
    for index in range(repeats):
        inner = net.conv(f"{name}_{index}a", parts[-1], half, 3)
        inner = net.conv(f"{name}_{index}b", inner, half, 3)
        parts.append(net.add(f"{name}_{index}", parts[-1], inner) if residual else inner)
    return net.conv(name, net.concat(f"{name}_parts", *parts), channels)


def join_upsampled(net: Builder, name: str, coarse: str, fine: str) -> str:
    return net.concat(f"{name}_in", net.upsample(f"{name}_up", coarse), fine)


def head_level(
    net: Builder, stride: int, source: str, box_width: int, class_width: int, class_count: int
) -> BinLevel:
    def branch(name: str, width: int, outputs: int) -> str:
        hidden = net.conv(f"{name}_a", source, width, 3)
        return net.output(name, net.conv(f"{name}_b", hidden, width, 3), outputs)

    return BinLevel(
        boxes=branch(f"boxes{stride}", box_width, 4 * BINS),
        classes=branch(f"classes{stride}", class_width, class_count),
    )


def _pyramid(net: Builder, name: str, source: str, channels: int) -> str:
    parts = [net.conv(f"{name}_narrow", source, channels // 2)]
    for index in range(3):
        parts.append(net.max_pool(f"{name}_{index}", parts[-1], 5))
    return net.conv(name, net.concat(f"{name}_parts", *parts), channels)
