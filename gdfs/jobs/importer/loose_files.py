"""Where loose files belong in the game, by the tails of their paths."""

from __future__ import annotations

import re
from collections import Counter, defaultdict
from collections.abc import Collection, Iterator, Sequence
from itertools import takewhile
from pathlib import Path

from gdfs.core import names
from gdfs.core.errors import GdfsError
from gdfs.core.names import RAW, Parts, is_within
from gdfs.jobs.diff import Difference, own_files, stored
from gdfs.jobs.importer.wanted import Wanted, listed
from gdfs.jobs.litter import is_litter
from gdfs.mod.files import NOT_EDITS
from gdfs.tree.lookup import Tree, child, lookup, spelled, view_named
from gdfs.tree.node import File, Node
from gdfs.tree.views import EntriesView, ViewGroup

_DOCUMENT = re.compile(r"(?i)read.?me|licen[cs]e|copying|change(log|s)|credits")  # how its name starts


def is_document(path: Parts) -> bool:
    """Return whether a file is named as one that tells of a mod, and is no part of it."""
    return bool(_DOCUMENT.match(path[-1]))


def place_one(source: Node, file: Path, node: Node) -> Parts | None:
    """Return the place of one file, or None if no entry has its name."""
    if found := _candidates(source, file.parent, [(file.name,)])[file.name,]:
        return _only(source, str(file), found, (file.name,), node)
    return None


def place_files(source: Node, folder: Node, where: Path, is_complete: bool) -> Wanted:
    """Return the places of a folder's files. `where` is its own path, or its zip's, whose tail counts too."""
    wanted, files = Wanted(), dict(_files(folder))
    inner = _start_of_the_game(source, files)
    top: Parts = ()  # the game's folder that `inner` is a copy of
    if inner is None:
        found = _candidates(source, where.with_suffix("") if where.is_file() else where, files)
        if (anchor := _anchor(found, is_complete)) is not None:
            inner, top = (), anchor
    strays = [path for path in files if inner is not None and not is_within(path, inner)]
    if inner is not None:
        own = lookup(folder, inner)
        assert own
        strays += [(*inner, *path[len(top) :]) for path in _pair(source, top, own, is_complete, wanted)]
    elif is_complete:
        raise GdfsError(f"{where}: it is a copy of no one folder of the game, so --complete cannot apply")
    else:
        for path, places in found.items():
            if places:
                wanted.offer(source, _only(source, "/".join(path), places, path, files[path]), files[path])
            else:
                strays.append(path)
    if not (wanted.entries or wanted.views or wanted.reshaping):
        raise GdfsError(
            f"{where}: none of its files is named as an entry is; to make a new entry, use gdfs add, "
            "and give an image or a patch to import by itself"
        )
    if strays:
        advice = "" if is_complete else "; gdfs add makes a new entry"
        wanted.warnings.append(f"left out what matches no entry: {listed(strays)}{advice}")
    return wanted


def _files(folder: Node, path: Parts = ()) -> Iterator[tuple[Parts, Node]]:
    for name, node in folder.entries().items():
        if name.lower() in NOT_EDITS or is_litter((name,)):
            continue
        if isinstance(node, File):
            yield (*path, name), node
        else:
            yield from _files(node, (*path, name))


def _start_of_the_game(source: Node, files: Collection[Parts]) -> Parts | None:
    """Return the folder that stands for the game's root, if there is one. That needs no search."""
    if files and all(lookup(source, path) for path in files):
        return ()
    starts = {
        path[:depth]
        for path in files
        for depth in range(len(path) - 1)
        if child(source, path[depth], any_case=True) and lookup(source, path[depth:])
    }
    first = min(starts, key=len, default=None)
    return first if first is not None and all(is_within(start, first) for start in starts) else None


def _candidates(source: Node, where: Path, files: Collection[Parts]) -> dict[Parts, list[Parts]]:
    """Return for each file the places whose paths share the longest tail with its own."""
    by_name: dict[str, list[Parts]] = defaultdict(list)
    asked, containers = {names.fold(path[-1]) for path in files}, set()
    for path, node in Tree().walk(source, on_error=lambda path, error: None):
        key, is_container = names.fold(path[-1]), isinstance(node, File) and node.is_folder and node.has_raw
        if is_container:
            containers.add(key)
        if key in asked and (is_container or not node.is_folder):
            by_name[key].append(path)
    found = {}
    for path in files:
        own = names.folded((*where.parts, *path))
        places = by_longest_tail(by_name[own[-1]], own)
        longest = _shared_tail(places[0], own) if places else 0
        is_of_another = not containers.isdisjoint(own[-longest - 1 : -longest])  # which has no such entry
        found[path] = [] if is_of_another or (longest == 1 and is_document(path)) else places
    return found


def by_longest_tail(places: Sequence[Parts], path: Parts) -> list[Parts]:
    """Return those of `places` whose paths end most like `path`."""
    longest = max((_shared_tail(place, path) for place in places), default=0)
    return [place for place in places if _shared_tail(place, path) == longest]


def _shared_tail(one: Parts, other: Parts) -> int:
    pairs = zip(reversed(names.folded(one)), reversed(names.folded(other)), strict=False)
    return len(list(takewhile(lambda pair: pair[0] == pair[1], pairs)))


def _anchor(found: dict[Parts, list[Parts]], is_complete: bool) -> Parts | None:
    """Return the one folder of the game that has all the files, or most of those of a complete copy."""
    votes = Counter(
        place[: -len(path)]
        for path, places in found.items()
        for place in places
        if _shared_tail(place, path) == len(path)
    )
    best = votes.most_common(2)
    if not best or (best[1:] and best[1][1] == best[0][1]):
        return None
    matched = sum(map(bool, found.values()))
    return best[0][0] if best[0][1] == matched or (is_complete and 2 * best[0][1] > matched) else None


def _only(source: Node, label: str, places: list[Parts], path: Parts, file: Node) -> Parts:
    """Return the one of several places that a file is for, or raise if that is not certain."""
    places = [place for place in places if names.folded(place) == names.folded(path)] or places
    if places[1:]:
        places = [place for place in places if _is_mostly_of(file, lookup(source, place))] or places
    if places[1:]:
        raise GdfsError(f"{label}: it could be {listed(places)}; put it in folders named as those above it")
    return places[0]


def _is_mostly_of(new: Node, old: Node | None) -> bool:
    """Return whether most of a container's entries are another's, by name and by their bytes."""
    files = dict(own_files(new))
    theirs = ((file, old and lookup(old, path)) for path, file in files.items())
    return 2 * sum(bool(other and other.data.has_same_bytes(file.data)) for file, other in theirs) > len(
        files
    )


def _pair(source: Node, path: Parts, own: Node, is_complete: bool, wanted: Wanted) -> Iterator[Parts]:
    """Offer the files of `own`, a copy of the game's folder at `path`, and yield those that have no place."""
    folder = lookup(source, path)
    assert folder
    may_reshape = is_complete and not (RAW in path or isinstance(folder, ViewGroup | EntriesView))
    for name, node in own.entries().items():
        inner, old = (*path, name), child(folder, name, any_case=True)
        if not old and (name.lower() in NOT_EDITS or is_litter((name,))):
            continue
        if old and old.is_folder and not isinstance(node, File):
            yield from _pair(source, inner, node, is_complete, wanted)
        elif old and isinstance(node, File) and (isinstance(old, File) or not old.is_folder):
            wanted.offer(source, inner, node)
        elif may_reshape:
            if old:
                wanted.reshaping.append(Difference(spelled(source, inner), old, None))
            _add(own, (*spelled(source, path), name), wanted)
        else:
            yield from [inner] if isinstance(node, File) else (found for found, _ in _files(node, inner))
    if may_reshape and RAW not in own.entries():
        for name, old in folder.entries().items():
            if not own.entries().spelling(name):
                wanted.reshaping.append(Difference((*spelled(source, path), name), old, None))


def _add(folder: Node, path: Parts, wanted: Wanted) -> None:
    """Note a file or folder that the game lacks. In an extract, it may be a view of a new entry."""
    node = folder.entries()[path[-1]]
    if view_named(folder, path[-1]):
        files = [(path, node)] if isinstance(node, File) else _files(node, path)
        wanted.views |= {inner: stored(file) for inner, file in files}
    elif isinstance(node, File) or not node.entries():
        wanted.reshaping.append(Difference(path, None, node))
    else:
        for name in node.entries():
            if not is_litter((name,)):
                _add(node, (*path, name), wanted)
