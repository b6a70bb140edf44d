"""Still images: finding, reading and writing them. Pixels are BGR, as in OpenCV."""

import os
import warnings
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Protocol, cast

import cv2
import numpy as np
from numpy.typing import NDArray

from pitwatch.boxes import Size
from pitwatch.errors import InputError
from pitwatch.files import require_file, write_bytes

Image = NDArray[np.uint8]  # (height, width, 3)

IMAGE_SUFFIXES = frozenset({".bmp", ".jpeg", ".jpg", ".png", ".tif", ".tiff", ".webp"})
MAX_PIXELS = 80_000_000
MAX_BYTES = 512 << 20

_EXIF_ORIENTATION = 0x0112
_QUARTER_TURNS = (5, 6, 7, 8)
_REDUCED_GREY = {
    8: cv2.IMREAD_REDUCED_GRAYSCALE_8,
    4: cv2.IMREAD_REDUCED_GRAYSCALE_4,
    2: cv2.IMREAD_REDUCED_GRAYSCALE_2,
}

# Pillow warns of odd EXIF tags and of large images, which have a limit of their own here.
warnings.filterwarnings("ignore", module=r"PIL\.")


class Picture(Protocol):
    """An image or a video frame, which can give its pixels at any size in one step."""

    @property
    def size(self) -> Size: ...

    def pixels(self, size: Size | None = None) -> Image: ...


@dataclass(frozen=True, eq=False)
class Still:
    """A `Picture` of pixels that are already in memory."""

    image: Image

    @property
    def size(self) -> Size:
        return size_of(self.image)

    def pixels(self, size: Size | None = None) -> Image:
        return resize(self.image, size or self.size)


def size_of(image: Image) -> Size:
    return Size(image.shape[1], image.shape[0])


def resize(image: Image, size: Size) -> Image:
    if size == size_of(image):
        return image
    if image.shape[1] > 8 * size.width and image.shape[0] > 8 * size.height:
        # Each pixel is still the mean of 64, which is plenty.
        image = cast(Image, cv2.resize(image, (4 * size.width, 4 * size.height)))
    # Bilinear sampling skips pixels when it shrinks more than twofold, so halve by averaging first.
    while image.shape[1] > 2 * size.width and image.shape[0] > 2 * size.height:
        half = (image.shape[1] // 2, image.shape[0] // 2)
        image = cast(Image, cv2.resize(image, half, interpolation=cv2.INTER_LINEAR))
    return cast(Image, cv2.resize(image, size, interpolation=cv2.INTER_LINEAR))


def is_image(path: Path) -> bool:
    """Hidden files do not count: macOS leaves a `._name.jpg` beside each image that it copies."""
    return path.suffix.lower() in IMAGE_SUFFIXES and not path.name.startswith(".")


def walk_files(folder: Path) -> Iterator[tuple[Path, list[str]]]:
    """Each visible folder with its visible files' names, in order. Links are followed, once."""
    seen: set[Path] = set()
    for parent, folders, names in os.walk(folder, followlinks=True):
        if (real := Path(parent).resolve()) in seen:
            folders.clear()
            continue
        seen.add(real)
        folders[:] = sorted(name for name in folders if not name.startswith("."))
        yield Path(parent), sorted(name for name in names if not name.startswith("."))


def walk_images(folder: Path) -> Iterator[tuple[Path, list[Path]]]:
    """Each folder that has images, with them."""
    for parent, names in walk_files(folder):
        if images := [path for name in names if is_image(path := parent / name)]:
            yield parent, images


def list_images(folder: Path) -> list[Path]:
    """The images in `folder` and its visible subfolders, in order of name."""
    return sorted(image for _, images in walk_images(folder) for image in images)


def read_size(path: Path) -> Size:
    """The size that `read_image` gives, from the header alone."""
    return read_header(path)[0]


def read_header(path: Path) -> tuple[Size, int]:
    """The upright size, and the EXIF orientation (1 to 8) that makes the stored pixels upright."""
    import PIL.Image

    require_file(path, "image", MAX_BYTES)
    too_large = InputError(f"{path} is over the limit of {MAX_PIXELS:,} pixels. Scale it down.")
    try:
        with PIL.Image.open(path) as image:
            width, height = image.size
            # The base method reads the header only; PNG's own decodes the whole image.
            orientation = PIL.Image.Image.getexif(image).get(_EXIF_ORIENTATION, 1)
            # Pillow turns a TIFF's size by itself.
            turned = orientation in _QUARTER_TURNS and image.format != "TIFF"
    except PIL.Image.DecompressionBombError:
        raise too_large from None
    except (OSError, SyntaxError, ValueError) as error:  # Pillow raises all three
        reason = getattr(error, "strerror", None) or "it is damaged, or not an image"
        raise InputError(f"Cannot read the image {path}: {reason}.") from None
    if width * height > MAX_PIXELS:
        raise too_large
    size = Size(height, width) if turned else Size(width, height)
    return size, orientation if orientation in range(1, 9) else 1


def read_image(path: Path) -> Image:
    """Upright 8-bit BGR, whether the file is grey, 16-bit, has alpha or is turned by EXIF."""
    read_size(path)  # refuses a huge image before it is decoded
    return _decode(path, cv2.IMREAD_COLOR)


def read_small_grey(path: Path, least_side: int) -> Image:
    """Upright and grey, and for a JPEG up to eight times smaller, which is much faster."""
    spare = min(read_size(path)) // least_side
    if spare < 2 or path.suffix.lower() not in (".jpg", ".jpeg"):  # others would only skip pixels
        return _decode(path, cv2.IMREAD_GRAYSCALE)
    return _decode(path, next(mode for by, mode in _REDUCED_GREY.items() if by <= spare))


def _decode(path: Path, mode: int) -> Image:
    image = cv2.imdecode(np.fromfile(path, np.uint8), mode)
    if image is None:
        raise InputError(f"Cannot read the image {path}: it is damaged or cut short.")
    return cast(Image, image)


def write_image(path: Path, image: Image) -> None:
    write_bytes(path, cv2.imencode(path.suffix, image)[1].tobytes())
