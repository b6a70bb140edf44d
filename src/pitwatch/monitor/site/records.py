"""The `storage:`, `mqtt:` and `metrics:` sections. Paths are relative to the site file."""

import ipaddress
import re
import socket
from typing import Annotated, Literal, Self

from pydantic import AfterValidator, Field, SecretStr, StrictBool, model_validator

from pitwatch.monitor.site.section import Section, SitePath

MQTT_PORT, MQTT_TLS_PORT = 1883, 8883


def _check_host(host: str) -> str:
    is_name = re.fullmatch(r"(?:[\w-]{1,63}\.)*[\w-]{1,63}\.?", host, re.ASCII)
    # The resolver would take 192.0.2.030 for 192.0.2.24.
    if not is_name or re.fullmatch(r"[\d.]+", host):
        try:
            ipaddress.ip_address(host)
        except ValueError:
            raise ValueError(
                "must be only a name or an address, as in 192.0.2.30, with no leading zeros; "
                "the port has its own key"
            ) from None
    return host


def _check_prefix(prefix: str) -> str:
    if not re.fullmatch(r"[\w.-]+(?:/[\w.-]+)*", prefix):
        raise ValueError("must be words joined by '/', as in north-pit/pitwatch")
    return prefix


def is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host.lower() == "localhost"


Host = Annotated[str, Field(max_length=253), AfterValidator(_check_host)]
Port = Annotated[int, Field(strict=True, ge=1, le=65535)]
_Days = Annotated[float, Field(strict=True, gt=0, le=36500)]
_Gigabytes = Annotated[float, Field(strict=True, gt=0, le=1e6)]
_ClipSeconds = Annotated[float, Field(strict=True, ge=0, le=60)]


class Storage(Section):
    keep_days: _Days = 365.0
    keep_media_days: _Days = 30.0
    max_gb: _Gigabytes = 20.0
    min_free_gb: _Gigabytes | None = None  # by default 0.5, or a tenth of a smaller disk
    clip_before: _ClipSeconds = 5.0
    clip_after: _ClipSeconds = 5.0


class Mqtt(Section):
    host: Host
    port: Port | None = None
    box: Annotated[str, Field(min_length=1, max_length=100, default_factory=socket.gethostname)]
    prefix: Annotated[str, Field(max_length=200), AfterValidator(_check_prefix)] = "pitwatch"
    username: Annotated[str, Field(min_length=1, max_length=1000)] | None = None
    password: Annotated[SecretStr, Field(max_length=10_000)] | None = None
    tls: StrictBool | None = None
    ca_file: SitePath | None = None
    cert_file: SitePath | None = None
    key_file: SitePath | None = None
    version: Literal[5, "5", "3.1.1"] = 5

    @property
    def uses_tls(self) -> bool:
        if self.tls is not None:
            return self.tls
        return bool(self.ca_file or self.cert_file) or self.port == MQTT_TLS_PORT

    @property
    def broker_port(self) -> int:
        return self.port or (MQTT_TLS_PORT if self.uses_tls else MQTT_PORT)

    @model_validator(mode="after")
    def _check_credentials(self) -> Self:
        if self.password is not None and self.username is None:
            raise ValueError("a password needs a username")
        if self.key_file and not self.cert_file:
            raise ValueError("a key_file needs its cert_file")
        if self.tls is False and (self.ca_file or self.cert_file):
            raise ValueError("a certificate is named, but tls is false; remove one or the other")
        if self.password and self.tls is None and not (self.uses_tls or is_loopback(self.host)):
            raise ValueError(
                "the password would cross the network unencrypted; "
                "add `tls: true`, or `tls: false` to accept that"
            )
        return self


class Metrics(Section):
    host: Host = "127.0.0.1"
    port: Port = 9464
