"""Image files: their pages, and the series that numbered ones make."""

import contextlib
import itertools
import re
from collections.abc import Iterator, Sequence
from pathlib import Path

import imagesize
import numpy as np
from PIL import Image, ImageOps, ImageSequence

from affectjax.errors import InputError
from affectjax.vision.pictures import Picture, check_not_empty, check_size

# Only these, since Pillow would hand some other formats to outside programs.
_FORMATS = ("JPEG", "PNG", "TIFF", "BMP", "WEBP", "AVIF", "PPM", "JPEG2000", "GIF")


@contextlib.contextmanager
def _opened(path: Path) -> Iterator[Image.Image]:
    check_not_empty(path)
    with contextlib.suppress(ValueError):  # The decoder says better what is wrong.
        check_size(path, *imagesize.get(path))
    try:
        with Image.open(path, formats=_FORMATS) as image:
            yield image
    except InputError, PermissionError:
        raise
    except Exception as error:  # Pillow's decoders raise many kinds.
        raise InputError(
            f"{path} is not a readable image: it is damaged, or in a format such as HEIC"
        ) from error


def _is_paged(image: Image.Image) -> bool:
    """The further pictures in a JPEG are previews or depth maps."""
    return image.format != "MPO" and getattr(image, "is_animated", False)


def _picture(page: Image.Image, path: Path) -> Picture:
    """Turned as its EXIF tag asks, and scaled to 8 bits."""
    check_size(path, *page.size)
    page = ImageOps.exif_transpose(page)
    if page.mode == "F":
        raise InputError(f"{path} holds floating-point values; save it with 8 or 16 bits")
    if page.mode.startswith("I"):  # Pillow would clip deep grey values.
        page = Image.fromarray((np.asarray(page) >> 8).clip(0, 255).astype(np.uint8))
    return np.array(page.convert("RGB"))


def read_image(path: Path) -> Picture:
    """A file of one picture."""
    with _opened(path) as image:
        if _is_paged(image):
            raise InputError(f"{path} has several pages, where one picture is expected")
        return _picture(image, path)


def read_pages(path: Path) -> Iterator[tuple[float, Picture]]:
    """Each page, with its time in seconds if the file is an animation, and otherwise NaN."""
    with _opened(path) as image:
        paged, elapsed = _is_paged(image), 0.0
        for page in ImageSequence.Iterator(image) if paged else [image]:
            picture = _picture(page, path)  # Some formats give the duration only once it is read.
            duration = (paged and page.info.get("duration")) or np.nan
            yield elapsed if elapsed or duration > 0 else np.nan, picture
            elapsed += duration / 1000


def _has_pages(path: Path) -> bool:
    with contextlib.suppress(InputError, OSError), _opened(path) as image:
        return _is_paged(image)
    return False  # Reading it will say what is wrong.


def series(files: Sequence[Path]) -> dict[int, Path]:
    """Images by their numbers, in order, if they are named alike but for one number."""
    # Split at digits: the odd parts are numbers, and exactly one part may vary.
    names = [re.split(r"([0-9]+)", file.name.lower()) for file in files]
    parts = enumerate(itertools.zip_longest(*names))
    varying = [place for place, values in parts if len(set(values)) > 1]
    if len(varying) != 1 or varying[0] % 2 == 0 or _has_pages(files[0]):
        return {}
    numbered = {int(name[varying[0]]): file for name, file in zip(names, files, strict=True)}
    # Numbers so far apart are dates or times, and count no frames.
    if len(numbered) < len(files) or max(numbered) - min(numbered) >= 2**31 - 1:
        return {}
    return dict(sorted(numbered.items()))
