"""A whole site on loopback: two RTSP cameras, a monitor process, a simulated PLC and a broker."""

import json
import signal
import subprocess
import sys
import threading
import time
from contextlib import ExitStack, suppress
from pathlib import Path

from pitwatch.errors import InputError, PitwatchError
from pitwatch.monitor.health import View
from pitwatch.monitor.interlock.places import Place
from pitwatch.monitor.plant.simulator import SimulatedPlc
from pitwatch.monitor.runtime.control_socket import ask_monitor
from pitwatch.monitor.runtime.walk_files import frame_name
from pitwatch.monitor.site.machines import Endpoint, Machine
from tests.support.blob_model import write_blob_model
from tests.support.broker import Broker
from tests.support.cable import Cable
from tests.support.clips import scene_clip
from tests.support.rtsp import LOOPBACK, RtspServer, wait_for
from tests.support.watching import INSIDE, camera_section, write_site

NEARBY = (0.7, 0.3, 0.85, 0.8)  # a person in the warning zone
WIRING = {"permit_coil": 0, "heartbeat_register": 0, "reset_input": 0}
LAMPS = {"horn_coil": 1, "beacon_coil": 2, "bypass_coil": 3}
SEEDS = {"tail": 0, "head": 1}


def view(camera, person=None):
    return scene_clip(person, seconds=12, seed=SEEDS[camera])


class Pit:
    """`with Pit(folder) as pit`. Both cameras guard the one machine, `pit.belt`."""

    def __init__(self, folder, recheck_every):
        self.folder, self.recheck_every = folder, recheck_every
        self.state = folder / "site.state"
        self.events, self.log, self.process = [], [], None
        self._engine = "well"

    def __enter__(self):
        with ExitStack() as stack:
            self.broker = stack.enter_context(Broker(self.folder / "broker"))
            server = stack.enter_context(RtspServer(self.folder))
            self.cameras = {name: server.camera(name, view(name)) for name in SEEDS}
            self.tail = self.cameras["tail"]
            self.tail_cable = stack.enter_context(Cable(server.port))
            machines = {"conveyor": Machine(modbus=LOOPBACK, **WIRING, **LAMPS)}
            plc = stack.enter_context(SimulatedPlc(machines, Endpoint(LOOPBACK, 0), warning=0))
            self.belt = plc.machines["conveyor"]
            self.plc_cable = stack.enter_context(Cable(plc.endpoint.port))
            self.site = self._write_site()
            stack.callback(self.kill_monitor)
            self.start_monitor()
            self._stack = stack.pop_all()
        return self

    def __exit__(self, *error):
        self._stack.close()

    def _write_site(self):
        tail = camera_section(f"rtsp://{LOOPBACK}:{self.tail_cable.port}/tail", "conveyor")
        tail["zones"]["walkway"] = {
            "rule": "intrusion",
            "points": [[0.6, 0], [1, 0], [1, 1], [0.6, 1]],
            "clear_after": 0.2,
        }
        return write_site(
            self.folder,
            write_blob_model(self.folder / "blob.onnx"),
            {"tail": tail, "head": camera_section(self.cameras["head"].url, "conveyor")},
            machines={"conveyor": {"modbus": f"{LOOPBACK}:{self.plc_cable.port}"} | WIRING | LAMPS},
            mqtt={"host": LOOPBACK, "port": self.broker.port, "box": "pit"},
            web={"enabled": False},
        )

    def start_monitor(self):
        """It prints to pipes, which still work when its disk is full."""
        arguments = [self.site, str(self.recheck_every), self._engine]
        self.process = subprocess.Popen(
            [sys.executable, "-m", "tests.support.faulty_monitor", *arguments],
            cwd=Path(__file__).parents[2],
            **dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE),
            text=True,
        )
        self._readers = [
            threading.Thread(target=kept.extend, args=[lines], daemon=True)
            for kept, lines in (
                (self.events, map(json.loads, self.process.stdout)),
                (self.log, self.process.stderr),
            )
        ]
        for reader in self._readers:
            reader.start()
        self.wait_for(self.status, "the monitor to start")

    def kill_monitor(self):
        if self.process:
            self.process.kill()
            for reader in self._readers:
                reader.join()
            self.process.__exit__(None, None, None)
            self.process = None

    def order(self, line):
        print(line, file=self.process.stdin, flush=True)

    def set_engine(self, manner):
        self._engine = manner
        if self.process:
            self.order(f"engine {manner}")

    def put_right(self):
        """Undo every fault. It resets nothing."""
        self.tail_cable.mend()
        self.plc_cable.mend()
        self.show()
        self.set_engine("well")
        if not self.broker.process:
            self.broker.start()
        if self.process:
            self.process.send_signal(signal.SIGCONT)
        else:
            self.start_monitor()
        if not self._is_walked():
            self.walk()

    def _retime(self):
        """A camera that was late when the monitor died stays so until a fitter has looked."""
        notes = [event["rule"] for event in self.events if event["rule"].startswith("timing_")]
        if notes[-1:] == ["timing_in_doubt"]:
            with suppress(InputError):  # it is still offline
                ask_monitor(self.state, "accept_timing", camera="tail", by="a fitter")

    def status(self):
        assert self.process.poll() is None, "".join(self.log)
        try:
            return ask_monitor(self.state, "status", timeout=30)
        except InputError:  # it is not listening yet
            return None
        except PitwatchError:
            self.process.send_signal(signal.SIGUSR1)
            time.sleep(1)
            raise AssertionError(f"the monitor hangs\n{''.join(self.log[-300:])}") from None

    def obstacles(self):
        return "; ".join(self.status()["machines"]["conveyor"]["obstacles"])

    def wait_for(self, condition, what, timeout=60):
        try:
            return wait_for(condition, timeout, what)
        except AssertionError as error:
            raise AssertionError(self.explain(error)) from None

    def explain(self, failure):
        return f"{failure}\n{''.join(self.log[-25:])}"

    def wait_for_event(self, since, **wanted):
        def found():
            return [event for event in self.events[since:] if wanted.items() <= event.items()]

        return self.wait_for(found, wanted)[0]

    def show(self, person=None):
        for name, camera in self.cameras.items():
            camera.play(view(name, person))

    def walk(self):
        """Walk both stop zones, and leave once that is on disk."""
        self.show(INSIDE)
        self.wait_for(self._is_walked, "the walk tests")
        self.show()

    def _is_walked(self):
        def saved():
            with suppress(OSError, ValueError):
                return [View.from_bytes(path.read_bytes()) for path in self.state.glob("*/*.view")]

        frames = [self.state / frame_name(Place(camera, "left")) for camera in self.cameras]
        return all(map(Path.exists, frames)) and len(saved() or ()) == len(frames)

    def run_belt(self):
        """Reset and start, as an operator would."""

        def is_running():
            self._retime()
            if not self.belt.permit and not self.obstacles():
                self.belt.press_reset(0.1)
                time.sleep(0.2)
            self.belt.press_start()
            time.sleep(0.03)
            return self.belt.running

        self.wait_for(is_running, "the belt to run")
