"""What the kernel has been told of a mount with mods, so that it can be made to forget what a save changes.

Only libfuse 3 can do that. It is done on threads of its own, because the kernel may make it wait for a
request that itself waits for the one that made the change.
"""

from __future__ import annotations

import threading
from collections.abc import Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor, wait
from contextlib import suppress
from dataclasses import dataclass, field

from gdfs.core.names import Parts
from gdfs.fs.filesystem import FileSystem
from gdfs.mount import loop
from gdfs.mount.adapter import KernelCache, to_bytes, to_path

_PATIENCE = 5  # in seconds


@dataclass(slots=True)
class _Folder:
    number: int = 0  # the kernel's
    entries: dict[str, bool] = field(default_factory=dict)  # whether each is a folder
    others: set[str] = field(
        default_factory=set
    )  # views and the like, which any change beside them may alter
    opened: set[str] = field(default_factory=set)  # whose content the kernel may keep
    below: dict[str, _Folder] = field(default_factory=dict)


class Told:
    def __init__(self, filesystem: FileSystem) -> None:
        """Make it in a callback."""
        self._filesystem, self._kernel, self._root = filesystem, KernelCache(), _Folder()
        self._changed: set[Parts] = set()
        self._to_repeat: set[Parts] = set()
        self._lock = threading.Lock()
        self._for_content, self._for_names = ThreadPoolExecutor(1), ThreadPoolExecutor(1)
        self._last: Future[None] | None = None
        self._last_name: Future[None] | None = None

    def _folder(self, path: Parts) -> _Folder:
        folder = self._root
        for name in path:
            folder = folder.below.get(name) or folder.below.setdefault(name, _Folder())
        return folder

    def note_number(self, folder: Parts, number: int) -> None:
        self._folder(folder).number = number

    def note(self, path: Parts, is_folder: bool) -> None:
        folder = self._folder(path[:-1])
        if self._filesystem.is_entry(path):
            folder.entries[path[-1]] = is_folder
        else:
            folder.others.add(path[-1])

    def was_opened(self, path: Parts) -> bool:
        """Whether it has been since it last changed. From now on, it has."""
        opened = self._folder(path[:-1]).opened
        return path[-1] in opened or bool(opened.add(path[-1]))  # type: ignore[func-returns-value]

    def outdate(self, paths: Sequence[Parts]) -> None:
        """Each has changed, with all under it."""
        with self._lock:
            self._changed.update(paths)
            self._last = self._for_content.submit(self._forget)

    def forget_name(self, path: Parts) -> None:
        if number := self._folder(path[:-1]).number:
            self._last_name = self._for_names.submit(self._kernel.forget_name, number, to_bytes(path[-1]))

    def settle(self, holds_a_folder: bool = False) -> None:
        """Wait until the kernel has forgotten. Names must wait for a request that holds a folder's lock."""
        for attribute in ("_last", "_last_name")[: 2 - holds_a_folder]:
            if (future := getattr(self, attribute)) and not future.done():
                with loop.blocking():
                    wait([future], _PATIENCE)

    def repeat(self) -> None:
        """An answer from the old state may still have been on its way the first time."""
        with self._lock:
            paths, self._to_repeat = self._to_repeat, set()
            if paths:
                self._for_content.submit(self._forget_all, paths)

    def _forget(self) -> None:
        with self._lock:
            paths, self._changed = self._changed, set()
            self._to_repeat |= paths
        self._forget_all(paths)

    def _forget_all(self, paths: set[Parts]) -> None:
        stale = set(paths)
        for above in {path[:depth] for path in paths for depth in range(len(path))}:
            folder = self._folder(above)
            others, folder.others = folder.others, set()
            stale.add(above)
            for name in list(others):
                stale.update(path for path, _ in self._under((*above, name)))
        for top in paths:
            for path, was_folder in self._under(top):
                stale.add(path)
                with suppress(OSError):  # a name that has gone is found out when it is next used
                    if was_folder is not None and was_folder != self._filesystem.is_folder(path):
                        self.forget_name(path)
        for path in stale:
            if path:
                self._folder(path[:-1]).opened.discard(path[-1])
            self._kernel.forget_content(to_path(path))

    def _under(self, path: Parts) -> Iterator[tuple[Parts, bool | None]]:
        """It too. Each comes with whether it was a folder, if it is an entry."""
        parent = self._folder(path[:-1])
        yield path, parent.entries.get(path[-1]) if path else None
        if folder := parent.below.get(path[-1]) if path else parent:
            for name in {*list(folder.entries), *list(folder.others), *list(folder.below)}:
                yield from self._under((*path, name))
