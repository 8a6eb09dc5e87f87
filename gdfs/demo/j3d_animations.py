"""Wind Waker's animations, written from nothing, and one that makes the demo's lighthouse sway."""

from collections.abc import Mapping, Sequence
from struct import pack

from gdfs.demo.j3d_packers import section, shorts
from gdfs.demo.lighthouse import JOINTS
from gdfs.demo.ps2_packers import pad

Track = float | Sequence[Sequence[float]]  # a constant, or keys: frame, value, and one slope or two
REPEAT = 2
TRACKS = [f"{path}.{axis}" for axis in "xyz" for path in ("scale", "rotation", "translation")]


def files() -> dict[str, bytes]:
    lean = [(0, 0, 300), (10, 2048, 0), (30, -2048, 0), (40, 0, 300)]
    joints: list[dict[str, Track]] = [{"translation.y": min(y, 120)} for y in JOINTS.values()]
    joints[1]["rotation.z"] = lean
    joints[2]["rotation.y"] = [(0, -0x4000, 0), (20, 0x4000, 0), (40, -0x4000, 0)]
    return {"loose/sway.bck": bck(40, joints, sounds=[(0x1234, 10)])}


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
