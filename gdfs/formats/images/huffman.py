"""The Huffman coding of CHD's map and of its `huff` codec. Codes count up from zero, the longest first."""

import zlib
from collections.abc import Sequence
from functools import cached_property

from gdfs.formats.images.codecs import corrupt

MAX_LENGTH = 16

# The start of a last deflate block whose 257 code lengths, and one of no distances, follow in four bits each.
_DEFLATE_START = int("1" + "01" + "00000" * 2 + "1111" + "000" * 3 + "001" * 16, 2)
_DEFLATE_HEADER_BITS = 74 + 4 * 258
_MAX_DEFLATE_LENGTH = 15
_MAX_STOPS = 48
_MIRRORED = bytes(int(f"{byte:08b}"[::-1], 2) for byte in range(256))


class Bits:
    """Reads bits, the highest of each byte first. Past the end, it gives zeros."""

    def __init__(self, data: bytes) -> None:
        self.data, self.position = data, 0
        self._at_hand = self._end = 0

    def peek(self, count: int) -> int:
        """Return the next bits. This is the inner loop, so it keeps a few bytes at hand as one number."""
        if (spare := self._end - self.position - count) < 0:
            at = self.position // 8
            self._at_hand = int.from_bytes(self.data[at : at + 32].ljust(32, b"\0"), "big")
            self._end = 8 * (at + 32)
            spare = self._end - self.position - count
        return self._at_hand >> spare & (1 << count) - 1

    def read(self, count: int) -> int:
        value = self.peek(count)
        self.position += count
        return value


class Code:
    def __init__(self, lengths: Sequence[int]) -> None:
        self.lengths, self.longest = lengths, max(lengths)
        self.symbols = sorted(
            filter(lengths.__getitem__, range(len(lengths))), key=lengths.__getitem__, reverse=True
        )
        if not 0 < self.longest <= MAX_LENGTH:
            raise corrupt()
        is_complete = sum(1 << self.longest - length for length in lengths if length) == 1 << self.longest
        if not is_complete and sum(lengths) != 1:
            raise corrupt()

    @cached_property
    def _table(self) -> bytes:
        runs = (bytes([symbol]) * (1 << self.longest - self.lengths[symbol]) for symbol in self.symbols)
        return b"".join(runs).ljust(2, bytes(self.symbols[:1]))

    def read(self, bits: Bits) -> int:
        symbol = self._table[bits.peek(self.longest)]
        bits.position += self.lengths[symbol]
        return symbol


def map_code(bits: Bits) -> Code:
    lengths: list[int] = []
    while len(lengths) < 16:
        length = bits.read(4)
        if length == 1 and (length := bits.read(4)) != 1:
            lengths += [length] * (bits.read(4) + 3)
        else:
            lengths.append(length)
    return Code(lengths[:16])


def decompress(data: bytes, size: int) -> bytes:
    bits = Bits(data)
    code = _byte_code(bits)
    plain = _inflate(code, bits, size)
    return plain + bytes(code.read(bits) for _ in range(size - len(plain)))


def _byte_code(bits: Bits) -> Code:
    """Read the code for bytes, whose lengths are stored in a small code of their own."""
    small = [bits.read(3)] + [0] * bits.read(3)
    while len(small) < 24 and (length := bits.read(3)) != 7:
        small.append(length)
    small_code, lengths = Code(small), [0]
    while len(lengths) <= 256:
        if value := small_code.read(bits):
            lengths.append(value - 1)
        else:
            count = bits.read(3) + 2
            lengths += lengths[-1:] * (count + bits.read(8) if count == 9 else count)
    return Code(lengths[1:257])


def _inflate(code: Code, bits: Bits, size: int) -> bytes:
    """Decode as many bytes as zlib can, which is many times quicker than a loop in Python.

    With every bit inverted, the codes are those of deflate, for the symbols in the opposite order.
    The rarest symbol has to play the end of a block, so zlib stops at each, and is started again.
    """
    if code.longest > _MAX_DEFLATE_LENGTH or len(code.symbols) < 2 or size >> code.longest > _MAX_STOPS:
        return b""
    rarest, symbols = code.symbols[0], bytes(code.symbols[:0:-1]).ljust(256, b"\0")
    lengths = bytes(code.lengths[symbol] for symbol in code.symbols[:0:-1]).ljust(256, b"\0")
    header = _DEFLATE_START << 4 * 258 | int(f"{lengths.hex()[1::2]}{code.longest:x}0", 16)
    inverted, plain = ~int.from_bytes(bits.data, "big"), b""
    for _ in range(2 * _MAX_STOPS):
        left = 8 * len(bits.data) - bits.position
        if len(plain) == size or left <= 0:
            break
        length, padding = divmod(-_DEFLATE_HEADER_BITS - left, 8)
        stream = ((header << left | inverted & (1 << left) - 1) << padding).to_bytes(-length, "big")
        inflater = zlib.decompressobj(-zlib.MAX_WBITS)
        ranks = inflater.decompress(stream.translate(_MIRRORED), size - len(plain))
        plain += ranks.translate(symbols)
        if len(plain) == size:
            break
        bits.position += sum(ranks.translate(lengths))
        if not inflater.eof:
            break
        plain += bytes([rarest])
        bits.position += code.longest
    return plain
