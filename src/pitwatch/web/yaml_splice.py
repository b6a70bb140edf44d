"""Changing one key of a YAML text, and leaving every other character as its owner typed it.

Loading and dumping would keep most comments, but would also indent, wrap and quote anew.
"""

import json
import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field

from ruamel.yaml import YAML
from ruamel.yaml.events import (
    CollectionEndEvent,
    CollectionStartEvent,
    MappingStartEvent,
    NodeEvent,
    ScalarEvent,
)

_PLAIN = re.compile(r"(?!(?i:true|false|null|yes|no|on|off|y|n)$)[^\W\d_][\w-]*(?: [\w-]+)*")
_COMMENT = re.compile(r"(?:^|(?<=\s))#.*", re.MULTILINE)


class NotEditableError(Exception):
    """The place is an alias, or is not there."""


@dataclass
class _Node:
    start: int
    end: int
    text: str | None = None  # of a scalar
    is_mapping: bool = False
    is_flow: bool = False
    children: list[_Node] = field(default_factory=list)

    def pairs(self) -> list[tuple[_Node, _Node]]:
        return list(zip(self.children[::2], self.children[1::2], strict=True))

    def index(self, key: str) -> int | None:
        return next((n for n, (name, _) in enumerate(self.pairs()) if name.text == key), None)

    def scalars(self) -> Iterator[_Node]:
        if self.text is not None:
            yield self
        for child in self.children:
            yield from child.scalars()


def set_key(text: str, keys: tuple[str, ...], value: object) -> str:
    """`text` has LF line ends. All of `keys` but the last must be there."""
    mapping, key = _mapping_at(text, keys[:-1]), keys[-1]
    spell = _speller(text)
    if (index := mapping.index(key)) is not None:
        name, old = mapping.pairs()[index]
        return _replace(text, name, old, name.end, old.end, f": {spell(value)}")
    if mapping.is_flow:
        at = mapping.children[-1].end if mapping.children else mapping.end - 1
        comma = ", " if mapping.children else ""
        return f"{text[:at]}{comma}{spell(key)}: {spell(value)}{text[at:]}"
    indent = " " * _column(text, mapping.children[0].start)
    at = _end_of_entry(text, mapping.end, len(indent))
    return f"{text[:at]}\n{_block(key, value, indent)}{text[at:]}"


def remove_key(text: str, keys: tuple[str, ...]) -> str:
    """Its comments stay, on lines of their own."""
    mapping = _mapping_at(text, keys[:-1])
    if (index := mapping.index(keys[-1])) is None:
        raise NotEditableError
    pairs = mapping.pairs()
    name, old = pairs[index]
    if len(pairs) == 1:
        owner = _mapping_at(text, keys[:-2])
        title, _ = owner.pairs()[owner.index(keys[-2]) or 0]
        return _replace(text, title, mapping, title.end, mapping.end, ": {}")
    if mapping.is_flow:
        start, end = (
            (pairs[index - 1][1].end, old.end) if index else (name.start, pairs[1][0].start)
        )
        return _replace(text, name, old, start, end, "")
    start, end = _line_start(text, name.start), _line_end(text, old.end)
    return text[:start] + _comments(text, start, end, name, old) + text[end + 1 :]


def _replace(text: str, name: _Node, old: _Node, start: int, end: int, new: str) -> str:
    """Comments in the span move above its line."""
    line = _line_start(text, min(name.start, start))
    return (
        text[:line] + _comments(text, start, end, name, old) + text[line:start] + new + text[end:]
    )


def _comments(text: str, start: int, end: int, name: _Node, value: _Node) -> str:
    blanked = list(text[start:end])
    for scalar in (name, *value.scalars()):
        if scalar.start >= start:
            blanked[scalar.start - start : scalar.end - start] = "x" * (scalar.end - scalar.start)
    indent = re.match(" *", text[_line_start(text, name.start) :])
    assert indent
    return "".join(f"{indent[0]}{comment}\n" for comment in _COMMENT.findall("".join(blanked)))


def _mapping_at(text: str, keys: tuple[str, ...]) -> _Node:
    node = _parse(text)
    for key in keys:
        if (index := node.index(key)) is None:
            raise NotEditableError
        node = node.pairs()[index][1]
        if not node.is_mapping:
            raise NotEditableError
    return node


def _parse(text: str) -> _Node:
    # No-break spaces indent, as `parse_yaml` has it. Each stands for one character still.
    open_nodes = [_Node(0, 0)]
    for event in YAML().parse(re.sub(r"(?m)(?:^|(?<=:))[ \xa0]+", _spaces, text)):
        if isinstance(event, CollectionEndEvent):
            node = open_nodes.pop()
            # A block's own end lies past the comments that follow it.
            node.end = event.end_mark.index if node.is_flow else node.children[-1].end
        elif isinstance(event, NodeEvent):
            node = _Node(event.start_mark.index, event.end_mark.index)
            open_nodes[-1].children.append(node)
            if isinstance(event, ScalarEvent):
                node.text = event.value
            elif isinstance(event, CollectionStartEvent):
                node.is_mapping = isinstance(event, MappingStartEvent)
                node.is_flow = bool(event.flow_style)
                open_nodes.append(node)
    return open_nodes[0].children[0]


def _spaces(match: re.Match[str]) -> str:
    return " " * len(match[0])


def _speller(text: str) -> Callable[[object], str]:
    """A file that a program wrote as JSON stays JSON."""
    return _json if re.match(r'\s*{\s*"', text) else _flow


def _json(value: object) -> str:
    return json.dumps(value, ensure_ascii=False)


def _flow(value: object) -> str:
    if isinstance(value, dict):
        return "{" + ", ".join(f"{_flow(key)}: {_flow(one)}" for key, one in value.items()) + "}"
    if isinstance(value, list):
        return "[" + ", ".join(map(_flow, value)) + "]"
    return value if isinstance(value, str) and _PLAIN.fullmatch(value) else _json(value)


def _block(key: str, value: object, indent: str) -> str:
    if not (isinstance(value, dict) and value):
        return f"{indent}{_flow(key)}: {_flow(value)}"
    lines = (_block(name, one, f"{indent}  ") for name, one in value.items())
    return "\n".join([f"{indent}{_flow(key)}:", *lines])


def _end_of_entry(text: str, at: int, indent: int) -> int:
    """Past the comments that are indented under the entry which ends at `at`."""
    at = _line_end(text, at)
    while deeper := re.compile(rf"\n {{{indent + 1},}}#.*").match(text, at):
        at = deeper.end()
    return at


def _line_start(text: str, at: int) -> int:
    return text.rfind("\n", 0, at) + 1


def _line_end(text: str, at: int) -> int:
    end = text.find("\n", at)
    return len(text) if end < 0 else end


def _column(text: str, at: int) -> int:
    return at - _line_start(text, at)
