"""The GameCube's texture formats, and the room that each takes."""

from typing import NamedTuple

from gdfs.formats.layout import align


class Encoding(NamedTuple):
    name: str
    bits: int
    tile_width: int
    tile_height: int
    capacity: int = 0  # of its palette

    def size(self, width: int, height: int) -> int:
        return align(width, self.tile_width) * align(height, self.tile_height) * self.bits // 8

    def level_sizes(self, width: int, height: int, levels: int) -> list[int]:
        return [self.size(max(1, width >> level), max(1, height >> level)) for level in range(levels)]


ENCODINGS = {
    0: Encoding("I4", 4, 8, 8),
    1: Encoding("I8", 8, 8, 4),
    2: Encoding("IA4", 8, 8, 4),
    3: Encoding("IA8", 16, 4, 4),
    4: Encoding("RGB565", 16, 4, 4),
    5: Encoding("RGB5A3", 16, 4, 4),
    6: Encoding("RGBA32", 32, 4, 4),
    8: Encoding("C4", 4, 8, 8, capacity=16),
    9: Encoding("C8", 8, 8, 4, capacity=256),
    10: Encoding("C14X2", 16, 4, 4, capacity=1 << 14),
    14: Encoding("CMPR", 4, 8, 8),
}
KINDS = {encoding.name: kind for kind, encoding in ENCODINGS.items()}
PALETTE_ENCODINGS = ("IA8", "RGB565", "RGB5A3")
