"""Running pitwatch's ONNX files on a CPU, with OpenVINO."""

import threading
from collections import Counter
from functools import partial
from pathlib import Path
from queue import Empty, SimpleQueue

import openvino as ov
from openvino.preprocess import ColorFormat, PrePostProcessor

from pitwatch.boxes import Floats, Size
from pitwatch.errors import InputError
from pitwatch.files import require_file
from pitwatch.images import Image, size_of
from pitwatch.inference.info import METADATA_KEY, ModelInfo
from pitwatch.parallel import usable_cores

MAX_WORKERS = 8  # beyond this, more cores make each call quicker instead
MAX_FIXED_SIZES = 8  # each holds its own working memory; further sizes share the flexible program
_CALLS_BEFORE_FIXING = 200  # by when a program for that one size repays its compiling


def open_onnx(path: Path, threads: int | None = None) -> "tuple[OpenVinoEngine, ModelInfo]":
    require_file(path, "model")
    try:
        # From bytes, so that the file cannot change under a running monitor.
        return open_onnx_bytes(path.read_bytes(), path, threads)
    except OSError as error:
        raise InputError(f"Cannot read the model {path}: {error.strerror}.") from None


def open_onnx_bytes(
    contents: bytes, path: Path, threads: int | None = None
) -> "tuple[OpenVinoEngine, ModelInfo]":
    """`path` only names the model in errors."""
    core = ov.Core()
    try:
        model = core.read_model(contents)
    except RuntimeError:
        raise InputError(f"The model {path} is not an ONNX file, or is cut short.") from None
    if not model.has_rt_info(["framework", METADATA_KEY]):
        raise InputError(
            f"{path} was not made by pitwatch, or is cut short. "
            "Make it from its .pt or .safetensors file with `pitwatch export`."
        )
    info = ModelInfo.from_json(model.get_rt_info(["framework", METADATA_KEY]).astype(str), path)
    return OpenVinoEngine(core, model, threads or usable_cores()), info


class _Program:
    """A compiled network, and the requests that are free to run it."""

    _first_call = threading.Lock()
    _any_has_run = False

    def __init__(self, compiled: ov.CompiledModel) -> None:
        self._compiled = compiled
        self._idle: SimpleQueue[ov.InferRequest] = SimpleQueue()

    def __call__(self, image: Image) -> tuple[Floats, Floats]:
        if _Program._any_has_run:
            return self._run(image)
        # If two threads make a process's first call together, OpenVINO's bindings can deadlock:
        # one waits for the GIL inside a static initialiser, which the other, holding it, awaits.
        with _Program._first_call:
            result = self._run(image)
            _Program._any_has_run = True
            return result

    def _run(self, image: Image) -> tuple[Floats, Floats]:
        try:
            request = self._idle.get_nowait()
        except Empty:
            request = self._compiled.create_infer_request()
        outputs = request.infer(image[None], share_inputs=True)
        self._idle.put(request)
        return outputs["boxes"][0], outputs["scores"][0]


class OpenVinoEngine:
    def __init__(self, core: ov.Core, model: ov.Model, threads: int) -> None:
        self.workers = min(threads, MAX_WORKERS)
        self._model = model
        settings = {
            "NUM_STREAMS": self.workers,
            "INFERENCE_NUM_THREADS": threads,
            "INFERENCE_PRECISION_HINT": "f32",  # the default, bf16, moves boxes by pixels
            "ENABLE_CPU_PINNING": False,  # the decoders share these cores
        }
        self._compile = partial(core.compile_model, device_name="CPU", config=settings)
        self._programs: dict[Size | None, _Program] = {}  # None: the one that takes any size
        self._calls: Counter[Size] = Counter()
        self._compiling = threading.Lock()

    def prepare(self, size: Size) -> None:
        room = size in self._programs or len(self._programs) < MAX_FIXED_SIZES
        self._program(size if room else None)

    def __call__(self, image: Image) -> tuple[Floats, Floats]:
        size = size_of(image)
        if size not in self._programs:
            self._calls[size] += 1
            if self._calls[size] == _CALLS_BEFORE_FIXING:
                self.prepare(size)
        return self._program(size if size in self._programs else None)(image)

    def _program(self, size: Size | None) -> _Program:
        if size not in self._programs:
            with self._compiling:
                if size not in self._programs:
                    self._programs[size] = _Program(self._compile(self._taking_bgr(size)))
        return self._programs[size]

    def _taking_bgr(self, size: Size | None) -> ov.Model:
        model = self._model.clone()
        model.reshape([1, 3, size.height, size.width] if size else [1, 3, -1, -1])
        steps = PrePostProcessor(model)
        source = steps.input()
        source.tensor().set_element_type(ov.Type.u8).set_layout(ov.Layout("NHWC"))
        source.tensor().set_color_format(ColorFormat.BGR)
        source.model().set_layout(ov.Layout("NCHW"))
        source.preprocess().convert_element_type(ov.Type.f32).convert_color(ColorFormat.RGB)
        source.preprocess().scale(255.0)
        return steps.build()
