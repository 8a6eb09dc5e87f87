"""An invented disc with the shape of God Hand's: its counts of files and entries, and their sizes."""

from collections.abc import Iterator
from pathlib import Path
from random import Random

from gdfs.demo import ps2_packers as ps2
from gdfs.formats.layout import little_words
from scripts.bench import models, sounds

SHRINK = {"quarter": 4, "full": 1}  # by the name of the work folder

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
_TEXTURES = 12  # in each bank
_SCENERY = 12  # models in each room


class _Maker:
    def __init__(self, shrink: int) -> None:
        self._shrink = shrink
        self._random = Random(0)
        self._noise = self._random.randbytes(16 << 20)

    def shrunk(self, amount: int) -> int:
        return -(-amount // self._shrink)

    def size(self, mean: int) -> int:
        return min(8 << 20, 16 + int(self._random.expovariate(1 / mean)))

    def noise(self, size: int) -> bytes:
        start = self._random.randrange(8 << 20)
        return self._noise[start : start + size]

    def data(self, head: bytes, mean: int) -> bytes:
        return head + self.noise(self.size(mean))

    def movie(self, size: int) -> bytes:
        return b"\0\0\1\xba" + b"".join(self._random.randbytes(10**6) for _ in range(size // 10**6))

    def motion(self) -> bytes:
        return models.mot(self._random, self.size(6700))

    def sequence(self) -> bytes:
        return sounds.sequence(self._random, self.size(90))

    def other(self) -> tuple[str, bytes]:
        """With no magic, and starting with small numbers, so that every format has to look at it."""
        numbers = little_words(self._random.randrange(1, 40) for _ in range(4))
        return self._random.choice(_OTHER_TAGS), self.data(numbers, self._random.choice([200, 400, 20_000]))

    def texture(self) -> bytes:
        """No two are alike, so that a cache by content gains nothing that it would not on the real disc."""
        side = 128
        palette = bytearray(self.noise(4 * 256))
        palette[3::4] = b"\x80" * 256
        body = self.noise(side * side) + palette
        return ps2.blank_tim(side, side, 8, is_swizzled=True)[: -len(body)] + body

    def bank(self) -> tuple[str, bytes]:
        return "tm3", ps2.bank({f"tex{n}": self.texture() for n in range(_TEXTURES)})

    def scenery(self) -> tuple[str, bytes]:
        pieces = (models.scr(self._random, self.size(55_000), _TEXTURES) for _ in range(_SCENERY))
        return "scp", ps2.dat([self.bank(), *(("scr", piece) for piece in pieces)])

    def dat(self, motions: int, others: int) -> bytes:
        is_room = others > 30
        slots = [
            self.bank(),
            ("md", models.md(self._random, self.size(97_000), _TEXTURES)),
            *(self.other() for _ in range(others - 2)),
        ]
        slots += [("mot", self.motion()) for _ in range(motions)]
        slots += [("seq", self.sequence()) for _ in range(motions * 13 // 10)]
        if is_room:
            slots[3] = self.scenery()
        if motions or is_room:
            slots.append(("dat", ps2.dat([self.other() for _ in range(3)])))
        return ps2.dat(slots)

    def files(self) -> Iterator[tuple[str, bytes]]:
        for name, folders, count, motions, others in _FAMILIES:
            for n in range(self.shrunk(count)):
                yield f"{name}{n % folders or ''}/{name}{n:04}.dat", self.dat(motions, others)
        for n in range(self.shrunk(73)):
            cast = {f"el0{actor}": [(self.motion(), self.sequence()) for _ in range(4)] for actor in range(3)}
            yield (
                f"ev/ev{n:04}.dat",
                ps2.event([self.motion() for _ in range(4)], cast, ps2.dat([self.other()])),
            )
        for n in range(self.shrunk(188)):
            tracks = [sounds.adx(self._random, self.size(750_000)) for _ in range(4)]
            yield (
                f"bgm{n % 4}/bgm{n:04}.afs",
                ps2.afs(tracks, [b"%d.adx" % track for track in range(4)]),
            )
        for n in range(self.shrunk(482)):
            yield f"snd{n % 3}/se{n:04}.bd", self.data(b"\x0c\2\0\xff", 200_000)
        yield LARGE_ENTRY.removeprefix("_DATA.AFS/"), self.movie(self.shrunk(400 * 10**6))


def write_disc(path: Path, shrink: int) -> None:
    """Write the disc, with `shrink` times fewer files."""
    maker = _Maker(shrink)
    files = dict(maker.files())
    left = maker.shrunk(AFS_SIZE) - sum(len(data) + 1024 for data in files.values())
    files["movie/ending.sfd"] = maker.movie(left)
    table = ps2.fst({name: len(data) for name, data in files.items()})
    archive = ps2.afs(list(files.values()))
    files.clear()
    with path.open("wb") as out:
        ps2.write_iso(out, {"SYSTEM.CNF": b"BOOT2\r\n", "GODHAND.FST": table, "_DATA.AFS": archive})
