"""What `gdfs status` reports, and what other commands warn of."""

import re
from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress

from gdfs.core import names
from gdfs.core.errors import GdfsError
from gdfs.core.names import Parts
from gdfs.edit.snapshot import Snapshot
from gdfs.mod.files import SET_ASIDE, Disk
from gdfs.mod.state import DROPPED, FOLDER, HIDDEN, REFUSED, RENAMED
from gdfs.overlay.diagnostics import Caution, Failed, Overridden, Unmatched
from gdfs.overlay.edits import Edit, Item, Shaping
from gdfs.tree.lookup import Tree, lookup

HEADINGS = {
    "errors": "Errors",
    "edits": "Edits",
    "added": "Added",
    "deleted": "Deleted",
    "moved": "Moved",
    "clashes": "Clashes",
    "warnings": "Warnings",
    "refused": "Refused saves",
    "removed": "Removed, but still packed until `gdfs commit`",
    "renamed": "Renamed, but packed as before until `gdfs commit`",
    "scratch": "Scratch files, which are not packed until `gdfs commit`",
    "unmatched": "Files that match no entry",
    "set_aside": "Edits that were set aside",
}
_KEYS_OF_SHAPES = {"add": "added", "mkdir": "added", "delete": "deleted", "move": "moved"}
_MAX_HINTS = 3
_MAX_ALIKE = 10


def report(snapshot: Snapshot) -> dict[str, list[str]]:
    """The lines under each of HEADINGS' keys."""
    lines = _lines(snapshot)
    unused = {
        diagnostic.edit.declared or diagnostic.edit
        for diagnostic in snapshot.diagnostics
        if not isinstance(diagnostic, Caution | Failed)
    }
    for layer, state in enumerate(snapshot.states):
        lines["edits"] += [_label(snapshot, edit) for edit in state.edits if edit not in unused]
        for shape in state.shapes:
            moved_from = "/".join(shape.origin) + " -> " if shape.origin else ""
            text = moved_from + "/".join(shape.path) + "/" * (shape.kind == "mkdir")
            lines[_KEYS_OF_SHAPES[shape.kind]].append(text + _in_mod(snapshot, layer))
    lines["warnings"] += _hints(snapshot)
    last = snapshot.mods[-1]
    for note in snapshot.state.notes:
        if note.kind in (REFUSED, DROPPED):
            where = f"; its bytes are in {last.joinpath(*note.origin)}" if note.origin else ""
            lines["refused" if note.kind == REFUSED else "warnings"].append(note.text + where)
    with suppress(GdfsError):  # a zip has none
        lines["set_aside"] = [str(last.joinpath(*path)) for path, _ in Disk(last).walk(SET_ASIDE)]
    return {key: sorted(set(lines[key])) for key in HEADINGS}


def warnings(snapshot: Snapshot) -> list[str]:
    """What the modded game lacks of what its mods hold, or holds at a risk."""
    lines = _lines(snapshot)
    found = [*lines["errors"], *_thinned(lines["warnings"]), *lines["clashes"]]
    ends = {end for line in lines["renamed"] for end in line.split(" -> ")}  # no name has a ">"
    for key, what in {
        "scratch": "created in a mount, but not packed",
        "removed": "removed in a mount, but still packed",
        "renamed": "renamed in a mount, but packed as before",
    }.items():
        if paths := [line for line in lines[key] if line not in ends]:
            found.append(f"{what}: {_some(paths)}; gdfs commit makes that real")
    if lines["unmatched"]:
        found.append(
            f"files of the mod that match no entry: {len(lines['unmatched'])}; gdfs status lists them"
        )
    return list(dict.fromkeys(found))


def _thinned(lines: list[str]) -> Iterator[str]:
    """A pack has one warning for each picture, and those must not bury the one that matters."""
    kinds = defaultdict(list)
    for line in lines:
        cause = line.partition(": ")[2].partition(":")[0]
        kinds[re.sub("[0-9,]+", "", cause) or line].append(line)
    for alike in kinds.values():
        yield from alike[:_MAX_ALIKE]
        if more := len(alike[_MAX_ALIKE:]):
            yield f"and {more:,} more like {alike[0].partition(': ')[0]}; gdfs status lists them"


def _some(lines: list[str]) -> str:
    return ", ".join(sorted(lines)[:_MAX_HINTS]) + (
        f" and {len(lines) - _MAX_HINTS} more" if lines[_MAX_HINTS:] else ""
    )


def _lines(snapshot: Snapshot) -> dict[str, list[str]]:
    lines: dict[str, list[str]] = defaultdict(list)
    for diagnostic in snapshot.diagnostics:
        if isinstance(diagnostic, Caution):
            lines["clashes" if diagnostic.layers else "warnings"].append(diagnostic.text)
        elif isinstance(diagnostic, Failed):
            lines["errors"].append(diagnostic.text)
        elif isinstance(diagnostic, Overridden):
            advice = "; --merge combines their rows" * diagnostic.could_merge
            lines["clashes"].append(
                f"{_label(snapshot, diagnostic.edit)} loses to {_label(snapshot, diagnostic.by)}{advice}"
            )
        elif isinstance(diagnostic, Unmatched) and not _is_left_by_a_file_manager(diagnostic.edit):
            lines["unmatched"].append(_label(snapshot, diagnostic.edit))
    for layer, (top, state) in enumerate(zip(snapshot.mods, snapshot.states, strict=True)):
        advice = "" if snapshot.force else "; --force applies it anyway"
        lines["warnings" if snapshot.force else "errors"] += [
            f"{'/'.join(path)}{_in_mod(snapshot, layer)}: it was made for another release of the game{advice}"
            for path in snapshot.release_mismatches[layer]
        ]
        lines["unmatched"] += [f"{top.joinpath(*path)} (a link or a special file)" for path in state.links]
        lines["scratch"] += ["/".join(file.path) for file in state.scratch]
        for note in state.notes:
            if note.kind in (HIDDEN, FOLDER):
                lines["removed" if note.kind == HIDDEN else "scratch"].append(
                    "/".join(note.path) + "/" * (note.kind == FOLDER)
                )
            elif note.kind == RENAMED and state.note(HIDDEN, note.origin):
                lines["renamed"].append(f"{'/'.join(note.origin)} -> {'/'.join(note.path)}")
    return lines


def _is_left_by_a_file_manager(item: Item) -> bool:
    return isinstance(item, Edit) and item.path[-1].lower() in ("thumbs.db", "desktop.ini", ".ds_store")


def _label(snapshot: Snapshot, item: Item) -> str:
    return item.label + _in_mod(snapshot, item.layer)


def _in_mod(snapshot: Snapshot, layer: int) -> str:
    return f" in {snapshot.mods[layer]}" if len(snapshot.mods) > 1 else ""


def _hints(snapshot: Snapshot) -> Iterator[str]:
    """For a file that matches nothing: where its name does exist, the likeliest first."""
    strays = [
        r.edit for r in snapshot.diagnostics if isinstance(r, Unmatched) and not isinstance(r.edit, Shaping)
    ]
    strays = [edit for edit in strays if not lookup(snapshot.root, edit.path)]
    places: dict[str, list[Parts]] = {names.fold(edit.path[-1]): [] for edit in strays}
    for path, _ in Tree().walk(snapshot.root, on_error=lambda path, error: None) if strays else ():
        if (key := names.fold(path[-1])) in places:
            places[key].append(path)
    for edit in strays:
        own = names.folded(edit.path)
        found = sorted(
            (path for path in places[own[-1]] if names.folded(path) != own),
            key=lambda path: -len(set(own) & set(names.folded(path))),
        )
        if found:
            listed = ", ".join("/".join(path) for path in found[:_MAX_HINTS]) + (
                ", …" if found[_MAX_HINTS:] else ""
            )
            yield f"{_label(snapshot, edit)} matches no entry, but the game has {listed}"
