"""What file names tell of where images came from: the same photograph, or the same clip."""

import re
from dataclasses import dataclass

import numpy as np

from pitwatch.boxes import Bools, Floats, Ints
from pitwatch.datasets.samples import Samples

_ROBOFLOW_COPY = re.compile(r"(.+?)(?:_(?:jpe?g|png|bmp))?\.rf\.\w+", re.IGNORECASE)
_LABEL_STUDIO_PREFIX = re.compile(r"^[0-9a-f]{8}(?:-|__)(?<!\d{8}-)")
_NUMBERED = re.compile(r"(.*?)(?<!\d)(\d{1,18})(\D*)", re.DOTALL)
_VIDEO_WORD = re.compile(
    r"frame|video|\u5e27|(?<![a-z])(clips?|cam|camera|mp4|avi|mkv)(?![a-z])", re.IGNORECASE
)


@dataclass(frozen=True, eq=False)
class Names:
    """A row for each image. A series is one folder's names that differ in their last number."""

    series: Ints
    numbers: Ints
    share: Floats  # how much of its own set its series is
    from_video: Bools  # the name says so
    is_copy: Bools  # made by Roboflow, which keeps the original's name in each augmented copy

    @property
    def order(self) -> Ints:
        """Series by series, each in the order of its numbers."""
        return np.lexsort((self.numbers, self.series))


def parse_names(samples: Samples) -> Names:
    series: dict[tuple[str, str, str, str], int] = {}
    rows = np.zeros((len(samples), 4), np.int64)
    for index in range(len(samples)):
        stem, origin = samples.path(index).stem, samples.origin(index)
        copy = _ROBOFLOW_COPY.fullmatch(stem)
        stem = _LABEL_STUDIO_PREFIX.sub("", copy[1] if copy else stem)
        numbered = _NUMBERED.fullmatch(stem)
        before, number, after = numbered.groups() if numbered else (stem, "0", "")
        key = (origin.set_name, origin.subfolder, before, after)
        from_video = bool(_VIDEO_WORD.search(f"{origin.subfolder}/{before}"))
        rows[index] = series.setdefault(key, len(series)), int(number), from_video, bool(copy)
    series_ids, numbers, from_videos, copies = rows.T
    sets = samples.set_ids
    share = np.bincount(series_ids)[series_ids] / np.bincount(sets)[sets]
    return Names(series_ids, numbers, share.astype(np.float32), from_videos > 0, copies > 0)
