"""YAML that people wrote: read within limits, with line numbers and comments kept."""

import re
from contextlib import suppress
from pathlib import Path
from typing import Any

import yaml
from ruamel.yaml import YAML
from ruamel.yaml.error import MarkedYAMLError, YAMLError
from ruamel.yaml.parser import RoundTripParser

from pitwatch.errors import InputError
from pitwatch.files import read_text

MAX_BYTES = 1 << 20
MAX_DEPTH = 20
MAX_VALUES = 200_000  # after aliases are expanded

_CHARACTERS_A_VALUE = 100  # long text counts for more, or aliases of it would be the bomb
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
    _look_ahead(text, path)
    loader = YAML()
    loader.Parser = _CountingParser
    loader.parser.tally = _Tally(path)
    loader.composer.warn_double_anchors = False  # valid YAML, and the warning quotes its lines
    try:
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


def _look_ahead(text: str, path: Path) -> None:
    """libyaml finds in a moment an excess that ruamel would take many seconds to reach.

    It reads an older YAML, so what it cannot read is for ruamel to judge.
    """
    tally = _Tally(path)
    with suppress(yaml.YAMLError, UnicodeError):
        for event in iter(yaml.CBaseLoader(text).get_event, None):
            tally.add(event)


class _Tally:
    """Counts values from either parser's events, so that an alias bomb is never built."""

    def __init__(self, path: Path) -> None:
        self._path = path
        self._values = 0
        self._open_collections: list[tuple[str | None, int]] = []
        self._anchored_values: dict[str | None, int] = {}

    def add(self, event: Any) -> None:
        match type(event).__name__:
            case "ScalarEvent":
                worth = 1 + len(event.value) // _CHARACTERS_A_VALUE
                self._anchored_values[event.anchor] = worth
                self._values += worth
            case "AliasEvent":
                self._values += self._anchored_values.get(event.anchor, 1)
            case "SequenceStartEvent" | "MappingStartEvent":
                self._open_collections.append((event.anchor, self._values))
                self._anchored_values[event.anchor] = MAX_VALUES  # an alias of itself never ends
                self._values += 1
            case "SequenceEndEvent" | "MappingEndEvent":
                anchor, values_before = self._open_collections.pop()
                self._anchored_values[anchor] = self._values - values_before
        if len(self._open_collections) > MAX_DEPTH or self._values > MAX_VALUES:
            raise InputError(
                f"{self._path}, line {event.start_mark.line + 1}: past the limit of {MAX_DEPTH} "
                f"levels of nesting or {MAX_VALUES:,} values, aliases included."
            )


class _CountingParser(RoundTripParser):
    tally: _Tally

    def get_event(self) -> Any:
        self.tally.add(event := super().get_event())
        return event
