"""The runtime's own files in a site's state folder: its lock, and each camera's reference view."""

import fcntl
import hashlib
import logging
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from pitwatch.errors import InputError
from pitwatch.files import write_bytes
from pitwatch.monitor.health import View

log = logging.getLogger(__name__)


@contextmanager
def hold_state(folder: Path) -> Iterator[None]:
    """Be the folder's only monitor. The kernel frees the lock however the process ends."""
    try:
        folder.mkdir(parents=True, exist_ok=True)
        lock = (folder / "lock").open("ab")
    except OSError as error:
        raise InputError(
            f"Cannot use the state folder {folder}: {error.strerror}. "
            "Name another with 'state:' in the site file."
        ) from None
    with lock:
        try:
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            raise InputError(
                f"Another monitor is already running on the state folder {folder}. Stop it first."
            ) from None
        yield


class Views:
    """Kept by the camera's name and not its address, so that two swapped cameras are noticed."""

    def __init__(self, folder: Path | None) -> None:
        self._folder = folder
        self._saved: dict[str, View | None] = {}

    def load(self, camera: str) -> View | None:
        if self._folder and camera not in self._saved:
            try:
                self._saved[camera] = View.from_bytes(_path(self._folder, camera).read_bytes())
            except FileNotFoundError:
                pass
            except (OSError, ValueError):
                log.warning("The saved view of camera %s is damaged, and is learnt anew.", camera)
        return self._saved.get(camera)

    def save(self, camera: str, view: View | None) -> None:
        """Does nothing for a view that is saved already. A failure is tried again next time."""
        if view is self._saved.get(camera):
            return
        try:
            if self._folder and view:
                write_bytes(_path(self._folder, camera), view.to_bytes())
            elif self._folder:
                _path(self._folder, camera).unlink(missing_ok=True)
        except (OSError, InputError):
            return  # the records raise the alarm for a full disk
        self._saved[camera] = view


def _path(folder: Path, camera: str) -> Path:
    return folder / "views" / f"{hashlib.sha256(camera.encode()).hexdigest()[:16]}.view"
