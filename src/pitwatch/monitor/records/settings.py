"""What the records need to know of the running site. A reload replaces it."""

from dataclasses import dataclass

from pitwatch.monitor.site.records import Storage


@dataclass(frozen=True, kw_only=True)
class Settings:
    storage: Storage
    model_hash: str
    site_hash: str
    cameras: tuple[str, ...]
    machines: tuple[str, ...]
    sending: bool  # to a broker, so events are kept until it has them
