"""The faults of the manual's table, each as a way to cause it in a `Pit` and to undo it."""

import itertools
import resource
import signal
import time
from collections.abc import Callable
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cache, partial

import pytest

from pitwatch.errors import PitwatchError
from pitwatch.monitor.runtime.control_socket import ask_monitor
from tests.support.broker import Subscriber
from tests.support.clips import encode_clip, scene_images
from tests.support.pit import NEARBY, view
from tests.support.watching import INSIDE


@dataclass(frozen=True)
class Fault:
    name: str
    happening: Callable  # gives a context manager, which yields the time at which the fault began
    sign: str | None  # what the monitor then gives as an obstacle to a reset
    within: float = 2.0  # seconds to stop the machine, besides any wait for a walk test's check
    waits_for_recheck: bool = False


@contextmanager
def showing(clips, pit):
    """`clips` gives, by camera, what it shows in place of its own empty view."""
    for name, clip in clips().items():
        pit.cameras[name].play(clip)
    yield pit.wait_for(lambda: pit.tail.switched_at, "the picture to change")
    pit.show()


@cache
def _frozen():
    return {"tail": encode_clip(itertools.repeat(next(scene_images()), 120))}


person = partial(showing, lambda: {"tail": view("tail", INSIDE)})
covered = partial(showing, lambda: {"tail": view("tail", covered=True)})
swapped = partial(showing, lambda: {"tail": view("head"), "head": view("tail")})
frozen = partial(showing, _frozen)


@contextmanager
def camera_lost(pit):
    """Its cable is cut, so no end of the stream is ever announced."""
    pit.tail_cable.cut()
    yield time.monotonic()
    pit.tail_cable.mend()


@contextmanager
def camera_late(pit):
    pit.tail_cable.slow(4)
    yield time.monotonic()
    pit.tail_cable.mend()


@contextmanager
def engine(manner, pit):
    pit.order(f"engine {manner}")
    yield time.monotonic()
    pit.order("engine well")


@contextmanager
def killed(pit):
    began = time.monotonic()
    pit.kill_monitor()
    yield began
    pit.start_monitor()


@contextmanager
def suspended(pit):
    pit.process.send_signal(signal.SIGSTOP)
    yield time.monotonic()
    pit.process.send_signal(signal.SIGCONT)


@contextmanager
def plc_link_cut(pit):
    pit.plc_cable.cut()
    yield time.monotonic()
    pit.plc_cable.mend()


@contextmanager
def state_damaged(pit):
    """A power cut leaves the second half of every file in the state folder as zeros."""
    began = time.monotonic()
    pit.kill_monitor()
    for path in filter(lambda path: path.is_file(), pit.state.rglob("*")):
        data = path.read_bytes()
        path.write_bytes(data[: len(data) // 2].ljust(len(data), b"\0"))
    pit.start_monitor()
    yield began
    pit.walk()


@contextmanager
def before_start(happening, pit):
    """The fault comes while the monitor is down, so the stop that is timed is the watchdog's."""
    began = time.monotonic()
    pit.kill_monitor()
    with happening(pit):
        pit.start_monitor()
        yield began


@contextmanager
def blind_before_start(pit):
    began = time.monotonic()
    pit.kill_monitor()
    pit.start_monitor(engine="zeros")
    yield began
    pit.order("engine well")


STOPPING = [
    Fault("person in the zone", person, "is occupied"),
    Fault("camera lost", camera_lost, "offline"),
    Fault("camera late", camera_late, "late"),
    Fault("camera covered", covered, "covered"),
    Fault("camera lost before start", partial(before_start, camera_lost), "camera tail"),
    Fault("camera covered before start", partial(before_start, covered), "covered"),
    Fault("inference hung", partial(engine, "hung"), "slow"),
    Fault("inference raising", partial(engine, "raising"), "detector"),
    Fault("engine gives NaN", partial(engine, "nan"), "detector"),
    Fault("process killed", killed, None),
    Fault("process suspended", suspended, None),
    Fault("PLC link cut and restored", plc_link_cut, "the PLC at"),
    Fault("state files damaged", state_damaged, "needs a walk test"),
    Fault("picture frozen", frozen, "frozen", within=3),
    Fault("two cameras swapped", swapped, "moved", within=10),
    Fault("two cameras swapped before start", partial(before_start, swapped), "moved"),
    Fault("engine gives zeros", partial(engine, "zeros"), "finds nobody", waits_for_recheck=True),
    Fault("engine gives zeros before start", blind_before_start, "finds nobody"),
]


def suffer(pit, fault):
    """Seconds from the fault to the machine's stop. It must not restart, nor be reset too soon."""
    belt = pit.belt
    pit.run_belt()
    permits = belt.permits_given

    def stays_stopped_until(condition, what):
        def look():
            belt.press_start()  # an impatient operator
            time.sleep(0.03)
            assert not belt.running, "the machine started again"
            assert belt.permits_given == permits, "a permit came with no reset"
            return condition()

        pit.wait_for(look, what)

    with fault.happening(pit) as began:
        pit.wait_for(lambda: not belt.running, "the machine to stop", 60 + pit.recheck_every)
        seconds = belt.stopped_at - began
        if fault.sign:
            stays_stopped_until(lambda: fault.sign in pit.obstacles(), repr(fault.sign))
            with pytest.raises(PitwatchError, match="was not reset"):
                ask_monitor(pit.state, "reset", machine="conveyor", by="an impatient operator")
        else:
            stays_stopped_until(lambda: True, "nothing")
    stays_stopped_until(lambda: not belt.permit and not pit.obstacles(), "the fault to clear")
    return seconds


@contextmanager
def broker_down(pit):
    """What happened meanwhile must reach the broker when it is back."""
    with Subscriber(pit.broker, "pitwatch/pit/events") as heard:
        pit.broker.stop()
        yield
        pit.broker.start()
        pit.wait_for(
            lambda: any(event["zone"] == "walkway" for event in heard.payloads("#")), "the alarm"
        )


@contextmanager
def disk_full(pit):
    """The kernel fails every write that the monitor makes to a file."""
    limit, since = resource.RLIMIT_FSIZE, len(pit.events)
    before = resource.prlimit(pit.process.pid, limit)
    resource.prlimit(pit.process.pid, limit, (0, before[1]))
    yield
    pit.wait_for(
        lambda: {event["rule"] for event in pit.events[since:]} & {"disk_full", "storage_fault"},
        "an alarm for the disk",
    )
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
