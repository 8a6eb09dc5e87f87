"""The .glb file itself: a header, a chunk of JSON and a chunk of bytes."""

import json
from collections.abc import Mapping
from struct import Struct
from typing import Any

from gdfs.core.blob import EMPTY, Blob
from gdfs.core.errors import PackError
from gdfs.core.limits import MIB

HEADER = Struct("<4sII")  # magic, version, file size
CHUNK = Struct("<I4s")  # size, kind
MAGIC, VERSION = b"glTF", 2
MAX_SIZE = 128 * MIB
MAX_JSON = 16 * MIB  # in a file that is saved

COMPONENTS = {5120: "<i1", 5121: "<u1", 5122: "<i2", 5123: "<u2", 5125: "<u4", 5126: "<f4"}
WIDTHS = {"SCALAR": 1, "VEC2": 2, "VEC3": 3, "VEC4": 4, "MAT4": 16}


def join(document: Mapping[str, Any], binary: bytes, size: int = 0) -> bytes:
    """Return a .glb, padded with spaces to `size`. That and `binary` must be multiples of 4 bytes."""
    text = json.dumps(document, separators=(",", ":"), allow_nan=False).encode()
    rest = CHUNK.pack(len(binary), b"BIN\0") + binary if binary else b""
    overhead = HEADER.size + CHUNK.size + len(rest)
    text = text.ljust(max(len(text) + -len(text) % 4, size - overhead))
    return b"".join(
        [HEADER.pack(MAGIC, VERSION, overhead + len(text)), CHUNK.pack(len(text), b"JSON"), text, rest]
    )


def split(file: Blob) -> tuple[Any, Blob]:
    """Return the document, and the bytes that it describes."""
    if file.size < HEADER.size + CHUNK.size or file.unpack(HEADER)[:2] != (MAGIC, VERSION):
        raise PackError("it is not a .glb file; export as glTF 2.0 Binary")
    text, binary_at = _chunk(file, HEADER.size)
    if file.size > MAX_SIZE or text.size > MAX_JSON:
        raise PackError(f"a .glb may have {MAX_SIZE // MIB} MiB, of which {MAX_JSON // MIB} may be JSON")
    try:
        document = json.loads(text.read().rstrip(b"\0"))
    except (ValueError, RecursionError) as error:
        raise PackError(f"its JSON cannot be read: {error}") from None
    return document, _chunk(file, binary_at)[0] if binary_at + CHUNK.size <= file.size else EMPTY


def _chunk(file: Blob, at: int) -> tuple[Blob, int]:
    end = at + CHUNK.size + file.unpack(CHUNK, at)[0]
    if end > file.size:
        raise PackError(f"it is cut off at byte {file.size} of {end}")
    return file.slice(at + CHUNK.size, end), end
