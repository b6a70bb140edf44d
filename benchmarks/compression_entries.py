"""The models that `benchmarks.compression` compares. Each is made once, in a work folder."""

import json
import resource
import shutil
import subprocess
from dataclasses import dataclass
from pathlib import Path

from benchmarks.common import PEER_SCRIPTS, PITWATCH, run_timed
from pitwatch.boxes import Size
from pitwatch.workshop.export import export

SIZE = 320
TORCH_PRUNING_FLOPS, TORCH_PRUNING_EPOCHS = 0.5, 20
YOLO26_EPOCHS = 10


@dataclass(frozen=True)
class Entries:
    """Each method gives a model's path, and the CPU minutes that training it took."""

    peer: Path
    weights: Path  # the folder
    data: Path
    work: Path

    @property
    def parent(self):
        return self.weights / "ppe-yolov8n.pt"

    def compressed(self, name, *options, start=None):
        model = self.work / name / "fast.onnx"
        command = (*PITWATCH, "compress", start or self.parent, "--data", self.data, "-o", model)

        def compress():
            subprocess.run([*map(str, (*command, "--size", SIZE, *options))], check=False)
            next(model.parent.glob("fast*.onnx"))  # a missed target is still a result

        minutes = _once(model.parent, compress)
        return next(model.parent.glob("fast*.onnx")), minutes

    def uncut(self):
        return self._in_int8(self.parent, self.work / "uncut.onnx"), 0

    def torch_pruned(self):
        folder = self.work / f"torch-pruning-{TORCH_PRUNING_FLOPS}"
        settings = (self.parent, self.data, TORCH_PRUNING_FLOPS, SIZE, TORCH_PRUNING_EPOCHS, 0)
        minutes = _once(folder, lambda: self._by_peer("torch_pruning_cut.py", *settings, folder))
        return self._in_int8(folder / "run/weights/best.pt", folder / "int8.onnx"), minutes

    def ultralytics_export(self):
        return self._peers_int8(self.parent, SIZE), 0

    def yolo26n(self, side):
        folder = self.work / "yolo26n"
        settings = (self.weights / "yolo26n.pt", self.data, SIZE, YOLO26_EPOCHS, folder)
        minutes = _once(folder, lambda: self._by_peer("train.py", *settings))
        return self._peers_int8(folder / "run/weights/best.pt", side), minutes

    def _in_int8(self, weights, model):
        if not model.exists():
            export(weights, model, Size(SIZE, SIZE), calibration=[self.data])
        return model

    def _peers_int8(self, weights, side):
        folder = self.work / f"export-{weights.stem}-{side}"

        def export_a_copy():  # the peer writes beside the weights
            copy = shutil.copyfile(weights, folder / weights.name)
            self._by_peer("export.py", copy, side, side, self.data)

        _once(folder, export_a_copy)
        return next(folder.glob("*/*.xml"))

    def _by_peer(self, script, *arguments):
        run_timed(self.peer, PEER_SCRIPTS / script, *arguments, cwd=self.work)


def _once(folder, make):
    record = folder / "cpu-minutes.json"
    if not record.exists():
        folder.mkdir(parents=True, exist_ok=True)
        before = _childrens_cpu_seconds()
        make()
        record.write_text(json.dumps((_childrens_cpu_seconds() - before) / 60))
    return json.loads(record.read_text())


def _childrens_cpu_seconds():
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime
