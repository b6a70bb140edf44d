"""A run's files: its result, and a folder with its curves and the state to resume from."""

import hashlib
import json
from collections.abc import Generator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import torch
from filelock import FileLock, Timeout

from pitwatch.datasets import Sample
from pitwatch.drawing.plots import plot_curves
from pitwatch.errors import InputError
from pitwatch.files import atomic_path, write_text
from pitwatch.workshop.nets.checkpoint import SUFFIX, load_checkpoint
from pitwatch.workshop.nets.model import Model

Epoch = dict[str, float]  # a row of the history


def require_checkpoint_name(path: Path) -> None:
    if path.suffix.lower() != SUFFIX:
        raise InputError(f"The output {path} must end in {SUFFIX}.")


def already_there(path: Path) -> InputError:
    return InputError(
        f"{path} exists, and this command did not make it. "
        "Choose another name with -o, or delete it."
    )


class Run:
    """Known by a hash of all that decides its result, so that only the same command resumes it."""

    def __init__(self, result: Path, identity: str) -> None:
        self.result = result
        self.folder = result.with_suffix(".run")
        self.tag = f"(run {identity})"
        self._state = self.folder / f"resume-{identity}.pt"

    def finished(self) -> Model | None:
        """This run's result, if it is there already. Anything else in its place is refused."""
        if not self.result.exists():
            return None
        try:
            model = load_checkpoint(self.result)
            if model.is_trained and model.info.history[-1].endswith(self.tag):
                return model
        except InputError:
            pass
        raise already_there(self.result)

    @contextmanager
    def claimed(self) -> Generator[None]:
        try:
            self.folder.mkdir(parents=True, exist_ok=True)
            lock = FileLock(self.folder / ".lock").acquire(blocking=False)
        except Timeout:
            raise InputError(
                f"Another run is writing {self.result}. Choose another name."
            ) from None
        except OSError as error:
            raise InputError(f"Cannot write {self.folder}: {error.strerror}.") from None
        with lock:
            for left_by_a_kill in self.folder.glob(".*.partial.*"):
                left_by_a_kill.unlink()
            yield

    def saved_state(self) -> dict[str, Any] | None:
        if not self._state.exists():
            return None
        try:
            state: dict[str, Any] = torch.load(self._state, "cpu", weights_only=True)
        except Exception:  # a damaged archive can raise nearly anything
            raise InputError(f"{self._state} is damaged. Delete it to start again.") from None
        return state

    def save_state(self, state: dict[str, Any]) -> None:
        with atomic_path(self._state) as scratch:
            torch.save(state, scratch)

    def drop_state(self) -> None:
        self._state.unlink(missing_ok=True)

    def write_history(self, history: list[Epoch]) -> None:
        write_text(self.folder / "history.json", json.dumps(history, indent=1))

        def lines(prefix: str) -> dict[str, list[float]]:
            names = [name for name in history[-1] if name.startswith(prefix)]
            return {name: [row.get(name, float("nan")) for row in history] for name in names}

        plot_curves(self.folder / "curves.png", {"Loss": lines("loss"), "Validation": lines("map")})


def fingerprint(
    settings: object, models: Sequence[Model], parts: Sequence[Sequence[Sample]]
) -> str:
    digest = hashlib.sha256(str(settings).encode())
    for model in models:
        digest.update(f" {model.info.classes} {model.info.size}".encode())
        digest.update(model.network.graph.model_dump_json().encode())
        for tensor in model.network.state_dict().values():
            digest.update(tensor.cpu().numpy().tobytes())
    for part in parts:
        digest.update(str(len(part)).encode())
        for sample in part:
            digest.update(f"{sample.path.name!a} {sample.path.stat().st_size}".encode())
            for array in (sample.boxes, sample.class_ids, sample.crowd, sample.labelled):
                digest.update(array.tobytes())
    return digest.hexdigest()[:12]
