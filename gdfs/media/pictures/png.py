"""PNG with no compression, so that its exact size follows from a picture's header.

Pillow cannot promise a size: zlib chooses the blocks.
"""

import zlib
from struct import pack

SIGNATURE = b"\x89PNG\r\n\x1a\n"
_BLOCK = 0xFFFF
CHUNK_OVERHEAD = 12


def size(width: int, height: int, colours: int) -> int:
    """Return the length of what `write` gives. `colours` is the palette's length, or 0 for RGBA."""
    rows = height * (1 + width * (1 if colours else 4))
    stream = 2 + rows + 5 * -(-rows // _BLOCK) + 4
    palette = 2 * CHUNK_OVERHEAD + 4 * colours if colours else 0
    return len(SIGNATURE) + 3 * CHUNK_OVERHEAD + 13 + palette + stream


def write(width: int, height: int, pixels: bytes, palette: bytes) -> bytes:
    """Return a PNG. `pixels` are indexes into an RGBA `palette` or, if that is empty, RGBA themselves."""
    stride = len(pixels) // height
    rows = b"".join(b"\0" + pixels[at : at + stride] for at in range(0, len(pixels), stride))
    stream = [b"\x78\x01"]
    for at in range(0, len(rows), _BLOCK):
        block = rows[at : at + _BLOCK]
        stream += [pack("<?HH", at + _BLOCK >= len(rows), len(block), len(block) ^ 0xFFFF), block]
    stream.append(pack(">I", zlib.adler32(rows)))

    chunks = [(b"IHDR", pack(">IIBB3x", width, height, 8, 3 if palette else 6))]
    if palette:
        colours = bytearray(palette)
        del colours[3::4]
        chunks += [(b"PLTE", bytes(colours)), (b"tRNS", palette[3::4])]
    chunks += [(b"IDAT", b"".join(stream)), (b"IEND", b"")]
    return SIGNATURE + b"".join(
        pack(">I", len(body)) + tag + body + pack(">I", zlib.crc32(body, zlib.crc32(tag)))
        for tag, body in chunks
    )
