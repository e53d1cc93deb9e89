"""From a cell that names an image to its pixels."""

import warnings
from io import BytesIO
from pathlib import Path, PureWindowsPath

lazy from PIL import Image, ImageOps

_MOST_BYTES = 100_000_000
_FORMATS = ("JPEG", "PNG", "GIF", "WEBP", "BMP", "TIFF", "AVIF")


class Broken(Exception):
    """The message is the short reason that the user is shown."""


def image_bytes(cell: str, folder: Path) -> bytes:
    """A relative path starts from `folder`, where the table was, or else from the working folder."""
    if "://" in cell:
        raise Broken("a URL, which is not fetched")
    try:
        paths = (base / PureWindowsPath(cell).as_posix() for base in (folder, Path()))
        if (path := next(filter(Path.is_file, paths), None)) is None:
            raise Broken("no such file")
        if path.stat().st_size > _MOST_BYTES:
            raise Broken("over 100 MB")
        return path.read_bytes()
    except OSError as error:
        raise Broken(error.strerror) from None


def decoded_image(data: bytes, side: int) -> Image.Image:
    """Upright and in RGB, on white where it was transparent. A large JPEG is decoded at no less than `side` pixels."""
    try:
        with warnings.catch_warnings(action="error", category=Image.DecompressionBombWarning):
            image = Image.open(BytesIO(data), formats=_FORMATS)
        image.draft("RGB", (side, side))
        upright = ImageOps.exif_transpose(image).convert("RGBA")
        return Image.alpha_composite(Image.new("RGBA", upright.size, "white"), upright).convert("RGB")
    except Image.DecompressionBombError, Image.DecompressionBombWarning:
        raise Broken(f"over {(Image.MAX_IMAGE_PIXELS or 0) // 10**6} million pixels") from None
    except Exception:  # each format's decoder has errors of its own
        raise Broken("not a readable image") from None
