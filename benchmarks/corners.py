"""Every command, the Python API and the HTTP API, on a small input and a large one, beside peers.

    python -m benchmarks.corners --peer PYTHON --prepare     # make the inputs
    python -m benchmarks.corners --peer PYTHON [ROW...]

A command is timed once, from its start to its end. A call or a request is the median of a few.
"""

import argparse
import sys
from pathlib import Path

from benchmarks.common import (
    PEER_SCRIPTS,
    PITWATCH,
    median_seconds,
    print_markdown,
    run_timed,
    shared_folder,
)
from benchmarks.corner_calls import CALLS
from benchmarks.corner_commands import COMMANDS
from benchmarks.corner_inputs import Inputs
from benchmarks.corner_site import SERVICES

COLUMNS = ("Small", "Large", "Input grows", "Time grows", "Peer, small", "Peer, large")
# A process starts with its parent's peak memory as its own, so it needs a small parent.
_PRINTING_PEAK = (
    "import os, sys; "
    "_, status, usage = os.wait4(os.posix_spawn(sys.argv[1], sys.argv[1:], os.environ), 0); "
    "print('', usage.ru_maxrss); sys.exit(status != 0)"
)


def cells(title, growth, ours, theirs=(), unit=1):
    def figures(seconds):
        shown = [f"{float(f'{one / unit:.3g}'):,g}" for one in seconds]
        return [*shown, "", ""][:2]

    grown = (f"{growth}x", f"{ours[1] / ours[0]:.1f}x") if len(ours) > 1 else ("", "")
    return title, *figures(ours), *grown, *figures(theirs)


def command_rows(names, inputs, chosen):
    for title, sizes, growth, ours, peer in (COMMANDS[name] for name in names):
        sizes = list(dict.fromkeys(sizes[chosen]))
        own, memory = measured((*PITWATCH, *ours(inputs, size)) for size in sizes)
        peers = sizes if peer and inputs.peer else ()
        theirs, their_memory = measured((inputs.peer, *peer(inputs, size)) for size in peers)
        yield *cells(title, growth, own, theirs), memory, their_memory


def measured(commands):
    """The seconds of each, and the peak megabytes of the last."""
    runs = [run_timed(sys.executable, "-S", "-c", _PRINTING_PEAK, *one) for one in commands]
    return [run.seconds for run in runs], int(runs[-1].output.split()[-1]) // 1024 if runs else ""


def call_rows(names, inputs, chosen):
    for name in names:
        title, sizes, growth, ours, peer = CALLS[name]
        own = [median_seconds(ours(inputs, size)) for size in sizes[chosen]]
        jobs = [peer(inputs, size) for size in sizes[chosen]] if inputs.peer else []
        yield cells(title, growth, own, peer_seconds(name, jobs, inputs), unit=0.001)


def peer_seconds(name, jobs, inputs):
    if all(map(callable, jobs)):
        return [median_seconds(job) for job in jobs]
    arguments = [argument for job in jobs for argument in (*job, "--")]
    output = run_timed(inputs.peer, PEER_SCRIPTS / "corners.py", name, *arguments).output
    return [float(line.split()[1]) for line in output.splitlines() if line.startswith("seconds")]


def service_rows(names, inputs, chosen):
    for name in names:
        results = [dict(SERVICES[name](inputs, scale)) for scale in (1, 10)[chosen]]
        for title in results[0]:
            yield cells(title, 10, [result[title] for result in results], unit=0.001)[:5]


def prepare(names, inputs, chosen):
    for name in names:
        if name in SERVICES:
            for scale in (1, 10)[chosen]:
                inputs.store(10_000 * scale)
            continue
        _, sizes, _, ours, peer = (COMMANDS | CALLS)[name]
        for side in (ours, peer) if peer and inputs.peer else (ours,):
            for size in sizes[chosen]:
                side(inputs, size)


def main():
    tables = {
        ("Call, ms", *COLUMNS): (CALLS, call_rows),
        ("With a site running, ms", *COLUMNS[:4]): (SERVICES, service_rows),
        ("Command, s", *COLUMNS, "Peak MB", "Peer's"): (COMMANDS, command_rows),
    }
    every = [*CALLS, *SERVICES, *COMMANDS]
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("rows", nargs="*", metavar="ROW", help=", ".join(every))
    parser.add_argument("--peer", type=Path, help="a python with ultralytics and supervision")
    parser.add_argument("--work", type=Path, default=Path("out/corners"))
    parser.add_argument("--prepare", action="store_true", help="only make the inputs")
    parser.add_argument("--small", action="store_true", help="leave out the large inputs")
    options = parser.parse_args()
    if unknown := set(options.rows) - set(every):
        parser.error(f"there is no row {min(unknown)}")
    inputs = Inputs(shared_folder(), options.work.resolve(), options.peer)
    wanted, chosen = options.rows or every, slice(1 if options.small else 2)
    if options.prepare:
        prepare(wanted, inputs, chosen)
        return
    for header, (known, rows_of) in tables.items():
        if names := [name for name in wanted if name in known]:
            print_markdown(header, rows_of(names, inputs, chosen))
            print()


if __name__ == "__main__":
    main()
