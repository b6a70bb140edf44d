"""Running pitwatch's ONNX files on a CPU, with OpenVINO."""

import inspect
import io
import threading
from collections import Counter
from contextlib import suppress
from pathlib import Path

import openvino as ov

from pitwatch.boxes import Floats, Size
from pitwatch.errors import InputError
from pitwatch.files import require_file
from pitwatch.images import Image, size_of
from pitwatch.inference import openvino_graph
from pitwatch.inference.info import METADATA_KEY, ModelInfo
from pitwatch.inference.nms import places_reaching
from pitwatch.inference.openvino_program import Outputs, Program
from pitwatch.inference.program_cache import ProgramCache
from pitwatch.parallel import usable_cores

MAX_WORKERS = 8  # beyond this, more cores make each call quicker instead
MAX_FIXED_SIZES = 32  # each holds some 20 MB; further sizes share the slower, flexible program
_CALLS_BEFORE_FIXING = 200  # by when a program for that one size repays its compiling


def open_onnx(path: Path, threads: int | None = None) -> tuple[OpenVinoEngine, ModelInfo]:
    require_file(path, "model")
    try:
        # From bytes, so that the file cannot change under a running monitor.
        contents = path.read_bytes()
    except OSError as error:
        raise InputError(f"Cannot read the model {path}: {error.strerror}.") from None
    compiler = ov.get_version().encode(), inspect.getsource(openvino_graph).encode()
    return open_onnx_bytes(contents, path, threads, ProgramCache(contents, *compiler))


def open_onnx_bytes(
    contents: bytes, path: Path, threads: int | None = None, cache: ProgramCache | None = None
) -> tuple[OpenVinoEngine, ModelInfo]:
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
    return OpenVinoEngine(core, model, threads or usable_cores(), cache), info


class OpenVinoEngine:
    def __init__(
        self,
        core: ov.Core,
        model: ov.Model,
        threads: int,
        cache: ProgramCache | None = None,
        most_workers: int = MAX_WORKERS,
    ) -> None:
        self.workers = min(threads, most_workers)
        self._alone = OpenVinoEngine(core, model, threads, cache, 1) if self.workers > 1 else None
        self._core = core
        self._model = model
        self._cache = cache
        self._settings = {
            "NUM_STREAMS": self.workers,
            "INFERENCE_NUM_THREADS": threads,
            "INFERENCE_PRECISION_HINT": "f32",  # the default, bf16, moves boxes by pixels
            "ENABLE_CPU_PINNING": False,  # the decoders share these cores
        }
        self._programs: dict[Size | None, Program] = {}  # None: the one that takes any size
        self._lighting: Program | None = None
        self._calls: Counter[Size] = Counter()
        self._compiling = threading.Lock()

    def prepare(self, size: Size) -> None:
        room = size in self._programs or len(self._programs) < MAX_FIXED_SIZES
        self._program(size if room else None)

    def __call__(self, image: Image) -> tuple[Floats, Floats]:
        return self.candidates(image, 0.0)

    def candidates(self, image: Image, least: float) -> tuple[Floats, Floats]:
        def read(outputs: Outputs) -> tuple[Floats, Floats]:
            scores = outputs["scores"][0]
            places = places_reaching(scores, least)
            return openvino_graph.boxes_at(outputs, places), scores.take(places, axis=0)

        return self._program_for(size_of(image))([image], read)

    def candidates_alone(self, image: Image, least: float) -> tuple[Floats, Floats]:
        """Sooner, with every core on this one image: for a caller that has no other waiting."""
        engine = self._alone or self
        if (size := size_of(image)) in self._programs:
            engine.prepare(size)
        return engine.candidates(image, least)

    def lighting(self, image: Image) -> Floats:
        """The lighting head is a program of its own, so that no other frame pays for it."""
        if not self._lighting:
            with self._compiling:
                self._lighting = self._lighting or Program(self._compiled(None, ("lighting",)))
        return self._lighting([image], lambda outputs: outputs["lighting"].flatten())

    def _program_for(self, size: Size) -> Program:
        if size not in self._programs:
            self._calls[size] += 1
            if self._calls[size] == _CALLS_BEFORE_FIXING:
                self.prepare(size)
        return self._program(size if size in self._programs else None)

    def _program(self, size: Size | None) -> Program:
        if size not in self._programs:
            with self._compiling:
                if size not in self._programs:
                    self._programs[size] = Program(self._compiled(size, ("boxes", "scores")))
        return self._programs[size]

    def _compiled(self, size: Size | None, outputs: tuple[str, ...]) -> ov.CompiledModel:
        name = f"{size} {outputs} {self._settings}"
        if self._cache and (stored := self._cache.read(name)):
            with suppress(RuntimeError):  # it is compiled anew, and replaced
                return self._core.import_model(io.BytesIO(stored), "CPU", self._settings)
        graph = openvino_graph.runnable(self._model, size, outputs)
        compiled = self._core.compile_model(graph, "CPU", self._settings)
        if self._cache:
            with suppress(RuntimeError):
                self._cache.write(name, compiled.export_model().getvalue())
        return compiled
