"""Drawn, labelled images: a set that a small network learns in moments."""

import json

import cv2
import numpy as np

# BGR. The first three are the colours that the blob model detects.
COLOURS = [(0, 0, 255), (0, 255, 0), (255, 0, 0), (0, 255, 255), (255, 0, 255), (255, 255, 0)]


def background(rng, size=(128, 96)):
    """Soft, dull blotches that differ from one call to the next."""
    blotches = rng.integers(20, 200, (9, 12, 1)) + rng.integers(0, 20, (9, 12, 3))
    return cv2.resize(blotches.astype(np.uint8), size, interpolation=cv2.INTER_CUBIC)


def draw_scene(rng, size=(128, 96), classes=2):
    """An image with one rectangle of each class, and its YOLO rows. Even classes are tall."""
    image, rows = background(rng, size), []
    lane = size[0] // classes  # a lane each, so that no shape hides another
    for class_id, place in enumerate(rng.permutation(classes)):
        width = max(2, int(rng.uniform(0.35, 0.6) * min(lane, size[0] / 2)))
        height = int(rng.uniform(*((0.2, 0.3) if class_id % 2 else (0.4, 0.65))) * size[1])
        left = place * lane + rng.integers(0, lane - width + 1)
        top = rng.integers(0, size[1] - height + 1)
        image[top : top + height, left : left + width] = COLOURS[class_id % len(COLOURS)]
        box = np.array([left + width / 2, top + height / 2, width, height]) / (*size, *size)
        rows.append(f"{class_id} " + " ".join(f"{value:.6f}" for value in box))
    return image, rows


def write_shapes_dataset(
    folder, train=24, val=8, size=(128, 96), classes=("person", "helmet"), seed=0
):
    """A YOLO set with a `data.yaml`. A part of no images is not written."""
    rng = np.random.default_rng(seed)
    parts = {part: count for part, count in {"train": train, "val": val}.items() if count}
    for part, count in parts.items():
        for kind in ("images", "labels"):
            (folder / kind / part).mkdir(parents=True)
        for index in range(count):
            image, rows = draw_scene(rng, size, len(classes))
            cv2.imwrite(str(folder / f"images/{part}/{part}{index:04}.png"), image)
            (folder / f"labels/{part}/{part}{index:04}.txt").write_text("\n".join(rows) + "\n")
    lines = [f"{part}: images/{part}" for part in parts] + [f"names: {json.dumps(list(classes))}"]
    (folder / "data.yaml").write_text("\n".join(lines) + "\n")
    return folder
