"""`detect` beside Ultralytics' `predict`, with the same yolov8n weights, on two videos."""

import argparse
import shutil
import statistics
import subprocess
from pathlib import Path

from benchmarks.common import (
    PEER_SCRIPTS,
    PITWATCH,
    add_peer_option,
    print_markdown,
    run_timed,
    shared_folder,
)


def ffmpeg(*arguments):
    subprocess.run(["ffmpeg", "-v", "error", "-n", *map(str, arguments)], check=True)


def videos(shared, work):
    """Each with the input that fits its shape."""
    pets, large = shared / "data/video/pets.avi", work / "1080p.mp4"
    if not large.exists():
        ffmpeg("-i", pets, "-frames:v", 400, "-vf", "scale=1920:1080", "-preset", "fast", large)
    return {pets: (640, 480), large: (640, 384)}


def our_export(shared, work):
    model = work / "yolov8n.onnx"
    if not model.exists():
        weights, data = shared / "weights/yolov8n.pt", shared / "data/lowlight"
        run_timed(*PITWATCH, "export", weights, "--int8", "--data", data, "-o", model)
    return model


def peer_export(peer, shared, work, size, int8, name="yolov8n"):
    """The peer's exports have one fixed size."""
    folder = work / "{}x{}".format(*size)
    model = folder / f"{name}{'_int8' * int8}_openvino_model"
    if not model.exists():
        shutil.copytree(shared / "data/ppe/valid/images", folder / "images", dirs_exist_ok=True)
        (folder / "data.yaml").write_text("train: images\nval: images\nnc: 80\n")
        weights = shutil.copy(shared / f"weights/{name}.pt", folder)
        run_timed(peer, PEER_SCRIPTS / "export.py", weights, *size, *[folder / "data.yaml"] * int8)
    return model


def figures(timed):
    times = [time for time, line in timed.lines if line.startswith("{")]
    return (len(times) - 1) / (times[-1] - times[0]), times[0], timed.peak_megabytes


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    add_peer_option(parser)
    parser.add_argument("--work", type=Path, default=Path("out/detect-speed"))
    parser.add_argument("--rounds", type=int, default=3, help="0 only makes the files")
    parser.add_argument("--float", action="store_true", help="add the peer's float export")
    arguments = parser.parse_args()
    shared, work, rows = shared_folder(), arguments.work.resolve(), []
    work.mkdir(parents=True, exist_ok=True)
    for video, size in videos(shared, work).items():
        ours = ("--model", our_export(shared, work), "--size", "{}x{}".format(*size))
        commands = {"pitwatch, INT8": (*PITWATCH, "detect", video, *ours, "--jsonl", "-")}
        for int8 in (True, False) if arguments.float else (True,):
            model = peer_export(arguments.peer, shared, work, size, int8)
            name = f"Ultralytics, OpenVINO {'INT8' if int8 else 'float'}"
            commands[name] = (arguments.peer, PEER_SCRIPTS / "predict.py", model, video, *size)
        results = {}
        for _ in range(arguments.rounds):
            for name, command in commands.items():
                results.setdefault(name, []).append(figures(run_timed(*command)))
        for name, rounds in results.items():
            rate, first, memory = map(statistics.median, zip(*rounds, strict=True))
            rows.append((video.name, name, f"{rate:.1f}", f"{first:.2f}", f"{memory:.0f}"))
    print_markdown(("Video", "Program", "Frames a second", "First result, s", "Peak MB"), rows)


if __name__ == "__main__":
    main()
