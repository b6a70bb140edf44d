"""Detecting in an image, a video or a folder of them, and saving what was found."""

import json
import logging
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, field
from itertools import chain
from pathlib import Path
from typing import TextIO

from pitwatch.boxes import Detections
from pitwatch.errors import InputError
from pitwatch.images import Image, Picture, Still, is_image, list_images, read_image, write_image
from pitwatch.inference import Detector
from pitwatch.inference.lighting.camera import CameraLight
from pitwatch.inference.lighting.choice import choose_by_folder, setting_for
from pitwatch.inference.lighting.enhancement import Enhancement, Setting
from pitwatch.parallel import ordered_map
from pitwatch.progress import track
from pitwatch.video.files import VideoWriter, frame_rate, list_videos, read_frames
from pitwatch.video.frame import Frame

log = logging.getLogger(__name__)


@dataclass
class Tally:
    frames: int = 0
    found: Counter[str] = field(default_factory=Counter)
    unreadable: list[Path] = field(default_factory=list)  # images of a folder


def detect(
    source: Path,
    detector: Detector,
    lines: TextIO | None = None,
    save: Path | None = None,
    lighting: Setting | None = None,
) -> Tally:
    """Write a JSON line a frame to `lines`, and the pictures with boxes into the folder `save`.

    `lighting` is by default auto if the model has the head: a choice for each folder and video.
    """
    setting = setting_for(detector.info, lighting)
    root, images, videos = _files(source)
    if save:
        # A folder's earlier results are not input, and no result may replace its source.
        if save.resolve() == root.resolve():
            raise InputError(f"--save {save} would overwrite the source. Name another folder.")
        if source.is_dir() and save.resolve().is_relative_to(root.resolve()):
            inside = root / save.resolve().relative_to(root.resolve())
            images, videos = ([f for f in fs if inside not in f.parents] for fs in (images, videos))
    tally = Tally()
    enhancements = _enhancements(detector, setting, images)

    def target(path: Path) -> Path | None:
        return save / path.relative_to(root) if save else None

    def in_image(path: Path) -> Iterator[tuple[Path, int, Detections]]:
        try:
            image = read_image(path)
        except InputError as error:
            if path == source:
                raise
            log.warning("%s", error)
            tally.unreadable.append(path)
            return iter(())
        detections = detector(enhancements[str(path.parent)](Still(image)))
        if saved := target(path):
            write_image(saved, _drawn(image, detections, detector))
        return iter([(path, 0, detections)])

    results = chain(
        chain.from_iterable(ordered_map(in_image, images, detector.workers)),
        chain.from_iterable(_in_video(video, detector, setting, target(video)) for video in videos),
    )
    for path, index, detections in track(results, "Frames", None if videos else len(images)):
        tally.frames += 1
        tally.found.update(detector.classes[class_id] for class_id in detections.class_ids.tolist())
        if lines:
            lines.write(_line(path, index, detections, detector.classes))
            lines.flush()  # for a program that reads them as they come
    return tally


def _files(source: Path) -> tuple[Path, list[Path], list[Path]]:
    """The folder that results are named from, the images and the videos."""
    if not source.exists():
        raise InputError(f"The source {source} does not exist. Give an image, video or folder.")
    if not source.is_dir():
        return (source.parent, [source], []) if is_image(source) else (source.parent, [], [source])
    images, videos = list_images(source), list_videos(source)
    if not images and not videos:
        raise InputError(f"{source} holds no images or videos.")
    return source, images, videos


def _enhancements(
    detector: Detector, setting: Setting, images: Sequence[Path]
) -> dict[str, Enhancement]:
    chosen = choose_by_folder(detector, setting, ((str(path.parent), path) for path in images))
    for folder, enhancement in chosen.items() if setting == "auto" else ():
        log.info("%s: the lighting is set to %s.", folder, enhancement)
    return chosen


def _in_video(
    path: Path, detector: Detector, setting: Setting, saved: Path | None
) -> Iterator[tuple[Path, int, Detections]]:
    frames = read_frames(path)
    first = next(frames)
    detector.warm_up(first.size)
    light = CameraLight(str(path), detector, setting)
    lit = ((frame, light.follow(frame, frame.time)) for frame in chain([first], frames))

    def in_frame(job: tuple[Frame, Callable[[Picture], Picture]]) -> tuple[Frame, Detections]:
        frame, enhance = job
        return frame, detector(enhance(frame))

    with ExitStack() as stack:
        writer = None
        if saved:
            # a.avi and a.mp4 must not meet.
            name = saved.name if saved.suffix.lower() == ".mp4" else f"{saved.name}.mp4"
            writer = stack.enter_context(VideoWriter(saved.with_name(name), frame_rate(path)))
        for frame, detections in ordered_map(in_frame, lit, detector.workers):
            if writer:
                writer.write(_drawn(frame.pixels(), detections, detector), frame.time)
            yield path, frame.index, detections


def _drawn(image: Image, detections: Detections, detector: Detector) -> Image:
    from pitwatch.drawing.overlays import draw_detections

    return draw_detections(image, detections, detector.classes)


def _line(path: Path, index: int, detections: Detections, classes: Sequence[str]) -> str:
    rows = zip(
        detections.class_ids.tolist(),
        detections.scores.astype(float).round(6).tolist(),
        detections.boxes.astype(float).round(2).tolist(),
        strict=True,
    )
    found = [
        {"class": classes[class_id], "score": score, "box": box} for class_id, score, box in rows
    ]
    return json.dumps({"source": str(path), "frame": index, "detections": found}) + "\n"
