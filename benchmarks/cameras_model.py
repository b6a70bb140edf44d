"""The cameras benchmark's model: one that knows both of its cameras, from footage with no labels.

It goes on from the model that `benchmarks.compression_footage` makes, in the same folder.
"""

import argparse
from pathlib import Path

from benchmarks.camera_scenes import quiet_at_other_times
from benchmarks.common import PITWATCH, run_timed, shared_folder


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--minutes", default="12")
    parser.add_argument("--work", type=Path, default=Path("out/compression-footage"))
    given, shared = parser.parse_args(), shared_folder()
    ran = run_timed(
        *(*PITWATCH, "compress", given.work / "pets.safetensors", "-o", given.work / "site.onnx"),
        *("--teacher", shared / "weights/yolov8n.pt"),
        *("--footage", given.work / "pets-first-half.avi"),
        *("--footage", quiet_at_other_times(shared, given.work)),
        *("--size", "320x288", "--speedup", 1.6, "--minutes", given.minutes),
    )
    print(ran.output)


if __name__ == "__main__":
    main()
