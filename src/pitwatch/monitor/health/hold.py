"""How long something has been so."""


class Hold:
    """Times an unbroken run of checks in which a condition was true."""

    def __init__(self) -> None:
        self._since: float | None = None

    def lasted(self, condition: bool, now: float, seconds: float) -> bool:
        if not condition:
            self._since = None
            return False
        if self._since is None:
            self._since = now
        return now - self._since >= seconds - 1e-6  # frame times are rounded
