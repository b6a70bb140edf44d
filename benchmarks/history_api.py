"""How fast the page's History answers with a million events: python -m benchmarks.history_api"""

import argparse
import statistics
import tempfile
from functools import partial
from pathlib import Path

from fastapi.testclient import TestClient

from benchmarks.common import print_markdown
from benchmarks.history import REPEATS, milliseconds
from pitwatch.monitor.records import History
from pitwatch.monitor.site.web import Web
from pitwatch.web.access import Access
from pitwatch.web.app import make_app
from pitwatch.web.routes import history
from tests.support.history import fill_store

REQUESTS = (
    "events",
    "events?before=500000",
    "events?camera=camera+3&rule=no_helmet",
    "events?severity=critical&since=200d&until=193d",
    "events?rule=no_helmet&zone=zone+0",
    "choices",
    "report?since=12h",
)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--keep", type=Path, help="make the store here, or use the one that is")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        folder = options.keep or Path(scratch)
        if not History(folder).exists():
            fill_store(folder, 1_000_000)
        app, rows = make_app(Access(Web(), None), [history.router(folder)]), []
        with TestClient(app, "http://127.0.0.1") as client:
            for request in REQUESTS:
                ask = partial(lambda path: client.get(path).raise_for_status(), f"/api/{request}")
                times = [milliseconds(ask) for _ in range(REPEATS)]
                rows.append((request, f"{statistics.median(times):.0f}", f"{max(times):.0f}"))
    print_markdown(("Request", "Median, ms", "Slowest, ms"), rows)


if __name__ == "__main__":
    main()
