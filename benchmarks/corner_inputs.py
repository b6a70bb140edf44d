"""The inputs of `benchmarks.corners`. Each is made once, and kept in the work folder."""

import json
import os
import shutil
from functools import wraps
from itertools import cycle

import numpy as np

from benchmarks import data_check, detect_speed, rule_speed
from benchmarks.common import PITWATCH, run_timed, two_class_copy
from pitwatch.boxes import Size
from pitwatch.datasets import load_dataset
from tests.support import history, pets
from tests.support.coco_reference import xywh

WEIGHTS = "ppe-yolov8n"
# Any picture is padded to this same input on both sides, and the network hides little overhead.
TINY = Size(64, 64)
FOR_ZONES = Size(320, 256)  # large enough to find the people whom the zones judge
USUAL, ULTRA_HD, PHOTO = Size(704, 576), Size(3840, 2160), Size(6000, 4000)


def kept(suffix=""):
    """The method is given a path to fill, and its callers get that path."""

    def decorate(make):
        @wraps(make)
        def path_of(self, *arguments):
            name = "-".join(map(str, (make.__name__, *arguments))) + suffix
            path, done = self.work / name, self.work / f".{name}.done"
            if not done.exists():
                shutil.rmtree(path) if path.is_dir() else path.unlink(missing_ok=True)
                make(self, path, *arguments)
                done.touch()
            return path

        return path_of

    return decorate


def zones(count):
    """A grid of ten columns, as polygons by name."""
    return {name: zone.points for name, zone in pets.grid(10, count // 10).items()}


def crowd_frames(people, frames=20):
    return [rule_speed.crowd(people, index) for index in range(frames)]


class Inputs:
    def __init__(self, shared, work, peer):
        self.shared, self.work, self.peer = shared, work, peer
        self.pets = shared / "data/video/pets.avi"
        work.mkdir(parents=True, exist_ok=True)

    def weights(self, name=WEIGHTS):
        return self.shared / f"weights/{name}.pt"

    @kept(".onnx")
    def model(self, path, name=WEIGHTS):
        run_timed(*PITWATCH, "export", self.weights(name), "--size", TINY, "-o", path)

    @kept(".safetensors")
    def lit_checkpoint(self, path):
        data = ("--data", self.photos(16, 4), "--size", TINY)
        run_timed(*PITWATCH, "lighting", "train", self.weights(), *data, "-o", path)

    @kept(".onnx")
    def lit_model(self, path):
        run_timed(*PITWATCH, "export", self.lit_checkpoint(), "--size", TINY, "-o", path)

    def peer_model(self, size=TINY):
        return detect_speed.peer_export(self.peer, self.shared, self.work, size, False, WEIGHTS)

    @kept(".jpg")
    def image(self, path, size):
        detect_speed.ffmpeg("-i", self.pets, "-frames:v", 1, "-s", size, "-q:v", 3, path)

    @kept(".mp4")
    def video(self, path, size, frames):
        options = ("-frames:v", frames, "-s", size, "-preset", "veryfast", "-bf", 0)
        detect_speed.ffmpeg("-i", self.pets, *options, path)

    @kept()
    def ppe(self, path):
        two_class_copy(self.shared / "data/ppe", path)

    @kept()
    def photos(self, path, train, val):
        """Real pictures, each used as often as it takes."""
        for part, count in (("train", train), ("valid", val)):
            source = self.ppe() / part
            for kind in ("images", "labels"):
                (path / part / kind).mkdir(parents=True)
            for index, image in zip(range(count), cycle(sorted(source.glob("images/*")))):
                os.link(image, path / part / f"images/{index:05}{image.suffix}")
                os.link(source / f"labels/{image.stem}.txt", path / part / f"labels/{index:05}.txt")
        (path / "data.yaml").write_text((self.ppe() / "data.yaml").read_text())

    @kept()
    def drawn_files(self, path, count):
        path.mkdir()
        data_check.write_set(path, count, USUAL)

    def drawn(self, count):
        """Unlike `photos`, these seldom repeat, so they can be split."""
        return self.drawn_files(count) / "set"

    @kept()
    def coco(self, path, count):
        dataset = load_dataset(self.drawn(count))
        (path / "images").mkdir(parents=True)
        images, boxes = [], []
        for number, sample in enumerate(dataset.everything, start=1):
            os.link(sample.path, path / "images" / sample.path.name)
            images.append({"id": number, "file_name": sample.path.name, **USUAL._asdict()})
            boxes += [
                {"image_id": number, "category_id": class_id + 1, "bbox": xywh(box), "area": 1}
                for box, class_id in zip(
                    sample.boxes * USUAL.xyxy, sample.class_ids.tolist(), strict=True
                )
            ]
        document = {
            "images": images,
            "annotations": [box | {"id": n, "iscrowd": 0} for n, box in enumerate(boxes, start=1)],
            "categories": [{"id": n, "name": name} for n, name in enumerate(dataset.classes, 1)],
        }
        (path / "train.json").write_text(json.dumps(document))

    @kept(".txt")
    def crowd_labels(self, path, people, frames):
        path.write_text(
            "".join(
                f"{frame},{person},{','.join(f'{side:.1f}' for side in xywh(box))},1\n"
                for frame, found in enumerate(crowd_frames(people, frames), start=1)
                for person, box in enumerate(found.boxes[:people], start=1)
            )
        )

    @kept(".npz")
    def crowd(self, path, people):
        """For the peer: each frame's people, and half as many zones."""
        boxes = [found.boxes[:people] for found in crowd_frames(people)]
        polygons = np.array(list(zones(people // 2).values())) * pets.SIZE
        np.savez(path, boxes=boxes, polygons=polygons)

    @kept(".yaml")
    def site(self, path, zone_count, size, frames):
        """Its state folder is `out`, beside it."""
        rules = {
            name: {"rule": "intrusion", "points": points}
            for name, points in zones(zone_count).items()
        }
        camera = {"source": str(self.video(size, frames)), "zones": rules}
        settings = {"model": str(self.model()), "size": str(FOR_ZONES), "cameras": {"a": camera}}
        path.write_text(json.dumps(settings | {"state": "out", "web": {"enabled": False}}))

    @kept()
    def store(self, path, count):
        history.fill_store(path, count)

    def out(self):
        """An empty place for results, so that nothing is resumed."""
        shutil.rmtree(self.work / "out", ignore_errors=True)
        return self.work / "out"
