"""Small compressed images, laid out here with no outside program. They also seed the fuzzer."""

import bz2
import hashlib
import io
import lzma
import random
import sys
import zlib
from binascii import crc_hqx
from functools import cache
from itertools import accumulate
from struct import pack, unpack

import lz4.block
import numpy as np
import soundfile

from gdfs.demo import gamecube_packers as cube

if sys.version_info >= (3, 14):
    from compression import zstd
else:
    from backports import zstd

CHUNK = 32 * 1024
SEED = bytes(range(68))
LZMA1 = {"id": lzma.FILTER_LZMA1, "dict_size": 4096}
LZMA2 = {"id": lzma.FILTER_LZMA2, "dict_size": 4096}


def images():
    return {name: stored for name, (stored, _) in with_plain_images().items()}


@cache
def with_plain_images():
    """{name: (stored, plain)}. A name starts with its image's label."""
    disc = cube.disc({"a.txt": b"an invented file\n" * 9}).ljust(2 * CHUNK, b"\0") + b"the end." * 99
    gap = disc[: CHUNK + 100] + junk(SEED, CHUNK)[100:] + disc[2 * CHUNK :]
    dvd = sectors()
    found = {f"RVZ, {method}": (rvz(gap, method), gap) for method in METHODS if method != "purge"}
    found |= {f"WIA, {method}": (rvz(disc, method, b"WIA\1"), disc) for method in ("purge", "lzma2")}
    return found | {
        "GCZ": (gcz(disc), disc),
        "CISO": (ciso(disc), disc.ljust(3 * CHUNK, b"\0")),
        "CSO, version 1": (cso(dvd), dvd),
        "CSO, version 2": (cso(dvd, version=2), dvd),
        "ZSO": (cso(dvd, b"ZISO"), dvd),
        "ZSO, padded": (cso(dvd, b"ZISO", shift=4), dvd),
        "CHD, DVD": (chd(dvd), dvd),
        "CHD, DVD, zstd": (chd(dvd, [b"zstd"]), dvd),
        "CHD, CD": (cd_chd(dvd), dvd),
        "CHD, not compressed": (plain_chd(dvd), dvd),
    }


def sectors():
    lines = [(b"sector %d\n" % number * 256)[:2048] for number in range(8)]
    return b"".join([*lines, bytes(4096), *lines[:2], random.Random(0).randbytes(2048)])


def cut(data, size):
    return [data[at : at + size] for at in range(0, len(data), size)]


def junk(seed, size):
    """The generator at its plainest."""
    words = list(unpack(">17I", seed))
    while len(words) < 521:
        words.append((words[-17] << 23 ^ words[-16] >> 9 ^ words[-1]) & 0xFFFFFFFF)
    while len(words) <= 2084 + size // 4:
        words.append(words[-521] ^ words[-32])
    return b"".join(pack(">I", word & 0xFF00FFFF | word >> 2 & 0xFF0000) for word in words[2084:])[:size]


def deflate(data):
    return zlib.compress(data)[2:-4]


def sha1(data):
    return hashlib.sha1(data).digest()


def purge(data):
    start = (len(data) - len(data.lstrip(b"\0"))) // 4 * 4
    segment = pack(">II", start, len(data) - start) + data[start:]
    return segment + sha1(segment)


METHODS = {
    "none": bytes,
    "purge": purge,
    "bzip2": bz2.compress,
    "lzma": lambda data: lzma.compress(data, lzma.FORMAT_RAW, filters=[LZMA1]),
    "lzma2": lambda data: lzma.compress(data, lzma.FORMAT_RAW, filters=[LZMA2]),
    "zstd": zstd.compress,
}


def rvz(plain, method, magic=b"RVZ\1", console=1):
    compress, is_rvz = METHODS[method], magic == b"RVZ\1"
    chunk = CHUNK if is_rvz else 2 << 20
    body, groups, noise = b"", b"", junk(SEED, CHUNK)[100:]
    for data in cut(plain, chunk):
        runs = data[100:] == noise and pack(">I", 100) + data[:100] + pack(">I", 1 << 31 | len(noise)) + SEED
        stored = compress(runs or data) if any(data) else b""
        groups += pack(">II", (0x124 + len(body)) // 4, len(stored) | (is_rvz and method != "none") << 31)
        groups += pack(">I", len(runs or b"")) if is_rvz else b""
        body += stored + bytes(-len(stored) % 4)
    count = len(cut(plain, chunk))
    tables = b""
    for entries, table in (1, pack(">QQII", 0x80, len(plain) - 0x80, 0, count)), (count, groups):
        tables += pack(">IQI", entries, 0x124 + len(body), len(compress(table)))
        body += compress(table)
    options = {"lzma": b"\x5d\0\x10\0\0", "lzma2": b"\0"}.get(method, b"")
    disc = pack(">4I128s", console, list(METHODS).index(method), 1, chunk, plain)
    disc += pack(">IIQ20s", 0, 48, 0x124, sha1(b"")) + tables + pack(">B7s", len(options), options)
    header = pack(
        ">4sIII20xQQ20x", magic, 1 << 24, 3 << 16 if is_rvz else 1 << 24, 0xDC, len(plain), 0x124 + len(body)
    )
    return signed(header + disc + body)


def signed(image):
    """An RVZ or WIA with the checksums of its headers made right, so that damage to them gets further in."""
    header = image[:0x10] + sha1(image[0x48:0x124]) + image[0x24:0x34]
    return header + sha1(header) + image[0x48:]


def gcz(plain, block_size=CHUNK):
    blocks = [zlib.compress(data.ljust(block_size, b"\0")) for data in cut(plain, block_size)]
    *offsets, end = accumulate(map(len, blocks), initial=0)
    header = pack("<IIQQII", 0xB10BC001, 0, end, len(plain), block_size, len(blocks))
    return (
        header
        + pack(f"<{len(blocks)}Q{len(blocks)}I", *offsets, *map(zlib.adler32, blocks))
        + b"".join(blocks)
    )


def ciso(plain):
    blocks = [data.ljust(CHUNK, b"\0") for data in cut(plain, CHUNK)]
    header = b"CISO" + pack("<I", CHUNK) + bytes(map(any, blocks))
    return header.ljust(0x8000, b"\0") + b"".join(filter(any, blocks))


def cso(plain, magic=b"CISO", version=1, shift=0, padding=b"X"):
    blocks = cut(plain, 2048)
    body, index, start = b"", [], 24 + 4 * len(blocks) + 4
    for number, data in enumerate([*blocks, b""]):
        body += (padding * (1 << shift))[: -(start + len(body)) % (1 << shift)]
        is_lz4 = magic == b"ZISO" or (version == 2 and number % 2)
        stored = lz4.block.compress(data, store_size=False) if is_lz4 else deflate(data)
        is_plain = len(stored) >= len(data)
        flag = (is_lz4 and not is_plain) if version == 2 else (is_plain and bool(data))
        index.append((start + len(body)) >> shift | flag << 31)
        body += data if is_plain else stored
    return pack(f"<4sIQIBB2x{len(index)}I", magic, 24, len(plain), 2048, version, shift, *index) + body


def bits(*fields):
    """Each field is a value and its width."""
    text = "".join(f"{value:0{width}b}" for value, width in fields)
    return int(text + "0" * (-len(text) % 8), 2).to_bytes(-(-len(text) // 8), "big")


def canonical(lengths):
    """{symbol: (code, length)}"""
    codes, code = {}, 0
    for length in range(max(lengths), 0, -1):
        for symbol in (symbol for symbol, own in enumerate(lengths) if own == length):
            codes[symbol], code = (code, length), code + 1
        code >>= 1
    return codes


def huff(data, lengths=None):
    """With no `lengths`, each byte that occurs gets a code of about the same length."""
    if not lengths:
        used = sorted({*data, 0, 1})
        width = (len(used) - 1).bit_length()
        short = used[: (1 << width) - len(used)]
        lengths = [width - (byte in short) if byte in used else 0 for byte in range(256)]
    small = [4] * 14 + [5] * 4
    small_codes, codes = canonical(small), canonical(lengths)
    tree = [(small[0], 3), (0, 3), *((length, 3) for length in small[1:]), (7, 3)]
    return bits(*tree, *(small_codes[length + 1] for length in lengths), *(codes[byte] for byte in data))


def flac(data, order="<"):
    """One bare frame, for up to 2,048 samples."""
    out = io.BytesIO()
    samples = np.frombuffer(data, f"{order}i2").astype("i2").reshape(-1, 2)
    soundfile.write(out, samples, 44100, format="FLAC")
    stream, at, is_last = out.getvalue(), 4, False
    while not is_last:
        is_last, at = stream[at] & 0x80, at + 4 + int.from_bytes(stream[at + 1 : at + 4], "big")
    return stream[at:]


def cd_codec(compress):
    def compress_frames(hunk):
        frames = cut(hunk, 2448)
        data, subcode = b"".join(frame[:2352] for frame in frames), b"".join(frame[2352:] for frame in frames)
        stored = flac(data, ">") if compress is flac else pack(">BH", 0, len(compress(data))) + compress(data)
        return stored + deflate(subcode)

    return compress_frames


CHD_CODECS = {
    b"zlib": deflate,
    b"lzma": METHODS["lzma"],
    b"zstd": zstd.compress,
    b"huff": huff,
    b"flac": lambda data: b"L" + flac(data),
    b"cdzl": cd_codec(deflate),
    b"cdlz": cd_codec(METHODS["lzma"]),
    b"cdfl": cd_codec(flac),
}


def chd_header(tags, size, map_at, metadata_at, hunk_size, unit):
    return pack(
        ">8sII16sQQQII60x", b"MComprHD", 124, 5, b"".join(tags), size, map_at, metadata_at, hunk_size, unit
    )


def chd(plain, tags=(b"lzma", b"zlib", b"huff", b"flac"), hunk_size=4096, unit=2048, tracks=()):
    """The codecs take turns."""
    metadata = b""
    for number, text in enumerate(tracks, 1):
        following = 124 + len(metadata) + 16 + len(text) + 1 if number < len(tracks) else 0
        metadata += pack(">4sIQ", b"CHT2", len(text) + 1, following) + text + b"\0"
    first = 124 + len(metadata)
    hunks = [data.ljust(hunk_size, b"\0") for data in cut(plain, hunk_size)]
    body, records, kinds, fields = b"", b"", [], []
    for number, data in enumerate(hunks):
        if (source := hunks.index(data)) < number:
            kind, record = 5, (0, source << 16)
            fields += [(source, 16)]
        else:
            kind, crc = number % len(tags), crc_hqx(data, 0xFFFF)
            if len(stored := CHD_CODECS[tags[kind]](data)) >= hunk_size:
                kind, stored = 4, data
            record = len(stored), first + len(body) << 16 | crc
            fields += [(crc, 16)] if kind == 4 else [(len(stored), 20), (crc, 16)]
            body += stored
        kinds.append((kind, 4))
        records += pack(">IQ", kind << 24 | record[0], record[1])
    packed = bits(*[(4, 4)] * 16, *kinds, *fields)
    head = pack(">IQBB2x", len(packed), first << 16 | crc_hqx(records, 0xFFFF), 20, 16)
    header = chd_header(tags, len(plain), first + len(body), 124 if tracks else 0, hunk_size, unit)
    return header + metadata + body + head + packed


def track(number, kind, frames, pregap=0):
    gap = f"PREGAP:{pregap} PGTYPE:{'V' * bool(pregap)}MODE1 PGSUB:RW POSTGAP:0"
    return f"TRACK:{number} TYPE:{kind} SUBTYPE:NONE FRAMES:{frames} {gap}".encode()


def cd_chd(plain, tracks=None):
    frames = [data.ljust(2448, b"\0") for data in cut(plain, 2048)]
    padded = b"".join(frames) + bytes(-len(frames) % 4 * 2448)
    return chd(
        padded, (b"cdlz", b"cdzl", b"cdfl"), 2 * 2448, 2448, tracks or [track(1, "MODE1", len(frames))]
    )


def plain_chd(plain):
    hunks = [data.ljust(2048, b"\0") for data in cut(plain, 2048)]
    places = [place * any(data) for place, data in zip(accumulate(map(any, hunks)), hunks, strict=True)]
    header = chd_header([], len(plain), 124, 0, 2048, 2048) + pack(f">{len(places)}I", *places)
    return header.ljust(2048, b"\0") + b"".join(filter(any, hunks))
