"""Unlabelled footage, and fair shares of it. A source is some images, or one video."""

from collections.abc import Sequence
from pathlib import Path

from pitwatch.errors import InputError
from pitwatch.files import require_file
from pitwatch.images import list_images
from pitwatch.video.files import list_videos

Source = Sequence[Path]


def sources_in(path: Path) -> list[Source]:
    if not path.is_dir():
        require_file(path, "footage")
        return [[path]]
    sources = [list_images(path), *([video] for video in list_videos(path))]
    if not any(sources):
        raise InputError(f"{path} holds no images or videos.")
    return [files for files in sources if files]


def shared_out(sources: Sequence[Source], most: int) -> list[tuple[Source, int]]:
    """Each source with how many pictures it may give."""
    chosen = spread(sources, most)
    return [(source, most // len(chosen)) for source in chosen]


def spread[Item](items: Sequence[Item], most: int) -> list[Item]:
    count = min(most, len(items))
    return [items[index * len(items) // count] for index in range(count)]
