"""Fuzz each parser in turn. An input that crashes one is kept in build/fuzz."""

import subprocess
import sys
import tempfile
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

import atheris

with atheris.instrument_imports(include=["gdfs"], enable_loader_override=False):
    from gdfs.mod.edit import Edit
    from gdfs.mod.notes import Notes
    from gdfs.mod.overlay import Overlay

    from gdfs.core.blob import Blob
    from gdfs.core.errors import GdfsError, PackError, Unreadable
    from gdfs.formats.gamecube import bti_pixels  # noqa: F401
    from gdfs.formats.ps2 import iso_tables, tim_pixels  # noqa: F401
    from gdfs.media.pictures import painted  # noqa: F401
    from gdfs.mod.folder import ModFolder
    from gdfs.tree.node import File, Folder, Site, ViewFile
    from gdfs.tree.resolve import Tree

from tests.formats import specimens
from tests.formats.ps2 import test_afs
from tests.formats.test_laws import read_all_there_is
from tests.formats.windwaker import test_tables
from tests.support import edited, opened, pixels_of, png_of, read, write_files

CONTAINERS, PICTURES = specimens.containers(), specimens.pictures()
FINDINGS = Path("build/fuzz")
SECTOR, SECTOR_HEAD = 2048, 512


def any_file(data: bytes) -> None:
    """Read all of it, then replace an entry and save a view."""
    read_all_there_is(data)
    root = Folder("", 0, {"file": opened(data)})
    found = [
        (path, node) for path, node in Tree().walk(root) if not node.is_folder and node.data.size < 1 << 18
    ]
    for path, node in found[len(data) % (len(found) or 1) :][:2]:
        with suppress(PackError, Unreadable):
            new = node.data.read() if isinstance(node, ViewFile) else specimens.payload(4 * 36 * 32)
            if path[-1].endswith(".png") and isinstance(node, ViewFile):
                new = png_of(pixels_of(new)[::-1].copy())
            Overlay(root, [Edit(path, Blob.of(new), 0, 0)]).root.entries()["file"].data.read(0, 1 << 20)


_ISO = CONTAINERS["iso"]
_TABLE_SECTORS = [at for at in range(0, len(_ISO), SECTOR) if any(_ISO[at : at + SECTOR])]


def iso(heads: bytes) -> None:
    """An image is mostly blank, so the input is only the start of each sector that is not."""
    image = bytearray(_ISO)
    for index, at in enumerate(_TABLE_SECTORS):
        head = heads[SECTOR_HEAD * index :][:SECTOR_HEAD]
        image[at : at + len(head)] = head
    any_file(bytes(image))


def fst(data: bytes) -> None:
    archive = File("a", 0, Blob.of(CONTAINERS["afs"]), Site(companion=Blob.of(data)))
    list(Tree().walk(archive))
    archive.container.update_companion(archive.site.companion, archive.container.repack({0: Blob.zeros(9)}))


def saving(*views: tuple[bytes, str]) -> Callable[[bytes], None]:
    def save(data: bytes) -> None:
        for source, view in views:
            with suppress(PackError):
                read_all_there_is(edited(source, {view: data}))

    return save


def mod_state(data: bytes) -> None:
    for name in "manifest.json", "local/notes.json", "local/journal.json":
        with tempfile.TemporaryDirectory() as top, suppress(GdfsError, OSError):
            files = {f".gdfs/{name}": data, ".gdfs/local/work/a": b""}
            Notes.read(ModFolder(write_files(Path(top), files), 0).disk)


def named(*starts: str) -> list[bytes]:
    return [data for name, data in CONTAINERS.items() if name.startswith(starts)]


CSVS = (test_tables.ACTORS, "table.csv"), (test_tables.ITEMS, "table.csv"), (test_tables.ROOM, "SCOB.bin.csv")
JSONS = (test_tables.ACTORS, "table.json"), (test_tables.ITEMS, "table.json")
PNGS = (PICTURES["TIM2, 4 bits"], "file.png"), (PICTURES["BTI, with mipmaps"], "file.png")
TARGETS: dict[str, tuple[Callable[[bytes], None], list[bytes]]] = {
    "dat": (any_file, named("dat", "map", "em", "efm")),
    "event": (any_file, named("event")),
    "afs": (any_file, named("afs")),
    "fst": (fst, [test_afs.FST]),
    "iso": (iso, [b"".join(_ISO[at : at + SECTOR_HEAD] for at in _TABLE_SECTORS)]),
    "disc": (any_file, named("gamecube")),
    "rarc": (any_file, named("rarc", "yaz0")),
    "chunks": (any_file, named("stage", "actor", "item")),
    "pictures": (any_file, [*named("bank"), *PICTURES.values()]),
    "csv": (saving(*CSVS), [read(*view) for view in CSVS]),
    "json": (saving(*JSONS), [read(*view) for view in JSONS]),
    "png": (saving(*PNGS), [read(*view) for view in PNGS]),
    "mod": (
        mod_state,
        [
            b'{"version": 1, "replaced": {"a": null}, "removed": ["a"], "refused": {"a": ["why", "where"]}}',
            b'[[[".gdfs", "local", "work", "a"], ["b", "c"]]]',
        ],
    ),
}


def fuzz(name: str, seconds: int) -> None:
    target, seeds = TARGETS[name]
    corpus = write_files(FINDINGS / name, {f"seed{n}": seed for n, seed in enumerate(seeds)})
    options = [
        f"-max_total_time={seconds}",
        "-timeout=10",
        "-rss_limit_mb=1500",
        f"-artifact_prefix={corpus}-",
    ]
    atheris.Setup([sys.argv[0], str(corpus), *options], target)
    atheris.Fuzz()


def main(seconds: str = "900", *names: str) -> None:
    if len(names) == 1:
        fuzz(names[0], int(seconds))  # which never returns, so each target needs a process
    failed = []
    for name in names or TARGETS:
        share = -(-int(seconds) // len(names or TARGETS))
        command = [sys.executable, "-m", __spec__.name, str(share), name]
        result = subprocess.run(command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, errors="replace")
        print(
            f"{name}:",
            *result.stdout.splitlines()[-40 if result.returncode else -1 :],
            sep="\n  ",
            flush=True,
        )
        failed += [name] if result.returncode else []
    sys.exit(f"Crashes in {', '.join(failed)}; the inputs are in {FINDINGS}." if failed else 0)


if __name__ == "__main__":
    main(*sys.argv[1:])
