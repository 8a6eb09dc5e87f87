"""Valid models and motions of about a given size, made quickly."""

from random import Random
from struct import pack

import numpy as np

from gdfs.demo import ps2_packers as ps2
from gdfs.demo.figure import packers
from gdfs.demo.figure.packers import WHOLE_OBJECT, Piece, Track

THIGHS = 18, 22
BONES = [
    ((0, 1, 0), -1),
    *(((0.02 * (n % 3 - 1), 0.08, 0), (n - 1) // 2) for n in range(1, THIGHS[0])),
    *(
        bone
        for thigh, x in zip(THIGHS, (0.1, -0.1), strict=True)
        for bone in (
            ((x, -0.1, 0), 0),
            ((0, -0.4, 0), thigh),
            ((0, -0.4, 0), thigh + 1),
            ((0, -0.1, 0.1), thigh + 2),
        )
    ),
    *(((0, 0.05, 0.02), n - 10) for n in range(26, 32)),
]
_SHINS, _FEET = ({thigh + n for thigh in THIGHS} for n in (1, 2))
# The legs come first, so that even a small motion has them.
_CHANNELS = [
    *((bone, channel) for bone in (WHOLE_OBJECT, 0, *_FEET) for channel in range(6)),
    *((bone, channel) for bone in THIGHS for channel in range(3, 6)),
    *(
        (bone, channel)
        for bone in range(1, 32)
        if bone not in {*THIGHS, *_SHINS, *_FEET}
        for channel in (3, 4, 5)
    ),
]
_SCALES = pack("<6H", *(packers.short_float(n)[0] for n in (-0.5, 1 / 255, -0.1, 0.2 / 255, -0.1, 0.2 / 255)))


def _buffer(random: Random, count: int, texture: int, is_room: bool) -> bytes:
    """A rippled sheet, in strips about as short as the game's."""
    n = np.arange(count)
    strip, step = 2 * (n // 13) + (n % 13 >= 6), n % 13 - 6 * (n % 13 >= 6)
    across, down = strip % 4 * 3 + step // 2, strip // 4 + step % 2
    ripple = across * 0.7 + down * 0.4 + random.random()
    corner = [random.uniform(-1, 1) for _ in range(3)]
    points = np.stack([0.02 * across, -0.02 * down, 0.01 * np.sin(ripple)], 1) + corner
    placed = np.empty(
        count, [("at", "<i2", 3), ("flag", "<u2")] if is_room else [("at", "<f4", 3), ("flag", "<u4")]
    )
    placed["at"], placed["flag"] = points * (1000 if is_room else 1), np.where(step < 2, 0x8000, step % 2)
    uvs = np.stack([256 * across, 64 * (down % 64) - 4096], 1).astype("<i2").tobytes()
    colours = np.stack([96 + 4 * across, 90 + down % 64, 0 * n + 128, 0 * n + 128], 1).astype("u1").tobytes()
    if is_room:
        return packers.buffer([placed.tobytes(), b"", uvs, colours, b""], count, texture)
    slant = -0.3 * np.cos(ripple)
    normals = np.stack([127 * np.sin(slant), 0 * n, 127 * np.cos(slant), 0 * n], 1).round().astype("i1")
    weights = np.zeros((count, 8), "u1")
    weights[:, 1:3] = sorted(4 * bone for bone in random.sample(range(len(BONES)), 2))
    weights[:, 4], weights[:, 5] = 10 + 6 * across, 90 - 6 * across
    return packers.buffer(
        [placed.tobytes(), normals.tobytes(), uvs, colours, weights.tobytes()], count, texture
    )


def _pieces(
    random: Random, vertices: int, buffers: int, nodes: int, textures: int, is_room: bool
) -> list[Piece]:
    counts = [max(3, (vertices + n) // buffers) for n in range(buffers)]
    made = [_buffer(random, count, random.randrange(textures), is_room) for count in counts]
    return [Piece(f"part{n}", made[n::nodes]) for n in range(nodes)]


def md(random: Random, size: int, textures: int = 4) -> bytes:
    buffers = 1 + size // 10_000
    nodes = min(255, 1 + buffers * 3 // 4)
    return packers.md(BONES, _pieces(random, (size - 780 * nodes) // 36, buffers, nodes, textures, False))


def scr(random: Random, size: int, textures: int = 4) -> bytes:
    buffers = 1 + size // 5000
    nodes = min(255, 1 + buffers // 2)
    return packers.scr(
        _pieces(random, (size - 180 * nodes - 96 * buffers) // 16, buffers, nodes, textures, True)
    )


def mot(random: Random, size: int, frames: int = 56) -> bytes:
    """For the bones of `md`. A large one has more frames than are asked for."""
    channels = _CHANNELS[: max(1, size // 60)]
    keys = min(8000, max(2, (size // len(channels) - 24) // 4))
    frames = max(frames, keys)
    gaps = bytes([0, *((frames - 1 + n) // (keys - 1) for n in range(keys - 1))])
    tracks = []
    for bone, channel in channels:
        data = bytearray(random.randbytes(4 * keys))
        data[::4] = gaps
        tracks.append(Track(bone, channel, 1, keys, _SCALES + data, bone in THIGHS))
    return packers.mot(frames, tracks)


def hero(random: Random, motions: int = 206) -> bytes:
    """A DAT with a figure of Gene's size: 8,349 vertices, 32 bones, and 11,507 frames in 206 motions."""
    blank = ps2.blank_tim(128, 128, 8, is_swizzled=True)
    bank = ps2.bank({f"tex{n}": blank[:64] + random.randbytes(len(blank) - 64) for n in range(13)})
    model = packers.md(BONES, _pieces(random, 8349, 32, 26, 13, False))
    moves = [("mot", mot(random, 6700, (11_507 + n) // 206)) for n in range(motions)]
    return ps2.dat([("tm3", bank), ("md", model), *moves])
