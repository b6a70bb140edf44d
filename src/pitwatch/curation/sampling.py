"""Picks the frames that are most worth labelling from any length of footage, in one pass."""

import json
import logging
from collections.abc import Iterator, Sequence
from pathlib import Path

import cv2
import numpy as np

from pitwatch.boxes import Detections
from pitwatch.curation.folders import new_folder
from pitwatch.curation.footage import Recording, find_recordings
from pitwatch.curation.interest import (
    LEAST_CHANGED_CELLS,
    LEAST_SCORE,
    Look,
    count_changed,
    interest_of,
    looks,
)
from pitwatch.curation.picks import Pick
from pitwatch.curation.suggestions import write_suggestions
from pitwatch.datasets.formats.discovery import SUGGESTIONS_FOLDER
from pitwatch.errors import InputError
from pitwatch.inference import Detector
from pitwatch.parallel import ordered_map
from pitwatch.progress import track
from pitwatch.video.files import read_frames

log = logging.getLogger(__name__)

FORMAT_VERSION = 1  # of frames.json
MAX_COUNT = 5000

_FAVOUR = 4  # how many times more the most interesting frame counts than the least
# A frame just beside a kept one counts for this much, and fully from so many seconds away.
_BESIDE, _SECONDS_APART = 0.6, 10


def sample_frames(
    footage: Sequence[Path],
    out: Path,
    detector: Detector | None = None,
    count: int = 200,
    every: float = 1.0,
    camera: str | None = None,
    classes: Sequence[str] | None = None,
) -> list[Pick]:
    """Write up to `count` frames to the new folder `out`, looking at one each `every` seconds."""
    if not (1 <= count <= MAX_COUNT and every > 0):
        raise InputError(f"--count must be from 1 to {MAX_COUNT}, and --every above 0 seconds.")
    if classes and not detector:
        raise InputError("--classes chooses among a model's classes. Add --model, or leave it out.")
    detector = detector and detector.with_settings(classes=classes)
    recordings = find_recordings(footage, camera)
    with new_folder(out) as scratch:
        (scratch / "images").mkdir()
        picks: list[Pick] = []
        for recording in recordings:
            for pick in _candidates(recording, detector, every, scratch):
                picks.append(pick)
                # Thinning as it goes bounds memory and disk by `count`, not by the footage.
                if len(picks) >= 4 * count:
                    picks = _thinned(picks, 2 * count, scratch)
        picks = _thinned(picks, count, scratch)
        _write_record(picks, scratch / "frames.json")
        if detector:
            wanted = {name.casefold() for name in classes or detector.classes}
            offered = [name for name in detector.classes if name.casefold() in wanted]
            write_suggestions(picks, detector.classes, offered, scratch / SUGGESTIONS_FOLDER)
    if len(picks) < count:
        log.info(
            "Only %d frames differ from one another. A lower --every may find more.", len(picks)
        )
    return picks


def _candidates(
    recording: Recording, detector: Detector | None, every: float, folder: Path
) -> Iterator[Pick]:
    """Each is saved at once: a decoded frame is too large to hold, and slow to find again."""
    threshold = detector.conf if detector else 0
    keen = detector and detector.with_settings(conf=min(LEAST_SCORE, threshold))

    def judge(look: Look) -> Pick:
        frame = look.frame
        found = keen(frame) if keen else None
        interest = interest_of(look, found, threshold)
        image = f"images/{recording.name}_frame{frame.index:06}.jpg"
        (folder / image).write_bytes(cv2.imencode(".jpg", frame.pixels())[1].tobytes())
        sure = Detections.empty() if found is None else found[found.scores >= threshold]
        return Pick(
            image, recording, frame.index, frame.time, frame.size, look.thumbnail, interest, sure
        )

    frames = track(read_frames(recording.path), f"Frames of {recording.path.name}")
    return ordered_map(judge, looks(frames, every), detector.workers if detector else 1)


def _thinned(picks: list[Pick], count: int, folder: Path) -> list[Pick]:
    """Again and again, keep the one that is most unlike those kept, weighted by its interest."""
    thumbnails = np.array([pick.thumbnail.ravel() for pick in picks])
    weights = 1 + (_FAVOUR - 1) * np.array([pick.interest.value for pick in picks])
    novelty = np.full(len(picks), thumbnails.shape[1])  # cells changed from the nearest one kept
    times = np.array([pick.time for pick in picks])
    recordings = np.unique([pick.recording.name for pick in picks], return_inverse=True)[1]
    gaps = np.full(len(picks), np.inf)  # seconds from the nearest one kept
    kept: set[int] = set()
    while len(kept) < count and novelty.any():
        apart = np.interp(gaps, (0, _SECONDS_APART), (_BESIDE, 1))
        # The root makes a person who has moved count for a fair share of a whole new scene.
        best = int((weights * apart * novelty**0.25).argmax())
        kept.add(best)
        np.minimum(gaps, abs(times - times[best]), out=gaps, where=recordings == recordings[best])
        novelty = np.minimum(novelty, count_changed(thumbnails, thumbnails[best]))
        novelty[novelty < LEAST_CHANGED_CELLS] = 0
    for index in set(range(len(picks))) - kept:
        (folder / picks[index].image).unlink()
    return [picks[index] for index in sorted(kept)]


def _write_record(picks: Sequence[Pick], path: Path) -> None:
    record = {"format": FORMAT_VERSION, "frames": [pick.to_json() for pick in picks]}
    path.write_text(json.dumps(record, indent=1, ensure_ascii=False), "utf-8", "backslashreplace")
