"""`watch --save`: an annotated video for each camera."""

import re
from collections.abc import Callable, Mapping
from contextlib import ExitStack
from functools import partial
from pathlib import Path
from urllib.parse import quote

from pitwatch.images import Image
from pitwatch.monitor.runtime.annotate import annotate
from pitwatch.monitor.runtime.camera_watch import CameraWatch
from pitwatch.monitor.runtime.outlet import Outlet
from pitwatch.monitor.runtime.state import Analysis
from pitwatch.monitor.site import Site
from pitwatch.video.files import VideoWriter, frame_rate

_NOMINAL_LIVE_RATE = 25.0  # only a hint to players: each frame carries its own time
_MAX_WAITING_FRAMES = 16  # of one live camera; more are left out of the video

_Drawing = tuple[Callable[[], Image], float]


def video_paths(path: Path, site: Site) -> dict[str, Path]:
    """`out.mp4` for a lone camera, and `out-NAME.mp4` for each of several."""
    if len(site.cameras) == 1:
        return dict.fromkeys(site.cameras, path)

    def plain(name: str) -> str:
        return re.sub(r"[^\w.-]", lambda symbol: quote(symbol[0], safe=""), name)

    return {
        name: path.with_name(f"{path.stem}-{plain(name)}{path.suffix}") for name in site.cameras
    }


class SavedVideos:
    """The videos appear when `stack` closes without an error."""

    def __init__(self, paths: Mapping[str, Path], site: Site, stack: ExitStack) -> None:
        self._takers: dict[str, Callable[[_Drawing], None]] = {}
        self._first_time: dict[str, float] = {}
        self._last: dict[str, Analysis] = {}
        for name, target in paths.items():
            camera = site.cameras[name]
            rate = frame_rate(Path(camera.source)) if camera.is_file else _NOMINAL_LIVE_RATE
            write = partial(_write, stack.enter_context(VideoWriter(target, camera.fps or rate)))
            if camera.is_file:
                self._takers[name] = write
            else:
                outlet = Outlet[_Drawing](write, str(target), _MAX_WAITING_FRAMES)
                stack.callback(outlet.close, None)
                self._takers[name] = outlet.put

    def add(self, watch: CameraWatch) -> None:
        """Take the camera's latest analysis, if it is new."""
        name, analysis = watch.name, watch.state.analysis
        if not analysis or analysis is self._last.get(name) or name not in self._takers:
            return
        self._last[name] = analysis
        time = analysis.arrived - self._first_time.setdefault(name, analysis.arrived)
        classes = watch.analyser.detector.classes
        draw = partial(annotate, analysis, watch.camera, classes, watch.state.faults)
        self._takers[name]((draw, time))


def _write(writer: VideoWriter, drawing: _Drawing) -> None:
    draw, time = drawing
    writer.write(draw(), time)
