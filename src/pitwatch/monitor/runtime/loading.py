"""From a site to a `Setup`: all that can be refused is refused here, before anything runs."""

import logging
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

from pitwatch.boxes import Size
from pitwatch.errors import InputError
from pitwatch.files import sha256
from pitwatch.inference import Detector
from pitwatch.inference.lighting.choice import setting_for
from pitwatch.inference.selfcheck import passes
from pitwatch.monitor.runtime.state import Setup
from pitwatch.monitor.site import Site
from pitwatch.video.live import probe
from pitwatch.video.sources import parse_source

log = logging.getLogger(__name__)

OpenDetector = Callable[[Path, Size | None, float | None], Detector]  # model, size, least score


def load_setup(site: Site, open_detector: OpenDetector) -> Setup:
    for name, camera in site.cameras.items():
        try:
            if camera.is_file:
                probe(parse_source(camera.source))
        except InputError as error:
            raise site.origin.error(("cameras", name, "source"), str(error)) from None
    detector = open_detector(site.model, site.size, site.conf)
    site.check_classes(detector.classes)
    if detector.info.self_check and not all(camera.is_file for camera in site.cameras.values()):
        _check_answers(site, open_detector)
    for name, camera in site.cameras.items():
        try:
            setting_for(detector.info, camera.lighting)
        except InputError as error:
            raise site.origin.error(("cameras", name, "lighting"), str(error)) from None
        if camera.lighting == "auto" and camera.guards_machine:
            log.warning(
                "Camera %s guards a machine, and with 'lighting: auto' may move to a setting that "
                "no walk test has proved. Fix one with `pitwatch lighting choose`.",
                name,
            )
    detector = detector.with_settings(classes=site.classes() or None)
    return Setup(site, detector, sha256(site.model), site.origin.sha256)


def _check_answers(site: Site, open_detector: OpenDetector) -> None:
    """On an engine of its own, so that the check's program does not stay in memory."""
    if not passes(open_detector(site.model, None, None)):
        raise site.origin.error(
            ("model",),
            f"On this machine {site.model} gives other answers than where it was made in INT8, so "
            "it may see nobody. Use a float export here",
        )


def sees_alike(old: Setup, new: Setup) -> bool:
    def sight(setup: Setup) -> tuple[str, Size, float]:
        return setup.model_hash, setup.detector.size, setup.detector.conf

    return sight(old) == sight(new)


def succeed(old: Setup, new: Setup) -> Setup:
    """`new`, on the engine of `old` if the model is the same, so that nothing is compiled again."""
    if new.site.state != old.site.state:
        raise new.site.origin.error(("state",), "a new state folder needs a restart")
    for name, camera in new.site.cameras.items():
        if camera.is_file and camera != old.site.cameras.get(name):
            problem = "a file is played once, from the start, so this change needs a restart"
            raise new.site.origin.error(("cameras", name), problem)
    if not sees_alike(old, new):
        return new
    classes = new.site.classes() or old.detector.classes
    return replace(new, detector=old.detector.with_settings(classes=classes))
