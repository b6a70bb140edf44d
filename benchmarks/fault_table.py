"""How soon each injected fault stops the simulated machine. Exits 1 if one is over its limit.

    python -m benchmarks.fault_table [--repeats 3]

The walk test's frame is checked at its real interval, so a blind engine takes up to a minute a try.
"""

import argparse
import sys
import tempfile
from pathlib import Path

from benchmarks.common import print_markdown
from pitwatch.monitor.runtime.walk_tests import RECHECK_EVERY
from tests.support.fault_table import HARMLESS, STOPPING, runs_through, suffer
from tests.support.pit import Pit


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--repeats", type=int, default=3)
    repeats = range(parser.parse_args().repeats)
    rows, passed = [], True
    with tempfile.TemporaryDirectory() as folder, Pit(Path(folder), RECHECK_EVERY) as pit:
        pit.walk()
        for fault in STOPPING:
            times = [suffer(pit, fault) for _ in repeats]
            if fault.within is None:
                rows.append((fault.name, "no permit", "no permit"))
            else:
                limit = fault.within + fault.waits_for_recheck * RECHECK_EVERY
                passed &= all(0 < seconds <= limit for seconds in times)
                rows.append((fault.name, f"{limit:g} s", f"{max(times):.2f} s"))
            print(*rows[-1], sep=", ", file=sys.stderr)
        for name, happening in HARMLESS.items():
            ran_on = all(runs_through(pit, happening, seconds=5) for _ in repeats)
            passed &= ran_on
            rows.append((name, "runs on", "ran on" if ran_on else "STOPPED"))
    print_markdown(("Fault", "Limit", f"Slowest of {len(repeats)}"), rows)
    sys.exit(0 if passed else 1)


if __name__ == "__main__":
    main()
