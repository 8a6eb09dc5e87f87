"""Looking at a picture and painting it, through its PNG."""

import io

from PIL import Image

from tests.formats import specimens
from tests.support import edited_with_warnings, pixels_of, png_of, read

PICTURES = specimens.pictures()
MAGENTA = 255, 0, 255, 255


def shown(data):
    return pixels_of(read(data, "file.png"))


def indexed_png(data):
    return Image.open(io.BytesIO(read(data, "file.png")))


def dabbed(data, colour, x=0, y=0):
    """Its pixels, with one of them painted."""
    pixels = shown(data).copy()
    pixels[y, x] = colour
    return pixels


def painted_with_warnings(data, image):
    return edited_with_warnings(data, {"file.png": image if isinstance(image, bytes) else png_of(image)})


def painted(data, image):
    return painted_with_warnings(data, image)[0]
