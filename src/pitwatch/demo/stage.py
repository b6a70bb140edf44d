"""Films the scenes in real time. The drawn belt moves when the simulated PLC runs it."""

import threading
import time
from typing import Self

import cv2

from pitwatch.demo.camera import RATE, RtspCamera
from pitwatch.demo.miner import draw_miner
from pitwatch.demo.roadway import Roadway
from pitwatch.demo.story import WAITING, Scene
from pitwatch.images import Image
from pitwatch.monitor.plant.simulator import SimulatedMachine

_BELT_SPEED = 1.7  # metres a second


def picture(roadway: Roadway, scene: Scene, at: float, travel: float, now: float) -> Image:
    """`at` is the time into the scene, and `travel` how far the belt has gone."""
    image = roadway.empty(travel)
    if miner := scene.miner(at):
        draw_miner(image, miner)
    if scene.is_covered:
        image[:] = cv2.blur(image, (151, 151)) // 8 + 55
    return roadway.filmed(image, now)


class Stage:
    def __init__(self, camera: RtspCamera, belt: SimulatedMachine) -> None:
        self._camera, self._belt, self._roadway = camera, belt, Roadway()
        self._showing = WAITING, time.monotonic()
        self._ended = threading.Event()
        self._thread = threading.Thread(target=self._film, name="demo camera", daemon=True)

    def __enter__(self) -> Self:
        self._thread.start()
        return self

    def __exit__(self, *_: object) -> None:
        self._ended.set()
        self._thread.join(5)

    def show(self, scene: Scene) -> None:
        self._showing = scene, time.monotonic()

    def _film(self) -> None:
        started, travel = time.monotonic(), 0.0
        while not self._ended.wait(-(time.monotonic() - started) % (1 / RATE)):
            (scene, since), now = self._showing, time.monotonic()
            travel += _BELT_SPEED / RATE * self._belt.running
            image = picture(self._roadway, scene, now - since, travel, now - started)
            self._camera.send(image, now - started)
