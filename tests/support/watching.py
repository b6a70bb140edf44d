"""`pitwatch watch` in a process of its own, as a user runs it."""

import json
import subprocess
import sys
from pathlib import Path

from tests.support.rtsp import wait_for

LEFT_HALF = [[0, 0], [0.5, 0], [0.5, 1], [0, 1]]
INSIDE = (0.1, 0.3, 0.25, 0.8)  # a person in that zone


def camera_section(source, stops=None, **more):
    """A camera with one intrusion zone, named `left`."""
    zone = {"rule": "intrusion", "points": LEFT_HALF} | ({"stops": stops} if stops else {})
    return {"source": str(source), "zones": {"left": zone}} | more


def write_site(folder, model, cameras, **more):
    path = folder / "site.yaml"
    path.write_text(json.dumps({"model": str(model), "cameras": cameras} | more))
    return path


def read_events(path):
    """A line that is still being written is left out."""
    lines = path.read_text(encoding="utf-8").split("\n")[:-1] if path.exists() else []
    return [json.loads(line) for line in lines]


class WatchProcess:
    """Events go to `events.jsonl` in `folder`, and all that it prints to `watch.log`."""

    def __init__(self, folder, *arguments, env=None):
        self.events_path, self.log_path = folder / "events.jsonl", folder / "watch.log"
        command = [sys.executable, "-m", "pitwatch", "watch", *map(str, arguments)]
        with self.log_path.open("ab") as log:
            self.process = subprocess.Popen(
                [*command, "--events", self.events_path], stdout=log, stderr=log, env=env
            )

    def __enter__(self):
        return self

    def __exit__(self, *error):
        self.process.kill()
        self.process.wait()

    def events(self, **wanted):
        return [event for event in read_events(self.events_path) if wanted.items() <= event.items()]

    def wait_for(self, count=1, **wanted):
        def found():
            assert self.process.poll() is None, self.log_path.read_text()
            return self.events(**wanted)[count - 1 :]

        return wait_for(found, what=wanted)[0]

    def end(self, signal):
        self.process.send_signal(signal)
        return self.process.wait(40)

    def resources(self):
        """Resident memory in MB, threads, and open files."""
        proc = Path("/proc", str(self.process.pid))
        status = dict(line.split(":", 1) for line in (proc / "status").read_text().splitlines())
        memory = int(status["VmRSS"].split()[0]) / 1024
        return memory, int(status["Threads"]), len(list((proc / "fd").iterdir()))
