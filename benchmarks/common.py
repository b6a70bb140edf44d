"""What the benchmarks share: the public data, and running a program under a stopwatch."""

import json
import os
import shutil
import statistics
import subprocess
import sys
import time
from dataclasses import dataclass
from itertools import chain
from pathlib import Path

PITWATCH = (sys.executable, "-m", "pitwatch")
PEER_SCRIPTS = Path(__file__).parent / "peer"
# The peer must neither call out nor install anything while it is timed.
PEER_ENVIRONMENT = {"YOLO_OFFLINE": "true", "YOLO_AUTOINSTALL": "false"}


def shared_folder():
    folder = Path(os.environ.get("PITWATCH_TEST_DATA", ""))
    if not (folder / "weights").is_dir():
        sys.exit("Set PITWATCH_TEST_DATA to the folder that holds data/ and weights/.")
    return folder.resolve()


@dataclass(frozen=True)
class Timed:
    seconds: float
    cpu_seconds: float
    peak_megabytes: float
    lines: list  # of stdout, each after the seconds at which it came

    @property
    def output(self):
        return "".join(line for _, line in self.lines)


def run_timed(*command, cwd=None, status=0):
    """Run a program to its end; its stderr is shown, its stdout kept. It must give `status`."""
    started = time.monotonic()
    with subprocess.Popen(
        [str(part) for part in command],
        stdout=subprocess.PIPE,
        text=True,
        cwd=cwd,
        env=os.environ | PEER_ENVIRONMENT,
    ) as process:
        lines = [(time.monotonic() - started, line) for line in process.stdout]
        _, ending, usage = os.wait4(process.pid, 0)
    cpu_seconds = usage.ru_utime + usage.ru_stime
    timed = Timed(time.monotonic() - started, cpu_seconds, usage.ru_maxrss / 1024, lines)
    if os.waitstatus_to_exitcode(ending) != status:
        sys.exit(f"{timed.output}\nFailed: {' '.join(map(str, command))}")
    return timed


def median_seconds(call, most=25):
    """Of as many calls as begin within a third of a second."""
    times = []
    while len(times) < most and sum(times) < 1 / 3:
        started = time.perf_counter()
        call()
        times.append(time.perf_counter() - started)
    return statistics.median(times)


def evaluate(model, data, *options):
    command = (*PITWATCH, "eval", model, "--data", data, "--json", *options)
    return json.loads(run_timed(*command).output)


def print_markdown(header, rows):
    for row in chain([header, ["---"] * len(header)], rows):
        print("| " + " | ".join(map(str, row)) + " |", flush=True)


def add_peer_option(parser):
    parser.add_argument(
        "--peer", type=Path, required=True, help="the python of an environment with ultralytics"
    )


def two_class_copy(ppe, folder):
    """The peer cannot pick classes by name, and writes caches beside the labels."""
    new_ids = {"3": "0", "0": "1"}  # person and helmet
    for part in ("train", "valid"):
        shutil.copytree(ppe / part / "images", folder / part / "images", dirs_exist_ok=True)
        (folder / part / "labels").mkdir(exist_ok=True)
        for labels in (ppe / part / "labels").glob("*.txt"):
            rows = [line.split() for line in labels.read_text().splitlines() if line.strip()]
            kept = [" ".join([new_ids[row[0]], *row[1:]]) for row in rows if row[0] in new_ids]
            (folder / part / "labels" / labels.name).write_text("\n".join(kept))
    described = folder / "data.yaml"
    described.write_text("train: train/images\nval: valid/images\nnames: [person, helmet]\n")
    return described
