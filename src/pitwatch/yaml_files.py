"""YAML that people wrote: read within limits, with line numbers and comments kept."""

import re
from pathlib import Path
from typing import Any

from ruamel.yaml import YAML
from ruamel.yaml.error import MarkedYAMLError, YAMLError
from ruamel.yaml.events import AliasEvent, CollectionEndEvent, CollectionStartEvent, ScalarEvent

from pitwatch.errors import InputError
from pitwatch.files import read_text

MAX_BYTES = 1 << 20
MAX_DEPTH = 20
MAX_VALUES = 200_000  # after aliases are expanded

_INDENT_AND_KEY = re.compile(r"^[ \xa0-]*(?:[\w.-]+:[ \xa0]+)?", re.MULTILINE)
_HINTS = {
    "'\\t'": " Indent with spaces, not tabs.",
    "escape": " Put text that has backslashes in single quotes.",
    "undefined alias": " Put text that begins with * in quotes.",
    "another document": " Remove the '---' line.",
}
# ruamel lets these out for values such as `0x_`, `!!bool maybe` or a list of lists as a key.
_UNMARKED_ERRORS = (YAMLError, ValueError, LookupError, TypeError, OverflowError, AssertionError)


def read_yaml(path: Path) -> Any:
    """The document as ruamel's round-trip types, whose `lc` attribute gives line numbers."""
    return parse_yaml(read_text(path, MAX_BYTES), path)


def parse_yaml(text: str, path: Path) -> Any:
    """As `read_yaml`, for text that has already been read from `path`."""
    # Text pasted from a web page has no-break spaces, which YAML would take as part of a word.
    text = _INDENT_AND_KEY.sub(lambda start: start[0].replace("\xa0", " "), text)
    loader = YAML()
    loader.composer.warn_double_anchors = False  # valid YAML, and the warning quotes its lines
    try:
        _check_limits(text, path)
        return loader.load(text)
    except MarkedYAMLError as error:
        # The problem without ruamel's quotation of the line, which may hold a password.
        problem = str(error.problem).split(" with value ")[0].removeprefix("but ")
        problem = re.sub("undefined alias .*", "an undefined alias", problem)
        hint = next((hint for sign, hint in _HINTS.items() if sign in problem), "")
        line = error.problem_mark.line + 1
        raise InputError(f"{path}, line {line}: not valid YAML: {problem}.{hint}") from None
    except _UNMARKED_ERRORS:
        raise InputError(f"{path} is not valid YAML text.") from None


def _check_limits(text: str, path: Path) -> None:
    """Count values from the parser's events, so that an alias bomb is never built."""
    values = 0
    open_collections: list[tuple[str | None, int]] = []
    anchored_values: dict[str | None, int] = {}
    for event in YAML().parse(text):
        if isinstance(event, CollectionStartEvent):
            open_collections.append((event.anchor, values))
            anchored_values[event.anchor] = MAX_VALUES  # an alias of itself never ends
            values += 1
        elif isinstance(event, CollectionEndEvent):
            anchor, values_before = open_collections.pop()
            anchored_values[anchor] = values - values_before
        elif isinstance(event, AliasEvent):
            values += anchored_values.get(event.anchor, 1)
        elif isinstance(event, ScalarEvent):
            values += 1
        if len(open_collections) > MAX_DEPTH or values > MAX_VALUES:
            raise InputError(
                f"{path}, line {event.start_mark.line + 1}: past the limit of {MAX_DEPTH} levels "
                f"of nesting or {MAX_VALUES:,} values, aliases included."
            )
