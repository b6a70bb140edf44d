"""`pitwatch watch`: a monitor with its outputs, run until its files end or it is told to stop."""

import logging
import signal
import threading
from collections import Counter
from collections.abc import Callable, Generator, Sequence
from contextlib import AbstractContextManager, ExitStack, contextmanager
from datetime import datetime
from pathlib import Path

from pitwatch.errors import InputError, PitwatchError
from pitwatch.monitor.runtime.event_log import Listener, growing_log, whole_log
from pitwatch.monitor.runtime.loading import OpenDetector, load_setup
from pitwatch.monitor.runtime.monitor import Monitor
from pitwatch.monitor.runtime.saved_videos import SavedVideos, video_paths
from pitwatch.monitor.site import Site

log = logging.getLogger(__name__)

Service = Callable[[Monitor], AbstractContextManager[object]]


def watch(
    read_site: Callable[[], Site],
    open_detector: OpenDetector,
    *,
    events: Path | None = None,
    save: Path | None = None,
    listeners: Sequence[Listener] = (),
    services: Sequence[Service] = (),
) -> None:
    """Run on the main thread. SIGTERM and Ctrl-C end it, and SIGHUP reloads a site file.

    Each service is entered before the monitor starts, and left once it has stopped.
    """
    with _caught(signal.SIGTERM, signal.SIGINT, signal.SIGHUP) as caught, ExitStack() as stack:
        monitor = Monitor(lambda: load_setup(read_site(), open_detector))
        _add_outputs(monitor, events, save, stack)
        for listener in listeners:
            monitor.listen(listener, "events to the terminal")
        raised: Counter[str] = Counter()
        monitor.listen(lambda event: raised.update([event.rule] * (event.state == "raised")))
        for service in services:
            stack.enter_context(service(monitor))
        with monitor:
            if not monitor.is_recording:
                log.info("Watching %s. Ctrl-C stops.", ", ".join(monitor.setup.site.cameras))
            if not _supervise(monitor, caught) and monitor.is_recording:
                raise PitwatchError("Stopped before the end of the video, so no file was written.")
    frames = sum(watch.frames_analysed for watch in monitor.cameras.watches.values())
    counts = ", ".join(f"{rule} {count}" for rule, count in raised.most_common())
    log.info("Analysed %s frames. Raised: %s.", f"{frames:,}", counts or "nothing")


def _add_outputs(
    monitor: Monitor, events: Path | None, save: Path | None, stack: ExitStack
) -> None:
    site = monitor.setup.site
    videos = video_paths(save, site) if save else {}
    _refuse_overwriting(site, [path for path in (events, *videos.values()) if path])
    if videos:
        monitor.on_change = SavedVideos(videos, site, stack).add
    if events and monitor.is_recording:
        monitor.listen(stack.enter_context(whole_log(events)), str(events))
    elif events:
        monitor.listen(growing_log(events, _wall_time), str(events))


def _supervise(monitor: Monitor, caught: list[int]) -> bool:
    """Whether the monitor came to its own end."""
    ended = False
    while not ended:
        ended = monitor.wait(0.1)
        while caught:
            if caught.pop(0) != signal.SIGHUP or not monitor.setup.site.origin.path:
                return False
            threading.Thread(target=_reload, args=[monitor], name="reload", daemon=True).start()
    return True


def _reload(monitor: Monitor) -> None:
    try:
        monitor.reload()
    except InputError:
        return  # reported as an event


@contextmanager
def _caught(*numbers: int) -> Generator[list[int]]:
    """Note these signals in a list, so that none can break into a half-done start or stop."""
    caught: list[int] = []
    previous = {
        number: signal.signal(number, lambda number, _: caught.append(number))
        for number in numbers
        if number != signal.SIGHUP or signal.getsignal(number) != signal.SIG_IGN  # as under nohup
    }
    try:
        yield caught
    finally:
        for number, handler in previous.items():
            signal.signal(number, handler)


def _refuse_overwriting(site: Site, outputs: list[Path]) -> None:
    videos = [Path(camera.source) for camera in site.cameras.values() if camera.is_file]
    taken = {path.resolve() for path in (site.model, site.origin.path, *videos) if path}
    for output in outputs:
        if output.resolve() in taken:
            raise InputError(f"Cannot write {output}: this run also uses it. Give another name.")
        taken.add(output.resolve())


def _wall_time() -> str:
    return datetime.now().astimezone().isoformat(timespec="milliseconds")
