"""The interlock with real rules, a real model and a real Modbus server, on a hand-turned clock."""

import shutil
import threading
from contextlib import ExitStack

import av
import cv2
import numpy as np
import pytest

from pitwatch.api import open_detector
from pitwatch.errors import PitwatchError
from pitwatch.monitor.interlock.places import Place
from pitwatch.monitor.plant import connection
from pitwatch.monitor.plant.simulator import SimulatedPlc
from pitwatch.monitor.rules import CameraRules
from pitwatch.monitor.runtime.guard import Guard
from pitwatch.monitor.runtime.loading import load_setup
from pitwatch.monitor.runtime.state import Analysis, CameraState
from pitwatch.monitor.runtime.walk_files import WalkFiles, frame_name
from pitwatch.monitor.site import load_site
from pitwatch.monitor.site.machines import Endpoint, Machine
from pitwatch.video.frame import Frame
from tests.support.blob_model import write_blob_model
from tests.support.rtsp import LOOPBACK, wait_for
from tests.support.watching import LEFT_HALF, write_site

WIRING = {"permit_coil": 0, "heartbeat_register": 0, "reset_input": 0}
WIRING |= {"horn_coil": 1, "beacon_coil": 2, "bypass_coil": 3, "signals": {"running": 1}}
STEP = 0.5  # seconds between frames


class Site:
    """One camera, whose left half stops one belt."""

    def __init__(self, folder, plc):
        self.folder, self.belt, self._endpoint = folder, plc.machines["belt"], str(plc.endpoint)
        self.walk_file = folder / "site.state" / frame_name(Place("tail", "left"))
        self.now, self.events, self.guard = 0.0, [], None

    def load(self, zone=(), zones=(), machine=(), score=0.9, **settings):
        left = {"rule": "intrusion", "points": LEFT_HALF, "stops": "belt", "clear_after": 0.1}
        zones = {"left": left | dict(zone)} | dict(zones)
        path = write_site(
            self.folder,
            write_blob_model(self.folder / "blob.onnx", score=score),
            {"tail": {"source": f"rtsp://{LOOPBACK}/never-opened", "zones": zones}},
            machines={"belt": {"modbus": self._endpoint} | WIRING | dict(machine)},
            **settings,
        )
        self.setup = load_setup(load_site(path), open_detector)
        self._rules = CameraRules("tail", self.setup.site.cameras["tail"].zones, ["person"])
        return self.setup

    def start(self, **changes):
        self.stop()
        self.events.clear()
        self.guard = Guard(self.load(**changes), lambda: self.now, self.events.append)
        self.guard.start()
        wait_for(lambda: self.status["connected"])
        wait_for(lambda: self.proof == "proved" or self.details("walk_test_needed"))

    def stop(self):
        if self.guard:
            self.guard.stop()

    @property
    def status(self):
        return self.guard.status()["belt"]

    @property
    def proof(self):
        return self.status["zones"][0]["walk_test"]

    def details(self, rule):
        return [event.detail for event in self.events if event.rule == rule]

    def see(self, seconds=STEP, person=None, healthy=True):
        """`person` is "left" or "right"."""
        image = np.full((120, 160, 3), 90, np.uint8)
        if person:
            image[30:90, 20:50] = (0, 0, 255)
        image = image[:, ::-1].copy() if person == "right" else image
        frame = Frame(av.VideoFrame.from_ndarray(image, "bgr24"), 0, 0.0)
        found = self.setup.detector(frame)
        for _ in range(round(seconds / STEP)):
            self.now += STEP
            self._rules.update(self.now, 0, frame.size, found, self.guard.signals())
            analysis = Analysis(frame, self.now, found, self._rules.states)
            self.guard.observe(CameraState("tail", analysis, healthy=healthy))
            wait_for(lambda: self.guard._panels["belt"].reported_at == self.now)

    def walk(self):
        self.see(person="left")
        wait_for(lambda: self.proof == "proved" and self.walk_file.exists())

    def permit(self):
        self.see(4)
        self.guard.reset("belt", "an operator")
        self.outputs(permit=True)

    def outputs(self, **wanted):
        wait_for(lambda: all(self.belt.outputs[f"{key}_coil"] == on for key, on in wanted.items()))

    def refusal(self, **options):
        with pytest.raises(PitwatchError) as refused:
            self.guard.reset("belt", "an operator", **options)
        return str(refused.value)


@pytest.fixture
def site(tmp_path, monkeypatch):
    monkeypatch.setattr(connection, "TIMEOUT", 20)  # for a loaded machine
    with ExitStack() as stack:
        machines = {"belt": Machine(modbus=LOOPBACK, **WIRING)}
        site = Site(tmp_path, stack.enter_context(SimulatedPlc(machines, Endpoint(LOOPBACK, 0))))
        stack.callback(site.stop)
        yield site


@pytest.fixture
def walked(site):
    site.start()
    site.walk()
    return site


def test_only_a_person_in_the_zone_of_a_healthy_camera_is_a_walk_test(site):
    site.start()
    site.see(person="left", healthy=False)
    site.see(4, person="right")
    assert "needs a walk test" in site.refusal()
    site.walk()
    site.permit()
    assert str(frame_name(Place("tail", "left"))) in site.details("walk_test")[0]
    assert cv2.imread(str(site.walk_file))[60, 30].tolist() == [0, 0, 255]


def test_a_restart_keeps_the_walk_test_but_not_the_permit_or_a_bypass(walked):
    walked.permit()
    walked.guard.bypass("tail", None, 600, "a fitter", "repair")
    walked.start(zone={"clear_after": 0.2})
    walked.see(4)
    assert (walked.belt.permit, walked.status["bypasses"], walked.proof) == (False, [], "proved")
    assert walked.status["obstacles"] == []


@pytest.mark.parametrize(
    "change",
    [
        {"score": 0.8},
        {"conf": 0.3},
        {"size": 128},
        {"zone": {"points": [[0, 0], [0.51, 0], [0.5, 1], [0, 1]]}},
        {"zone": {"judge_by": "feet"}},
    ],
    ids=["model", "threshold", "size", "polygon", "judging"],
)
def test_a_change_needs_a_new_walk_after_a_reload_and_after_a_restart(walked, change):
    walked.guard.reconfigure(walked.load(**change))
    assert walked.proof == "unwalked"
    walked.start(**change)
    assert walked.proof == "unwalked"
    assert "has changed" in walked.details("walk_test_needed")[0]


@pytest.mark.parametrize("damage", ["empty", "cut short", "one bit", "saved by an editor"])
def test_a_damaged_walk_test_counts_for_nothing(walked, damage):
    data = bytearray(walked.walk_file.read_bytes())
    data[data.index(b"IDAT") + 40] ^= damage == "one bit"
    walked.walk_file.write_bytes(data[: {"empty": 0, "cut short": -60}.get(damage)])
    if damage == "saved by an editor":
        cv2.imwrite(str(walked.walk_file), cv2.imread(str(walked.walk_file)))
    walked.start()
    assert walked.proof == "unwalked"
    assert "is damaged" in walked.details("walk_test_needed")[0]


def test_a_new_view_voids_the_walk_test(walked):
    walked.permit()
    walked.guard.forget_walks("tail")
    walked.outputs(permit=False)
    assert not walked.walk_file.exists()


def test_a_walk_test_that_the_disk_refuses_holds_from_memory(walked):
    walked.guard.forget_walks("tail")
    shutil.rmtree(walks := walked.walk_file.parents[1])
    walks.touch()
    walked.see(person="left")
    wait_for(lambda: walked.proof == "proved")
    walked.permit()


def test_a_reload_that_changes_nothing_of_a_machine_leaves_it_running(walked):
    walked.permit()
    walked.guard.reconfigure(walked.load(storage={"keep_days": 9}))
    walked.see()
    assert walked.status["permit"]
    walked.guard.reconfigure(walked.load(machine={"remote_reset": True}))
    assert not walked.belt.permit
    assert not walked.status["permit"]


def test_a_stopped_belt_does_not_disarm_its_own_guard(site):
    site.start(zone={"armed_by": "running"})
    site.walk()
    site.permit()
    assert site.guard.signals() == {"running": False}
    site.see(4, person="left")
    site.outputs(permit=False, horn=False, beacon=True)
    assert "is occupied" in site.refusal()
    site.belt.set_signal("running", True)
    wait_for(lambda: site.guard.signals()["running"])
    site.see(person="left")
    site.outputs(horn=True)


def test_a_remote_reset_is_off_unless_the_site_file_allows_it(walked):
    walked.see(4)
    assert "does not allow a remote reset" in walked.refusal(remote=True)
    assert not walked.status["permit"]
    walked.start(machine={"remote_reset": True})
    walked.see(4)
    walked.guard.reset("belt", "an operator", remote=True)
    assert walked.details("reset") == ["by an operator, remotely"]


def test_a_reset_button_that_is_held_down_does_nothing(walked):
    walked.belt.press_reset(1000)
    wait_for(lambda: walked.details("reset_refused"))
    walked.see(4)
    assert (walked.status["permit"], walked.status["obstacles"]) == (False, [])
    walked.belt.press_reset(0)
    wait_for(lambda: walked.see(2) or walked.belt.press_reset(0.1) or walked.belt.permit)
    assert walked.details("reset") == ["by the reset button"]


def test_a_warning_zone_sounds_the_horn_and_stops_nothing(site):
    site.start(
        zones={"right": {"rule": "intrusion", "points": [[0.6, 0], [1, 0], [1, 1], [0.6, 1]]}}
    )
    site.walk()
    site.permit()
    site.outputs(horn=False, beacon=False)
    site.see(person="right")
    site.outputs(permit=True, horn=True, beacon=True)


def test_a_bypass_lights_the_lamp_and_ends_in_a_stop_if_the_cause_remains(walked):
    walked.permit()
    assert walked.guard.bypass("tail", "left", 2, "a fitter", "greasing") == []
    walked.see(1.5, person="left")
    walked.outputs(permit=True, bypass=True, horn=False)
    walked.see(1, person="left")
    walked.outputs(permit=False, bypass=False, horn=True)
    assert walked.details("bypass") == ["by a fitter for 0.0333 min: greasing", "its time ran out"]


def test_a_bypass_with_no_lamp_says_so(site):
    site.start(machine={"bypass_coil": None})
    assert site.guard.bypass("tail", None, 60, "a fitter", "greasing") == ["belt"]


def test_a_stalled_disk_holds_up_no_check_of_the_engine(site, monkeypatch):
    disk = threading.Event()
    monkeypatch.setattr("pitwatch.monitor.runtime.walk_tests.RECHECK_EVERY", 0.05)
    monkeypatch.setattr(WalkFiles, "save", lambda *_: disk.wait())
    site.start()
    site.see(person="left")
    wait_for(lambda: site.proof == "proved")
    site.permit()
    for _ in range(8):
        site.see(10)
    assert site.status["permit"]
    disk.set()


def test_no_reset_until_an_object_that_must_be_there_has_been_seen(site):
    right_half = [[0.5, 0], [1, 0], [1, 1], [0.5, 1]]
    towline = {"rule": "object_missing", "classes": "person", "points": right_half}
    site.start(zones={"towline": towline | {"stops": "belt", "raise_after": 30}})
    site.walk()
    site.see(4)
    assert "towline" in site.refusal()
    site.see(person="right")
    site.permit()
