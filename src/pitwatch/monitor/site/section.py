"""What every part of the site file has in common."""

import re
from pathlib import Path
from typing import Annotated

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    ValidationInfo,
    model_validator,
)

from pitwatch.errors import suggest

MAX_NAME = 64


class KeyProblem(ValueError):  # noqa: N818
    """A mistake in one key, or list item, somewhere below the section that noticed it."""

    def __init__(self, *keys: str | int, problem: str) -> None:
        super().__init__(problem)
        self.keys = keys


class UnknownKey(KeyProblem):
    """With a space left out or a comma put in, YAML makes a key of a password: do not quote it."""

    def __init__(self, key: str, value: object, choices: list[str]) -> None:
        if re.fullmatch(r"[\w -]{1,64}", key) and value is not None:
            problem = f"unknown key '{key}'. {suggest(key, choices)}"
        else:
            problem = (
                "unknown key, or one with no value. Write `key: value` with a plain colon and a "
                f"space, and put text with a comma in quotes. {suggest(key, choices)}"
            )
        super().__init__(key, problem=problem)


class Section(BaseModel):
    """A mapping in the site file. Unknown keys are refused, and errors never quote a value."""

    model_config = ConfigDict(
        extra="forbid",
        frozen=True,
        allow_inf_nan=False,
        hide_input_in_errors=True,
        coerce_numbers_to_str=True,
        defer_build=True,
    )

    @model_validator(mode="before")
    @classmethod
    def _refuse_unknown_keys(cls, given: object) -> object:
        """First, so that a misspelt key is reported as that and not as a missing one."""
        known = [field.alias or name for name, field in cls.model_fields.items()]
        for key, value in given.items() if isinstance(given, dict) else ():
            if key not in known:
                raise UnknownKey(str(key), value, known)
        return given


def _check_name(name: str) -> str:
    if not 0 < len(name) <= MAX_NAME or not name.isprintable() or name != name.strip():
        raise ValueError(
            f"a name must be 1 to {MAX_NAME} printable characters, with no space at either end"
        )
    return name


def _refuse_no_path(given: object) -> object:
    if not isinstance(given, str | Path) or not given or "\0" in str(given):
        raise ValueError("must be a path")
    return given


def beside_site_file(path: Path, info: ValidationInfo) -> Path:
    folder: Path = (info.context or {}).get("folder", Path())
    return folder / (Path.home() / path.relative_to("~") if path.parts[:1] == ("~",) else path)


Name = Annotated[str, AfterValidator(_check_name)]

# A relative path is relative to the site file.
SitePath = Annotated[Path, BeforeValidator(_refuse_no_path), AfterValidator(beside_site_file)]
