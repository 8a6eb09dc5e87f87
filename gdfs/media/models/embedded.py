"""The pictures inside a model's .glb. They are copies, for show: the game's own are edited as PNG files."""

import io
import zlib
from collections.abc import Callable, Hashable
from contextlib import suppress
from typing import NamedTuple

from PIL.JpegImagePlugin import JpegImageFile

from gdfs.core.blob import Blob
from gdfs.core.computed import computed
from gdfs.core.errors import PackError
from gdfs.media.models import glb
from gdfs.media.models.accessors import Accessors, as_gltf, name_of
from gdfs.media.models.losses import Loss, Losses
from gdfs.media.models.primitives import SavedMaterial
from gdfs.media.models.reading import without_copy_number
from gdfs.media.pictures.painted import read_png

# An empty PNG chunk. Its name tells a program that changes the picture to drop it.
MARK = bytes(4) + b"gdFS" + zlib.crc32(b"gdFS").to_bytes(4, "big")
_AFTER_HEADER = 33
_SIZE = slice(16, 24)
_JPEG = b"\xff\xd8"
MAX_JPEG_SIDE = 4096

_REPAINTED = Loss(
    "{} is not packed from a .glb",
    "pictures are not packed from a .glb",
    "save what you painted over the PNG itself",
)


class Original(NamedTuple):
    """The game's picture, of which a .glb holds a copy."""

    path: str  # of its PNG, for messages
    png: Blob


Finder = Callable[[str], Original | None]  # by the name of the copy


def marked(png: bytes) -> bytes:
    """Return the PNG with a mark, which tells a copy that is out of date from one that was painted on."""
    return png[:_AFTER_HEADER] + MARK + png[_AFTER_HEADER:]


def is_marked(picture: memoryview) -> bool:
    return picture[_AFTER_HEADER : _AFTER_HEADER + len(MARK)] == MARK


def looks_the_same(picture: memoryview, png: Blob) -> bool:
    ours = png.read()
    if picture == marked(ours):
        return True
    with suppress(PackError):
        if picture[_SIZE] == ours[_SIZE]:
            a, b = (read_png(data, lambda *_: None).pixels() for data in (Blob.of(bytes(picture)), png))
            return bool((a * (a[..., 3:] > 0) == b * (b[..., 3:] > 0)).all())
    return False


def as_png(picture: bytes) -> Blob:
    """Return a picture of a .glb, which may also hold JPEG, as a PNG."""
    if not picture.startswith(_JPEG):
        return Blob.of(picture)
    try:
        image, png = JpegImageFile(io.BytesIO(picture)), io.BytesIO()
        if max(image.size) > MAX_JPEG_SIDE:
            raise ValueError(f"a side is past the limit of {MAX_JPEG_SIDE} pixels")
        image.convert("RGB").save(png, "PNG", compress_level=0)
    except (OSError, SyntaxError, ValueError) as error:
        raise PackError(f"its JPEG cannot be read: {error}") from None
    return Blob.of(png.getvalue())


def note_repainted(material: SavedMaterial, original: Original, losses: Losses) -> None:
    """Warn if a picture was changed in the .glb, since that change is not saved."""
    picture = material.picture
    if picture is not None and not is_marked(picture) and not looks_the_same(picture, original.png):
        losses.note(_REPAINTED, original.path)


def refreshed(saved: Blob, originals: Hashable, find: Finder) -> Blob:
    """Return a saved .glb with its pictures as they are now. `originals` is the identity of them all."""

    def make() -> bytes:
        with suppress(PackError), as_gltf():
            return _with_current_pictures(saved, find)
        return b""

    fresh = computed(("refreshed .glb", saved.identity, originals), make)
    return fresh if fresh.size else saved


def _with_current_pictures(saved: Blob, find: Finder) -> bytes:
    """Return the new file, or nothing if no picture is out of date."""
    file = Accessors(saved)
    copies: dict[str, tuple[Blob, list[dict[str, object]]]] = {}
    for image in file.document.get("images", ()):
        if "bufferView" in image and (original := find(without_copy_number(name_of(image)))):
            copies.setdefault(original.path, (original.png, []))[1].append(image)
    stale = [
        (marked(png.read()), images)
        for png, images in copies.values()
        if not looks_the_same(file.view(images[0]["bufferView"]), png)
    ]
    if not stale:
        return b""
    binary, views = bytearray(glb.split(saved)[1].padded(4).read()), file.document["bufferViews"]
    for png, images in stale:
        for image in images:
            image.update(bufferView=len(views), mimeType="image/png")
        views.append({"buffer": 0, "byteOffset": len(binary), "byteLength": len(png)})
        binary += png + bytes(-len(png) % 4)
    file.document["buffers"][0]["byteLength"] = len(binary)
    return glb.join(file.document, bytes(binary))
