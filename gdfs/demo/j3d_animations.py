"""Wind Waker's animations, written from nothing."""

from collections.abc import Mapping, Sequence
from struct import pack

from gdfs.demo.j3d_packers import floats, name_table, section, shorts
from gdfs.demo.ps2_packers import pad

Track = float | Sequence[Sequence[float]]  # a constant, or keys: frame, value, and one slope or two
REPEAT = 2
TRACKS = [f"{path}.{axis}" for axis in "xyz" for path in ("scale", "rotation", "translation")]


def bck(
    frames: int,
    joints: Sequence[Mapping[str, Track]],
    shift: int = 0,
    sounds: Sequence[tuple[int, float]] = (),
) -> bytes:
    """Return a BCK that repeats. A track that is left out has no keys. A sound is a number and a frame."""
    records, lengths, pools = pooled([[joint.get(name, ()) for name in TRACKS] for joint in joints], "fhf")
    body = section(
        "ANK1", bytes([REPEAT, shift]) + shorts(frames, len(joints), *lengths), [b"".join(records), *pools]
    )
    block = b"".join(pack(">Ifff4xB2xB8x", number, start, 0, 1, 0x7F, 0x40) for number, start in sounds)
    return animation("bck1", body, pad(pack(">H6x", len(sounds)) + block, 32) if sounds else b"")


def btk(frames: int, material: str, tracks: Mapping[str, Track]) -> bytes:
    """Return a BTK that repeats, and moves the texture of one material."""
    (record,), lengths, pools = pooled([[tracks.get(name, ()) for name in TRACKS]], "fhf")
    tables = [record, shorts(0), name_table([material]), b"\0", floats(0.5, 0.5, 0.5), *pools, *[None] * 11]
    return animation("btk1", section("TTK1", bytes([REPEAT, 0]) + shorts(frames, 3, *lengths), tables))


def animation(kind: str, body: bytes, sounds: bytes = b"") -> bytes:
    end = 32 + len(body)
    header = pack(">4s4sII", b"J3D1", kind.encode(), end + len(sounds), 1).ljust(28, b"\xff")
    return header + pack(">i", end if sounds else -1) + body + sounds


def pooled(entries: Sequence[Sequence[Track]], codes: str) -> tuple[list[bytes], list[int], list[bytes]]:
    """Return each entry's record, and each pool's length and bytes. The tracks take turns among the pools."""
    pools: list[list[float]] = [[] for _ in codes]
    records = []
    for tracks in entries:
        records.append(b"")
        for n, track in enumerate(tracks):
            pool, keys = pools[n % len(codes)], track if isinstance(track, Sequence) else [[track]]
            records[-1] += shorts(len(keys), len(pool), any(len(key) == 4 for key in keys))
            pool += [number for key in keys for number in key]
    stored = [pack(f">{len(pool)}{code}", *pool) for pool, code in zip(pools, codes, strict=True)]
    return records, [len(pool) for pool in pools], stored
