"""An analysed frame, drawn for people."""

from collections.abc import Sequence

from pitwatch.drawing.overlays import draw_detections
from pitwatch.drawing.zones import draw_zones
from pitwatch.images import Image
from pitwatch.monitor.rules import outlines
from pitwatch.monitor.runtime.state import Analysis
from pitwatch.monitor.site import Camera


def annotate(analysis: Analysis, camera: Camera, classes: Sequence[str]) -> Image:
    image = analysis.frame.pixels()
    draw_zones(image, outlines(camera.zones, analysis.zones))
    return draw_detections(image, analysis.detections, classes)
