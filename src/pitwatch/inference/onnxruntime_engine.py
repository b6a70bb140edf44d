"""Running pitwatch's ONNX files with ONNX Runtime, for NVIDIA's GPUs."""

import re
import sys
from contextlib import redirect_stdout
from pathlib import Path

import cv2
import numpy as np

from pitwatch.boxes import Floats, Size
from pitwatch.errors import InputError
from pitwatch.images import Image
from pitwatch.inference.info import ModelInfo

_CPU, _CUDA, _TENSORRT = (f"{name}ExecutionProvider" for name in ("CPU", "CUDA", "Tensorrt"))
# Each device's providers, in the order that they are offered each node.
_PROVIDERS = {"onnxruntime": (_CPU,), "cuda": (_CUDA,), "tensorrt": (_TENSORRT, _CUDA)}
_SETTINGS = {
    _CUDA: {"use_tf32": "0"},  # TF32 has the 10 bits of float16, too few for a box's corner
    _TENSORRT: {"trt_fp16_enable": "1"},
}
_GPU_WORKERS = 2  # one prepares its picture while the other's runs
_INSTALL = "Run `pip install '.[gpu]'` in pitwatch's folder; for a Jetson, see docs/install.md."

Provider = tuple[str, dict[str, str]]


def providers_for(device: str) -> list[Provider]:
    """Refuses a device that is unknown, or that the installed ONNX Runtime was built without."""
    typed = re.fullmatch(r"(onnxruntime)|(cuda|tensorrt)(?::(\d{1,3}))?", device, re.ASCII)
    if not typed:
        raise InputError(
            f"There is no device '{device}'. Choose from: cpu, {', '.join(_PROVIDERS)}."
        )
    try:
        import onnxruntime
    except ModuleNotFoundError:
        raise InputError(f"The device {device} needs ONNX Runtime. {_INSTALL}") from None
    names = _PROVIDERS[typed[1] or typed[2]]
    if not set(names) <= set(onnxruntime.get_available_providers()):
        raise InputError(
            f"The device {device} is not available: this ONNX Runtime was built without it. "
            f"Uninstall onnxruntime. {_INSTALL}"
        )
    number = {"device_id": typed[3] or "0"}
    return [(name, {} if name == _CPU else _SETTINGS[name] | number) for name in names]


class OnnxRuntimeEngine:
    def __init__(self, path: Path, info: ModelInfo, device: str, threads: int) -> None:
        providers = providers_for(device)
        import onnxruntime

        onnxruntime.disable_telemetry_events()
        first = providers[0][0]
        if first == _TENSORRT and info.precision == "int8":
            raise InputError(
                f"{path} is INT8 for CPUs, which TensorRT cannot run. Export it without --int8."
            )
        if first != _CPU:
            with redirect_stdout(sys.stderr):
                onnxruntime.preload_dlls()  # CUDA's libraries, if pip installed them
        self.workers = threads if first == _CPU else _GPU_WORKERS
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1  # the workers share out the cores
        # Without VNNI, the faster INT8 instruction overflows.
        options.add_session_config_entry("session.x64quantprecision", "1")
        absent = f"The device {device} is not available"
        try:
            self._session = onnxruntime.InferenceSession(
                path.read_bytes(), options, providers, enable_fallback=False
            )
        except Exception as error:  # its errors share no base class
            raise InputError(f"{absent} for {path}: {' '.join(str(error).split())}") from None
        # A provider whose libraries do not load is dropped with only a warning.
        if self._session.get_providers()[0] != first:
            raise InputError(f"{absent}: its driver or libraries did not load. Install them.")

    def prepare(self, size: Size) -> None:
        """The first run at a size is when cuDNN tunes itself and TensorRT builds."""
        self(np.zeros((size.height, size.width, 3), np.uint8))

    def __call__(self, image: Image) -> tuple[Floats, Floats]:
        boxes, scores = self._run(image, ["boxes", "scores"])
        return boxes, scores

    def lighting(self, image: Image) -> Floats:
        return self._run(image, ["lighting"])[0]

    def _run(self, image: Image, outputs: list[str]) -> list[Floats]:
        images = cv2.dnn.blobFromImage(image, 1 / 255, swapRB=True)
        return [batch[0] for batch in self._session.run(outputs, {"images": images})]
