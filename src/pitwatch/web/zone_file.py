"""The zone editor's saving: one zone at a time, checked, reloaded, and undone if refused."""

import codecs
import threading
from collections.abc import Mapping
from dataclasses import dataclass
from functools import lru_cache, partial
from pathlib import Path
from typing import Any, get_args

from pydantic import TypeAdapter, ValidationError

from pitwatch.errors import InputError, PitwatchError, suggest
from pitwatch.files import read_text, write_bytes
from pitwatch.monitor.site import AnyZone, Site, parse_site
from pitwatch.monitor.site.machines import signal_names
from pitwatch.web.desk import Desk
from pitwatch.web.yaml_splice import NotEditableError, remove_key, set_key
from pitwatch.yaml_files import MAX_BYTES

Settings = dict[str, Any]

_CHANGED = "Someone else has changed the site file since you read it. Nothing was saved."
_SHARED = (
    "The site file shares this zone with other places, by an anchor or an alias. "
    "Change it in a text editor."
)
_SETTING = TypeAdapter(dict[str, str | float | list[str] | list[list[float]] | None])


@dataclass(frozen=True)
class Zones:
    revision: str
    is_running: bool  # false if the file has edits that the monitor has not loaded
    cameras: dict[str, dict[str, Settings]]  # each zone, with the keys that the file gives it
    rules: dict[str, Settings]  # each rule's keys and their defaults; null where it has none
    classes: list[str]
    machines: list[str]
    signals: list[str]


class ZoneFile:
    def __init__(self, path: Path, desk: Desk) -> None:
        self._path, self._desk = path, desk
        self._saving = threading.Lock()
        # A save reads the old text and the new twice each, and a large site is slow to parse.
        self._parse = lru_cache(maxsize=2)(partial(parse_site, path=path, passwords=False))

    def read(self) -> Zones:
        site, facts = self._parse(self._text()), self._desk.facts()
        return Zones(
            site.origin.sha256,
            site.origin.sha256 == facts.site_hash,
            {
                name: {key: _given(site, name, key) for key in camera.zones}
                for name, camera in site.cameras.items()
            },
            _rules(),
            list(facts.classes),
            list(site.machines),
            sorted(signal_names(site.machines)),
        )

    def change(
        self, revision: str, camera: str, name: str, zone: Settings | None, by: str
    ) -> Zones:
        with self._saving:
            text = self._text()
            site = self._parse(text)
            if site.origin.sha256 != revision:
                raise PitwatchError(_CHANGED)
            if camera not in site.cameras:
                raise InputError(f"There is no camera '{camera}'. {suggest(camera, site.cameras)}")
            old = _given(site, camera, name) if name in site.cameras[camera].zones else None
            if old is None and zone is None:
                raise InputError(f"Camera {camera} has no zone '{name}'.")
            if zone != old:
                self._install(text, self._edited(text, site, camera, name, old, zone))
                self._desk.note("zone_edited", f"by {by}: {_summary(old, zone)}", camera, name)
            return self.read()

    def _edited(
        self,
        text: str,
        site: Site,
        camera: str,
        name: str,
        old: Settings | None,
        new: Settings | None,
    ) -> str:
        try:
            _SETTING.validate_python(new or {}, strict=True)
        except ValidationError as error:
            key = ascii(error.errors()[0]["loc"][0])
            raise InputError(f"The zone's {key} must be a word, a number or a list.") from None
        has_zones = "zones" in site.cameras[camera].model_fields_set
        try:
            edited = _splice(text, ("cameras", camera, "zones"), name, old, new, has_zones)
        except NotEditableError:
            raise InputError(_SHARED) from None
        changed = self._parse(edited)
        changed.check_classes(self._desk.facts().classes)
        is_there = name in changed.cameras[camera].zones
        if is_there != (new is not None) or _rest(changed, camera, name) != _rest(
            site, camera, name
        ):
            raise InputError(_SHARED)
        return edited

    def _install(self, text: str, edited: str) -> None:
        """With the file's own line ends and byte-order mark, and through a symbolic link."""
        if self._text() != text:  # an editor was quicker
            raise PitwatchError(_CHANGED)
        target = self._path.resolve()
        before = target.read_bytes()
        mark = codecs.BOM_UTF8 if before.startswith(codecs.BOM_UTF8) else b""
        ends = b"\r\n" if b"\r\n" in before else b"\n"
        write_bytes(target, mark + edited.encode().replace(b"\n", ends))
        try:
            self._desk.reload()
        except PitwatchError:
            if self._text() == edited:
                write_bytes(target, before)
            raise

    def _text(self) -> str:
        return read_text(self._path, MAX_BYTES)


def _splice(
    text: str,
    zones: tuple[str, ...],
    name: str,
    old: Settings | None,
    new: Settings | None,
    has_zones: bool,
) -> str:
    if new is None:
        return remove_key(text, (*zones, name))
    if old is None:
        return (
            set_key(text, (*zones, name), new) if has_zones else set_key(text, zones, {name: new})
        )
    for key, value in new.items():
        if key not in old or value != old[key]:
            text = set_key(text, (*zones, name, key), value)
    for key in old.keys() - new.keys():
        text = remove_key(text, (*zones, name, key))
    return text


def _given(site: Site, camera: str, name: str) -> Settings:
    values = site.cameras[camera].zones[name].model_dump(mode="json")
    place = ("cameras", camera, "zones", name)
    return {key: value for key, value in values.items() if (*place, key) in site.origin.lines}


def _rest(site: Site, camera: str, name: str) -> Settings:
    """All of the site but one zone."""
    return site.model_dump(exclude={"cameras": {camera: {"zones": {name}}}})


def _rules() -> dict[str, Settings]:
    return {
        kind.model_fields["rule"].default: {
            key: None if field.is_required() else field.default
            for key, field in kind.model_fields.items()
            if key != "rule"
        }
        for kind in get_args(AnyZone)
    }


def _summary(old: Mapping[str, Any] | None, new: Mapping[str, Any] | None) -> str:
    if old is None or new is None:
        return f"{'removed' if new is None else 'added'} {old or new}"
    changed = [key for key in {**old, **new} if old.get(key) != new.get(key)]
    return "; ".join(
        f"{key} from {old.get(key, 'the default')} to {new.get(key, 'the default')}"
        for key in changed
    )
