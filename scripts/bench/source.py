"""An invented disc with the shape of God Hand's: its counts of files and entries, and their sizes."""

from collections.abc import Iterator
from pathlib import Path
from random import Random

from gdfs.demo import ps2_packers as ps2
from gdfs.formats.layout import little_words

FIRST_ENTRY = "_DATA.AFS/pl/pl0000.dat/001.md"
LARGE_ENTRY = "_DATA.AFS/movie/opening.sfd"
AFS_SIZE = 1_541_885_952

# Folder name, number of folders, DATs, motions in each, and other entries in each.
_FAMILIES = [
    ("pl", 1, 15, 206, 4),
    ("em", 8, 87, 277, 14),
    ("st", 9, 94, 0, 34),
    ("om", 8, 194, 0, 4),
    ("el", 6, 180, 0, 5),
    ("id", 4, 77, 0, 8),
    ("ol", 2, 53, 0, 5),
]
_OTHER_TAGS = ["txe", "msa", "msd", "ems", "t32", "acd", "li3", "fi2", "jmp"]


class _Maker:
    def __init__(self, scale: int) -> None:
        self._scale = scale
        self._random = Random(0)
        self._noise = self._random.randbytes(16 << 20)

    def data(self, head: bytes, mean: int) -> bytes:
        size = min(8 << 20, 16 + int(self._random.expovariate(self._scale / mean)))
        start = self._random.randrange(8 << 20)
        return head + self._noise[start : start + size]

    def movie(self, size: int) -> bytes:
        return b"\0\0\1\xba" + b"".join(self._random.randbytes(10**6) for _ in range(size // 10**6))

    def motion(self) -> bytes:
        return self.data(b"mtb3", 6700)

    def sequence(self) -> bytes:
        return self.data(b"SEQ\0", 90)

    def other(self) -> tuple[str, bytes]:
        """With no magic, and starting with small numbers, so that every format has to look at it."""
        numbers = little_words(self._random.randrange(1, 40) for _ in range(4))
        return self._random.choice(_OTHER_TAGS), self.data(numbers, self._random.choice([200, 400, 20_000]))

    def dat(self, motions: int, others: int) -> bytes:
        side = 128 if self._scale == 1 else 32
        bank = ps2.bank({f"tex{n}": ps2.blank_tim(side, side, 8, is_swizzled=True) for n in range(4)})
        slots = [
            ("tm3", bank),
            ("md", self.data(b"scr\0", 97_000)),
            *(self.other() for _ in range(others - 2)),
        ]
        slots += [("mot", self.motion()) for _ in range(motions)]
        slots += [("seq", self.sequence()) for _ in range(motions * 13 // 10)]
        if motions or others > 30:
            slots.append(("dat", ps2.dat([self.other() for _ in range(3)])))
        return ps2.dat(slots)

    def files(self) -> Iterator[tuple[str, bytes]]:
        scale = self._scale
        for name, folders, count, motions, others in _FAMILIES:
            for n in range(count * scale):
                yield f"{name}{n % (folders * scale) or ''}/{name}{n:04}.dat", self.dat(motions, others)
        for n in range(73 * scale):
            cast = {f"el0{actor}": [(self.motion(), self.sequence()) for _ in range(4)] for actor in range(3)}
            yield (
                f"ev/ev{n:04}.dat",
                ps2.event([self.motion() for _ in range(4)], cast, ps2.dat([self.other()])),
            )
        for n in range(188 * scale):
            tracks = [self.data(b"\x80\0\0\x20", 750_000) for _ in range(4)]
            yield (
                f"bgm{n % (4 * scale)}/bgm{n:04}.afs",
                ps2.afs(tracks, [b"%d.adx" % track for track in range(4)]),
            )
        for n in range(482 * scale):
            yield f"snd{n % (3 * scale)}/se{n:04}.bd", self.data(b"\x0c\2\0\xff", 200_000)
        yield LARGE_ENTRY.removeprefix("_DATA.AFS/"), self.movie(400 * 10**6 // scale)


def write_disc(path: Path, scale: int = 1) -> None:
    """`scale` multiplies the number of entries, and divides their sizes."""
    maker = _Maker(scale)
    files = dict(maker.files())
    files["movie/ending.sfd"] = maker.movie(AFS_SIZE - sum(len(data) + 1024 for data in files.values()))
    table = ps2.fst({name: len(data) for name, data in files.items()})
    archive = ps2.afs(list(files.values()))
    files.clear()
    with path.open("wb") as out:
        ps2.write_iso(out, {"SYSTEM.CNF": b"BOOT2\r\n", "GODHAND.FST": table, "_DATA.AFS": archive})
