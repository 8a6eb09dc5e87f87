"""What `gdfs status` reports."""

from collections import defaultdict

from gdfs.core.errors import PackError
from gdfs.mod.disk import SCRATCH, SET_ASIDE
from gdfs.mod.edit import Caution, Edit, Overridden, Remark
from gdfs.mod.notes import Notes
from gdfs.mod.stack import Stack

HEADINGS = {
    "errors": "Errors",
    "edits": "Edits",
    "clashes": "Clashes",
    "warnings": "Warnings",
    "refused": "Refused saves",
    "removed": "Removed, but still packed",
    "scratch": "Scratch files, which are never packed",
    "unmatched": "Files that match no entry",
    "set_aside": "Edits that were set aside",
}


def report(stack: Stack) -> dict[str, list[str]]:
    """The lines under each of HEADINGS' keys."""
    lines = defaultdict(list)

    def label(edit: Edit) -> str:
        return edit.label + (f" in {stack.folders[edit.layer].disk.top}" if len(stack.folders) > 1 else "")

    remarks: list[Remark] = []
    try:
        remarks = stack.apply().remarks
    except PackError as error:
        lines["errors"].append(str(error))
    unused = set()
    for remark in remarks:
        if isinstance(remark, Caution):
            lines["warnings"].append(remark.text)
            continue
        unused.add(remark.edit)
        if isinstance(remark, Overridden):
            lines["clashes"].append(f"{label(remark.edit)} loses to {label(remark.by)}")
        else:
            lines["unmatched"].append(label(remark.edit))
    lines["edits"] = [label(edit) for edit in stack.edits if edit not in unused]

    for folder in stack.folders:
        for edit in folder.for_another_release(stack.place.root):
            advice = "" if stack.force else "; --force applies it anyway"
            line = f"{label(edit)}: it was made for another release of the game{advice}"
            lines["warnings" if stack.force else "errors"].append(line)
        lines["unmatched"] += [
            f"{folder.disk.path(path)} (a link or a special file)" for path in folder.links
        ]

    disk = stack.folders[-1].disk
    notes = Notes.read(disk)
    for cause, kept_at in notes.refused.values():
        lines["refused"].append(cause + (kept_at and f"; its bytes are in {disk.path((kept_at,))}"))
    lines["removed"] = ["/".join(path) for path in notes.removed]
    lines["scratch"] = ["/".join(path) for path, _ in disk.walk(SCRATCH)]
    lines["set_aside"] = [disk.path((*SET_ASIDE, *path)) for path, _ in disk.walk(SET_ASIDE)]
    return {key: sorted(lines[key]) for key in HEADINGS}
