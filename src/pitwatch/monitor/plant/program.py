"""What the PLC does with the permit and the heartbeat: the manual's Structured Text, in Python."""

from dataclasses import dataclass
from math import inf
from typing import Literal

from pitwatch.monitor.interlock.permit import WATCHDOG

START_WARNING = 5.0


@dataclass
class Program:
    warning: float = START_WARNING
    state: Literal["stopped", "warning", "running"] = "stopped"
    alive: bool = False
    _heartbeat: int | None = None
    _beat_time: float = -inf
    _start_held: bool = True  # a button that is down at power-up is no edge
    _start_time: float = -inf

    def scan(self, permit: bool, heartbeat: int, start: bool, stop: bool, now: float) -> None:
        if self._heartbeat not in (None, heartbeat):
            self._beat_time = now
        self._heartbeat = heartbeat
        self.alive = now - self._beat_time < WATCHDOG
        pressed, self._start_held = start and not self._start_held, start
        if stop or not (permit and self.alive):
            self.state = "stopped"
        elif self.state == "stopped" and pressed:
            self.state, self._start_time = "warning", now
        elif self.state == "warning" and now - self._start_time >= self.warning:
            self.state = "running"
