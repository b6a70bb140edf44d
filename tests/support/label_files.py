"""Small labelled sets, written file by file, and what was read from them."""

import json
import zlib

import cv2
import numpy as np

from tests.support.scenes import background

SIZE = (80, 60)
# One box, as a YOLO row, in fractions and in pixels.
ROW, BOX, PIXELS = "0.5 0.4 0.5 0.4", (0.25, 0.2, 0.75, 0.6), (20, 12, 60, 36)


def write_files(root, files):
    """Text, bytes, JSON or pixels for each name. None is a picture that no other name has."""
    for name, content in files.items():
        path = root / name
        path.parent.mkdir(parents=True, exist_ok=True)
        if content is None:
            content = background(np.random.default_rng(zlib.crc32(name.encode())), SIZE)
        if isinstance(content, np.ndarray):
            content = cv2.imencode(path.suffix.lower(), content)[1].tobytes()
        if isinstance(content, dict | list):
            content = json.dumps(content)
        path.write_bytes(content.encode() if isinstance(content, str) else content)
    return root


def write_yolo(root, images, rows=f"0 {ROW}", names="[person, helmet]"):
    """`images` maps a name below `images/` to its pixels. Folders' names say the parts."""
    files = {"data.yaml": f"names: {names}\n"}
    for name, pixels in images.items():
        files |= {f"images/{name}": pixels, f"labels/{name.rpartition('.')[0]}.txt": rows}
    return write_files(root, files)


def coco(file_name, size=SIZE, **annotation):
    """One image, with a helmet at BOX."""
    return {
        "images": [{"id": 7, "file_name": file_name, "width": size[0], "height": size[1]}],
        "categories": [{"id": 3, "name": "person"}, {"id": 9, "name": "helmet"}],
        "annotations": [
            {"id": 1, "image_id": 7, "category_id": 9, "bbox": [20, 12, 40, 24], **annotation}
        ],
    }


def voc(file_name, size=SIZE, pixels=PIXELS, extra=""):
    """A helmet at BOX, on line 4."""
    corners = zip(("xmin", "ymin", "xmax", "ymax"), pixels, strict=True)
    box = "".join(f"<{key}>{value}</{key}>" for key, value in corners)
    return (
        f"<annotation>\n<filename>{file_name}</filename>\n"
        f"<size><width>{size[0]}</width><height>{size[1]}</height></size>\n"
        f"<object><name>helmet</name>{extra}<bndbox>{box}</bndbox></object>\n</annotation>\n"
    )


def labels_in(dataset):
    """{"part/file name": [(class, box), ...]}"""
    return {
        f"{part}/{sample.path.name}": [
            (dataset.classes[class_id], tuple(round(value, 4) for value in box))
            for class_id, box in zip(sample.class_ids, sample.boxes.tolist(), strict=True)
        ]
        for part, samples in dataset.parts.items()
        for sample in samples
    }


def clip(seed, frames):
    """A fixed camera's frames, with a small figure crossing them."""
    scene = background(np.random.default_rng(seed), SIZE)
    for index in range(frames):
        frame = scene.copy()
        frame[25:40, 3 * index : 3 * index + 6] = 255
        yield frame
