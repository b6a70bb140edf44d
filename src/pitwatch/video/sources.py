"""Where video comes from: a camera's address, a USB device or a file. Passwords stay in here."""

import os
import re
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal
from urllib.parse import quote, unquote

from pitwatch.errors import InputError

Kind = Literal["rtsp", "http", "usb", "file"]
Transport = Literal["tcp", "udp"]
Decoder = Literal["cpu", "cuda", "qsv", "vaapi", "drm", "amf"]  # but for the first, FFmpeg's names

MAX_LENGTH = 1000
MAX_LOGIN_LENGTH = 127  # FFmpeg silently cuts an RTSP login that is longer, once escaped

_KINDS: dict[str, Kind] = {"rtsp": "rtsp", "rtsps": "rtsp", "http": "http", "https": "http"}
# The login runs to the last @, so a password needs no escaping.
_URL = re.compile(r"(?P<scheme>\w+)://(?:(?P<login>[^/:]*(?::.*)?)@)?(?P<place>.*)", re.DOTALL)
_PLACE = re.compile(r"(?:[\w.-]+|\[[0-9a-fA-F:.]+\])(?::(?P<port>\d{1,5}))?(?P<path>[/?].*)?")
_MISTYPED_URL = re.compile(r"(?i)(?:rtsp|http)s?\s*(?:[:;\uff1a]|//)|[^/]*:.*@|.*://")
_USB = re.compile(r"(?:usb:)?(?P<number>\d{1,3})|(?P<device>/dev/(?:video\d+|v4l/.+))")
# Some cameras take their password in the path or the query.
_SECRET_KEY = re.compile(r"(?:pass|pas|pwd?|psw|token|key|auth|secret|sig)\w*=", re.IGNORECASE)
_SECRET_TAIL = re.compile(f"({_SECRET_KEY.pattern}).*", re.IGNORECASE)
_EXAMPLE = "as in rtsp://user:password@192.0.2.20:554/stream"


@dataclass(frozen=True)
class Source:
    """Printing one never shows a password."""

    kind: Kind
    shown: str
    # What to give FFmpeg. A password such as a%40b has two readings: as typed, and unescaped.
    addresses: tuple[str, ...] = field(repr=False)

    def __str__(self) -> str:
        return self.shown

    @property
    def is_live(self) -> bool:
        return self.kind != "file"

    @property
    def uses_tls(self) -> bool:
        return self.shown.startswith(("rtsps://", "https://"))

    @property
    def path(self) -> Path:
        """Of a file or a USB device."""
        return Path(self.shown)


def parse_source(text: str, folder: Path = Path()) -> Source:
    """Read a source as the user typed it. A file counts from `folder`. Errors never quote it."""
    text = text.strip()
    if not 0 < len(text) <= MAX_LENGTH or not text.isprintable():
        raise InputError(
            f"A source must be one line of at most {MAX_LENGTH:,} characters: "
            f"a video file, a USB camera such as /dev/video0, or an address {_EXAMPLE}."
        )
    if url := _URL.fullmatch(text, endpos=_secret_start(text)):
        return _network_source(url["scheme"].lower(), url["login"], text[url.start("place") :])
    if usb := _USB.fullmatch(text):
        device = usb["device"] or f"/dev/video{int(usb['number'])}"
        return Source("usb", device, (device,))
    path = folder / os.path.expanduser(text)  # noqa: PTH111 (pathlib raises for an unknown ~user)
    if _MISTYPED_URL.match(text) and not os.path.exists(path):  # noqa: PTH110 (never raises)
        raise InputError(f"The source looks like a mistyped address. Write it {_EXAMPLE}.")
    return Source("file", str(path), (str(path),))


def _secret_start(text: str) -> int:
    """Where a password in the path or query begins, since an @ in that ends no login."""
    for secret in _SECRET_KEY.finditer(text):
        url = _URL.fullmatch(text, endpos=secret.end())
        if url and (place := _PLACE.fullmatch(url["place"])) and place["path"]:
            return secret.end()
    return len(text)


def _network_source(scheme: str, login: str | None, place: str) -> Source:
    if scheme not in _KINDS:
        raise InputError(f"A camera's address must start with {'://, '.join(_KINDS)}://.")
    parts = _PLACE.fullmatch(place)
    if not parts or not 0 < int(parts["port"] or 1) < 65536:
        raise InputError(f"The camera's address has no valid host and port. Write it {_EXAMPLE}.")
    shown = f"{scheme}://" + _SECRET_TAIL.sub(r"\1***", place)
    if not login:
        return Source(_KINDS[scheme], shown, (f"{scheme}://{place}",))
    readings = dict.fromkeys([login, unquote(login, errors="surrogateescape")])
    escaped = [quote(reading, safe=":", errors="surrogateescape") for reading in readings]
    addresses = [f"{scheme}://{one}@{place}" for one in escaped if len(one) <= MAX_LOGIN_LENGTH]
    if not addresses:
        raise InputError(
            f"The user name and password for {shown} are over the limit of {MAX_LOGIN_LENGTH} "
            "characters, where each symbol counts as three. Give the camera a shorter password."
        )
    return Source(_KINDS[scheme], shown, tuple(addresses))
