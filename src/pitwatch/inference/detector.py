"""Pictures in, detections out, whatever engine runs the network."""

from collections.abc import Iterable, Iterator, Sequence
from typing import Protocol, cast

import numpy as np

from pitwatch.boxes import Detections, Floats, Size, areas
from pitwatch.errors import InputError, PitwatchError
from pitwatch.images import Image, Picture, Still
from pitwatch.inference.info import ModelInfo
from pitwatch.inference.letterbox import Letterbox
from pitwatch.inference.nms import suppress
from pitwatch.parallel import ordered_map


class Engine(Protocol):
    """Runs a network. Safe to call from any thread."""

    @property
    def workers(self) -> int:
        """How many calls it runs at once."""

    def prepare(self, size: Size) -> None:
        """Get ready for many inputs of this size."""

    def __call__(self, image: Image) -> tuple[Floats, Floats]:
        """Boxes (places, 4) and scores (places, classes) for one padded BGR image."""


class SparingEngine(Engine, Protocol):
    """An engine that can spare itself the decoding of boxes which nobody will read."""

    def candidates(self, image: Image, least: float) -> tuple[Floats, Floats]:
        """As a call, for only the places that have a score of `least` or more, or NaN."""


class Detector:
    """Finds a model's classes in a BGR image or a frame. Safe to call from any thread."""

    def __init__(
        self,
        engine: Engine,
        info: ModelInfo,
        *,
        size: Size | None = None,
        conf: float | None = None,
        classes: Sequence[str] | None = None,
    ) -> None:
        self.engine = engine
        self.info = info
        self.size = size or info.size
        self.conf = info.threshold if conf is None else conf
        if not 0 <= self.conf <= 1:
            raise InputError(f"The least score must be from 0 to 1, not {self.conf}.")
        self._chosen = classes
        self._columns = None if classes is None else np.unique(info.class_ids(classes)).astype(int)

    @property
    def classes(self) -> tuple[str, ...]:
        """The model's names, which `class_ids` index even when only some are looked for."""
        return self.info.classes

    @property
    def workers(self) -> int:
        return self.engine.workers

    def with_settings(
        self,
        *,
        size: Size | None = None,
        conf: float | None = None,
        classes: Sequence[str] | None = None,
    ) -> Detector:
        """A detector that shares this one's engine."""
        return Detector(
            self.engine,
            self.info,
            size=size or self.size,
            conf=self.conf if conf is None else conf,
            classes=self._chosen if classes is None else classes,
        )

    def letterbox(self, source: Size) -> Letterbox:
        return Letterbox.fit(source, self.size, self.info.stride)

    def warm_up(self, source: Size) -> None:
        """Compile for pictures of this size, so that they run fastest and the first is not late."""
        self.engine.prepare(self.letterbox(source).padded)

    def __call__(self, picture: Picture | Image) -> Detections:
        source = _still(picture) if isinstance(picture, np.ndarray) else picture
        return self.look(source, self.letterbox(source.size), self.conf)

    def look(self, picture: Picture, letterbox: Letterbox, conf: float) -> Detections:
        """What scores `conf` or more in the part of the picture that `letterbox` shows."""
        boxes, scores = self._candidates(letterbox.apply(picture), conf)
        if not len(scores):
            return Detections.empty()
        # NaN is below no threshold and above none: unchecked, it would read as an empty scene.
        if not np.isfinite(scores.max()) or np.isnan(boxes.max()):
            raise PitwatchError("The model gave NaN. Its file or this machine is faulty.")
        if self._columns is not None:
            scores = scores[:, self._columns]
        found = suppress(boxes, scores, conf, self.info.nms_iou)
        class_ids = found.class_ids if self._columns is None else self._columns[found.class_ids]
        found = Detections(letterbox.to_source(found.boxes), found.scores, class_ids)
        return found[areas(found.boxes) > 0]

    def stream[AnyPicture: Picture | Image](
        self, pictures: Iterable[AnyPicture]
    ) -> Iterator[tuple[AnyPicture, Detections]]:
        """Each picture with its detections, in order, using every worker."""
        return ordered_map(lambda picture: (picture, self(picture)), pictures, self.workers)

    def _candidates(self, image: Image, conf: float) -> tuple[Floats, Floats]:
        if hasattr(self.engine, "candidates"):
            return cast(SparingEngine, self.engine).candidates(image, conf)
        return self.engine(image)


def _still(image: Image) -> Still:
    if image.dtype != np.uint8 or image.ndim != 3 or image.shape[2] != 3 or not image.size:
        raise InputError(
            f"An image must be BGR uint8 of shape (height, width, 3), not {image.dtype} "
            f"{image.shape}."
        )
    return Still(image)
