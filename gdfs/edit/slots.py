"""Changes of shape in containers whose entries cannot have just any name."""

from gdfs.core.errors import PackError
from gdfs.core.names import Parts, folded
from gdfs.edit.trial import Trial
from gdfs.mod.ledger import Record
from gdfs.overlay.diagnostics import Diagnostics, Failed
from gdfs.overlay.edits import Shaping
from gdfs.overlay.reshape import reshaped
from gdfs.tree.lookup import lookup
from gdfs.tree.node import File, Node


def check_slot(trial: Trial, shaping: Shaping) -> None:
    """Where names are made from slots, a declared one would take the slot of one that was only saved."""
    folder = trial.find(shaping.path)
    if not (isinstance(folder, File) and folder.container and folder.container.has_safe_names):
        return
    if folder.entries().namesakes(shaping.name[-1]):
        reshaped(
            lookup(trial.root_for(shaping.path), shaping.path) or folder, [shaping], said := Diagnostics()
        )
        if failures := [diagnostic.text for diagnostic in said if isinstance(diagnostic, Failed)]:
            raise PackError(failures[0])


def source_of_view(trial: Trial, path: Parts) -> Parts | None:
    """If its container cannot store this name: an entry that it can store, which has such a view."""
    folder, words = trial.find(path[:-1]), path[-1].split(".")
    if not (isinstance(folder, File) and words[2:]) or folded(path[:-1]) in trial.untried.free_named:
        return None

    def with_entry(name: str) -> Node:
        return reshaped(folder, [Shaping("add", path[:-1], (name,))], Diagnostics())[0]

    if with_entry(path[-1]) is not folder:
        trial.untried.free_named.add(folded(path[:-1]))
        return None
    source = ".".join(words[:2])
    return (*path[:-1], source) if lookup(with_entry(source), path[-1:]) else None


def keep_later_slots(trial: Trial, path: Parts) -> None:
    """Before an undeclared entry goes: those saved in the slots after it would be left beyond a gap."""
    base = lookup(trial.baseline(path), path[:-1])
    if not (isinstance(base, File) and base.container) or lookup(base, path[-1:]):
        return
    saved = {name.lower(): (*path[:-1], name) for name in trial.state.edits.at(path[:-1]).children}
    folder = lookup(trial.root_to_list(path[:-1]), path[:-1]) or base
    saved.pop(path[-1].lower(), None)
    for name in sorted(saved.keys() - base.container.vacancies(saved).keys()):
        is_new = folder.entries().spelling(name) and not base.entries().spelling(name)
        if is_new and trial.shapes.origin_of(saved[name], len(path) - 1) == saved[name]:
            trial.declare((), [Record("add", saved[name], len(path) - 1)], must_pack=False)
