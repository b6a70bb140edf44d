"""Trying a site's cameras with its model, before it is trusted to run."""

from collections import Counter
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any

from pitwatch.boxes import Size
from pitwatch.drawing.overlays import draw_detections
from pitwatch.drawing.sheets import Tile, contact_sheet
from pitwatch.drawing.zones import draw_zones
from pitwatch.errors import InputError, PitwatchError
from pitwatch.images import Image
from pitwatch.inference import Detector
from pitwatch.inference.lighting.camera import CameraLight
from pitwatch.monitor.rules import CameraRules
from pitwatch.monitor.site import Site
from pitwatch.video.live import probe
from pitwatch.video.sources import parse_source

_AT_ONCE = 8
_TILE = Size(800, 600)


@dataclass(frozen=True, eq=False)
class CameraCheck:
    name: str
    source: str  # with no password
    problem: str | None = None
    size: Size | None = None
    codec: str | None = None
    fps: float | None = None
    found: dict[str, int] = field(default_factory=dict)  # by class, in one frame
    picture: Image | None = None  # that frame, with its zones and detections

    def to_json(self) -> dict[str, Any]:
        left_out = ("name", "picture")
        shown = {key: value for key, value in vars(self).items() if key not in left_out}
        return {"ok": self.problem is None} | shown


def check_cameras(site: Site, detector: Detector) -> list[CameraCheck]:
    """A camera that cannot be reached has a `problem`; a file that cannot be read is refused."""
    with ThreadPoolExecutor(_AT_ONCE) as pool:
        return list(pool.map(partial(_check_camera, site, detector), site.cameras))


def _check_camera(site: Site, detector: Detector, name: str) -> CameraCheck:
    camera = site.cameras[name]
    source = parse_source(camera.source)
    try:
        seen = probe(source, camera.transport, decoder=camera.decoder)
    except InputError as error:
        raise site.origin.error(("cameras", name, "source"), str(error)) from None
    except PitwatchError as error:
        return CameraCheck(name, str(source), problem=str(error))

    frame = seen.frame
    detections = detector(
        CameraLight(name, detector, camera.lighting_asked).follow(frame, 0)(frame)
    )
    rules = CameraRules(name, camera.zones, detector.classes)
    rules.update(0, 0, frame.size, detections)
    size = frame.size.fitted_in(_TILE)
    scaled = replace(detections, boxes=detections.boxes * size.xyxy / frame.size.xyxy)
    picture = draw_detections(frame.pixels(size), scaled, detector.classes)
    draw_zones(picture, rules.outlines())
    return CameraCheck(
        name,
        str(source),
        size=frame.size,
        codec=seen.codec,
        fps=seen.rate and round(seen.rate, 1),
        found=dict(Counter(detector.classes[class_id] for class_id in detections.class_ids)),
        picture=picture,
    )


def zone_sheet(checks: Sequence[CameraCheck]) -> Image | None:
    """One picture of every camera that answered, or None if none did."""
    tiles = [Tile(check.picture, check.name) for check in checks if check.picture is not None]
    return contact_sheet(tiles, columns=min(len(tiles), 3), tile_size=_TILE) if tiles else None
