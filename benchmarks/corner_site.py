"""What needs something running: the commands that talk to a monitor, its HTTP API, and the hub.

The small site is one camera, one machine, 10 zones and 10,000 events, and the large one has ten
times each. Every zone is in alarm. The model is the tests' own, which costs next to nothing.
"""

import shutil
import subprocess
import time
from contextlib import ExitStack, contextmanager
from functools import partial
from itertools import count

from paho.mqtt import publish

from benchmarks.common import PITWATCH, median_seconds, run_timed
from benchmarks.corner_inputs import zones
from benchmarks.history_api import REQUESTS
from pitwatch.monitor.plant.simulator import SimulatedPlc
from pitwatch.monitor.site.machines import Endpoint, Machine
from tests.support.blob_model import write_blob_model
from tests.support.boxes import box_messages
from tests.support.broker import Broker
from tests.support.clips import scene_clip
from tests.support.control_room import PASSWORD, add_accounts, client, page_address
from tests.support.rtsp import LOOPBACK, RtspServer, free_port, wait_for
from tests.support.watching import WatchProcess, write_site

ACROSS_ALL_ZONES = (0.02, 0.45, 0.98, 0.55)
_WIRING = ("permit_coil", "heartbeat_register", "reset_input")


def _write_site(folder, sources, plc_port):
    """Each camera guards a machine of its own name."""
    cameras, machines = {}, {}
    for number, (name, source) in enumerate(sources.items()):
        rules = {key: {"rule": "intrusion", "points": points} for key, points in zones(10).items()}
        rules["r0c0"]["stops"] = name
        cameras[name] = {"source": source, "zones": rules}
        machines[name] = {"modbus": f"{LOOPBACK}:{plc_port}", "remote_reset": True}
        machines[name] |= dict.fromkeys(_WIRING, number)
    model = write_blob_model(folder / "blob.onnx")
    return write_site(folder, model, cameras, machines=machines, web={"port": free_port()})


@contextmanager
def _running(inputs, scale):
    names, folder = [f"belt{number}" for number in range(scale)], inputs.out()
    shutil.copytree(inputs.store(10_000 * scale), folder / "site.state")
    token = add_accounts(folder / "site.state")["engineer"]
    machines = {
        name: Machine(modbus=LOOPBACK, **dict.fromkeys(_WIRING, number))
        for number, name in enumerate(names)
    }
    with ExitStack() as stack:
        plc = stack.enter_context(SimulatedPlc(machines, Endpoint(LOOPBACK, 0)))
        server = stack.enter_context(RtspServer(folder))
        url = server.camera("a", scene_clip(ACROSS_ALL_ZONES, seconds=12)).url
        site = _write_site(folder, dict.fromkeys(names, url), plc.endpoint.port)
        watch = stack.enter_context(WatchProcess(folder, site))
        page = stack.enter_context(client(page_address(watch.log_path), token))
        watch.wait_for(10 * scale, rule="intrusion", state="raised")
        page.get("/api/room").raise_for_status()
        yield site, page, names


def monitor(inputs, scale):
    """Each title with its seconds."""
    with _running(inputs, scale) as (site, page, names):
        yield from _requests(page, names)
        yield "`reset`, refused", run_timed(*PITWATCH, "reset", site, names[0], status=1).seconds
        yield "`retime`, refused", run_timed(*PITWATCH, "retime", site, names[0], status=2).seconds
        commands = {
            "`status`": ("status", site),
            "`reload`": ("reload", site),
            "`bypass`": ("bypass", site, names[0], "--by", "a", "--reason", "a test"),
            "`reaim`": ("reaim", site, names[0]),
            "`account token`": ("account", "token", site, "new"),
        }
        for title, arguments in commands.items():
            yield title, run_timed(*PITWATCH, *arguments).seconds


def _requests(page, names):
    def ask(method, path, status=None, **body):
        answer = page.request(method, f"/api/{path}", json=body or None)
        assert answer.status_code == status if status else answer.is_success, answer.text
        return answer

    def fresh(path):
        """Answers are shared between viewers for a moment, which is not what is timed."""
        time.sleep(0.5)
        return median_seconds(partial(ask, "GET", path), most=1)

    pictures = "pictures?" + "&".join(f"camera={name}" for name in names)
    for title, path in {"room": "room", "pictures": pictures}.items():
        yield f"`GET {title}`", sorted(fresh(path) for _ in range(3))[1]
    for path in (*REQUESTS[::2], "choices", "events/1", "events.csv?since=30d", "zones"):
        yield f"`GET {path}`", median_seconds(partial(ask, "GET", path))

    groups = ask("GET", "room").json()["alarms"]
    ids = [alarm["id"] for group in groups for alarm in group["alarms"]]
    place, why = {"camera": names[0]}, {"minutes": 1, "reason": "a test"}
    acts = {
        "shelve": {"ids": ids} | why,
        "unshelve": {"ids": ids},
        "acknowledge": {"ids": ids},
        "bypass": place | why,
        "end-bypass": place,
        "reset": {"machine": names[0], "status": 409},
        "missed": place,
        "login": {"name": "viewer", "password": PASSWORD},
    }
    for path, body in acts.items():
        yield f"`POST {path}`", median_seconds(partial(ask, "POST", path, **body), most=1)
    yield "`GET marks.zip`", median_seconds(partial(ask, "GET", "marks.zip"))

    revisions, waits = [ask("GET", "zones").json()["revision"]], count(3)

    def edit():
        zone = {"rule": "intrusion", "points": zones(10)["r0c1"], "clear_after": next(waits)}
        saved = ask("PUT", "zones", revision=revisions[-1], name="r0c1", zone=zone, **place)
        revisions.append(saved.json()["revision"])

    yield "`PUT zones`", median_seconds(edit)


def plc(inputs, scale):
    (folder := inputs.out()).mkdir()
    sources = {f"belt{number}": f"rtsp://{LOOPBACK}/unused" for number in range(scale)}
    site = _write_site(folder, sources, free_port())
    quitting = ("sh", "-c", 'echo quit | "$@"', "sh", *PITWATCH, "plc", site)
    yield "`plc`, started and ended", run_timed(*quitting).seconds


def hub(inputs, scale):
    (folder := inputs.out()).mkdir()
    with ExitStack() as stack:
        broker = stack.enter_context(Broker(folder))
        messages = [
            {"topic": topic, "payload": payload, "retain": True}
            for number in range(10 * scale)
            for topic, payload in box_messages(f"box {number}").items()
        ]
        publish.multiple(messages, LOOPBACK, broker.port)
        log, started = stack.enter_context((folder / "hub.log").open("w")), time.monotonic()
        command = [*PITWATCH, "hub", f"{LOOPBACK}:{broker.port}", "--port", str(free_port())]
        process = stack.enter_context(subprocess.Popen(command, stderr=log))
        stack.callback(process.terminate)
        page = stack.enter_context(client(page_address(folder / "hub.log")))

        def cameras():
            return sum(len(box["cameras"]) for box in page.get("/api/room").json()["boxes"])

        wait_for(lambda: cameras() == 160 * scale)
        yield "`hub`, until it shows 10 or 100 boxes", time.monotonic() - started


SERVICES = {service.__name__: service for service in (monitor, plc, hub)}
