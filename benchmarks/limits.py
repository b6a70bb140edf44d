"""How soon input past each limit is refused, under a memory cap: python -m benchmarks.limits"""

import tempfile
from pathlib import Path

from benchmarks.common import PITWATCH, print_markdown, run_timed
from tests.support.oversized import CASES, capped


def main():
    rows = []
    for name, write in CASES.items():
        with tempfile.TemporaryDirectory() as folder:
            arguments = write(Path(folder))
            timed = run_timed(*capped(*PITWATCH, *arguments), status=2)
        command = " ".join(word for word in arguments[:2] if isinstance(word, str))
        rows.append((name, f"`{command}`", f"{timed.seconds:.2f}"))
    print_markdown(("Input", "Command", "Seconds"), rows)


if __name__ == "__main__":
    main()
