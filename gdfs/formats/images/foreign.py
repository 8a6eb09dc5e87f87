"""Disc images that gdfs knows only well enough to say how to convert them."""

from gdfs.core.blob import Blob
from gdfs.core.errors import Unsupported
from gdfs.formats.base import Format

_DOLPHIN = "convert it with `dolphin-tool convert -f iso -i IMAGE -o game.iso`"
_MAXCSO = "convert it with `maxcso --decompress IMAGE -o game.iso`"
_WIT = "convert it to a folder with `wit extract IMAGE DIR`"

_SIGNATURES = {
    b"MComprHD": ("CHD", "convert it with `chdman extractdvd -i IMAGE -o game.iso`"),
    b"CISO": ("CSO", f"{_MAXCSO}, or a GameCube CISO with `dolphin-tool convert`"),
    b"ZISO": ("ZSO", _MAXCSO),
    b"RVZ\1": ("RVZ", _DOLPHIN),
    b"WIA\1": ("WIA", _DOLPHIN),
    bytes.fromhex("01C00BB1"): ("GCZ", _DOLPHIN),
    b"WBFS": ("Wii WBFS", _WIT),
    b"\0" + b"\xff" * 10 + b"\0\0\2\0": ("raw BIN/CUE", "convert it with `bchunk IMAGE.bin IMAGE.cue game`"),
}
_STARTS = tuple(_SIGNATURES)
_WII_MAGIC, _WII_MAGIC_AT = bytes.fromhex("5D1C9EA3"), 0x18


class ForeignImage(Format):
    label = "disc image"

    @staticmethod
    def sniff(head: bytes, size: int) -> bool:
        return head.startswith(_STARTS) or head.startswith(_WII_MAGIC, _WII_MAGIC_AT)

    def __init__(self, data: Blob) -> None:
        head = data.read(0, 16)
        known = (found for signature, found in _SIGNATURES.items() if head.startswith(signature))
        kind, advice = next(known, ("Wii disc", _WIT))
        raise Unsupported(f"this is a {kind} image, which gdfs does not open; {advice}")
