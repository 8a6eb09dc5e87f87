"""What the fuzzer runs. Whatever the bytes, each must end in a result or in a refusal that gdfs meant."""

import io
import json
import pkgutil
import tempfile
import zipfile
from collections.abc import Callable
from functools import partial
from importlib import import_module
from pathlib import Path
from random import Random
from struct import pack, unpack_from
from typing import NamedTuple
from zlib import crc32

import numpy as np

import gdfs
from gdfs.core.blob import Blob
from gdfs.core.errors import FormatError, GdfsError, PackError, Unreadable
from gdfs.demo import ps2_packers as ps2
from gdfs.formats import registry
from gdfs.formats.base import Container, Context
from gdfs.formats.gamecube.bti import Bti
from gdfs.formats.images.compressed import plain_image
from gdfs.formats.images.foreign import ForeignImage
from gdfs.formats.ps2.adx import Adx
from gdfs.formats.table_differences import table_differences
from gdfs.formats.windwaker.references import missing_rows, path_warnings
from gdfs.formats.windwaker.stage import Stage
from gdfs.game import Game
from gdfs.jobs import status
from gdfs.mod.delta import Compression, Delta, Range, Window
from gdfs.mod.delta import packed as frame_of
from gdfs.tree.location import locate
from gdfs.tree.lookup import Tree
from scripts.bench import j3d_models
from tests.formats import specimens
from tests.formats.gamecube.j3d import test_colours
from tests.formats.godhand.modelling import Glb
from tests.formats.images import specimens as images
from tests.formats.shapes import Reshaping, by_path
from tests.formats.specimens import j3d as j3d_specimens
from tests.formats.specimens import tables
from tests.formats.test_laws import EVERYTHING, entries, read_all_there_is, refusing, savable_views
from tests.formats.test_reshaping import SPECIMENS, able, change_something
from tests.media.pictures.colour_spaces import LINEAR, LINEAR_GREY, gamma, light, png_with, profile
from tests.media.sound.waves import smpl, wav_of
from tests.rules.support import checked
from tests.support import edited, faults, node_at, opened, pixels_of, png_of, sha256, write_files

# What gdfs imports late is imported now, while imports are being instrumented.
for _package in gdfs.formats, gdfs.media, gdfs.mod:
    for _module in pkgutil.walk_packages(_package.__path__, f"{_package.__name__}."):
        import_module(_module.name)

MAX_READ = 1 << 20
SECTOR, SECTOR_HEAD = 2048, 512


class Target(NamedTuple):
    run: Callable[[bytes], None]
    seeds: list[bytes]


def any_file(data: bytes) -> None:
    """Read and check all of it, then replace an entry and save a view."""
    read_all_there_is(data)
    checked({"pl00.dat": data, "Object": {"LkAnm.arc": data}})  # the names that bring in the most rules
    random = Random(len(data))
    with refusing(PackError, Unreadable):
        if paths := sorted(entries(data)):
            edited(data, {random.choice(paths): specimens.payload(4 * 36 * 32, random)})
    with refusing(PackError, Unreadable):
        if views := savable_views(data):
            node = views[random.choice(sorted(views))]
            if node.data.size < MAX_READ:
                shown = node.data.read()
                saved = png_of(pixels_of(shown)[::-1].copy()) if node.name.endswith(".png") else shown
                node.view.apply(Blob.of(saved)).data.read(0, MAX_READ)


def reshaping(data: bytes, *beside: object) -> None:
    if not isinstance(opened(data).identity.format, Container) or faults(data):
        return
    with refusing(PackError, Unreadable):
        job = Reshaping(data, *beside)
        if (expected := job.tree()) and not any("/" in item.name for item in by_path(job.wanted).values()):
            change_something(job, expected, Random(crc32(data)))
            packed = job.container.reshape(job.wanted, job.context)
            type(job.container)(packed.data).data.read(0, MAX_READ)


_ISO = EVERYTHING["iso"]
_TABLE_SECTORS = [at for at in range(0, len(_ISO), SECTOR) if any(_ISO[at : at + SECTOR])]


def iso(heads: bytes) -> None:
    """An image is mostly blank, so the input is only the start of each sector that is not."""
    image = bytearray(_ISO)
    for index, at in enumerate(_TABLE_SECTORS):
        head = heads[SECTOR_HEAD * index :][:SECTOR_HEAD]
        image[at : at + len(head)] = head
    any_file(bytes(image))
    reshaping(bytes(image))


_ARCHIVE, _ARCHIVE_NAME, _SIBLINGS = SPECIMENS["afs with an FST"]


def fst(data: bytes) -> None:
    (name,) = _SIBLINGS
    any_file(ps2.afs([_ARCHIVE, data], [_ARCHIVE_NAME.encode(), name.encode()]))
    reshaping(_ARCHIVE, _ARCHIVE_NAME, {name: data})


def compressed_image(data: bytes) -> None:
    with refusing(FormatError, Unreadable):
        if image := plain_image(Blob.of(images.signed(data) if data[:3] in (b"RVZ", b"WIA") else data)):
            image.data.read(0, MAX_READ)
            image.data.read(max(0, image.data.size - SECTOR))


def saving(
    suffix: str, unwrap: Callable[[bytes], bytes] = bytes, wrap: Callable[[bytes], bytes] = bytes
) -> Target:
    """The first byte picks the view, and the rest is saved over it."""
    views = [
        node
        for data in EVERYTHING.values()
        for node in savable_views(data).values()
        if node.name.endswith(suffix)
    ]

    def save(data: bytes) -> None:
        node, packed = views[data[0] % len(views) if data else 0], None
        with refusing(PackError):
            packed = node.view.apply(Blob.of(wrap(data[1:])))
        if packed:
            assert node.source.holding(packed.data, 0).identity.format, "gdfs cannot open what it saved"

    return Target(save, [bytes([n]) + unwrap(node.data.read()) for n, node in enumerate(views)])


_MERGING = {"Bank", "Banner", "Bti", "Dol", "Executable", "J3d", "Rel", "Tim"}
_MERGED = [data for data in EVERYTHING.values() if type(opened(data).identity.format).__name__ in _MERGING]


def merging_files(data: bytes) -> None:
    """The first byte picks a picture or an executable, and the rest is a mod's version of it."""
    original = opened(_MERGED[data[0] % len(_MERGED) if data else 0]).identity.format
    middle = original.data.size // 2
    versions = [original.data.overwrite({middle: b"\xa5"}), Blob.of(data[1:])]
    for order in versions, versions[::-1]:
        with refusing(PackError, Unreadable):
            if packed := original.merge(order, Context("file")):
                read_all_there_is(packed.data.read())


def _remodellings(model: bytes) -> list[tuple[str, Blob]]:
    """Return edits of a model's views: moved vertices, a triangle less, and other colours."""
    edits = []
    for path, node in savable_views(model).items():
        if path.endswith("materials.csv"):
            edits.append((path, Blob.of(node.data.read().replace(b",255", b",9", 5))))
        elif path.endswith("model.glb"):
            glb = Glb(node.data.read())
            for attribute, edit in ("POSITION", lambda rows: rows * 2), ("indices", lambda rows: rows[3:]):
                glb.change(glb.parts()[0], attribute, edit)
                edits.append((path, Blob.of(bytes(glb))))
    return edits


_MODELS = [*j3d_specimens.documents().values(), j3d_models.hero(limbs=2, size=0), test_colours.model()]
_REMODELLINGS = list(map(_remodellings, _MODELS))


def remodelling(data: bytes) -> None:
    """The first byte picks a model, whose edits are saved over the rest. That is also merged with it."""
    number, model = data[0] % len(_MODELS) if data else 0, data[1:]
    with refusing(Unreadable):
        views = savable_views(model)
        for path, saved in _REMODELLINGS[number]:
            with refusing(PackError):
                if path in views:
                    read_all_there_is(views[path].view.apply(saved).data.read())
        sound = opened(_MODELS[number]).identity.format
        for base, version in (sound, model), (opened(model).identity.format, _MODELS[number]):
            with refusing(PackError):
                if base and (packed := base.merge([base.data, Blob.of(version)], Context("file"))):
                    read_all_there_is(packed.data.read())


def table_entries(specimens_by_tag: list[tuple[str, bytes]]) -> Target:
    """The first byte picks a table in a DAT, and the rest is a mod's version: read, merged and compared."""

    def run(data: bytes) -> None:
        tag, old = specimens_by_tag[data[0] % len(specimens_by_tag) if data else 0]
        rooms = [ps2.dat([(tag, version), ("txe", b"after")]) for version in (old, data[1:])]
        any_file(rooms[1])
        original, changed = (node_at(room, f"000.{tag}").identity.format for room in rooms)
        versions = [original.data.overwrite({len(old) - 8: b"\1"}), Blob.of(data[1:])]
        for order in versions, versions[::-1]:
            with refusing(Unreadable):
                if packed := original.merge(order, Context("file")):
                    type(original)(packed.data)
        if changed:
            list(map(str, table_differences(original, changed, Context("file"))))
        if isinstance(changed, Stage):
            missing_rows(changed, original)
            path_warnings(changed, original)

    return Target(run, [bytes([n]) + data for n, (_, data) in enumerate(specimens_by_tag)])


def adding(data: bytes) -> None:
    """Make a new BTI, a new picture in a bank and a new ADX of the same bytes."""
    saved = Blob.of(with_checksums(data) if data.startswith(b"\x89PNG") else data)
    (bank,) = opened(EVERYTHING["bank"]).identity.format.views(Context("file"))
    for make in (
        lambda: Bti.from_view("new.bti.png", saved, Context())[1],
        lambda: Adx.from_view("new.adx.wav", saved, Context())[1],
        lambda: bank.add("003_new.png", saved),
    ):
        with refusing(PackError):
            assert opened(make().data).identity.format, "gdfs cannot open what it made"


_RAMP = np.arange(8 * 8 * 3, dtype=np.uint8).reshape(8, 8, 3)
ADDED = [
    wav_of(_RAMP.reshape(-1, 2), 8000, smpl((3, 50))),
    png_with(_RAMP, gamma(1)),
    png_with(light(_RAMP, 16), profile(LINEAR)),
    png_with(_RAMP[..., :1], profile(LINEAR_GREY)),
]


def with_checksums(png: bytes) -> bytes:
    """Or no change would get past them."""
    mended, at = bytearray(png), 8
    while at + 12 <= len(png) and (end := at + 8 + unpack_from(">I", png, at)[0]) + 4 <= len(png):
        mended[end : end + 4], at = pack(">I", crc32(png[at + 4 : end])), end + 4
    return bytes(mended)


def glb_chunks(glb: bytes) -> bytes:
    """Without their lengths, so that the JSON can grow and shrink."""
    end = 20 + unpack_from("<I", glb, 12)[0]
    return glb[20:end] + b"\0" + glb[end + 8 :]


def glb_of(chunks: bytes) -> bytes:
    text, _, data = chunks.partition(b"\0")
    text, data = text + b" " * (-len(text) % 4), data + bytes(-len(data) % 4)
    body = pack("<I4s", len(text), b"JSON") + text + pack("<I4s", len(data), b"BIN\0") + data
    return pack("<4sII", b"glTF", 2, 12 + len(body)) + body


GAME = {"a.arc": EVERYTHING["rarc"], "b.dat": EVERYTHING["dat"]}
EDITS = {"a.arc/z.bin": b"changed", "a.arc/new.bin": b"added", "b.dat/000.md": b"changed"}
MANIFEST = {".gdfs/manifest.json": b'{"version": 2}'}


def open_with(files: dict[str, bytes], mod: str) -> None:
    with tempfile.TemporaryDirectory() as top, refusing(GdfsError, OSError):
        write_files(Path(top), {f"game/{name}": data for name, data in GAME.items()} | files)
        with Game(locate(Path(top, "game"), Tree()), [Path(top, mod)], force=True) as game:
            list(status.warnings(game.snapshot))
            for _, node in Tree().walk(game.snapshot.root):
                node.data.read(0, MAX_READ)


def mod_records(names: list[str], data: bytes) -> None:
    for name in names:
        files = EDITS | MANIFEST | {f".gdfs/{name}": data, ".gdfs/local/work/a": b""}
        open_with({f"mod/{path}": content for path, content in files.items()}, "mod")


def zipped_mod(data: bytes) -> None:
    open_with({"mod.zip": data}, "mod.zip")


def delta_file(data: bytes) -> None:
    open_with({"mod/a.arc/z.bin.gdfs-delta": data}, "mod")


def deltas() -> list[bytes]:
    """Return a delta that copies from the game, and the same with its result compressed."""
    new, used = GAME["b.dat"] + b"new", [Range(("b.dat",), 0, len(GAME["b.dat"]))]
    frame = Blob.of(frame_of(new, [Blob.of(GAME["b.dat"])]))
    delta = Delta(len(new), sha256(new), [Window(used, frame)])
    compressed = delta._replace(compression=Compression(b"Yaz0" + bytes(12), True))
    return [delta.stored().read(), compressed.stored().read()]


def zip_of(files: dict[str, bytes], method: int, folder: str = "") -> bytes:
    with zipfile.ZipFile(out := io.BytesIO(), "w", method) as archive:
        for path, data in files.items():
            archive.writestr(folder + path, data)
    return out.getvalue()


def lines(*records: dict[str, object]) -> bytes:
    return "".join(f"{json.dumps(record)}\n" for record in records).encode()


LEDGER = lines(
    {"kind": "replace", "path": "a.arc/z.bin", "sha256": "0" * 64},
    {"kind": "add", "in": "a.arc", "path": "new.bin", "sha256": None},
    {"kind": "move", "in": "a.arc", "from": "a/x.bin", "path": "x.bin", "stacked": True},
    {"kind": "delete", "in": "b.dat", "path": "002.mot"},
    {"kind": "delete", "in": "b.dat", "path": "003.seq", "gone": True},
)
NOTES = lines(
    {"kind": "hidden", "path": "b.dat"}, {"kind": "refused", "path": "a", "from": "b", "text": "why"}
)
VERSION_1 = [
    b'{"version": 1, "replaced": {"a": null}, "removed": ["a"], "refused": {"a": ["why", "where"]}}',
    b'[[[".gdfs", "local", "work", "a"], ["b", "c"]]]',
]

_GROUPS = {
    "dat": "TaggedDat WikiMap Emd Efm Emm Event",
    "tables": "ActorTable ItemTable",
    "tim": "Tim Bank MenuPicture",
    "model": "Model Motion",
    "sound": "Adx Afc SoundBank",
}


def _parsers() -> dict[str, Target]:
    """Each format of the registry, so that a new one is fuzzed as soon as it has a specimen."""
    targets: dict[str, Target] = {}
    for kind in registry.formats():
        seeds = [data for data in EVERYTHING.values() if type(opened(data).identity.format) is kind]
        name = next((name for name, kinds in _GROUPS.items() if kind.__name__ in kinds.split()), None)
        if kind is not ForeignImage:
            targets.setdefault(name or kind.__name__.lower(), Target(any_file, [])).seeds.extend(seeds)
    return targets


TARGETS = _parsers() | {
    "iso": Target(iso, [b"".join(_ISO[at : at + SECTOR_HEAD] for at in _TABLE_SECTORS)]),
    "fst": Target(fst, list(_SIBLINGS.values())),
    "images": Target(compressed_image, list(images.images().values())),
    "reshaping": Target(
        reshaping, [data for name, (data, *_) in SPECIMENS.items() if able(name) and name != "iso"]
    ),
    "png": saving(".png", wrap=with_checksums),
    "csv": saving(".csv"),
    "json": saving(".json"),
    "wav": saving(".wav"),
    "adding": Target(adding, ADDED),
    "room_tables": table_entries(tables.IN_A_ROOM),
    "references": table_entries([("txe", tables.LINKED_STAGE)]),
    "merging_files": Target(merging_files, [bytes([n]) + data for n, data in enumerate(_MERGED)]),
    "remodelling": Target(remodelling, [bytes([n]) + data for n, data in enumerate(_MODELS)]),
    "glb": saving(".glb", glb_chunks, glb_of),
    "ledger": Target(partial(mod_records, ["edits.jsonl", "local/notes.jsonl"]), [LEDGER, NOTES]),
    "zip": Target(
        zipped_mod,
        [
            zip_of(EDITS | MANIFEST | {".gdfs/edits.jsonl": LEDGER}, zipfile.ZIP_STORED),
            zip_of(EDITS, zipfile.ZIP_DEFLATED, "my mod/"),
        ],
    ),
    "delta": Target(delta_file, deltas()),
    "manifest": Target(
        partial(
            mod_records, ["manifest.json", "local/notes.json", "local/journal.json", "local/journal-2.json"]
        ),
        VERSION_1,
    ),
}
