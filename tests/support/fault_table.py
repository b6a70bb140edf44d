"""The faults of the manual's table, each as a way to cause it in a `Pit`."""

import itertools
import resource
import signal
import time
from collections.abc import Callable
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cache, partial

import numpy as np
import pytest

from pitwatch.errors import PitwatchError
from pitwatch.monitor.runtime.control_socket import ask_monitor
from tests.support.broker import Subscriber
from tests.support.clips import encode_clip, scene_images
from tests.support.pit import NEARBY, view
from tests.support.roadway import SensorNoise, glow
from tests.support.watching import INSIDE


@dataclass(frozen=True)
class Fault:
    name: str
    cause: Callable  # takes the pit, and returns the time at which the fault began
    sign: str | None  # what the monitor then gives as an obstacle to a reset
    within: float = 2.0  # seconds to stop the machine
    waits_for_recheck: bool = False  # of the walk test's frame, on top of `within`


def showing(clips, pit):
    """`clips` gives, by camera, what it shows in place of its own empty view."""
    for name, clip in clips().items():
        pit.cameras[name].play(clip)
    return pit.wait_for(lambda: pit.tail.switched_at, "the picture to change")


@cache
def _frozen():
    return {"tail": encode_clip(itertools.repeat(next(scene_images()), 120))}


@cache
def _covered():
    """A rag over the lens: nothing but a dim glow and the sensor's noise."""
    size = view("tail").size
    rag, noise = 50 + 20 * glow(size, 0.4, 0.4, 0.6), SensorNoise(size[::-1], sigma=3)
    return {"tail": encode_clip(np.dstack([noise.add_to(rag)] * 3) for _ in range(120))}


person = partial(showing, lambda: {"tail": view("tail", INSIDE)})
covered = partial(showing, _covered)
swapped = partial(showing, lambda: {"tail": view("head"), "head": view("tail")})
frozen = partial(showing, _frozen)


def timed(act):
    def cause(pit):
        began = time.monotonic()
        act(pit)
        return began

    return cause


def engine(manner):
    return timed(lambda pit: pit.set_engine(manner))


# With a cable cut, no end of the stream is ever announced.
camera_lost = timed(lambda pit: pit.tail_cable.cut())
camera_late = timed(lambda pit: pit.tail_cable.slow(4))
plc_link_cut = timed(lambda pit: pit.plc_cable.cut())
killed = timed(lambda pit: pit.kill_monitor())
suspended = timed(lambda pit: pit.process.send_signal(signal.SIGSTOP))


@timed
def state_damaged(pit):
    """A power cut leaves the second half of every file in the state folder as zeros."""
    pit.kill_monitor()
    for path in filter(lambda path: path.is_file(), pit.state.rglob("*")):
        data = path.read_bytes()
        path.write_bytes(data[: len(data) // 2].ljust(len(data), b"\0"))
    pit.start_monitor()


STOPPING = [
    Fault("person in the zone", person, "is occupied"),
    Fault("camera lost", camera_lost, "offline"),
    Fault("camera late", camera_late, "late"),
    Fault("camera covered", covered, "covered"),
    Fault("inference hung", engine("hung"), "slow"),
    Fault("inference raising", engine("raising"), "detector"),
    Fault("engine gives NaN", engine("nan"), "detector"),
    Fault("process killed", killed, None),
    Fault("process suspended", suspended, None),
    Fault("PLC link cut and restored", plc_link_cut, "the PLC at"),
    Fault("state files damaged", state_damaged, "needs a walk test"),
    Fault("picture frozen", frozen, "frozen", within=3),
    Fault("two cameras swapped", swapped, "moved", within=10),
    Fault("engine gives zeros", engine("zeros"), "finds nobody", waits_for_recheck=True),
]
BEFORE_START = [
    fault for fault in STOPPING if "camera" in fault.name or fault.name == "engine gives zeros"
]


class Operator:
    """An impatient one, who keeps pressing buttons and must get nowhere."""

    def __init__(self, pit):
        self._pit, self._permits = pit, pit.belt.permits_given

    def tries_until(self, condition, what, reset):
        belt = self._pit.belt

        def attempt():
            if reset:
                belt.press_reset(0.08)
            belt.press_start()
            time.sleep(0.16)
            assert not belt.running, "the machine started again"
            assert belt.permits_given == self._permits, "it got a permit"
            return condition()

        self._pit.wait_for(attempt, what)

    def tries_all_ways(self, sign):
        """Until the monitor has named the fault, and then at its keyboard too."""
        pit = self._pit
        if sign:
            self.tries_until(lambda: sign in pit.obstacles(), repr(sign), reset=True)
            with pytest.raises(PitwatchError, match="was not reset"):
                ask_monitor(pit.state, "reset", machine="conveyor", by="an impatient operator")
        self.tries_until(lambda: True, "one more try", reset=True)


def suffer(pit, fault):
    """Seconds from the fault to the machine's stop; negative if something else stopped it first.

    No reset may succeed while the fault stands, and no permit may come without one afterwards.
    """
    belt = pit.belt
    pit.run_belt()
    operator = Operator(pit)
    began = fault.cause(pit)
    pit.wait_for(lambda: not belt.running, "the machine to stop", 60 + pit.recheck_every)
    seconds = belt.stopped_at - began
    operator.tries_all_ways(fault.sign)
    pit.put_right()
    operator.tries_until(lambda: not belt.permit and not pit.obstacles(), "all clear", reset=False)
    operator.tries_until(lambda: True, "one more try", reset=False)
    return seconds


def start_with(pit, fault):
    """The fault comes while the monitor is down. From its start on, no reset may succeed."""
    pit.kill_monitor()
    operator = Operator(pit)
    fault.cause(pit)
    pit.start_monitor()
    pit.wait_for(lambda: not pit.belt.permit, "the permit to be written off")
    operator.tries_all_ways(fault.sign)
    pit.put_right()


@contextmanager
def broker_down(pit):
    """What happened meanwhile must reach the broker when it is back."""
    with Subscriber(pit.broker, "pitwatch/pit/events") as heard:
        pit.broker.stop()
        since = len(heard.messages)
        yield
        pit.broker.start()
        pit.wait_for(
            lambda: any(event["zone"] == "walkway" for event in heard.payloads("#")[since:]),
            "the alarm to reach the broker",
        )


@contextmanager
def disk_full(pit):
    """The kernel fails every write that the monitor makes to a file."""
    limit = resource.RLIMIT_FSIZE
    before = resource.prlimit(pit.process.pid, limit)
    resource.prlimit(pit.process.pid, limit, (0, before[1]))
    try:
        yield
        pit.wait_for(lambda: pit.status()["faults"], "an alarm for the disk")
    finally:
        resource.prlimit(pit.process.pid, limit, before)


@contextmanager
def clock_stepped(seconds, pit):
    pit.order(f"clock {seconds}")
    yield
    pit.order("clock 0")


HARMLESS = {
    "broker down": broker_down,
    "disk full": disk_full,
    "wall clock stepped a day forward, and back": partial(clock_stepped, 86400),
    "wall clock stepped a day back, and forward": partial(clock_stepped, -86400),
}


def runs_through(pit, happening, seconds=2.0):
    """Whether the machine ran on, while an alarm in the warning zone came and went."""
    belt = pit.belt
    pit.run_belt()
    stopped_at, until = belt.stopped_at, time.monotonic() + seconds
    with happening(pit):
        pit.tail.play(view("tail", NEARBY))
        pit.wait_for(lambda: belt.outputs["horn_coil"], "the horn")
        pit.show()
        pit.wait_for(lambda: not belt.outputs["horn_coil"], "the horn to end")
        time.sleep(max(0, until - time.monotonic()))
    time.sleep(0.2)
    return belt.running and belt.stopped_at == stopped_at
