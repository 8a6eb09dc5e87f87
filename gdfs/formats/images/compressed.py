"""Which kind of compressed image a file is. A kind's reader is imported only once such a file is met."""

from __future__ import annotations

from importlib import import_module
from typing import TYPE_CHECKING, NamedTuple, cast

from gdfs.core.blob import Blob
from gdfs.core.errors import Damaged, Unreadable, Unsupported, cause_of
from gdfs.formats.images import advice

if TYPE_CHECKING:
    from gdfs.formats.images.blocks import Blocks

LABELS = {
    b"RVZ\1": "RVZ",
    b"WIA\1": "WIA",
    b"\1\xc0\x0b\xb1": "GCZ",
    b"MComprHD": "CHD",
    b"CISO": "CSO",
    b"ZISO": "ZSO",
}
SUFFIXES = ".rvz", ".wia", ".gcz", ".ciso", ".chd", ".cso", ".zso"
_READERS = {
    "RVZ": "Rvz",
    "WIA": "Rvz",
    "GCZ": "Gcz",
    "CISO": "Ciso",
    "CHD": "Chd",
    "CSO": "Cso",
    "ZSO": "Cso",
}


class PlainImage(NamedTuple):
    label: str  # of the way that it is stored, such as "RVZ"
    data: Blob

    def faults(self) -> list[str]:
        """Read the whole image, and give a line for each run of damaged blocks."""
        return cast("Blocks", self.data.source).faults()


def label_of(head: bytes) -> str | None:
    label = LABELS.get(head[:4]) or LABELS.get(head[:8])
    # A GameCube CISO has the same magic, and its map of ones and zeros where a CSO has its sizes.
    return "CISO" if label == "CSO" and any(head[5:8]) and set(head[8:24]) <= {0, 1} else label


def is_wii(head: bytes) -> bool:
    return head.startswith(b"\x5d\x1c\x9e\xa3", 0x18)


def plain_image(stored: Blob) -> PlainImage | None:
    """Return the plain image, or None for any other file. Raises Unsupported or Damaged, with advice."""
    if not (label := label_of(stored.read(0, 24))):
        return None
    reader = _READERS[label]
    try:
        blocks: Blocks = getattr(import_module(f"{__package__}.{reader.lower()}"), reader)(stored)
    except (Damaged, Unreadable) as error:
        raise Damaged(f"damaged {label} image: {cause_of(error)}") from None
    if is_wii(blocks.head()):
        remedy = advice.WII if label == "CISO" else advice.PACKED_WII
        raise Unsupported(f"this {label} image is of a Wii disc, which gdfs does not open; {remedy}")
    return PlainImage(label, Blob(blocks, 0, blocks.size))
