"""What an earlier run found out about a container, so that a large mod opens without entering each one."""

from __future__ import annotations

import json
from contextlib import suppress
from typing import Any

from gdfs.core.cache import on_disk
from gdfs.overlay.encode_cache import cache_key
from gdfs.overlay.surroundings import Surroundings
from gdfs.tree.node import File

MIN_EDITS = 100  # fewer are packed in the time that it takes to open the cache


class Finding:
    """The answer to one question about a container's stored bytes."""

    def __init__(self, file: File, *question: object) -> None:
        self._file, fingerprint = file, file.stored.fingerprint
        self._key = cache_key(fingerprint, *question) if fingerprint else None

    def recall(self) -> Any:
        return json.loads(stored) if self._key and (stored := on_disk.get(self._key)) else None

    def keep(self, answer: object) -> None:
        """Unless the files beside it have a say in what its entries are called."""
        if self._key and (container := self._file.container):
            with suppress(Exception):  # one that cannot be listed may still have been replaced
                container.entries(around := Surroundings(self._file.context))
                if around.is_unread:
                    on_disk.put(self._key, json.dumps(answer).encode())

    def forget(self) -> None:
        if self._key:
            on_disk.put(self._key, b"")
