"""The `web:` section: where the control-room page listens."""

import re
import socket
from typing import Annotated, Self

from pydantic import AfterValidator, StrictBool, model_validator

from pitwatch.monitor.site.records import Host, Port, is_loopback
from pitwatch.monitor.site.section import KeyProblem, Section, SitePath

DEFAULT_PORT = 8470

_EVERY_ADDRESS = ("0.0.0.0", "::")
_URL = re.compile(r"https?://(?:[a-z0-9.-]{1,253}|\[[0-9a-f:.]{2,45}\])(?::\d{1,5})?")


def is_page_url(url: str) -> bool:
    return bool(_URL.fullmatch(url))


def _check_url(url: str) -> str:
    url = url.lower().removesuffix("/")
    if not is_page_url(url):
        raise ValueError("must be an address with no path, as in https://north-belt.example:8470")
    # As a browser writes it in the Origin header.
    return url.removesuffix(":443" if url.startswith("https") else ":80")


class Web(Section):
    enabled: StrictBool = True
    host: Host = "127.0.0.1"
    port: Port | None = None
    url: Annotated[str, AfterValidator(_check_url)] | None = None  # as a proxy shows the page
    tls: StrictBool | None = None
    cert_file: SitePath | None = None
    key_file: SitePath | None = None

    @model_validator(mode="after")
    def _check_tls(self) -> Self:
        if self.cert_file and self.tls is False:
            raise KeyProblem("tls", problem="is false, but a certificate is named. Remove one")
        if not self.cert_file and (self.tls or self.key_file):
            raise ValueError("TLS needs a cert_file")
        if not (self.cert_file or self.tls is False or is_loopback(self.host)):
            raise KeyProblem(
                "host",
                problem="passwords and pictures would cross the network unencrypted. "
                "Add cert_file and key_file, or `tls: false` to accept that",
            )
        return self

    @property
    def is_local(self) -> bool:
        """Whether only this computer reaches the page, so that looking needs no login."""
        return is_loopback(self.host) and not self.url

    def address(self, port: int) -> str:
        host = socket.gethostname() if self.host in _EVERY_ADDRESS else self.host
        host = f"[{host}]" if ":" in host else host
        return self.url or f"{'https' if self.cert_file else 'http'}://{host}:{port}".lower()
