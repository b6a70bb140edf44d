"""A network as data: a list of typed nodes. Pruning and other changes rewrite this list."""

from collections.abc import Iterator, Mapping
from functools import cached_property
from typing import Annotated, Literal, NamedTuple, Self

from pydantic import BaseModel, ConfigDict, Field, model_validator

INPUT = "image"
MAX_NODES = 2000
MAX_CHANNELS = 8192
MAX_PARAMETERS = 500_000_000
MAX_STRIDE = 128

Activation = Literal["silu", "leaky", "relu", "none"]
Block = Literal["dcam", "se", "bam", "cbam", "sge"]
Side = Annotated[float, Field(gt=0, allow_inf_nan=False)]
Anchor = tuple[Side, Side]  # width and height, in input pixels


class _Data(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid")


class _Node(_Data):
    name: Annotated[str, Field(pattern=r"^[a-z0-9_]{1,64}$")]
    inputs: Annotated[tuple[str, ...], Field(min_length=1, max_length=64)]


class Conv(_Node):
    """A convolution, then BatchNorm (or else a bias), then an activation, then any attention."""

    kind: Literal["conv"] = "conv"
    channels: Annotated[int, Field(ge=1, le=MAX_CHANNELS)]
    kernel: Literal[1, 3, 5, 7] = 1
    stride: Literal[1, 2] = 1
    norm: bool = True
    activation: Activation
    separable: bool = False  # a filter for each input channel alone, then a 1x1 convolution
    attention: Block | None = None


class Add(_Node):
    kind: Literal["add"] = "add"
    # After the sum, as in a ResNet. Other networks' files leave it out.
    activation: Literal["relu", "none"] = Field(default="none", exclude_if=lambda n: n == "none")


class Concat(_Node):
    kind: Literal["concat"] = "concat"


class MaxPool(_Node):
    kind: Literal["max_pool"] = "max_pool"
    kernel: Annotated[int, Field(ge=2, le=31)]
    stride: Literal[1, 2] = 1


class Upsample(_Node):
    """Doubles the width and height."""

    kind: Literal["upsample"] = "upsample"


Node = Annotated[Conv | Add | Concat | MaxPool | Upsample, Field(discriminator="kind")]


class BinLevel(_Data):
    boxes: str
    classes: str
    anchor: Anchor | None = None  # if given, distances are measured in parts of it, not in strides


class BinHead(_Data):
    """YOLOv8's: for each place, class logits and a distribution over the distance to each side."""

    kind: Literal["bins"] = "bins"
    levels: Annotated[tuple[BinLevel, ...], Field(min_length=1)]
    bins: Annotated[int, Field(ge=2)] = 16

    def expected_channels(self, classes: int) -> Iterator[tuple[str, int]]:
        for level in self.levels:
            yield level.boxes, 4 * self.bins
            yield level.classes, classes


class AnchorLevel(_Data):
    source: str
    anchors: Annotated[tuple[Anchor, ...], Field(min_length=1)]


class AnchorHead(_Data):
    """YOLOv3's: for each place and anchor, x, y, width, height, objectness and class logits."""

    kind: Literal["anchors"] = "anchors"
    levels: Annotated[tuple[AnchorLevel, ...], Field(min_length=1)]

    def expected_channels(self, classes: int) -> Iterator[tuple[str, int]]:
        for level in self.levels:
            yield level.source, len(level.anchors) * (5 + classes)


class Shape(NamedTuple):
    channels: int
    stride: int


def shape_after(node: Node, inputs: list[Shape]) -> Shape:
    first = inputs[0]
    if not isinstance(node, Add | Concat) and len(inputs) > 1:
        raise ValueError(f"{node.name} takes one input")
    match node:
        case Conv():
            return Shape(node.channels, first.stride * node.stride)
        case MaxPool():
            return Shape(first.channels, first.stride * node.stride)
        case Upsample() if first.stride > 1:
            return Shape(first.channels, first.stride // 2)
        case Add() if len(set(inputs)) == 1:
            return first
        case Concat() if len({shape.stride for shape in inputs}) == 1:
            return Shape(sum(shape.channels for shape in inputs), first.stride)
    raise ValueError(f"the inputs of {node.name} do not fit it")


class Graph(_Data):
    """Nodes in the order that they run. A graph that exists is consistent."""

    nodes: Annotated[tuple[Node, ...], Field(max_length=MAX_NODES)]
    head: Annotated[BinHead | AnchorHead, Field(discriminator="kind")]
    class_count: Annotated[int, Field(ge=1)]
    norm_epsilon: Annotated[float, Field(gt=0, lt=1)]

    @cached_property
    def shapes(self) -> dict[str, Shape]:
        shapes = {INPUT: Shape(3, 1)}
        for node in self.nodes:
            if node.name in shapes or not shapes.keys() >= set(node.inputs):
                raise ValueError(f"{node.name} is repeated, or comes before its inputs")
            shapes[node.name] = shape_after(node, [shapes[name] for name in node.inputs])
        return shapes

    @model_validator(mode="after")
    def _check(self) -> Self:
        if self.stride > MAX_STRIDE or self.parameters > MAX_PARAMETERS:
            raise ValueError(
                f"past the limit of stride {MAX_STRIDE} or {MAX_PARAMETERS:,} parameters"
            )
        for name, channels in self.head.expected_channels(self.class_count):
            conv = self.convs.get(name)
            if not conv or conv.norm or conv.channels != channels:
                raise ValueError(f"the head needs {name} to be a plain convolution of {channels}")
        return self

    @cached_property
    def convs(self) -> dict[str, Conv]:
        return {node.name: node for node in self.nodes if isinstance(node, Conv)}

    @property
    def outputs(self) -> list[str]:
        """The convolutions that the head reads."""
        return [name for name, _ in self.head.expected_channels(self.class_count)]

    @property
    def stride(self) -> int:
        return max(shape.stride for shape in self.shapes.values())

    def input_channels(self, conv: Conv) -> int:
        return self.shapes[conv.inputs[0]].channels

    def _weights(self, conv: Conv) -> int:
        area = conv.kernel**2
        each_input = area + conv.channels if conv.separable else area * conv.channels
        return self.input_channels(conv) * each_input

    @property
    def parameters(self) -> int:
        """Like `flops_per_pixel`, this leaves attention blocks out."""
        return sum(
            self._weights(conv) + conv.channels * (2 if conv.norm else 1)
            for conv in self.convs.values()
        )

    @property
    def flops_per_pixel(self) -> float:
        return sum(
            2 * self._weights(conv) / self.shapes[name].stride ** 2
            for name, conv in self.convs.items()
        )

    def changed(self, **fields: object) -> Graph:
        """A copy with these fields replaced, checked again."""
        return Graph.model_validate(
            {name: getattr(self, name) for name in Graph.model_fields} | fields
        )

    def with_convs(self, changes: Mapping[str, Mapping[str, object]], **fields: object) -> Graph:
        """A copy in which these fields of the named convolutions are replaced."""
        nodes = tuple(
            node.model_copy(update=changes[node.name]) if node.name in changes else node
            for node in self.nodes
        )
        return self.changed(nodes=nodes, **fields)

    def with_widths(self, widths: Mapping[str, int], **fields: object) -> Graph:
        return self.with_convs({name: {"channels": n} for name, n in widths.items()}, **fields)
