"""Noticing the files that people put in a mod by hand."""

from __future__ import annotations

import os
import re
import sys
import time
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path

from gdfs.core.names import Parts
from gdfs.mod.files import LOCAL
from gdfs.mod.folder import ModFolder
from gdfs.mod.store import Mod

TICK = 1.0  # in seconds
SWEEP, SWEEP_WITH_NOTICES = 2.0, 300.0
_FLOOD = 2000  # of notices at once, some of which the system may have dropped

# Only on these is every change made by this kernel, which tells of it. Network folders and WSL's are not.
_LOCAL_KINDS = {
    "ext2",
    "ext3",
    "ext4",
    "btrfs",
    "xfs",
    "zfs",
    "f2fs",
    "bcachefs",
    "tmpfs",
    "overlay",
    "vfat",
    "exfat",
}

Changes = dict[Mod, set[Parts]]


def changes(mods: Sequence[Mod]) -> Iterator[Changes]:
    """The paths to look at again: soon after a change, and at least at each tick. It never ends."""
    folders = [mod for mod in mods if isinstance(mod, ModFolder)]
    # The library follows links, and a stranger's link could lead it over the whole disk.
    noticed = [mod for mod in folders if sends_notices(mod.top) and not mod.state.links]
    notices = _notices(noticed)
    swept = dict.fromkeys(folders, 0.0)
    while True:
        if (found := next(notices, None)) is None:
            noticed, found = [], {}
            time.sleep(TICK / 2)
        for mod in folders:
            if (
                time.monotonic() - swept[mod] > (SWEEP_WITH_NOTICES if mod in noticed else SWEEP)
                or not swept[mod]
            ):
                found[mod], swept[mod] = {()}, time.monotonic()
        yield found


def _notices(mods: Sequence[Mod]) -> Iterator[Changes]:
    """Ends if the system can watch no more."""
    if not mods:
        return
    from watchfiles import watch  # slow to import

    prefixes = {mod: os.path.join(mod.top, "") for mod in mods}
    with suppress(OSError, RuntimeError):
        for events in watch(
            *(mod.top for mod in mods),
            watch_filter=None,
            debounce=500,
            step=100,
            rust_timeout=int(1000 * TICK),
            yield_on_timeout=True,
            force_polling=False,
        ):
            found: Changes = {mod: {()} for mod in mods} if len(events) > _FLOOD else {}
            for path in {path for _, path in events}:
                for mod, prefix in prefixes.items():
                    parts = tuple(path[len(prefix) :].split(os.sep)) if path.startswith(prefix) else None
                    if parts and parts[0] != ".git" and (parts[:2] != LOCAL or len(parts) == 2):
                        found.setdefault(mod, set()).add(parts)
            yield found
            if not all(mod.top.is_dir() for mod in mods):
                return


def sends_notices(folder: Path) -> bool:
    if sys.platform != "linux":
        return False
    kind = None
    with suppress(OSError):
        for line in Path("/proc/self/mounts").read_bytes().splitlines():
            _, point, own_kind, _ = line.split(b" ", 3)
            if folder.is_relative_to(
                os.fsdecode(re.sub(rb"\\([0-7]{3})", lambda m: bytes([int(m[1], 8)]), point))
            ):
                kind = own_kind.decode()
    return kind in _LOCAL_KINDS
