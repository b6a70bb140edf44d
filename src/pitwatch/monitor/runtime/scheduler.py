"""Shares the detector between live cameras. Each has one slot, which holds its newest frame."""

import threading
from dataclasses import dataclass

from pitwatch.monitor.runtime.analyser import Analyser, Shot
from pitwatch.monitor.runtime.camera_watch import CameraWatch
from pitwatch.monitor.runtime.state import Clock


@dataclass
class _Slot:
    guards_machine: bool = False
    deadline: float = 1.0
    waiting: tuple[Analyser, Shot] | None = None
    served_at: float = float("-inf")
    busy: bool = False  # one call at a time, so that the rules see frames in order


def turn(guards_machine: bool, waited: float, deadline: float) -> tuple[bool, float]:
    """The camera with the greatest turn goes next.

    Among equals that is the one served longest ago, so they slow evenly. A camera that guards no
    machine gives way for half its deadline, and altogether once a guarding one has used half its.
    """
    if guards_machine:
        return waited > deadline / 2, waited
    return False, waited - deadline / 2


class Scheduler:
    def __init__(self, workers: int, clock: Clock) -> None:
        self._clock = clock
        self._slots: dict[CameraWatch, _Slot] = {}
        self._changed = threading.Condition()
        self._stopping = False
        self.threads = [
            threading.Thread(target=self._work, name=f"detector {number}", daemon=True)
            for number in range(workers)
        ]

    def start(self) -> None:
        for thread in self.threads:
            thread.start()

    def stop(self) -> None:
        """The threads end when their calls do."""
        with self._changed:
            self._stopping = True
            self._changed.notify_all()

    def offer(self, watch: CameraWatch, analyser: Analyser, shot: Shot) -> None:
        """Put a frame in the camera's slot, in place of any that still waits there."""
        camera = watch.camera
        guards_machine = camera.guards_machine
        with self._changed:
            slot = self._slots.setdefault(watch, _Slot())
            slot.guards_machine, slot.deadline = guards_machine, camera.deadline
            slot.waiting = analyser, shot
            self._changed.notify()

    def forget(self, watch: CameraWatch) -> None:
        with self._changed:
            self._slots.pop(watch, None)

    def longest_call(self) -> float:
        """For how long the oldest call in progress has run."""
        with self._changed:
            now = self._clock()
            return max((now - s.served_at for s in self._slots.values() if s.busy), default=0.0)

    def _work(self) -> None:
        while job := self._take():
            watch, slot, (analyser, shot) = job
            try:
                seen = analyser.detect(shot)
                watch.detected(analyser, shot, seen, self._clock())
            except Exception as error:  # whatever it was, it is this camera's fault to report
                watch.failed(error, self._clock())
            slot.busy = False  # no need to notify: this thread looks for work next

    def _take(self) -> tuple[CameraWatch, _Slot, tuple[Analyser, Shot]] | None:
        with self._changed:
            while not self._stopping:
                now = self._clock()
                turns = {
                    watch: turn(slot.guards_machine, now - slot.served_at, slot.deadline)
                    for watch, slot in self._slots.items()
                    if slot.waiting and not slot.busy
                }
                if not turns:
                    self._changed.wait()
                    continue
                watch = max(turns, key=turns.__getitem__)
                slot = self._slots[watch]
                waiting, slot.waiting, slot.busy, slot.served_at = slot.waiting, None, True, now
                assert waiting
                if len(turns) > 1:
                    self._changed.notify()
                return watch, slot, waiting
        return None
