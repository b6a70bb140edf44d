"""How fast the store answers with a million events: python -m benchmarks.history"""

import argparse
import statistics
import tempfile
import time
from pathlib import Path

from benchmarks.common import print_markdown
from pitwatch.monitor.records import Filter, History
from pitwatch.monitor.records.schema import STORE_NAME
from pitwatch.monitor.records.times import DAY, HOUR
from tests.support.history import fill_store

REPEATS = 9


def questions(history, count):
    now = time.time()

    def page(before=None, **wanted):
        return lambda: [one.to_json() for one in history.find(Filter(**wanted), 100, before)]

    return {
        "The newest page": page(),
        "A page from the middle": page(count // 2),
        "One camera and rule": page(camera="camera 3", rule="no_helmet"),
        "Critical ones, in one week long ago": page(
            severity="critical", since=now - 200 * DAY, until=now - 193 * DAY
        ),
        "Common names that never meet": page(rule="no_helmet", zone="zone 0"),
        "Marked ones, of which there are none": page(marked=True),
        "The names for the filter menus": history.choices,
        "The report of a 12-hour shift": lambda: history.report(now - 12 * HOUR, now).to_json(),
        "The report of 30 days": lambda: history.report(now - 30 * DAY, now).to_json(),
    }


def milliseconds(ask):
    began = time.perf_counter()
    ask()
    return 1000 * (time.perf_counter() - began)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--events", type=int, default=1_000_000)
    parser.add_argument("--keep", type=Path, help="make the store here, or use the one that is")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        history = History(options.keep or Path(scratch))
        if not history.exists():
            fill_store(history.folder, options.events)
        count, size = history.find(limit=1)[0].id, (history.folder / STORE_NAME).stat().st_size
        print(f"{count:,} events in {size / 1e6:.0f} MB")
        rows = []
        for name, ask in questions(history, count).items():
            times = [milliseconds(ask) for _ in range(REPEATS)]
            rows.append((name, f"{statistics.median(times):.1f}", f"{max(times):.1f}"))
    print_markdown(("Question", "Median, ms", "Slowest, ms"), rows)


if __name__ == "__main__":
    main()
