"""Progress of long work, on stderr."""

import logging
import sys
import time
from collections.abc import Iterable, Iterator, Sized
from datetime import timedelta

log = logging.getLogger(__name__)

SECONDS_BETWEEN_LINES = 30.0


def track[Item](
    items: Iterable[Item], description: str, total: int | None = None
) -> Iterator[Item]:
    """Yield `items`, showing the time left: as a bar on a terminal, else as a line now and then.

    Nothing is shown unless pitwatch logs at INFO, as it does under the command line.
    """
    if total is None and isinstance(items, Sized):
        total = len(items)
    if log.isEnabledFor(logging.INFO) and sys.stderr.isatty():
        return _with_bar(items, description, total)
    return _with_lines(items, description, total)


def _with_bar[Item](items: Iterable[Item], description: str, total: int | None) -> Iterator[Item]:
    from rich.console import Console
    from rich.markup import escape
    from rich.progress import Progress

    with Progress(console=Console(stderr=True), transient=True, redirect_stdout=False) as bar:
        yield from bar.track(items, total=total, description=escape(description))


def _with_lines[Item](items: Iterable[Item], description: str, total: int | None) -> Iterator[Item]:
    started = last_line = time.monotonic()
    for done, item in enumerate(items, start=1):
        yield item
        now = time.monotonic()
        if now - last_line < SECONDS_BETWEEN_LINES:
            continue
        last_line = now
        if total:
            left = timedelta(seconds=round((now - started) / done * max(0, total - done)))
            log.info("%s: %d of %d, %s left", description, done, total, left)
        else:
            log.info("%s: %d", description, done)
