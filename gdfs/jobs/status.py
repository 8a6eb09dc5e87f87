"""What `gdfs status` reports, and what other commands warn of."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path

from gdfs.core import names
from gdfs.core.errors import GdfsError
from gdfs.core.names import Parts
from gdfs.edit import release
from gdfs.edit.snapshot import Snapshot
from gdfs.formats.findings import Finding
from gdfs.jobs.lines import Line, counted, first_few, format_warning, line_of
from gdfs.jobs.litter import is_file_managers, is_in_trash
from gdfs.mod.files import SET_ASIDE, Disk
from gdfs.mod.state import DROPPED, FOLDER, HIDDEN, REFUSED, RENAMED, State
from gdfs.overlay.diagnostics import Caution, DoesNothing, Failed, Overridden, Unmatched
from gdfs.overlay.edits import Edit, Item
from gdfs.tree.lookup import Tree, lookup

# What needs doing comes first.
HEADINGS = {
    "errors": "Errors",
    "refused": "Refused saves",
    "clashes": "Clashes",
    "removed": "Removed, but still packed until `gdfs commit`",
    "renamed": "Renamed, but packed as before until `gdfs commit`",
    "scratch": "Scratch files, which are not packed until `gdfs commit`",
    "unmatched": "Files that match no entry",
    "warnings": "Warnings",
    "edits": "Edits",
    "added": "Added",
    "deleted": "Deleted",
    "moved": "Moved",
    "set_aside": "Edits that were set aside",
}
_EDITS = {"add": "added", "mkdir": "added", "delete": "deleted", "move": "moved"}  # each shape's heading
_PENDING = {
    "scratch": "created in a mount, but not packed",
    "removed": "removed in a mount, but still packed",
    "renamed": "renamed in a mount, but packed as before",
}

Sections = dict[str, list[Line]]  # by the keys of HEADINGS


def report(snapshot: Snapshot, findings: Sequence[Finding] = ()) -> dict[str, list[str]]:
    """Return every line under each key of HEADINGS. `findings` are those of the games' rules."""
    return {key: list(map(str, lines)) for key, lines in _sections(snapshot, findings).items()}


def summary(snapshot: Snapshot, findings: Sequence[Finding] = ()) -> Iterator[str]:
    """Yield the report as a person reads it, with repeats and old edits counted and not listed."""
    sections = _sections(snapshot, findings)
    kept = sections.pop("set_aside")
    for key, lines in sections.items():
        if lines:
            yield f"{HEADINGS[key]}:"
        shown = lines if key == "clashes" else counted(lines)  # each clash is a different loss
        yield from (f"  {line}" for line in shown)
    if not any(sections[key] for key in ("edits", *_EDITS.values())):
        yield "No edits."
    if kept:
        folder = snapshot.mods[-1].joinpath(*SET_ASIDE)
        yield f"{HEADINGS['set_aside']}: {len(kept):,}, in {folder}"


def warnings(snapshot: Snapshot, findings: Sequence[Finding] = (), with_errors: bool = True) -> list[str]:
    """Return what the modded game lacks of what its mods hold, or holds at a risk."""
    sections = _problems(snapshot, findings)
    found = [*counted(sections["errors"] * with_errors), *counted(sections["warnings"])]
    found += counted(sections["clashes"])
    for key, what in _PENDING.items():
        if sections[key]:
            found.append(f"{what}: {first_few(sorted(map(str, sections[key])))}; gdfs commit makes that real")
    if count := len(sections["unmatched"]):
        found.append(f"files of the mod that match no entry: {count}; gdfs status lists them")
    return list(dict.fromkeys(found))


def errors(snapshot: Snapshot) -> list[Line]:
    """Return why some of the mods' edits are not applied."""
    return list(dict.fromkeys(_problems(snapshot, ())["errors"]))


def refuse_unfit(snapshot: Snapshot, is_writable: bool = False) -> None:
    """Raise if a mod is for another game or does nothing. One that takes the writes may be yet to begin."""
    if snapshot.refusal:
        raise GdfsError(snapshot.refusal)
    for layer in range(len(snapshot.mods) - is_writable):
        top, state = snapshot.mods[layer], snapshot.states[layer]
        for error in release.unmatched_errors(
            snapshot.location, top, state, layer, snapshot.early_diagnostics
        ):
            if isinstance(error, DoesNothing):
                raise GdfsError(error.text)


def before_handing_over(snapshot: Snapshot, allow_broken: bool = False) -> list[str]:
    """Return the warnings for a game that is to be played or shared, or raise if it must not be."""
    from gdfs.jobs import breakage  # which imports every rule, as a mount need not

    snapshot.check()
    breakage.refuse_broken(snapshot, allow_broken)
    return warnings(snapshot, breakage.findings(snapshot, allow_broken))


def _sections(snapshot: Snapshot, findings: Sequence[Finding]) -> Sections:
    sections = _problems(snapshot, findings)
    unused = {
        diagnostic.edit.declared or diagnostic.edit
        for diagnostic in snapshot.diagnostics
        if not isinstance(diagnostic, Caution | Failed)
    }
    for layer, state in enumerate(snapshot.states):
        sections["edits"] += [Line(_label(snapshot, edit)) for edit in state.edits if edit not in unused]
        for shape in state.shapes:
            path = _arrow(shape.origin, shape.path) + "/" * (shape.kind == "mkdir")
            sections[_EDITS[shape.kind]].append(Line(path + _in_mods(snapshot, layer)))
    sections["warnings"] += _hints(snapshot)
    last = snapshot.mods[-1]
    for note in snapshot.state.notes:
        if note.kind in (REFUSED, DROPPED):
            where = f"; its bytes are in {last.joinpath(*note.origin)}" if note.origin else ""
            sections["refused" if note.kind == REFUSED else "warnings"].append(Line("", note.text + where))
    sections["set_aside"] = [Line(str(path)) for path in _set_aside(last)]
    return {key: sorted(set(sections[key]), key=str) for key in HEADINGS}


def _problems(snapshot: Snapshot, findings: Sequence[Finding]) -> Sections:
    sections: Sections = defaultdict(list)
    for key, line in *_diagnosed(snapshot), *_of_other_releases(snapshot), *_pending(snapshot):
        sections[key].append(line)
    for finding in findings:
        subject = "/".join(finding.path) or snapshot.root.name
        sections["errors" if finding.is_error else "warnings"].append(line_of(finding, subject))
    return sections


def _diagnosed(snapshot: Snapshot) -> Iterator[tuple[str, Line]]:
    for diagnostic in snapshot.diagnostics:
        if isinstance(diagnostic, Caution):
            subject = "/".join(diagnostic.path) + _in_mods(snapshot, *diagnostic.layers)
            if diagnostic.layers:  # the clashes of the same mods repeat each other
                yield "clashes", Line(subject.strip(), diagnostic.cause, kind=diagnostic.layers)
            else:
                yield "warnings", format_warning(subject, diagnostic.cause)
        elif isinstance(diagnostic, Failed):
            yield "errors", Line("", diagnostic.text)
        elif isinstance(diagnostic, Overridden):
            loser, winner = _label(snapshot, diagnostic.edit), _label(snapshot, diagnostic.by)
            yield (
                "clashes",
                Line(f"{loser} loses to {winner}", kind=(diagnostic.edit.layer, diagnostic.by.layer)),
            )
        elif isinstance(diagnostic, Unmatched) and not _is_file_managers(diagnostic.edit):
            yield "unmatched", Line(_label(snapshot, diagnostic.edit))
    for top, state in zip(snapshot.mods, snapshot.states, strict=True):
        for path in state.links:
            yield "unmatched", Line(f"{top.joinpath(*path)} (a link or a special file)")


def _is_file_managers(item: Item) -> bool:
    return isinstance(item, Edit) and is_file_managers(item.path[-1])


def _of_other_releases(snapshot: Snapshot) -> Iterator[tuple[str, Line]]:
    cause = "it was made for another release of the game"
    key, cause = ("warnings", cause) if snapshot.force else ("errors", f"{cause}; --force applies it anyway")
    for layer, paths in enumerate(snapshot.release_mismatches):
        if paths and (lack := release.plugin_refusal(snapshot.mods[layer], snapshot.states[layer])):
            yield key, Line("", lack)
            continue
        if release.is_for_another_root(snapshot.source, snapshot.states[layer], paths):
            yield "errors", Line("", release.does_nothing(snapshot.location, snapshot.mods[layer]))
            continue
        for path in paths:
            yield key, Line("/".join(path) + _in_mods(snapshot, layer), cause, kind=("release", layer))


def _pending(snapshot: Snapshot) -> Iterator[tuple[str, Line]]:
    """Yield the names that wait for `gdfs commit`. A file in the trash counts as removed."""
    for state in snapshot.states:
        notes = [note for note in state.notes if not is_in_trash(note.path)]
        renames = [note for note in notes if note.kind == RENAMED and state.note(HIDDEN, note.origin)]
        yield from (("renamed", Line(_arrow(note.origin, note.path))) for note in renames)
        renamed = {path for note in renames for path in (note.origin, note.path)}
        for file in state.scratch:
            if file.path not in renamed and not is_in_trash(file.path):
                yield "scratch", Line("/".join(file.path), kind=_new_folder_of(state, file.path))
        for note in notes:
            if note.kind == FOLDER:
                yield "scratch", Line("/".join(note.path) + "/", kind=_new_folder_of(state, note.path))
            elif note.kind == HIDDEN and note.path not in renamed:
                yield "removed", Line("/".join(note.path))


def _new_folder_of(state: State, path: Parts) -> Parts | None:
    """Return the outermost scratch folder that `path` is or lies in, so that a copied tree is one line."""
    above = (path[: depth + 1] for depth in range(len(path)))
    return next((folder for folder in above if state.note(FOLDER, folder)), None)


def _set_aside(mod: Path) -> list[Path]:
    with suppress(GdfsError):  # a zip has none
        return [mod.joinpath(*path) for path, _ in Disk(mod).walk(SET_ASIDE)]
    return []


def _hints(snapshot: Snapshot) -> Iterator[Line]:
    """Yield, for each file that matches nothing, where its name does exist, the likeliest place first."""
    unmatched = (one.edit for one in snapshot.diagnostics if isinstance(one, Unmatched))
    strays = [edit for edit in unmatched if isinstance(edit, Edit) and not lookup(snapshot.root, edit.path)]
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
            listed = first_few(["/".join(path) for path in found])
            yield Line(f"{_label(snapshot, edit)} matches no entry, but the game has {listed}", kind="hint")


def _arrow(old: Parts, new: Parts) -> str:
    return " -> ".join("/".join(path) for path in (old, new) if path)


def _label(snapshot: Snapshot, item: Item) -> str:
    return item.label + _in_mods(snapshot, item.layer)


def _in_mods(snapshot: Snapshot, *layers: int) -> str:
    """Return the words that say which mods are meant, where there are several."""
    mods = " and ".join(str(snapshot.mods[layer]) for layer in layers)
    return f" in {mods}" if mods and len(snapshot.mods) > 1 else ""
