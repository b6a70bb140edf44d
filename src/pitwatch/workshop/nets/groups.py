"""Which channels must be cut together. It follows from the graph alone."""

from dataclasses import dataclass

from scipy.cluster.hierarchy import DisjointSet

from pitwatch.workshop.nets.graph import INPUT, Add, Concat, Conv, Graph


@dataclass(frozen=True)
class Group:
    """Convolutions whose outputs are added together, so that channel i of each is one channel."""

    convs: tuple[str, ...]
    width: int


def channel_sources(graph: Graph) -> dict[str, tuple[str, ...]]:
    """For each node, the convolutions (or the image) whose channels make up its own, in order."""
    sources: dict[str, tuple[str, ...]] = {INPUT: (INPUT,)}
    for node in graph.nodes:
        if isinstance(node, Conv):
            sources[node.name] = (node.name,)
        elif isinstance(node, Concat):
            sources[node.name] = tuple(part for name in node.inputs for part in sources[name])
        else:
            sources[node.name] = sources[node.inputs[0]]
    return sources


def channel_groups(graph: Graph) -> list[Group]:
    """Every group that can be cut: all but those that meet the image or the head."""
    sources = channel_sources(graph)
    coupled = DisjointSet([INPUT, *graph.convs])
    for name in graph.outputs:
        coupled.merge(INPUT, name)
    for node in graph.nodes:
        if not isinstance(node, Add):
            continue
        terms = [sources[name] for name in node.inputs]
        layouts = {tuple(graph.shapes[part].channels for part in term) for term in terms}
        for term in terms:
            for position, part in enumerate(term):
                # Concatenations that are added but split differently are left whole.
                coupled.merge(part, terms[0][position] if len(layouts) == 1 else INPUT)
    members: dict[str, list[str]] = {}
    for name in graph.convs:
        if not coupled.connected(name, INPUT):
            members.setdefault(coupled[name], []).append(name)
    return [Group(tuple(names), graph.convs[names[0]].channels) for names in members.values()]


def prunable_groups(graph: Graph) -> list[Group]:
    """All but the first convolution's: it is cheap, and everything else is built on it."""
    return [
        group
        for group in channel_groups(graph)
        if all(INPUT not in graph.convs[name].inputs for name in group.convs)
    ]


def lone_groups(graph: Graph) -> list[Group]:
    """The convolutions that can be cut alone, which is where CAP-YOLO puts attention."""
    groups = prunable_groups(graph)
    return [one for one in groups if len(one.convs) == 1 and graph.convs[one.convs[0]].norm]


def lone_convs(graph: Graph) -> list[str]:
    return [group.convs[0] for group in lone_groups(graph)]
