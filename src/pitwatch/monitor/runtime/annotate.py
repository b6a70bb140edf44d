"""An analysed frame, drawn for people."""

from collections.abc import Collection, Sequence

from pitwatch.drawing.overlays import draw_detections
from pitwatch.drawing.zones import Outline, draw_zones
from pitwatch.images import Image
from pitwatch.monitor.rules import outlines
from pitwatch.monitor.runtime.state import Analysis
from pitwatch.monitor.site import Camera
from pitwatch.monitor.site.shapes import WHOLE_FRAME


def annotate(
    analysis: Analysis, camera: Camera, classes: Sequence[str], faults: Collection[str] = ()
) -> Image:
    image = analysis.frame.pixels()
    at_fault = [Outline("camera", WHOLE_FRAME, "critical", ", ".join(sorted(faults)))]
    draw_zones(image, outlines(camera.zones, analysis.zones) + at_fault * bool(faults))
    return draw_detections(image, analysis.detections, classes)
