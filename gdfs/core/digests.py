"""Hashes of blobs, remembered so that the same bytes are read once."""

import hashlib

from gdfs.core.blob import Blob
from gdfs.core.cache import Cache

_MAX_PADDING = 4096

_digests: Cache[str] = Cache(1 << 14)


def digest(data: Blob) -> str:
    """Return the SHA-256 of `data`."""
    if known := _digests.get(data.identity):
        return known
    hasher = hashlib.sha256()
    for chunk in data.chunks():
        hasher.update(chunk)
    return _digests.put(data.identity, hasher.hexdigest())


def content_hash(data: Blob) -> str:
    """Return the SHA-256 of `data` without the zeros at its end, to which a container may add."""
    tail = data.read(max(0, data.size - _MAX_PADDING))
    return digest(data.slice(0, data.size - len(tail) + len(tail.rstrip(b"\0"))))
