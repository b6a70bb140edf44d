"""`pitwatch watch SITE`, with faults that cannot be made from outside ordered on standard input.

    python -m tests.support.faulty_monitor SITE.yaml RECHECK_SECONDS ENGINE_MANNER

Each line is `engine well|hung|raising|zeros|nan`, or `clock SECONDS` to step `time.time()`.
SIGUSR1 prints every thread's stack.
"""

import faulthandler
import os
import signal
import sys
import threading
import time

import numpy as np

from pitwatch import api
from pitwatch.cli import main
from pitwatch.monitor.runtime import walk_tests

orders = {"clock": "0"}


class FaultyEngine:
    def __init__(self, engine):
        self._engine, self.workers, self.prepare = engine, engine.workers, engine.prepare

    def __call__(self, image):
        while orders["engine"] == "hung":
            time.sleep(0.02)
        if orders["engine"] == "raising":
            raise RuntimeError("the accelerator has fallen off the bus")
        boxes, scores = self._engine(image)
        return boxes, scores * {"zeros": 0, "nan": np.nan}.get(orders["engine"], 1)


def open_faulty(*arguments, real=api.open_detector, **options):
    detector = real(*arguments, **options)
    detector.engine = FaultyEngine(detector.engine)
    return detector


def take_orders():
    while text := os.read(0, 4096).decode():
        orders.update(line.split() for line in text.splitlines())


if __name__ == "__main__":
    site, recheck, orders["engine"] = sys.argv[1:]
    walk_tests.RECHECK_EVERY = float(recheck)
    walk_tests.RETRY_EVERY = min(walk_tests.RETRY_EVERY, walk_tests.RECHECK_EVERY)
    faulthandler.register(signal.SIGUSR1)
    api.open_detector = open_faulty
    real_time_ns = time.time_ns
    time.time_ns = lambda: real_time_ns() + int(orders["clock"]) * 10**9
    time.time = lambda: time.time_ns() / 1e9
    threading.Thread(target=take_orders, daemon=True).start()
    main(["watch", site])
