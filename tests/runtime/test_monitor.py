"""A monitor in this process, on real RTSP, with things going wrong around it."""

import json
import threading
import time
from contextlib import contextmanager

import pytest

from pitwatch.api import open_detector
from pitwatch.errors import InputError
from pitwatch.inference import Detector
from pitwatch.monitor.runtime.loading import load_setup
from pitwatch.monitor.runtime.monitor import Monitor
from pitwatch.monitor.site import load_site
from tests.support.blob_model import write_blob_model
from tests.support.clips import scene_clip
from tests.support.rtsp import RtspServer, free_port, wait_for
from tests.support.watching import INSIDE, camera_section, write_site

# So that a stall of the machine that runs the tests is not taken for a camera's fault.
PATIENT = {"deadline": 1.5, "health": {"offline_after": 2.5, "late_after": 2.5}}


class MeddledEngine:
    """A real engine with one worker, which calls the rig's hooks before it does anything."""

    workers = 1

    def __init__(self, engine, rig):
        self._engine, self._rig = engine, rig

    def prepare(self, size):
        self._rig.before_compiling()
        self._engine.prepare(size)

    def __call__(self, image):
        self._rig.before_call()
        return self._engine(image)


class Rig:
    def __init__(self, folder, server):
        self.folder, self.server = folder, server
        self.model = write_blob_model(folder / "model.onnx")
        self.before_call = self.before_compiling = lambda: None
        self.events = []

    def write(self, names, **more):
        cameras = {name: camera_section(self.server.url(name), **PATIENT) for name in names}
        return write_site(self.folder, self.model, cameras, **more)

    @contextmanager
    def running(self, site):
        self.monitor = Monitor(lambda: load_setup(load_site(site), self._open))
        self.monitor.listen(self.events.append)
        with self.monitor:
            yield self.monitor

    def _open(self, *model):
        detector = open_detector(*model)
        return Detector(MeddledEngine(detector.engine, self), detector.info)

    def camera(self, name):
        return self.monitor.status()["cameras"][name]

    def changes(self, camera, rule=None):
        mine = [event for event in self.events if event.camera == camera]
        return [(event.rule, event.state) for event in mine if rule in (None, event.rule)]

    def wait_for_analyses(self, name, count=3):
        enough = self.camera(name)["frames_analysed"] + count
        wait_for(lambda: self.camera(name)["frames_analysed"] >= enough, what=f"frames of {name}")

    def wait_for_faults(self, name, *faults):
        wait_for(lambda: self.camera(name)["faults"] == list(faults), what=f"{name}: {faults}")


@pytest.fixture
def rig(tmp_path):
    with RtspServer(tmp_path) as server:
        yield Rig(tmp_path, server)


def test_one_cameras_troubles_touch_no_other(rig):
    rig.server.camera("good", scene_clip())
    with rig.running(rig.write(["good", "bad"])):
        rig.wait_for_faults("bad", "offline")
        rig.wait_for_analyses("good")
        bad = rig.server.camera("bad", scene_clip())
        for harm, mend in [(bad.kill, bad.start), (bad.hang, bad.resume)]:
            rig.wait_for_faults("bad")
            rig.wait_for_analyses("bad")
            harm()
            rig.wait_for_faults("bad", "offline")
            rig.wait_for_analyses("good")
            mend()
        bad.damage()
        wait_for(lambda: rig.camera("bad")["frames_damaged"] > 3)
        bad.damage(False)
        bad.play(scene_clip(INSIDE))
        wait_for(lambda: rig.camera("bad")["alarms"] == ["left"])
        assert rig.camera("good")["healthy"]
    assert rig.changes("good") == []
    assert rig.changes("bad", "offline")[:6] == [("offline", "raised"), ("offline", "cleared")] * 3


def test_a_new_resolution_is_compiled_while_the_others_are_analysed(rig):
    rig.server.camera("good", scene_clip())
    changing = rig.server.camera("changing", scene_clip())
    compiling, compiled = threading.Event(), threading.Event()
    with rig.running(rig.write(["good", "changing"])):
        rig.wait_for_analyses("good")
        rig.wait_for_analyses("changing")
        rig.before_compiling = lambda: (compiling.set(), compiled.wait())
        changing.play(scene_clip(INSIDE, size=(256, 192)))
        assert compiling.wait(40)
        rig.wait_for_analyses("good", 5)
        compiled.set()
        wait_for(lambda: rig.camera("changing")["alarms"] == ["left"])
        assert rig.camera("changing")["size"] == [256, 192]
    assert rig.changes("good") == []


def test_an_engine_that_raises_or_hangs_is_a_fault_that_clears(rig):
    rig.server.camera("tail", scene_clip())
    released = threading.Event()
    with rig.running(rig.write(["tail"])) as monitor:
        wait_for(lambda: monitor.status()["healthy"])
        rig.before_call = lambda: 1 / 0
        rig.wait_for_faults("tail", "detector")
        rig.before_call = released.wait
        rig.wait_for_faults("tail", "detector", "slow")
        assert not monitor.status()["healthy"]
        released.set()
        rig.wait_for_faults("tail")
    assert sorted(rig.changes("tail")) == [
        (fault, state) for fault in ("detector", "slow") for state in ("cleared", "raised")
    ]


def test_under_overload_frames_are_dropped_evenly_and_no_backlog_forms(rig):
    names = ["a", "b", "c"]
    for name in names:
        rig.server.camera(name, scene_clip())
    with rig.running(rig.write(names)) as monitor:
        for name in names:
            rig.wait_for_analyses(name, 1)
        rig.before_call = lambda: time.sleep(0.15)
        before = monitor.status()["cameras"]
        rig.wait_for_analyses("a", 6)
        after = monitor.status()["cameras"]
        rig.wait_for_analyses("a", 1)
        analysed_last = monitor.cameras.watches["a"].state.analysis.frame.index
    assert analysed_last > after["a"]["frames_received"] - 9
    for name in names:
        analysed, received = (
            after[name][count] - before[name][count]
            for count in ("frames_analysed", "frames_received")
        )
        assert 4 <= analysed <= 8
        assert received > 2 * analysed


def test_a_reload_changes_only_what_changed_and_a_bad_one_nothing(rig):
    for name in ("kept", "edited", "removed", "added"):
        rig.server.camera(name, scene_clip(INSIDE))
    site = rig.write(["kept", "edited", "removed"])
    with rig.running(site) as monitor:
        wait_for(lambda: len([event for event in rig.events if event.zone]) == 3)
        before = monitor.status()

        site.write_text(site.read_text().replace("zones", "zonez"))
        with pytest.raises(InputError, match="zonez"):
            monitor.reload()
        rig.write(["kept", "edited", "added"])
        whole = rig.model.read_bytes()
        rig.model.write_bytes(whole[:200])
        with pytest.raises(InputError, match="cut short"):
            monitor.reload()
        assert monitor.status()["site_hash"] == before["site_hash"]

        rig.model.write_bytes(whole)
        settings = json.loads(site.read_text())
        settings["cameras"]["edited"]["zones"]["left"]["points"] = [[0.6, 0], [1, 0], [1, 1]]
        site.write_text(json.dumps(settings))
        monitor.reload()
        wait_for(lambda: rig.camera("added")["alarms"])
        rig.wait_for_analyses("edited")
        alarms = {name: camera["alarms"] for name, camera in monitor.status()["cameras"].items()}
        assert alarms == {"kept": ["left"], "edited": [], "added": ["left"]}
        assert rig.changes("kept") == [("intrusion", "raised")]
        assert rig.changes("removed") == [("intrusion", "raised"), ("intrusion", "cleared")]
    notes = [event.rule for event in rig.events if event.state == "noted"]
    assert notes == ["reload_refused", "reload_refused", "reload"]


def test_a_new_model_is_tried_on_a_real_frame_before_it_takes_over(rig):
    rig.server.camera("tail", scene_clip(INSIDE))
    with rig.running(rig.write(["tail"])) as monitor:
        wait_for(lambda: rig.camera("tail")["alarms"])
        first = monitor.status()["model_hash"]
        write_blob_model(rig.model, score=float("nan"))
        with pytest.raises(InputError, match="NaN"):
            monitor.reload()
        assert monitor.status()["model_hash"] == first

        write_blob_model(rig.model, classes=("helmet", "person"))  # red is no person to this one
        monitor.reload()
        rig.wait_for_analyses("tail")
        assert monitor.status()["model_hash"] != first
        assert rig.camera("tail")["alarms"] == []


def test_a_delay_upstream_outlasts_a_new_connection_and_a_restart(rig, cli):
    camera = rig.server.camera("tail", scene_clip())
    tail = camera_section(camera.url, "belt", health={"offline_after": 2.5}, deadline=1.5)
    plc = {"modbus": f"127.0.0.1:{free_port()}", "permit_coil": 0, "heartbeat_register": 0}
    site = write_site(rig.folder, rig.model, {"tail": tail}, machines={"belt": plc})
    with rig.running(site) as monitor:
        wait_for(lambda: rig.camera("tail")["healthy"])
        camera.fall_behind(1.6)
        rig.wait_for_faults("tail", "late")
        rig.wait_for_analyses("tail", 10)
        camera.kill()
        camera.start()
        wait_for(lambda: rig.changes("tail", "timing_in_doubt"))
        rig.wait_for_analyses("tail", 30)
        assert "late" in "".join(monitor.status()["machines"]["belt"]["obstacles"])
    with rig.running(site):
        rig.wait_for_analyses("tail", 30)
        rig.wait_for_faults("tail", "late")
        assert cli("retime", site, "tail").status == 0
        wait_for(lambda: rig.camera("tail")["healthy"])
        assert "is not late" in cli("retime", site, "tail").err
    assert not list(rig.folder.rglob("*.late"))


def test_a_decoder_that_the_box_lacks_is_named_in_the_fault(rig):
    camera = camera_section(rig.server.camera("tail", scene_clip()).url, decoder="amf")
    with rig.running(write_site(rig.folder, rig.model, {"tail": camera})):
        rig.wait_for_faults("tail", "offline")
        assert "decoder amf does not work" in rig.camera("tail")["problem"]


def test_a_view_is_kept_across_restarts_and_threads_are_not(rig):
    camera = rig.server.camera("tail", scene_clip())
    site = rig.write(["tail"])
    threads = set(threading.enumerate())
    with rig.running(site) as monitor:
        wait_for(lambda: monitor.cameras.watches["tail"].view)
    wait_for(lambda: set(threading.enumerate()) <= threads)

    camera.play(scene_clip(seed=1))
    with rig.running(site) as monitor:
        rig.wait_for_faults("tail", "moved")
        with pytest.raises(InputError, match="Did you mean 'tail'"):
            monitor.accept_view("tial")
        monitor.accept_view("tail")
        wait_for(lambda: monitor.status()["healthy"])
