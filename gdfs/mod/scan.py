"""Finding a mod's files: where in its folder or zip it starts, and which have changed."""

from __future__ import annotations

import os
import stat
import sys
from collections.abc import Collection, Iterable
from contextlib import suppress
from pathlib import Path

from gdfs.core.names import STATE, Parts, fold, is_within
from gdfs.core.trie import Trie
from gdfs.mod.delta import SUFFIX
from gdfs.mod.files import NOT_EDITS, SCRATCH, Disk, ModFile, file_of, is_folder
from gdfs.mod.state import State, edit_of_file, path_of_edit, path_of_file
from gdfs.overlay.edits import Edit
from gdfs.tree.lookup import child
from gdfs.tree.node import Node


def inner_folder(top: Path, source: Node) -> Path:
    """Return the folder that is the mod: `top`, unless it was unzipped into one more."""
    if not top.is_dir() or STATE in (found := os.listdir(top)) or _has_any(source, found):
        return top
    paths = [path for path, _ in Disk(top).walk() if path[0] != "__MACOSX"]
    return top.joinpath(*folder_of_the_mod(paths, source))


def folder_of_the_mod(paths: Collection[Parts], source: Node | None) -> Parts:
    """Return where a mod starts among `paths`: people zip its folder as often as its files."""
    marked = sorted({path[: path.index(STATE)] for path in paths if STATE in path[:-1]}, key=len)
    if marked and all(is_within(other, marked[0]) for other in marked):
        return marked[0]
    folder: Parts = ()
    while source and paths:
        if _has_any(source, {path[len(folder)] for path in paths}):
            return folder
        paths = [path for path in paths if len(path) > len(folder) + 1]  # a README may lie beside it
        if len(inner := {path[: len(folder) + 1] for path in paths}) != 1:
            break
        if _is_another_container((folder := inner.pop())[-1], source):
            break
    return ()


def _has_any(source: Node, names: Collection[str]) -> bool:
    return any(child(source, name.removesuffix(SUFFIX), any_case=True) for name in names)


def _is_another_container(name: str, source: Node) -> bool:
    """Return whether a folder is named as a sibling of the source, whose entries have the same names."""
    (stem, suffix), (own_stem, own_suffix) = (os.path.splitext(fold(one)) for one in (name, source.name))
    return bool(suffix) and suffix == own_suffix and stem != own_stem


def rescanned(disk: Disk, layer: int, state: State, paths: Collection[Parts]) -> State:
    """Return `state` with the files at `paths` and under them as they are now."""
    tops = {()} if () in paths else {_highest_non_folder(disk, path) for path in paths}
    tops = {top for top in tops if not any(top[:depth] in tops for depth in range(len(top)))}
    links = {link for link in state.links if not any(is_within(link, top) for top in tops)}

    def looked_at(known: Trie[Edit], folder: Parts, tops: Iterable[Parts], links: set[Parts]) -> Trie[Edit]:
        make = Edit if folder else edit_of_file
        gone: list[Edit] = []
        come = []
        for top in tops:
            before = {
                path: edit
                for edit in known.at(top if folder else path_of_edit(top))
                if is_within(path := path_of_file(edit), top)
            }
            for location, status in disk.walk((*folder, *top)):
                location = tuple(map(sys.intern, location))  # thousands of edits share a few names
                old = before.get(path := location[len(folder) :])
                if not stat.S_ISREG(status.st_mode):
                    links.add(path)
                elif old and file_of(old).is_untouched(status):
                    del before[path]
                else:
                    come.append(make(path, ModFile(disk, location, status).data, status.st_mtime_ns, layer))
            gone += before.values()
        return known.changed(gone, come)

    of_edits = [top for top in tops if not top or top[0].lower() not in NOT_EDITS]
    of_scratch = [top[len(SCRATCH) :] for top in tops if is_within(top, SCRATCH) or is_within(SCRATCH, top)]
    edits, scratch = (
        looked_at(state.edits, (), of_edits, links),
        looked_at(state.scratch, SCRATCH, of_scratch, set()),
    )
    return state._replace(edits=edits, scratch=scratch, links=frozenset(links))


def _highest_non_folder(disk: Disk, path: Parts) -> Parts:
    """Return `path`, cut off at the first name that is no plain folder, so that no link is followed."""
    for depth in range(1, len(path)):
        with suppress(OSError):
            if is_folder(os.lstat(disk.path(path[:depth]))):
                continue
        return path[:depth]
    return path
