"""What `import` may be given: a mod of gdfs, loose files, an image or container, or a patch."""

from __future__ import annotations

import os
import shutil
import subprocess
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

from gdfs.core.errors import GdfsError
from gdfs.core.export import create_file
from gdfs.core.hostfile import HostFile
from gdfs.core.names import Parts
from gdfs.edit.snapshot import Snapshot
from gdfs.formats import foreign_mods
from gdfs.formats.base import Branch, Entry, Listing
from gdfs.formats.zip_file import MAGIC, read_zip
from gdfs.game import Game
from gdfs.jobs import status
from gdfs.jobs.diff import regrouped, stored
from gdfs.jobs.importer import gdfs_mods
from gdfs.jobs.importer.loose_files import place_files, place_one
from gdfs.jobs.importer.plan import Plan
from gdfs.jobs.importer.steps import Import
from gdfs.jobs.importer.wanted import Wanted
from gdfs.mod.opening import open_mod
from gdfs.mod.scan import inner_folder
from gdfs.tree.location import Location, locate
from gdfs.tree.lookup import Tree, child, lookup
from gdfs.tree.node import File, Folder, Node, folder_of

_PATCH_MAGIC = b"\xd6\xc3\xc4"


@contextmanager
def import_of(thing: str, game: Game, is_complete: bool) -> Iterator[Import]:
    """Yield the steps that import `thing`. Their bytes can be read until the block ends."""
    status.refuse_unfit(game.snapshot, is_writable=True)
    location, snapshot, source = locate(thing, Tree()), game.snapshot, game.snapshot.source
    node, whole = location.node, Path(os.path.realpath(location.source.path))
    if whole.is_relative_to(snapshot.mods[-1]) or snapshot.mods[-1].is_relative_to(whole):
        raise GdfsError(f"{thing}: it and the mod folder must not lie inside one another")

    def planned(wanted: Wanted) -> Import:
        return Plan(source, wanted, game.encoder).as_import()

    start = stored(node).read(0, 4) if location.is_on_the_host else b""
    if start in MAGIC or (node.is_folder and not isinstance(node, File)):
        state = open_mod(inner_folder(whole, source), 0, source).state if location.is_on_the_host else None
        if state and gdfs_mods.is_gdfs_mod(state):
            yield gdfs_mods.import_of(state, whole, game)
        else:
            files = _unzipped(location.path) if start in MAGIC else node
            yield planned(place_files(source, files, location.path, is_complete))
    elif start.startswith(_PATCH_MAGIC):
        with _patched(snapshot, location.path) as patched:
            yield planned(
                _one_file(snapshot, () if snapshot.is_folder else (snapshot.original.name,), patched)
            )
    else:
        foreign_mods.refuse(thing, stored(node))
        yield planned(_one_file(snapshot, _place_of(snapshot, location), location))


def _place_of(snapshot: Snapshot, thing: Location) -> Parts:
    """Return where one file belongs. Images get renamed, so a copy of the source is known by its entries."""
    source, node = snapshot.source, thing.node
    if child(source, node.name, any_case=True) and (path := place_one(source, thing.path, node)):
        return path
    if not snapshot.is_folder:
        return (snapshot.original.name,)
    if isinstance(node, File) and node.identity.is_damaged:
        raise GdfsError(f"{thing.path}: {node.identity.problem}")
    is_of_its_kind = isinstance(node, File) and (
        not isinstance(source, File) or type(source.container) is type(node.container)
    )
    shared = [name for name in node.entries() if source.entries().spelling(name)]
    if is_of_its_kind and 2 * len(shared) > min(len(source.entries()), len(node.entries())):
        return ()
    if path := place_one(source, thing.path, node):
        return path
    if is_of_its_kind and isinstance(source, File):
        return ()
    raise GdfsError(f"{thing.path}: it is no copy of the game, and no entry of the game has its name")


def _one_file(snapshot: Snapshot, path: Parts, thing: Location) -> Wanted:
    """Return a file as wanted at `path`, with any files beside it that give its entries their names."""
    source, wanted = snapshot.source, Wanted()
    old = lookup(source, path)
    if not isinstance(old, File):
        wanted.offer(source, path, thing.node)
        return wanted
    own = {file.name: file for file in thing.source.siblings()} if thing.is_on_the_host else {}
    around = old.site.folder.entries()
    beside = {name: file for given, file in own.items() if (name := around.spelling(given))}
    folder = regrouped(old, {**around, **beside, old.name: old.holding(stored(thing.node), old.mtime)})
    wanted.offer(source, path, folder.entries()[old.name])
    for name, file in beside.items() if path else ():
        wanted.offer(source, (*path[:-1], name), file)
    return wanted


def _unzipped(path: Path) -> Node:
    """Return a zip as a folder."""
    host = HostFile(str(path), os.stat(path))
    files, folders = read_zip(host)
    inside: dict[Parts, list[Parts]] = {folder: [] for folder in ((), *folders)}
    for member in sorted([*folders, *files]):
        inside[member[:-1]].append(member)

    def listing(folder: Parts) -> Listing:
        return [
            Branch(slot, member[-1], listing(member))
            if member in inside
            else Entry(slot, member[-1], files[member])
            for slot, member in enumerate(inside[folder])
        ]

    return folder_of(Folder(path.name, host.mtime), listing(()))


@contextmanager
def _patched(snapshot: Snapshot, patch: Path) -> Iterator[Location]:
    """Yield a temporary copy of the game with an xdelta patch applied."""
    original, location = snapshot.original, snapshot.location
    if not isinstance(original, File):
        raise GdfsError(f"{patch}: a patch is made for one file; give the disc image as the source")
    if not (program := shutil.which("xdelta3")):
        raise GdfsError(
            f"{patch}: a patch needs the program xdelta3; install it, or import the patched image"
        )
    with TemporaryDirectory(prefix="gdfs-import-", ignore_cleanup_errors=True) as folder:
        old, new = location.source.path, Path(folder, "new")
        if location.source.image or not location.is_on_the_host:
            create_file(str(old := Path(folder, "old")), original.stored)
        # -D and -R keep it from running other programs that the patch names.
        command = [program, "-d", "-D", "-R", "-s", str(old), str(patch), str(new)]
        result = subprocess.run(command, capture_output=True, text=True, errors="replace")
        if result.returncode:
            cause = result.stderr.strip().partition("\n")[0]
            raise GdfsError(
                f"{patch}: it did not apply, and may be for another release of the game ({cause})"
            )
        patched = locate(new, Tree())
        try:
            yield patched
        finally:
            patched.source.close()
