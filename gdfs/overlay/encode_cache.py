"""The slow steps, encoding a view and compressing a file: cached by content, and done on every core."""

from __future__ import annotations

import hashlib
import json
import threading
from collections.abc import Callable, Hashable, Sequence
from contextlib import AbstractContextManager, nullcontext
from functools import partial
from typing import NamedTuple, TypeVar

from gdfs.core.blob import Blob
from gdfs.core.cache import Cache, DiskCache
from gdfs.core.computed import Computed, cache_of
from gdfs.core.digests import digest
from gdfs.core.errors import Unreadable
from gdfs.core.limits import MAX_UNPACKED, MIB
from gdfs.core.names import Parts
from gdfs.core.version import VERSION
from gdfs.formats import plugins, registry
from gdfs.formats.base import Context, Opener, Packed
from gdfs.overlay.diagnostics import as_pack_error
from gdfs.overlay.nodes import Deferred
from gdfs.tree.context import RecordingContext
from gdfs.tree.node import File, Site
from gdfs.tree.views import ViewFile, view_at

T = TypeVar("T")
Meter = Callable[[int], AbstractContextManager[Callable[[int], object]]]  # a total, to what counts up to it

MIN_FOR_WORKERS = 8  # fewer jobs are done before a worker has started

_fetched = cache_of(16 * MIB)  # small, since the disk has them, and most are of states that have passed
_not_on_disk = cache_of(MAX_UNPACKED)


def no_meter(total: int) -> AbstractContextManager[Callable[[int], object]]:
    return nullcontext(lambda count: None)


class _Result(NamedTuple):
    size: int | None  # None where it is the source's own bytes
    warnings: Sequence[str]
    inputs: dict[str, Hashable]  # the digests of the other entries that it read


_Made = tuple[bytes | None, Sequence[str]]
_Call = Callable[[], _Made | None]  # it must pickle
_Job = Callable[[], _Call]  # reads the bytes that the call needs


class _Deferrals(threading.local):
    jobs: dict[bytes, _Job] | None = None  # None where steps are done at once
    tried: frozenset[bytes] = frozenset()  # which are not put off a second time


class Encoder:
    """Does the slow steps, for any thread."""

    def __init__(self) -> None:
        self._results: Cache[_Result] = Cache(1 << 14)
        self._disk, self._deferrals = DiskCache(), _Deferrals()

    def on_every_core(self, work: Callable[[], T], meter: Meter = no_meter) -> T:
        """Run `work` until it puts off no slow step, and do those in between."""
        deferrals = self._deferrals
        try:
            while True:
                jobs = deferrals.jobs = {}
                try:
                    return work()
                except Deferred:
                    deferrals.jobs, deferrals.tried = None, deferrals.tried.union(jobs)
                if len(jobs) >= MIN_FOR_WORKERS:
                    self._do_in_workers(jobs, meter)
        finally:
            deferrals.jobs, deferrals.tried = None, frozenset()

    def _do_in_workers(self, jobs: dict[bytes, _Job], meter: Meter) -> None:
        from gdfs.core import workers  # slow to import

        results = workers.results_of(list(jobs.values()), min(workers.cores(), len(jobs) // 2))
        with meter(len(jobs)) as count:
            for key, made in zip(jobs, results, strict=True):
                if made:
                    self._store(key, made[0], made[1], {})
                count(1)

    def apply(self, source: File, path: Parts, saved: Blob, context: Context) -> Packed:
        """Return `source` with the view at `path` saved. The bytes are its own blob if they are the same."""

        def job() -> _Call:
            return partial(_apply_alone, source.name, source.data.read(), source.opener, path, saved.read())

        kind = source.identity.format
        code = kind and (kind.id, kind.version, plugins.code_of(type(kind)))
        key = _key(code, source.name, *path, digest(source.data), digest(saved))
        return self._cached(key, source.data, context, partial(_apply, source, path, saved), job)

    def compress(self, codec: registry.Codec, content: Blob, like: Blob) -> Blob:
        def job() -> _Call:
            return partial(_compress_alone, content.read(), like.read())

        key = _key(codec.label, digest(content), digest(like))
        return self._cached(key, like, Context(), lambda _: Packed(codec.pack(content, like)), job).data

    def _cached(
        self, key: bytes, source: Blob, context: Context, make: Callable[[Context], Packed], job: _Job
    ) -> Packed:
        result, deferrals = self._results.get(key) or self._load(key), self._deferrals
        if not (result and RecordingContext(context, digest).has_inputs(result.inputs)):
            if deferrals.jobs is not None and key not in deferrals.tried:
                deferrals.jobs[key] = job
                raise Deferred
            with as_pack_error():
                packed = make(recording := RecordingContext(context, digest))
                data, warnings = _plain(packed, source)
                if not packed.others:  # those become edits of their own, so such a view is encoded once
                    result = self._store(key, data, warnings, recording.inputs)
            if packed.others or not result or deferrals.jobs is None:  # the next save frees these bytes
                return Packed(source if data is None else Blob.of(data), warnings, packed.others)
        if (size := result.size) is None:
            return Packed(source, result.warnings)
        data_key = _data_key(key, result)

        def fetch() -> bytes:
            if (data := self._disk.get(data_key) or _not_on_disk.get(data_key)) is None:
                if len(data := make(context).data.read()) != size:
                    raise Unreadable("it no longer encodes as it did; mount it again")
                self._disk.put(data_key, data)
            return data

        return Packed(Blob(Computed(data_key, fetch, _fetched), 0, size), result.warnings)

    def _load(self, key: bytes) -> _Result | None:
        return _Result(*json.loads(stored)) if (stored := self._disk.get(key)) else None

    def _store(
        self, key: bytes, data: bytes | None, warnings: Sequence[str], inputs: dict[str, Hashable]
    ) -> _Result:
        result = _Result(None if data is None else len(data), list(warnings), inputs)
        if data is not None and not self._disk.put(_data_key(key, result), data):
            _not_on_disk.put(_data_key(key, result), data)
        self._disk.put(key, json.dumps(result).encode())
        return self._results.put(key, result)


def _key(*parts: object) -> bytes:
    return hashlib.sha256(ascii((VERSION, *parts)).encode()).digest()


def _data_key(key: bytes, result: _Result) -> bytes:
    return _key(key, result.size, result.inputs)


def _apply(source: File, path: Parts, saved: Blob, context: Context) -> Packed:
    view = view_at(source, path, context)
    if not (isinstance(view, ViewFile) and view.view.apply):
        raise Unreadable("the other edits of its source leave no such view")
    return view.view.apply(saved)


def _plain(packed: Packed, source: Blob) -> _Made:
    return None if packed.data.has_same_bytes(source) else packed.data.read(), list(packed.warnings)


def _apply_alone(name: str, data: bytes, opener: Opener | None, path: Parts, saved: bytes) -> _Made | None:
    """Encode a view in a worker. One that turns out to need other entries is left to the main process."""
    source, context = File(name, 0, Blob.of(data), Site(), opener=opener), RecordingContext(Context(name))
    packed = _apply(source, path, Blob.of(saved), context)
    return None if context.inputs or packed.others else _plain(packed, source.data)


def _compress_alone(content: bytes, like: bytes) -> _Made:
    codec = registry.codec_of(like)
    assert codec
    return codec.pack(Blob.of(content), Blob.of(like)).read(), ()
