"""How small a network is to become."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

from pitwatch.errors import InputError
from pitwatch.workshop.nets.graph import Graph
from pitwatch.workshop.nets.groups import Group
from pitwatch.workshop.nets.rewrites import separable_graph

Widths = dict[Group, int]
Kind = Literal["flops", "ratio"]


@dataclass(frozen=True)
class Target:
    kind: Kind
    value: float  # the share of FLOPs to keep, or of the scored channels to cut
    original: Graph
    scored: Sequence[Group]
    separable: bool = False  # whether the layers that are cut also become separable
    past_limit: bool = False  # whether one threshold may pass CAP-YOLO's P_limit

    def graph_with(self, graph: Graph, widths: Widths) -> Graph:
        narrowed = {
            name: width
            for group, width in widths.items()
            for name in group.convs
            if width < group.width
        }
        graph = graph.with_widths(narrowed)
        return separable_graph(graph, narrowed) if self.separable else graph

    def reached_by(self, graph: Graph) -> float:
        if self.kind == "flops":
            return graph.flops_per_pixel / self.original.flops_per_pixel
        kept = sum(graph.convs[group.convs[0]].channels for group in self.scored)
        return 1 - kept / max(1, sum(group.width for group in self.scored))

    def is_met_by(self, graph: Graph) -> bool:
        reached = self.reached_by(graph)
        return reached <= self.value if self.kind == "flops" else reached >= self.value

    def require_within(self, deepest: Graph, why: str) -> None:
        if self.is_met_by(deepest):
            return
        thousandths = 1000 * self.reached_by(deepest)
        nearest = (
            f"The least is --flops {math.ceil(thousandths) / 1000:g}"
            if self.kind == "flops"
            else f"The most is --ratio {math.floor(thousandths) / 1000:g}"
        )
        raise InputError(f"--{self.kind} {self.value:g} is out of reach: {why}. {nearest}.")
