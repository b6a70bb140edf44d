"""Time and memory of `data check`, and of loading for training, on a set the size of DsLMF+.

Every image has a label file of its own. To spare the disk, the images are hard links to 2,000
drawn JPEGs: each is still decoded and compared, but is read from the page cache.
"""

import argparse
import json
import pickle
import sys
import tempfile
import time
from pathlib import Path

import cv2
import numpy as np

from benchmarks.common import PITWATCH, run_timed
from pitwatch.boxes import Size
from pitwatch.datasets import load_dataset
from tests.support.scenes import draw_scene

DISTINCT_IMAGES = 2000


def write_set(folder, count, size):
    rng = np.random.default_rng(0)
    grain = rng.integers(0, 12, (size.height, size.width, 3), np.uint8)  # files of a real size
    drawn = []
    for index in range(min(count, DISTINCT_IMAGES)):
        image, rows = draw_scene(rng, size, classes=4)
        drawn.append((folder / f"{index}.jpg", "\n".join(rows)))
        cv2.imwrite(str(drawn[-1][0]), cv2.add(image, grain))
    root = folder / "set"
    for name in ("images/train", "images/val", "labels/train", "labels/val"):
        (root / name).mkdir(parents=True)
    for index in range(count):
        name = f"{'train' if index % 5 else 'val'}/{index:07}"
        image, rows = drawn[index % len(drawn)]
        (root / f"images/{name}.jpg").hardlink_to(image)
        (root / f"labels/{name}.txt").write_text(rows)
    (root / "data.yaml").write_text("train: images/train\nval: images/val\nnames: [a, b, c, d]\n")
    return root


def resident_megabytes():
    status = Path("/proc/self/status").read_text()
    return int(status.partition("VmRSS:")[2].split()[0]) / 1024


def measure_loading(root):
    """In a process of its own, so that what the allocator keeps after reading is counted."""
    before, started = resident_megabytes(), time.monotonic()
    dataset = load_dataset(root).for_training()
    seconds, grown = time.monotonic() - started, resident_megabytes() - before
    print(
        f"loading for training: {seconds:.1f} s; the set holds "
        f"{len(pickle.dumps(dataset)) / 2**20:.1f} MiB, and the process grew by {grown:.0f} MiB"
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--images", type=int, default=140_000)
    parser.add_argument("--size", type=Size.parse, default=Size(856, 480))
    parser.add_argument("--load", type=Path, help="only measure the loading of this set")
    options = parser.parse_args()
    if options.load:
        measure_loading(options.load)
        return
    with tempfile.TemporaryDirectory() as scratch:
        root = write_set(Path(scratch), options.images, options.size)
        kilobytes = Path(scratch, "0.jpg").stat().st_size / 1000
        sheet = Path(scratch, "sheet.jpg")
        checked = run_timed(*PITWATCH, "data", "check", root, "--json", "--sheet", sheet)
        report = json.loads(checked.output)
        images, boxes = report["images"], sum(report["boxes"].values())
        print(f"{images:,} images of {options.size} and about {kilobytes:.0f} kB, {boxes:,} boxes")
        print(f"data check: {checked.seconds:.0f} s, peak memory {checked.peak_megabytes:.0f} MiB")
        print(run_timed(sys.executable, "-m", __spec__.name, "--load", root).output, end="")


if __name__ == "__main__":
    main()
