"""A CD in a CHD: frames of a raw sector and its subcode, less the error correction that can be worked out."""

from __future__ import annotations

import re
import zlib
from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import NamedTuple

from gdfs.core.errors import Damaged, Unsupported
from gdfs.formats.images import advice, codecs

SECTOR, SUBCODE, DATA = 2352, 96, 2048
FRAME = SECTOR + SUBCODE
DATA_AT = {"MODE1": 0, "MODE1_RAW": 16, "MODE2": 8, "MODE2_FORM1": 0, "MODE2_FORM_MIX": 8, "MODE2_RAW": 24}

Codec = Callable[[bytes, int], bytes]


class Track(NamedTuple):
    first: int  # frame
    frames: int
    data_at: int  # in a frame


def data_track(descriptions: Sequence[bytes]) -> Track:
    tracks = [dict(re.findall(r"(\w+):(\S+)", text.rstrip(b"\0").decode("latin-1"))) for text in descriptions]
    with_data = [track for track in tracks if track.get("TYPE") != "AUDIO"]
    if len(with_data) != 1 or with_data[0].get("TRACK") != "1":
        raise Unsupported(
            f"gdfs opens a CD whose first track alone holds data, and this is none; {advice.CHD_CD}"
        )
    try:
        [track] = with_data
        pregap = int(track["PREGAP"]) if track.get("PGTYPE", "").startswith("V") else 0  # V: it is stored
        return Track(pregap, int(track["FRAMES"]) - pregap, DATA_AT[track["TYPE"]])
    except (KeyError, ValueError):
        raise Damaged("the description of its track is corrupt") from None


def decompress(sector_codec: Codec, subcode_codec: Codec, data: bytes, size: int) -> bytes:
    count = size // FRAME
    length_at = (count + 7) // 8
    start = length_at + (2 if size < 1 << 16 else 3)
    end = start + int.from_bytes(data[length_at:start], "big")
    sectors = sector_codec(data[start:end], count * SECTOR)
    if len(sectors) != count * SECTOR:
        raise codecs.corrupt()
    flags = int.from_bytes(data[:length_at], "little")
    if stripped := [index for index in range(count) if flags >> index & 1]:
        from gdfs.formats.images import cd_parity

        sectors = cd_parity.restored(sectors, stripped)
    return _frames(sectors, subcode_codec(data[end:], count * SUBCODE))


def decompress_flac(data: bytes, size: int) -> bytes:
    count = size // FRAME
    sectors = codecs.flac(data, count * SECTOR, max_block=SECTOR, is_big_endian=True)
    return _frames(sectors, _last_stream(data, count * SUBCODE))


def _last_stream(data: bytes, size: int) -> bytes:
    """Return the subcode, sought from the end: the FLAC library does not say where its frames stop."""
    for length in range(1, min(len(data), size + size // 8 + 16)):
        inflater = zlib.decompressobj(-zlib.MAX_WBITS)
        with suppress(zlib.error):
            plain = inflater.decompress(data[-length:], size + 1)
            if len(plain) == size and inflater.eof and not inflater.unused_data:
                return plain
    raise codecs.corrupt()


def _frames(sectors: bytes, subcode: bytes) -> bytes:
    return b"".join(
        sectors[SECTOR * index : SECTOR * (index + 1)] + subcode[SUBCODE * index : SUBCODE * (index + 1)]
        for index in range(len(sectors) // SECTOR)
    )
