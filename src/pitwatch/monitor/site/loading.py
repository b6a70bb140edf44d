"""From a file, or from the command line, to a checked `Site`."""

import hashlib
import os
import re
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from pydantic import ValidationError
from ruamel.yaml.comments import CommentedMap, CommentedSeq, TaggedScalar
from ruamel.yaml.scalarbool import ScalarBoolean

from pitwatch.boxes import Size
from pitwatch.errors import InputError, suggest
from pitwatch.files import read_text, require_file
from pitwatch.monitor.site.origin import Keys, Origin
from pitwatch.monitor.site.schema import VARIABLE, Site
from pitwatch.monitor.site.section import KeyProblem, Section, UnknownKey
from pitwatch.monitor.site.zones import RULES
from pitwatch.yaml_files import MAX_BYTES, parse_yaml

# Only these are filled from the environment, since no message ever quotes their values.
SECRET_KEYS = ("source", "username", "password")

_NOT_A_MAPPING = "must hold keys and values, indented below it, each with a space after its colon"
_PROBLEMS = {
    "dict_type": _NOT_A_MAPPING,
    "model_type": _NOT_A_MAPPING,
    "model_attributes_type": _NOT_A_MAPPING,
    "float_type": "must be a plain number, such as 2 or 0.5, with no unit or quotes",
    "int_type": "must be a whole number, with no quotes",
    "bool_type": "must be true or false",
    "string_type": "must be text. Put it in quotes",
}


def is_site_file(argument: str) -> bool:
    """For the commands that take either a site file or a source."""
    return "://" not in argument and argument.lower().endswith((".yaml", ".yml"))


def load_site(path: Path, *, passwords: bool = True) -> Site:
    """Read and check a site file. With `passwords` false it needs no environment, and is
    good for all but opening cameras and the broker.
    """
    require_file(path, "site file")
    return parse_site(read_text(path, MAX_BYTES), path, passwords=passwords)


def parse_site(text: str, path: Path, *, passwords: bool = True) -> Site:
    """As `load_site`, for the text that `path` holds or is about to."""
    return parse_settings(Site, text, path, passwords=passwords)


def parse_settings[Top: Section](
    kind: type[Top], text: str, path: Path, *, passwords: bool = True
) -> Top:
    """Any file of sections that has a `state` folder, read as a site file is."""
    document = parse_yaml(text, path)
    if not isinstance(document, dict):
        remedy = "`pitwatch site init` writes an example" if kind is Site else "Write `key: value`"
        raise InputError(f"{path} holds no settings. {remedy}.")
    reader = _Reader(path, text, passwords)
    settings = reader.plain(document, ())
    if settings.get("state") is None:
        settings["state"] = f"{path.stem}.state"
    return _validate(kind, settings, reader.origin, path.absolute().parent, passwords)


def site_for_source(
    source: str,
    model: Path,
    zones: Sequence[str],
    *,
    classes: Sequence[str] | None = None,
    size: Size | None = None,
    conf: float | None = None,
    **camera_keys: object,
) -> Site:
    """One camera, named `camera`, with an intrusion zone for each "x,y x,y x,y"."""
    if not zones:
        raise InputError('Give a zone in fractions of the frame: --zone "0.1,0.5 0.6,0.5 0.6,1".')
    names = ["zone"] if len(zones) == 1 else [f"zone{n}" for n in range(1, len(zones) + 1)]
    rule = {"rule": "intrusion"} | ({"classes": classes} if classes else {})
    by_name = {name: rule | {"points": points} for name, points in zip(names, zones, strict=True)}
    camera = {"source": _fill(source, (), Origin()), "zones": by_name} | camera_keys
    settings = {"model": model, "size": size, "conf": conf, "cameras": {"camera": camera}}
    return _validate(Site, settings, Origin(), Path())


class _Reader:
    """Turns ruamel's types into plain ones, noting lines and filling in the environment."""

    def __init__(self, path: Path, text: str, passwords: bool) -> None:
        self._lines: dict[Keys, int] = {}
        self._text = re.split(r"\r\n?|\n", text)
        self._passwords = passwords
        self.origin = Origin(path, hashlib.sha256(text.encode()).hexdigest(), self._lines)

    def plain(self, value: Any, keys: Keys) -> Any:
        if isinstance(value, CommentedMap):
            return self._mapping(value, keys)
        if isinstance(value, CommentedSeq):
            for index in range(len(value)):
                self._note_line(value, index, (*keys, index))
            return [self.plain(item, (*keys, index)) for index, item in enumerate(value)]
        if isinstance(value, TaggedScalar):
            raise self.origin.error(keys, "a value that begins with ! must be in quotes")
        if keys[-1] == "password" and isinstance(value, int | float):
            raise self.origin.error(keys, "put it in quotes, or YAML reads 007 as the number 7")
        if isinstance(value, str) and keys[-1] in SECRET_KEYS and self._passwords:
            return _fill(value, keys, self.origin)
        return bool(value) if isinstance(value, ScalarBoolean) else value

    def _mapping(self, mapping: CommentedMap, keys: Keys) -> dict[str, Any]:
        plain = {}
        for key, value in mapping.items():
            name = self._as_typed(mapping, key)
            self._note_line(mapping, key, (*keys, name))
            if name in plain:
                raise self.origin.error((*keys, name), "this name is used twice")
            plain[name] = self.plain(value, (*keys, name))
        return plain

    def _as_typed(self, mapping: CommentedMap, key: object) -> str:
        """`01:` and `1.10:` are numbers to YAML, but a camera's name to its owner."""
        if isinstance(key, int | float) and (place := (mapping.lc.data or {}).get(key)):
            line, column = place[:2]
            return re.split("[:,}]", self._text[line][column:])[0].strip()
        return str(key)

    def _note_line(self, parent: CommentedMap | CommentedSeq, key: object, keys: Keys) -> None:
        # A key merged in with `<<` has no line of its own here.
        self._lines[keys] = (parent.lc.data or {}).get(key, [parent.lc.line])[0] + 1


def _fill(text: str, keys: Keys, origin: Origin) -> str:
    for name in VARIABLE.findall(text):
        if not os.environ.get(name):
            raise origin.error(
                keys, f"The environment variable {name} is not set. Set it where pitwatch runs"
            )
    return VARIABLE.sub(lambda match: os.environ[match[1]], text)


def _validate[Top: Section](
    kind: type[Top],
    settings: Mapping[str, Any],
    origin: Origin,
    folder: Path,
    passwords: bool = True,
) -> Top:
    context = {"origin": origin, "folder": folder, "passwords": passwords}
    try:
        return kind.model_validate(settings, context=context)
    except ValidationError as error:
        first = error.errors()[0]
    keys = list(first["loc"])
    if keys[2:3] == ["zones"] and len(keys) > 4 and keys[4] in RULES:
        del keys[4]  # pydantic's note of which kind of zone it tried
    cause = first.get("ctx", {}).get("error")
    if isinstance(cause, KeyProblem):
        keys += cause.keys
    problem = _problem(first, cause)
    if origin.path is None:
        option = "zone" if "points" in keys else [key for key in keys if isinstance(key, str)][-1]
        problem = f"{'SOURCE' if option == 'source' else f'--{option}'}: {problem}"
    raise origin.error(keys, problem, name_last=not isinstance(cause, UnknownKey))


def _problem(error: Mapping[str, Any], cause: Exception | None) -> str:
    kind, given = error["type"], error["input"]
    if kind == "missing":
        return f"needs the key '{error['loc'][-1]}'"
    if given is None:
        return "has no value. Give it one, or remove the key"
    if cause is not None:
        return str(cause)
    if kind == "literal_error":
        choices = re.findall(r"'([^']*)'", error["ctx"]["expected"])
        return f"unknown value. {suggest(str(given), choices)}"
    if kind == "too_short":
        return f"must hold at least {error['ctx']['min_length']}"
    if kind == "too_long":
        return f"holds more than the limit of {error['ctx']['max_length']}"
    return _PROBLEMS.get(kind) or re.sub(r"^\w+ should", "must", error["msg"])
