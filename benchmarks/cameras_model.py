"""The cameras benchmark's model, which knows both of its cameras, from footage with no labels."""

import argparse
from pathlib import Path

from benchmarks.camera_scenes import D1, busy, quiet_at_other_times
from benchmarks.common import PITWATCH, run_timed, shared_folder


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--minutes", default="36")
    parser.add_argument("--work", type=Path, default=Path("out/cameras"))
    given, shared = parser.parse_args(), shared_folder()
    given.work.mkdir(parents=True, exist_ok=True)
    ran = run_timed(
        *(*PITWATCH, "compress", shared / "weights/yolov8n.pt", "-o", given.work / "site.onnx"),
        *("--teacher", shared / "weights/yolov8m.pt", "--classes", "person"),
        *("--footage", busy(shared, given.work, D1, "first")),
        *("--footage", quiet_at_other_times(shared, given.work)),
        *("--size", "256x224", "--speedup", 7, "--minutes", given.minutes),
    )
    print(ran.output)


if __name__ == "__main__":
    main()
