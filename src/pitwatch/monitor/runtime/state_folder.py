"""The runtime's own files in a site's state folder: its lock, and what is known of each camera."""

import fcntl
import hashlib
import logging
import os
from collections.abc import Generator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from pitwatch.errors import InputError
from pitwatch.files import write_bytes
from pitwatch.monitor.health import View

log = logging.getLogger(__name__)


@contextmanager
def hold_state(folder: Path) -> Generator[None]:
    """Be the folder's only monitor. The kernel frees the lock however the process ends."""
    with ExitStack() as stack:
        try:
            folder.mkdir(0o750, parents=True, exist_ok=True)  # it will hold pictures of people
            # On the folder itself, which needs no room on the disk and survives a clean-up.
            handle = os.open(folder, os.O_RDONLY | os.O_DIRECTORY)
            stack.callback(os.close, handle)
            fcntl.flock(handle, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            raise InputError(
                f"Another monitor is already running on the state folder {folder}. Stop it first."
            ) from None
        except OSError as error:
            raise InputError(
                f"Cannot use the state folder {folder}: {error.strerror}. "
                "Name another with 'state:' in the site file."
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
            except OSError, ValueError:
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
        except OSError, InputError:
            return  # the records raise the alarm for a full disk
        self._saved[camera] = view


class LateMarks:
    """An empty file for each camera that is behind, since a restart would hide its delay."""

    def __init__(self, folder: Path | None) -> None:
        self._folder = folder
        self._marked: dict[str, bool] = {}

    def load(self, camera: str) -> bool:
        if self._folder and camera not in self._marked:
            self._marked[camera] = os.path.lexists(_path(self._folder, camera, ".late"))
        return self._marked.get(camera, False)

    def save(self, camera: str, late: bool) -> None:
        if not self._folder or late == self.load(camera):
            return
        with suppress(OSError, InputError):  # it is tried again next time
            if late:
                write_bytes(_path(self._folder, camera, ".late"), b"")
            else:
                _path(self._folder, camera, ".late").unlink(missing_ok=True)
            self._marked[camera] = late


def _path(folder: Path, camera: str, suffix: str = ".view") -> Path:
    return folder / "views" / (hashlib.sha256(camera.encode()).hexdigest()[:16] + suffix)
