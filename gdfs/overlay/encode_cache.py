"""The slow steps, encoding a view and compressing a file: cached by content, and done on every core."""

from __future__ import annotations

import hashlib
import json
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager, nullcontext
from functools import partial
from typing import Any, NamedTuple, TypeVar

from gdfs.core.blob import Blob
from gdfs.core.cache import Cache, on_disk
from gdfs.core.computed import Computed, cache_of
from gdfs.core.errors import Unreadable
from gdfs.core.limits import MAX_UNPACKED, MIB
from gdfs.core.names import Parts
from gdfs.core.version import VERSION
from gdfs.formats.base import Context, Opener, Packed
from gdfs.formats.registry import CODECS, Codec
from gdfs.overlay.diagnostics import as_pack_error
from gdfs.tree.node import File, Site
from gdfs.tree.views import ViewFile, view_at

T = TypeVar("T")
Meter = Callable[[int], AbstractContextManager[Callable[[int], object]]]  # a total, to what counts up to it

MIN_FOR_WORKERS = 8  # fewer jobs are done before a worker has started

_fetched = cache_of(16 * MIB)  # small, since the disk has them, and most are of states that have passed
_not_on_disk = cache_of(MAX_UNPACKED)
_digests: Cache[str] = Cache(1 << 14)


def digest(data: Blob) -> str:
    """Its SHA-256."""
    if known := _digests.get(data.identity):
        return known
    hasher = hashlib.sha256()
    for chunk in data.chunks():
        hasher.update(chunk)
    return _digests.put(data.identity, hasher.hexdigest())


def no_meter(total: int) -> AbstractContextManager[Callable[[int], object]]:
    return nullcontext(lambda count: None)


class Deferred(BaseException):
    """A slow step was put off, so what depends on it must wait. No format may catch this."""


class _Result(NamedTuple):
    size: int | None  # None where it is the source's own bytes
    warnings: Sequence[str]
    inputs: dict[str, str | None]  # the digests of the siblings that it read


_Made = tuple[bytes | None, Sequence[str]]
_Call = Callable[[], _Made | None]  # it must pickle
_Job = Callable[[], _Call]  # reads the bytes that the call needs


class Encoder:
    def __init__(self) -> None:
        self._results: Cache[_Result] = Cache(1 << 14)
        self._put_off: dict[bytes, _Job] | None = None
        self._tried: set[bytes] = set()

    def on_every_core(self, work: Callable[[], T], meter: Meter = no_meter) -> T:
        """Run `work` until it puts off no slow step, and do those in between."""
        while True:
            with self._putting_off() as jobs:
                try:
                    result = work()
                except Deferred:
                    pass
                else:
                    self._tried.clear()
                    return result
            self._tried.update(jobs)
            if len(jobs) >= MIN_FOR_WORKERS:
                with meter(len(jobs)) as count:
                    for key, made in zip(jobs, _results_of(list(jobs.values())), strict=True):
                        if made:
                            self._store(key, made[0], made[1], {})
                        count(1)

    @contextmanager
    def _putting_off(self) -> Iterator[dict[bytes, _Job]]:
        self._put_off = {}
        try:
            yield self._put_off
        finally:
            self._put_off = None

    def apply(self, source: File, path: Parts, saved: Blob, context: Context) -> Packed:
        """The bytes of `source` with the view at `path` saved. They are its own blob if they are the same."""

        def job() -> _Call:
            return partial(_apply_alone, source.name, source.data.read(), source.opener, path, saved.read())

        kind = source.identity.format
        key = cache_key(
            kind and (kind.id, kind.version), source.name, *path, digest(source.data), digest(saved)
        )
        return self._cached(key, source.data, context, partial(_apply, source, path, saved), job)

    def compress(self, codec: Codec, content: Blob, like: Blob) -> Blob:
        def job() -> _Call:
            return partial(_compress_alone, content.read(), like.read())

        key = cache_key(codec.label, digest(content), digest(like))
        return self._cached(key, like, Context(), lambda _: Packed(codec.pack(content, like)), job).data

    def _cached(
        self,
        key: bytes,
        source: Blob,
        context: Context,
        make: Callable[[Context], Packed],
        job: _Job,
    ) -> Packed:
        result = self._results.get(key) or _load(key)
        if not result or any(_input(context, name) != seen for name, seen in result.inputs.items()):
            if self._put_off is not None and key not in self._tried:
                self._put_off[key] = job
                raise Deferred
            noting = _Noting(context)
            with as_pack_error():
                packed = make(noting)
                if packed.others:
                    return packed
                data, warnings = _plain(packed, source)
                result = self._store(key, data, warnings, noting.inputs)
            if data is not None and self._put_off is None:  # a save's: the next one frees it, unlike a cache
                return Packed(Blob.of(data), warnings)
        if (size := result.size) is None:
            return Packed(source, result.warnings)
        data_key = _data_key(key, result)

        def fetch() -> bytes:
            if (data := on_disk.get(data_key) or _not_on_disk.get(data_key)) is None:
                if len(data := make(context).data.read()) != size:
                    raise Unreadable("it no longer encodes as it did; mount it again")
                on_disk.put(data_key, data)
            return data

        return Packed(Blob(Computed(data_key, fetch, _fetched), 0, size), result.warnings)

    def _store(
        self, key: bytes, data: bytes | None, warnings: Sequence[str], inputs: dict[str, str | None]
    ) -> _Result:
        result = _Result(None if data is None else len(data), list(warnings), inputs)
        if data is not None and not on_disk.put(_data_key(key, result), data):
            _not_on_disk.put(_data_key(key, result), data)
        on_disk.put(key, json.dumps(result).encode())
        return self._results.put(key, result)


def cache_key(*parts: object) -> bytes:
    return hashlib.sha256(ascii((VERSION, *parts)).encode()).digest()


def _data_key(key: bytes, result: _Result) -> bytes:
    return cache_key(key, result.size, result.inputs)


def _load(key: bytes) -> _Result | None:
    return _Result(*json.loads(stored)) if (stored := on_disk.get(key)) else None


def _input(context: Context, name: str) -> str | None:
    """The empty name stands for the folder's names."""
    if not name:
        return cache_key(*context.names()).hex()
    return digest(data) if (data := context.read(name)) else None


class _Noting(Context):
    def __init__(self, context: Context) -> None:
        self.name, self._context = context.name, context
        self.inputs: dict[str, str | None] = {}

    def names(self, folder: str = "") -> Sequence[str]:
        self.inputs[""] = _input(self._context, "")
        return self._context.names(folder)

    def read(self, name: str) -> Blob | None:
        self.inputs[name] = _input(self._context, name)
        return self._context.read(name)


def _apply(source: File, path: Parts, saved: Blob, context: Context) -> Packed:
    view = view_at(source, path, context)
    if not (isinstance(view, ViewFile) and view.view.apply):
        raise Unreadable("the other edits of its source leave no such view")
    return view.view.apply(saved)


def _plain(packed: Packed, source: Blob) -> _Made:
    return None if packed.data.has_same_bytes(source) else packed.data.read(), list(packed.warnings)


def _results_of(jobs: list[_Job]) -> Iterable[Any]:
    from gdfs.core import workers  # slow to import

    return workers.results_of(jobs, min(workers.cores(), len(jobs) // 2))


def _apply_alone(name: str, data: bytes, opener: Opener | None, path: Parts, saved: bytes) -> _Made | None:
    """In a worker. What turns out to need its siblings is left to be done with them."""
    source, context = File(name, 0, Blob.of(data), Site(), opener=opener), _Noting(Context(name))
    packed = _apply(source, path, Blob.of(saved), context)
    return None if context.inputs or packed.others else _plain(packed, source.data)


def _compress_alone(content: bytes, like: bytes) -> _Made:
    return CODECS[like[:4]].pack(Blob.of(content), Blob.of(like)).read(), ()
