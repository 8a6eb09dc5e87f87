"""Disc images that stay plain files: those that gdfs cannot read, and compressed ones in a container."""

from gdfs.core.blob import Blob
from gdfs.core.errors import Unsupported
from gdfs.formats.base import Format
from gdfs.formats.images import advice
from gdfs.formats.images.compressed import LABELS, is_wii, label_of

_UNREAD = {
    b"WBFS": ("Wii WBFS", advice.WII),
    b"\0" + b"\xff" * 10 + b"\0\0\2\0": ("raw BIN/CUE", advice.BCHUNK),
}
_STARTS = (*LABELS, *_UNREAD)
_CONVERSIONS = {"CHD": advice.CHD_DVD} | dict.fromkeys(["CSO", "ZSO", "CISO"], advice.BY_MOUNTING)
_CD_UNIT, _UNIT_AT = (2448).to_bytes(4, "big"), 60  # in a CHD


class ForeignImage(Format):
    label = "disc image"

    @staticmethod
    def sniff(head: bytes, size: int) -> bool:
        return head.startswith(_STARTS) or is_wii(head)

    def __init__(self, data: Blob) -> None:
        head = data.read(0, 64)
        if label := label_of(head):
            is_cd = label == "CHD" and head.startswith(_CD_UNIT, _UNIT_AT)
            conversion = advice.CHD_CD if is_cd else _CONVERSIONS.get(label, advice.DOLPHIN)
            raise Unsupported(f"this is a compressed image ({label}); give it as the source, or {conversion}")
        known = (found for start, found in _UNREAD.items() if head.startswith(start))
        kind, conversion = next(known, ("Wii disc", advice.WII))
        raise Unsupported(f"this is a {kind} image, which gdfs does not open; {conversion}")
