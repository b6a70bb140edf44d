"""`pitwatch demo`: a camera, a simulated PLC and a site file, given to the real monitor."""

import json
import logging
import secrets
import tempfile
import threading
import time
from collections.abc import Callable, Generator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from pitwatch.builtin import model_file
from pitwatch.demo import story
from pitwatch.demo.camera import RtspCamera
from pitwatch.demo.perspective import SIZE
from pitwatch.demo.stage import Stage
from pitwatch.errors import PitwatchError
from pitwatch.monitor.plant.simulator import SimulatedMachine, SimulatedPlc
from pitwatch.monitor.runtime.event_log import Listener
from pitwatch.monitor.runtime.loading import OpenDetector
from pitwatch.monitor.runtime.monitor import Monitor
from pitwatch.monitor.runtime.run import watch
from pitwatch.monitor.site import load_site
from pitwatch.monitor.site.machines import Endpoint, Machine
from pitwatch.monitor.site.web import Web
from pitwatch.web import serve
from pitwatch.web.listening import listen

CAMERA, MACHINE, ACCOUNT = "roadway", "conveyor", "demo"
PATIENCE = 60.0  # seconds for the first analysis, and then for the first permit
WALKS = 3  # tries at the walk test

_SITE = """\
# The demo's site. Its camera and its PLC last only as long as the demo.
model: {model}
size: 320x256  # the miners are near, so this is enough
cameras:
  roadway:
    source: {url}
    deadline: 1.5  # generous, as this computer also draws the picture
    health: {{offline_after: 2, late_after: 3}}
    zones:
      warning: {{rule: intrusion, points: {warning}}}
      belt: {{rule: intrusion, points: {belt}, stops: conveyor}}
{helmets}machines:
  conveyor:
    modbus: "{plc}"
    permit_coil: 0
    heartbeat_register: 0
    reset_input: 0
    remote_reset: true
storage: {{clip_before: 3, clip_after: 3, max_gb: 0.5}}
web: {web}
"""
_HELMETS = "      helmets: {rule: no_helmet}\n"

log = logging.getLogger(__name__)


def run_demo(
    model: Path,
    open_detector: OpenDetector,
    *,
    web: Web | None = None,
    save: Path | None = None,
    listeners: Sequence[Listener] = (),
) -> None:
    """On the main thread. With `web` the story repeats until Ctrl-C, and resets are the user's."""
    if web:
        listen(web).close()  # here a taken port is the user's mistake, and nothing needs guarding
    model = model_file(model)
    sees_helmets = open_detector(model, None, None).info.find_class("helmet") is not None
    wiring = Machine.model_validate(
        {"modbus": "127.0.0.1", "permit_coil": 0, "heartbeat_register": 0, "reset_input": 0}
    )
    with ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="pitwatch-demo-")))
        plc = stack.enter_context(SimulatedPlc({MACHINE: wiring}, Endpoint("127.0.0.1", 0), 0.5))
        camera = stack.enter_context(RtspCamera(SIZE))
        belt = plc.machines[MACHINE]
        stage = stack.enter_context(Stage(camera, belt))
        site = folder / "site.yaml"
        site.write_text(_site(model, camera, plc, sees_helmets, web), encoding="utf-8")
        log.info("The scene is drawn. The decoder, model, rules, store and Modbus link are real.")
        if not sees_helmets:
            log.info("%s has no class 'helmet', so the helmet rule is left out.", model.name)
        if web:
            _add_account(folder / "site.state")
        director = _Director(stage, belt, sees_helmets, repeats=bool(web))
        services = [serve, director.directing]
        watch(
            lambda: load_site(site),
            open_detector,
            save=save,
            listeners=listeners,
            services=services,
        )
    if director.failure:
        raise PitwatchError(director.failure)


def _site(
    model: Path, camera: RtspCamera, plc: SimulatedPlc, helmets: bool, web: Web | None
) -> str:
    return _SITE.format(
        model=json.dumps(str(model.absolute()), ensure_ascii=False),
        url=camera.url,
        warning=story.WARNING_ZONE,
        belt=story.STOP_ZONE,
        helmets=_HELMETS * helmets,
        plc=plc.endpoint,
        web=web.model_dump_json(exclude_defaults=True) if web else "{enabled: false}",
    )


def _add_account(state: Path) -> None:
    from pitwatch.web.accounts import Accounts

    password = secrets.token_hex(6)
    Accounts(state).add(ACCOUNT, "engineer", password)
    log.info("To answer alarms and draw zones, log in as %s with password %s", ACCOUNT, password)


class _EndedError(Exception):
    pass


class _Director:
    """Chooses the scenes, and stands at the PLC's buttons as the belt's driver would."""

    def __init__(self, stage: Stage, belt: SimulatedMachine, helmets: bool, repeats: bool) -> None:
        self.failure: str | None = None
        self._stage, self._belt, self._repeats = stage, belt, repeats
        self._scenes = [
            story.INTRUSION,
            *[story.NO_HELMET] * helmets,
            story.COVERED,
            story.UNCOVERED,
        ]
        self._ended = threading.Event()
        self._was_running = False

    @contextmanager
    def directing(self, monitor: Monitor) -> Generator[None]:
        thread = threading.Thread(target=self._direct, args=[monitor], name="demo", daemon=True)
        thread.start()
        try:
            yield
        finally:
            self._ended.set()
            thread.join()

    def _direct(self, monitor: Monitor) -> None:
        with suppress(_EndedError):
            try:
                self._commission(monitor)
                self._play(*self._scenes)
                while self._repeats:
                    self._play(story.QUIET, *self._scenes)
            except PitwatchError as error:
                self.failure = str(error)
            finally:
                monitor.cameras.ended.set()

    def _commission(self, monitor: Monitor) -> None:
        def is_analysed() -> bool:
            camera = monitor.status()["cameras"].get(CAMERA)
            return bool(camera and camera["healthy"] and camera["frames_analysed"] > 1)

        def machine(key: str) -> list[dict[str, str]]:
            return list(monitor.status()["machines"][MACHINE][key])

        def is_running() -> bool:
            if not self._belt.permit and not machine("obstacles"):
                self._belt.press_reset()
                self._wait(0.5)
            return self._belt.running

        if not self._wait(PATIENCE, is_analysed):
            raise PitwatchError("The drawn camera was not analysed in time: the computer is busy.")
        for _ in range(WALKS):
            self._play(story.WALK_TEST)
            if machine("zones")[0]["walk_test"] != "unwalked":
                break
        else:
            raise PitwatchError(
                "The walk test failed, so the belt never ran. Either the model does not find the "
                "drawn miner or, if the camera was 'slow' above, this computer is too busy."
            )
        log.info("Once the zone has been clear for 3 s, the driver presses reset and start.")
        if not self._wait(PATIENCE, is_running):
            raise PitwatchError(f"The belt got no permit: {machine('obstacles')}.")

    def _play(self, *scenes: story.Scene) -> None:
        for scene in scenes:
            if scene.caption:
                log.info("%s", scene.caption)
            self._stage.show(scene)
            self._wait(scene.seconds)

    def _wait(self, seconds: float, until: Callable[[], bool] = lambda: False) -> bool:
        end = time.monotonic() + seconds
        while time.monotonic() < end:
            if self._ended.wait(0.05):
                raise _EndedError
            self._drive()
            if until():
                return True
        return False

    def _drive(self) -> None:
        if self._belt.permit and not self._belt.running:
            self._belt.press_start()
        if self._belt.running != self._was_running:
            self._was_running = self._belt.running
            log.info("PLC: the belt %s.", "is running" if self._was_running else "has STOPPED")
