"""Changes to a model: classes, anchors, a finer level, attention, separable convolutions."""

import math
from collections.abc import Iterable, Sequence

import torch
from torch import Tensor

from pitwatch.errors import InputError
from pitwatch.workshop.nets import yolov8
from pitwatch.workshop.nets.builder import Builder
from pitwatch.workshop.nets.graph import Anchor, AnchorHead, BinHead, Block, Graph
from pitwatch.workshop.nets.model import Model
from pitwatch.workshop.nets.network import Network

# Nearly every place is background; starting there keeps the first steps from wrecking the rest.
_PRIOR_LOGIT = math.log(0.002)


def untrained(graph: Graph) -> Network:
    network = Network(graph)
    if isinstance(graph.head, BinHead):
        for level in graph.head.levels:
            _bias(network, level.classes).fill_(_PRIOR_LOGIT)
            # Small boxes at first, which overlap enough of the labels to be assigned to them.
            _bias(network, level.boxes).copy_(torch.arange(graph.head.bins).repeat(4) * -0.3)
    else:
        for name in graph.outputs:
            _bias(network, name).view(-1, 5 + graph.class_count)[:, 4] = _PRIOR_LOGIT
    return network


def _bias(network: Network, name: str) -> Tensor:
    bias = network.unit(name).conv.bias
    assert bias is not None  # the graph checks that the head reads plain convolutions
    return bias.detach()


def _inheriting(graph: Graph, parent: Network, renewed: Sequence[str] = ()) -> Network:
    """A network of `graph` with the parent's weights, but for new and `renewed` convolutions."""
    network = untrained(graph)
    for name in parent.units.keys() - set(renewed):
        network.unit(name).load_state_dict(parent.unit(name).state_dict())
    return network


def with_classes(model: Model, classes: Sequence[str]) -> Model:
    """A class whose name the model already has keeps its weights; a new one starts untrained."""
    old, graph = model.info.classes, model.network.graph
    if isinstance(graph.head, BinHead):
        shared_rows, outputs = 0, [level.classes for level in graph.head.levels]
    else:
        shared_rows, outputs = 5, graph.outputs  # an anchor's box and objectness come first
    known = [name for name in classes if model.info.find_class(name) is not None]
    old_rows = [*range(shared_rows), *(shared_rows + i for i in model.info.class_ids(known))]
    new_rows = [*range(shared_rows), *(shared_rows + classes.index(name) for name in known)]

    anchors = {name: graph.convs[name].channels // (shared_rows + len(old)) for name in outputs}
    widths = {name: count * (shared_rows + len(classes)) for name, count in anchors.items()}
    graph = graph.with_widths(widths, class_count=len(classes))
    network = _inheriting(graph, model.network, renewed=outputs)
    for name, count in anchors.items():
        source = model.network.unit(name).state_dict()
        for key, target in network.unit(name).state_dict().items():
            by_anchor = (count, -1)
            target.unflatten(0, by_anchor)[:, new_rows] = source[key].unflatten(0, by_anchor)[
                :, old_rows
            ]
    return model.changed(network, classes=tuple(classes))


def only_classes(model: Model, names: Sequence[str]) -> Model:
    """Leaving classes out changes nothing that a lighting head reads, so that stays."""
    kept = [model.info.classes[index] for index in dict.fromkeys(model.info.class_ids(names))]
    return with_classes(model.with_lighting(None), kept).with_lighting(model.lighting)


def anchors_needed(graph: Graph) -> int:
    """YOLOv3 has several for each level; YOLOv8 can take one."""
    if isinstance(graph.head, BinHead):
        return len(graph.head.levels)
    return sum(len(level.anchors) for level in graph.head.levels)


def with_anchors(model: Model, anchors: Sequence[Anchor]) -> Model:
    """Hand out the anchors, smallest to the finest level. The model must then be trained."""
    graph = model.network.graph
    if len(anchors) != anchors_needed(graph):
        raise InputError(
            f"This model takes {anchors_needed(graph)} anchors, not {len(anchors)}. "
            f"Make them with `pitwatch anchors --count {anchors_needed(graph)}`."
        )
    remaining = iter(sorted(anchors, key=math.prod))
    head: BinHead | AnchorHead
    if isinstance(graph.head, BinHead):
        bin_levels = sorted(graph.head.levels, key=lambda level: graph.shapes[level.boxes].stride)
        head = BinHead(
            levels=tuple(one.model_copy(update={"anchor": next(remaining)}) for one in bin_levels),
            bins=graph.head.bins,
        )
    else:
        levels = sorted(graph.head.levels, key=lambda level: graph.shapes[level.source].stride)
        head = AnchorHead(
            levels=tuple(
                level.model_copy(update={"anchors": tuple(next(remaining) for _ in level.anchors)})
                for level in levels
            )
        )
    return model.changed(_inheriting(graph.changed(head=head), model.network))


def with_stride4(model: Model) -> Model:
    """Add a level for small objects. It only reads the network, so the others are unchanged."""
    graph = model.network.graph
    if not isinstance(graph.head, BinHead):
        raise InputError("Only YOLOv8 can have a stride-4 level.")
    if "out4" in graph.convs:
        return model
    width = graph.shapes["stage4"].channels
    net = Builder(graph.convs["out8"].activation, graph.nodes)
    top = yolov8.c2f(net, "out4", yolov8.join_upsampled(net, "out4", "out8", "stage4"), width, 1)
    level = yolov8.head_level(net, 4, top, width, width, graph.class_count)
    head = BinHead(levels=(level, *graph.head.levels), bins=graph.head.bins)
    graph = graph.changed(nodes=tuple(net.nodes), head=head)
    return model.changed(_inheriting(graph, model.network))


def with_attention(model: Model, block: Block, convs: Iterable[str]) -> Model:
    """Put an untrained block, which changes nothing yet, after each of `convs` that has none."""
    graph = model.network.graph
    bare = [name for name in convs if not graph.convs[name].attention]
    network = Network(graph.with_convs({name: {"attention": block} for name in bare}))
    network.load_state_dict(model.network.state_dict(), strict=False)
    return model.changed(network)


def separable_graph(graph: Graph, convs: Iterable[str]) -> Graph:
    wide = (name for name in convs if graph.convs[name].kernel > 1)
    return graph.with_convs({name: {"separable": True} for name in wide})


def separable(network: Network, convs: Iterable[str]) -> Network:
    """CM-YOLOv8's PCBS, starting from the nearest separable filters, not from random ones."""
    graph = separable_graph(network.graph, convs)
    weights = network.state_dict()
    for name, conv in graph.convs.items():
        if conv.separable and not network.graph.convs[name].separable:
            # Each input's (outputs, window) matrix is replaced by its best of rank one.
            by_input = network.unit(name).filters.flatten(2).transpose(0, 1)
            left, singular, right = torch.linalg.svd(by_input, full_matrices=False)
            mixing = (left[:, :, 0] * singular[:, :1]).T
            weights[f"units.{name}.conv.weight"] = mixing[..., None, None]
            window = right[:, 0].reshape(-1, 1, conv.kernel, conv.kernel)
            weights[f"units.{name}.depthwise.weight"] = window
    rewritten = Network(graph)
    rewritten.load_state_dict(weights)
    return rewritten
