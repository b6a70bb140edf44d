"""Writing a graph down node by node. Each method returns the name of the node that it adds."""

from collections.abc import Iterable

from pitwatch.workshop.nets.graph import Activation, Add, Concat, Conv, MaxPool, Node, Upsample


class Builder:
    def __init__(self, activation: Activation, nodes: Iterable[Node] = ()) -> None:
        self.activation = activation
        self.nodes = list(nodes)

    def conv(self, name: str, source: str, channels: int, kernel: int = 1, stride: int = 1) -> str:
        return self._conv(name, source, channels, kernel, stride, True, self.activation)

    def output(self, name: str, source: str, channels: int) -> str:
        """A plain 1x1 convolution, for the head to read."""
        return self._conv(name, source, channels, 1, 1, False, "none")

    def add(self, name: str, *sources: str) -> str:
        return self.append(Add(name=name, inputs=sources))

    def concat(self, name: str, *sources: str) -> str:
        return self.append(Concat(name=name, inputs=sources))

    def max_pool(self, name: str, source: str, kernel: int, stride: int = 1) -> str:
        fields = {"name": name, "inputs": (source,), "kernel": kernel, "stride": stride}
        return self.append(MaxPool.model_validate(fields))

    def upsample(self, name: str, source: str) -> str:
        return self.append(Upsample(name=name, inputs=(source,)))

    def append(self, node: Node) -> str:
        self.nodes.append(node)
        return node.name

    def _conv(
        self,
        name: str,
        source: str,
        channels: int,
        kernel: int,
        stride: int,
        norm: bool,
        activation: Activation,
    ) -> str:
        fields = {"channels": channels, "kernel": kernel, "stride": stride, "norm": norm}
        return self.append(
            Conv.model_validate(
                {"name": name, "inputs": (source,), "activation": activation, **fields}
            )
        )
