"""The .glb file itself: a header, a chunk of JSON and a chunk of bytes."""

import json
from collections.abc import Mapping
from struct import Struct
from typing import Any

HEADER = Struct("<4sII")  # magic, version, file size
CHUNK = Struct("<I4s")  # size, kind
MAGIC, VERSION = b"glTF", 2

COMPONENTS = {5120: "<i1", 5121: "<u1", 5122: "<i2", 5123: "<u2", 5125: "<u4", 5126: "<f4"}
WIDTHS = {"SCALAR": 1, "VEC2": 2, "VEC3": 3, "VEC4": 4, "MAT4": 16}


def join(document: Mapping[str, Any], binary: bytes, size: int = 0) -> bytes:
    """Spaces after the JSON make the file up to `size`. That and `binary` are multiples of 4 bytes."""
    text = json.dumps(document, separators=(",", ":"), allow_nan=False).encode()
    rest = CHUNK.pack(len(binary), b"BIN\0") + binary if binary else b""
    overhead = HEADER.size + CHUNK.size + len(rest)
    text = text.ljust(max(len(text) + -len(text) % 4, size - overhead))
    return b"".join(
        [HEADER.pack(MAGIC, VERSION, overhead + len(text)), CHUNK.pack(len(text), b"JSON"), text, rest]
    )
