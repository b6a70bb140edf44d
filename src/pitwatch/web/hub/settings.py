"""What the hub is told: a hub file, a site file, or just a broker's address."""

from pathlib import Path

from pydantic import ValidationError

from pitwatch.errors import InputError
from pitwatch.files import read_text, require_file
from pitwatch.monitor.site import is_site_file, parse_site
from pitwatch.monitor.site.loading import parse_settings
from pitwatch.monitor.site.records import Mqtt
from pitwatch.monitor.site.section import Section, SitePath
from pitwatch.monitor.site.web import Web
from pitwatch.yaml_files import MAX_BYTES, parse_yaml


class HubSettings(Section):
    mqtt: Mqtt
    web: Web = Web()
    state: SitePath | None = None  # for accounts


def read_settings(argument: str) -> HubSettings:
    if not is_site_file(argument):
        return HubSettings(mqtt=_broker(argument))
    path = Path(argument)
    text, is_site = _read(path)
    if not is_site:
        return parse_settings(HubSettings, text, path)
    site = parse_site(text, path)
    if not site.mqtt:
        raise InputError(f"{path} names no broker. Add `mqtt:` to it.")
    return HubSettings(mqtt=site.mqtt, state=site.state)  # its `web:` is the monitor's


def state_folder(path: Path) -> Path:
    """Of a hub file or a site file. A state folder stands for itself."""
    if path.is_dir():
        if not (path.suffix == ".state" or (path / "lock").exists()):
            raise InputError(f"{path} is not a state folder. Give the site file.")
        return path
    text, is_site = _read(path)
    parsed = (
        parse_site(text, path, passwords=False)
        if is_site
        else parse_settings(HubSettings, text, path, passwords=False)
    )
    assert parsed.state, "a file always has a state folder"
    return parsed.state


def _read(path: Path) -> tuple[str, bool]:
    require_file(path, "file")
    text = read_text(path, MAX_BYTES)
    document = parse_yaml(text, path)
    return text, isinstance(document, dict) and ("cameras" in document or "model" in document)


def _broker(address: str) -> Mqtt:
    host, _, port = address.removeprefix("mqtt://").partition(":")
    try:
        return Mqtt.model_validate({"host": host} | ({"port": int(port)} if port else {}))
    except ValidationError, ValueError:
        raise InputError(
            "Give a broker as in 192.0.2.30:1883, or a file that ends in .yaml. "
            "A login and TLS go in the file's `mqtt:` section."
        ) from None
