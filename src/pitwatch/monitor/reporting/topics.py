"""MQTT topics. A name is always exactly one level, whatever it holds."""

import re
from urllib.parse import quote, unquote


def topic(prefix: str, box: str, *levels: str) -> str:
    return "/".join([prefix, *map(escape, (box, *levels))])


def escape(name: str) -> str:
    """Letters of any script, digits, `_`, `-`, `.` and `~` stay; the rest is percent-encoded."""
    return re.sub(r"[^\w.~-]", lambda found: quote(found[0], safe=""), name)


def unescape(level: str) -> str:
    return unquote(level)
