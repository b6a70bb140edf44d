"""Time and peak memory of `data check` on a generated set the size of DsLMF+.

Every image has a label file of its own. To spare the disk, the images are hard links to 2,000
drawn JPEGs: each is still decoded and compared, but is read from the page cache.
"""

import argparse
import json
import pickle
import resource
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import cv2
import numpy as np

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


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--images", type=int, default=140_000)
    parser.add_argument("--size", type=Size.parse, default=Size(856, 480))
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        root = write_set(Path(scratch), options.images, options.size)
        command = [sys.executable, "-m", "pitwatch", "data", "check", root, "--json"]
        started = time.perf_counter()
        output = subprocess.run(command, cwd=scratch, stdout=subprocess.PIPE, check=True).stdout
        seconds = time.perf_counter() - started
        report, usage = json.loads(output), resource.getrusage(resource.RUSAGE_CHILDREN)
        print(
            f"{report['images']:,} images of {options.size}, {sum(report['boxes'].values()):,} boxes"
        )
        print(f"data check: {seconds:.0f} s, peak memory {usage.ru_maxrss / 1024:.0f} MiB")
        started = time.perf_counter()
        dataset = load_dataset(root)
        seconds = time.perf_counter() - started
        print(f"load_dataset: {seconds:.1f} s, holds {len(pickle.dumps(dataset)) / 2**20:.0f} MiB")


if __name__ == "__main__":
    main()
