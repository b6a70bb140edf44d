"""An input past each limit, with the command that is given it. Huge files are sparse."""

import json
import os
import struct
import subprocess
import zipfile
import zlib

import cv2
import numpy as np

from pitwatch.workshop.nets.yolov8 import SCALES, yolov8
from tests.support.blob_model import write_blob_model

HUGE = 20 << 30
MEMORY_CAP = 512 << 20  # of the data segment, which takes in private mappings
CASES = {}


def case(name):
    """The function writes its input into a folder, and returns the command's arguments."""
    return lambda write: CASES.setdefault(name, write)


def capped(*command):
    return ["prlimit", f"--data={MEMORY_CAP}", *map(str, command)]


def _write(path, contents, size=None):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(contents.encode() if isinstance(contents, str) else contents)
    if size:
        os.truncate(path, size)
    return path


def _jpeg(path, size=None):
    return _write(path, cv2.imencode(".jpg", np.zeros((32, 32, 3), np.uint8))[1].tobytes(), size)


def _detect(source):
    return "detect", source, "--model", write_blob_model(source.with_name("blob.onnx"))


def _check(data):
    return "data", "check", data, "--sheet", data.parent / "sheet.jpg"


def _site(folder, text):
    return "site", "check", _write(folder / "site.yaml", text)


def _video(path, size, frames):
    """H.264 as .mp4, and MPEG-2 as .ts."""
    source = f"-v error -f lavfi -i color=gray:s={size} -frames:v {frames} -preset ultrafast"
    subprocess.run(["ffmpeg", *source.split(), path], check=True)
    return path


@case("A PNG of 100 million pixels")
def many_pixels(folder):
    def chunk(body):
        return struct.pack(">I", len(body) - 4) + body + struct.pack(">I", zlib.crc32(body))

    header = chunk(b"IHDR" + struct.pack(">IIBBBBB", 10_000, 10_000, 1, 0, 0, 0, 0))
    pixels = chunk(b"IDAT" + zlib.compress(bytes(1251 * 10_000)))
    return _detect(_write(folder / "a.png", b"\x89PNG\r\n\x1a\n" + header + pixels))


@case("A JPEG file of 20 GiB")
def long_image(folder):
    return _detect(_jpeg(folder / "a.jpg", HUGE))


@case("A video with frames of 12000x7000")
def large_frames(folder):
    return _detect(_video(folder / "a.mp4", "12000x7000", 1))


@case("A video whose frames grow to that size")
def growing_frames(folder):
    parts = _video(folder / "a.ts", "64x64", 150), _video(folder / "b.ts", "12000x7000", 1)
    return _detect(_write(folder / "both.ts", b"".join(part.read_bytes() for part in parts)))


@case("YOLO labels of 20 GiB")
def yolo_labels(folder):
    _jpeg(folder / "set/a.jpg")
    _write(folder / "set/a.txt", "0 0.5 0.5 0.1 0.1\n", HUGE)
    return _check(_write(folder / "set/classes.txt", "person").parent)


@case("VOC labels of 20 GiB")
def voc_labels(folder):
    _jpeg(folder / "set/a.jpg")
    return _check(_write(folder / "set/a.xml", "<annotation>", HUGE).parent)


@case("COCO labels of 20 GiB")
def coco_labels(folder):
    return _check(_write(folder / "train.json", '{"images": [', HUGE))


@case("A list of 2 million images")
def long_list(folder):
    _write(folder / "classes.txt", "person")
    return _check(_write(folder / "train.txt", "images/0000001.jpg\n" * 2_000_000))


@case("Labels of footage, of 20 GiB")
def footage_labels(folder):
    labels = _write(folder / "labels.txt", "1,1,0,0,9,9\n", HUGE)
    _, video, *model = _detect(_video(folder / "a.ts", "64x64", 150))
    return "audit", video, *model, "--zone", "0,0 1,0 1,1", "--labels", labels


@case("A site file of 20 GiB")
def long_site(folder):
    return "site", "check", _write(folder / "site.yaml", "model: a.onnx\n", HUGE)


@case("YAML nested 100,000 deep")
def deep_yaml(folder):
    return _site(folder, "[" * 100_000)


@case("YAML of 500,000 values")
def wide_yaml(folder):
    return _site(folder, "cameras: [" + "1," * 500_000 + "]")


@case("YAML whose aliases make a million million values")
def alias_bomb(folder):
    levels = (f"a{n + 1}: &a{n + 1} [{f'*a{n},' * 10}]\n" for n in range(12))
    return _check(_write(folder / "data.yaml", "a0: &a0 [x]\n" + "".join(levels) + "names: *a12"))


@case("YAML whose aliases make 50 GB of text")
def text_bomb(folder):
    return _site(folder, f"a: &a {'x' * 500_000}\nsize: [{'*a,' * 100_000}]")


@case("An ONNX file of 20 GiB")
def long_onnx(folder):
    return "info", _write(folder / "a.onnx", write_blob_model(folder / "a.onnx").read_bytes(), HUGE)


@case("An ONNX graph of a million nodes")
def many_onnx_nodes(folder):
    from onnx import ModelProto, helper

    more = ModelProto()
    more.graph.node.extend([helper.make_node("Relu", ["images"], ["unused"])] * 1000)
    # Protobuf merges messages that are laid end to end.
    contents = write_blob_model(folder / "a.onnx").read_bytes() + more.SerializeToString() * 1000
    return "info", _write(folder / "a.onnx", contents)


def write_checkpoint(folder, more_nodes, **settings):
    """The graph of yolov8n with a chain of further convolutions, and no weights."""
    graph = yolov8(SCALES["n"], 1).model_dump(mode="json")
    conv = graph["nodes"][0] | {"stride": 1} | settings
    graph["nodes"] += [
        conv | {"name": f"extra{n}", "inputs": [f"extra{n - 1}" if n else "pyramid"]}
        for n in range(more_nodes)
    ]
    header = json.dumps({"__metadata__": {"graph": json.dumps(graph)}}).encode()
    return _write(folder / "a.safetensors", struct.pack("<Q", len(header)) + header)


@case("A checkpoint of 5,000 nodes")
def many_nodes(folder):
    return "export", write_checkpoint(folder, 5000), "-o", folder / "a.onnx"


@case("A checkpoint of 50,000 nodes")
def long_header(folder):
    return "info", write_checkpoint(folder, 50_000)


@case("A checkpoint of 60,000 million parameters")
def many_parameters(folder):
    model = write_checkpoint(folder, 100, channels=8192)
    return "train", model, "--data", folder, "-o", folder / "b.safetensors"


@case("A .pt file that unpacks to 200 times its size")
def archive_bomb(folder):
    with zipfile.ZipFile(folder / "a.pt", "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
        archive.writestr("a/data/0", bytes(50 << 20))
    return "info", folder / "a.pt"


@case("Darknet weights of 20 GiB")
def long_weights(folder):
    return "info", _write(folder / "a.weights", b"", HUGE)


@case("A Darknet .cfg of 80,000 layers")
def many_layers(folder):
    text = "[net]\nwidth=64\nheight=64\n" + "[upsample]\n" * 80_000
    return "info", _write(folder / "a.cfg", text)
