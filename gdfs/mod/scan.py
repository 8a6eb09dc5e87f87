"""Looking again at some of a mod folder's files."""

from __future__ import annotations

import os
import stat
import sys
from collections.abc import Collection, Iterable
from contextlib import suppress

from gdfs.core.names import Parts, is_within
from gdfs.core.trie import Trie
from gdfs.mod.files import NOT_EDITS, SCRATCH, Disk, ModFile, file_of, is_folder
from gdfs.mod.state import State, edit_of_file, path_of_edit, path_of_file
from gdfs.overlay.edits import Edit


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
