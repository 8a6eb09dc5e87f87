"""The padding of a small entry of a DAT, which stores no sizes."""

from gdfs.core.blob import Blob
from gdfs.formats.layout import align, common_alignment


def padded_like(old: Blob, content: bytes) -> Blob:
    """Return the content, padded to the old entry's multiple. It never shrinks, so later entries stay put."""
    if len(content) > old.size:
        return Blob.of(content.ljust(align(len(content), common_alignment([old.size], at_most=64)), b"\0"))
    new = Blob.of(content.ljust(old.size, b"\0"))
    return old if new.has_same_bytes(old) else new
