"""What `kill -9` at random moments and a broker outage cost the records: python -m benchmarks.kills

It counts, and times nothing, so it may run beside other work.
"""

import argparse
import tempfile
from dataclasses import asdict
from pathlib import Path

from benchmarks.common import print_markdown
from tests.support.kills import kill_repeatedly


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--kills", type=int, default=100)
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        outcome = kill_repeatedly(Path(folder), options.kills, options.seed)
    rows = [(name.replace("_", " "), count) for name, count in asdict(outcome).items()]
    print_markdown(("What", "Count"), rows)


if __name__ == "__main__":
    main()
