"""A watch on mod folders, for the files that people put there by hand."""

from __future__ import annotations

import os
import time
from collections.abc import Iterator, Sequence
from pathlib import Path

from gdfs.core.hostfile import inode_of
from gdfs.core.mount_table import mounts
from gdfs.core.names import Parts
from gdfs.mod.files import LOCAL
from gdfs.mod.folder import ModFolder
from gdfs.mod.state import Mod

TICK = 1.0  # in seconds
SWEEP, SWEEP_WITH_NOTICES = 2.0, 300.0  # the seconds between two looks at a whole folder
_FLOOD = 2000  # of notices at once, some of which the system may have dropped

# Only on these is every change made by this kernel, which tells of it. Network folders and WSL's are not.
_LOCAL_KINDS = "ext2 ext3 ext4 btrfs xfs zfs f2fs bcachefs tmpfs overlay vfat exfat"

Changes = dict[Mod, set[Parts]]


def changes(mods: Sequence[Mod]) -> Iterator[Changes]:
    """Yield the paths to look at again, soon after a change and at least once a tick, for ever.

    A zip is never among them, because its own `refresh` tells whether it was rewritten.
    """
    folders = [mod for mod in mods if isinstance(mod, ModFolder)]
    while True:
        yield from _until_one_is_replaced(folders)


def _until_one_is_replaced(folders: Sequence[Mod]) -> Iterator[Changes]:
    """Yield changes until a mod's path leads to another folder, which the system's watch does not follow."""
    inodes = [inode_of(mod.top) for mod in folders]
    # The library follows links, and a stranger's link could lead it over the whole disk.
    noticed = [mod for mod in folders if sends_notices(mod.top) and not mod.state.links]
    notices = _notices(noticed)
    swept = dict.fromkeys(folders, -SWEEP_WITH_NOTICES)
    while inodes == [inode_of(mod.top) for mod in folders]:
        try:
            found = next(notices)
        except StopIteration:
            if noticed:  # a new folder can have a deleted one's inode
                return
            time.sleep(TICK / 2)
            found = {}
        except (OSError, RuntimeError):  # the system can watch no more
            noticed, found = [], {}
        for mod in folders:
            if time.monotonic() - swept[mod] >= (SWEEP_WITH_NOTICES if mod in noticed else SWEEP):
                found[mod], swept[mod] = {()}, time.monotonic()
        yield found


def _notices(mods: Sequence[Mod]) -> Iterator[Changes]:
    """Yield the changes that the system tells of, until one of the folders is deleted."""
    if not mods:
        return
    from watchfiles import Change, watch  # slow to import

    prefixes = {mod: os.path.join(mod.top, "") for mod in mods}
    for events in watch(
        *(mod.top for mod in mods),
        watch_filter=None,
        debounce=500,
        step=100,
        rust_timeout=int(1000 * TICK),
        yield_on_timeout=True,
        force_polling=False,
    ):
        if any((Change.deleted, str(mod.top)) in events for mod in mods):
            return
        found: Changes = {mod: {()} for mod in mods} if len(events) > _FLOOD else {}
        for path in {path for _, path in events}:
            for mod, prefix in prefixes.items():
                parts = tuple(path[len(prefix) :].split(os.sep)) if path.startswith(prefix) else None
                if parts and parts[0] != ".git" and (parts[:2] != LOCAL or len(parts) == 2):
                    found.setdefault(mod, set()).add(parts)
        yield found


def sends_notices(folder: Path) -> bool:
    """Return whether the system tells of every change in `folder`."""
    table = mounts() or {}
    kind = next((table[str(above)] for above in (folder, *folder.parents) if str(above) in table), None)
    return kind in _LOCAL_KINDS.split()
