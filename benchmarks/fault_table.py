"""How soon each injected fault stops the simulated machine. Exits 1 if one is over its limit.

    python -m benchmarks.fault_table [--repeats 3] [--only WORD ...]

The walk test's frame is checked at its real interval, so a blind engine takes up to a minute a try.
"""

import argparse
import sys
import tempfile
from pathlib import Path

from benchmarks.common import print_markdown
from pitwatch.monitor.runtime.walk_tests import RECHECK_EVERY
from tests.support import fault_table as table
from tests.support.pit import Pit


def rows(pit, is_wanted, repeats):
    """The fault, what must happen, what did, and whether that will do."""
    for fault in table.STOPPING:
        if is_wanted(fault.name):
            limit = fault.within + fault.waits_for_recheck * RECHECK_EVERY
            times = [table.suffer(pit, fault) for _ in repeats]
            passed = all(0 < seconds <= limit for seconds in times)
            yield fault.name, f"stops within {limit:g} s", f"{max(times):.2f} s", passed
    for fault in table.BEFORE_START:
        if is_wanted(name := f"{fault.name} before start"):
            table.start_with(pit, fault)  # raises if there is a permit
            yield name, "no permit", "no permit", True
    for name, happening in table.HARMLESS.items():
        if is_wanted(name):
            ran_on = table.runs_through(pit, happening, seconds=5)
            yield name, "runs on", "ran on" if ran_on else "STOPPED", ran_on


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--repeats", type=int, default=3, help="of each fault that is timed")
    parser.add_argument("--only", nargs="+", default=[""], help="faults with one of these words")
    options = parser.parse_args()

    def is_wanted(name):
        return any(word in name for word in options.only)

    found = []
    with tempfile.TemporaryDirectory() as folder, Pit(Path(folder), RECHECK_EVERY) as pit:
        pit.walk()
        for row in rows(pit, is_wanted, range(options.repeats)):
            found.append(row)
            print(*row[:3], sep=", ", file=sys.stderr)
    header = ("Fault", "The machine", f"Measured, slowest of {options.repeats}")
    print_markdown(header, [row[:3] for row in found])
    sys.exit(0 if all(row[3] for row in found) else 1)


if __name__ == "__main__":
    main()
