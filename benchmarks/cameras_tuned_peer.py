"""A harder peer for the cameras benchmark: yolov8n, tuned by Ultralytics on the same footage.

Like pitwatch's model, it learns from boxes that yolov8m finds. They are model-labelled.
"""

import argparse
import shutil
from pathlib import Path

import numpy as np

from benchmarks.camera_quality import TUNED
from benchmarks.camera_scenes import D1, busy, quiet_at_other_times
from benchmarks.common import PEER_SCRIPTS, add_peer_option, run_timed, shared_folder
from pitwatch.api import open_detector
from pitwatch.images import write_image
from pitwatch.video.files import read_frames


def write_set(shared, work, folder):
    teacher = open_detector(shared / "weights/yolov8m.pt", classes=["person"])
    for video in busy(shared, work, D1, "first"), quiet_at_other_times(shared, work):
        frames = list(read_frames(video))
        for frame, found in teacher.stream(frames[: len(frames) * 9 // 10]):
            name = f"{'train' if frame.index < 0.8 * len(frames) else 'val'}/{video.stem}"
            write_image(folder / f"images/{name}-{frame.index}.jpg", frame.pixels())
            start, end = np.hsplit(found.boxes / D1.xyxy, 2)
            rows = np.hstack([0 * start[:, :1], (start + end) / 2, end - start])
            (folder / f"labels/{name}").parent.mkdir(parents=True, exist_ok=True)
            np.savetxt(folder / f"labels/{name}-{frame.index}.txt", rows, "%g")
    (folder / "data.yaml").write_text("train: images/train\nval: images/val\nnames: [person]\n")


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    add_peer_option(parser)
    parser.add_argument("--epochs", type=int, default=40)
    parser.add_argument("--work", type=Path, default=Path("out/cameras"))
    given, shared = parser.parse_args(), shared_folder()
    folder = given.work.resolve() / "tuning"
    folder.mkdir(parents=True, exist_ok=True)
    if not (folder / "data.yaml").exists():
        write_set(shared, given.work, folder)
    shutil.rmtree(folder / "run", ignore_errors=True)
    start, data = shutil.copy(shared / "weights/yolov8n.pt", folder), folder / "data.yaml"
    ran = run_timed(given.peer, PEER_SCRIPTS / "train.py", start, data, 192, given.epochs, folder)
    shutil.copy(folder / "run/weights/best.pt", given.work / f"{TUNED}.pt")
    print(f"Tuned in {ran.cpu_seconds / 60:.0f} CPU minutes.")


if __name__ == "__main__":
    main()
