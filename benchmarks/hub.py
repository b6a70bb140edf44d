"""Does the hub keep up with 100 boxes of 16 cameras? python -m benchmarks.hub

Each box sends all 18 of its retained messages every second, where a real one sends two every five
seconds. Five times a second one box stops its machine, which is timed until `/api/room` shows it.
"""

import argparse
import json
import os
import subprocess
import tempfile
import threading
import time
from contextlib import ExitStack
from itertools import count
from pathlib import Path

import numpy as np

from benchmarks.common import PITWATCH, print_markdown
from pitwatch.monitor.reporting import make_client
from pitwatch.monitor.site.records import Mqtt
from tests.support.boxes import box_messages
from tests.support.broker import Broker
from tests.support.control_room import client, page_address


def publish(publisher, boxes, stopped, done):
    """Notes in `stopped` when each stop was sent, by the name of its zone."""
    calm = [box_messages(f"box {number}") for number in range(boxes)]
    began = time.monotonic()
    for turn in count():
        if done.wait(began + turn / boxes - time.monotonic()):
            return
        messages = calm[turn % boxes]
        if turn % (boxes // 5 + 1) == 0:
            messages = box_messages(f"box {turn % boxes}", alarm=f"zone {turn}")
            stopped[f"zone {turn}"] = time.monotonic()
        for topic, payload in messages.items():
            publisher.publish(topic, payload, retain=True)


def cpu_seconds(process):
    fields = Path(f"/proc/{process.pid}/stat").read_text().split()
    return (int(fields[13]) + int(fields[14])) / os.sysconf("SC_CLK_TCK")


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--boxes", type=int, default=100)
    parser.add_argument("--seconds", type=float, default=30)
    options = parser.parse_args()
    stopped, shown, done = {}, {}, threading.Event()
    with ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        broker = stack.enter_context(Broker(folder))
        log = stack.enter_context((folder / "hub.log").open("w"))
        command = [*PITWATCH, "hub", f"127.0.0.1:{broker.port}"]
        hub = stack.enter_context(subprocess.Popen(command, stderr=log))
        stack.callback(hub.terminate)
        page = stack.enter_context(client(page_address(folder / "hub.log")))
        page.get("/api/room")
        publisher = make_client(Mqtt(host="127.0.0.1"), "boxes")
        publisher.connect("127.0.0.1", broker.port)
        publisher.loop_start()
        sender = threading.Thread(target=publish, args=(publisher, options.boxes, stopped, done))
        began, cpu_before = time.monotonic(), cpu_seconds(hub)
        sender.start()
        stack.callback(done.set)
        while (now := time.monotonic()) < began + options.seconds + 1:
            if now > began + options.seconds:
                done.set()
            room = json.loads(page.get("/api/room").content)
            for group in room["alarms"]:
                shown.setdefault(group["alarms"][0]["zone"], time.monotonic())
            time.sleep(0.1)
        cpu = (cpu_seconds(hub) - cpu_before) / (time.monotonic() - began)
    delays = [1000 * (shown[zone] - at) for zone, at in stopped.items() if zone in shown]
    cameras = sum(len(box["cameras"]) for box in room["boxes"] if not box["lost"])
    figures = [f"{one:.0f} ms" for one in np.percentile(delays, [50, 100])]
    print_markdown(
        ["Cameras shown", "Alarms shown", "Median delay", "Worst", "The hub's CPU"],
        [[cameras, f"{len(delays)} of {len(stopped)}", *figures, f"{cpu:.0%} of a core"]],
    )


if __name__ == "__main__":
    main()
