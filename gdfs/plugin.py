"""All that a format from another package imports. docs/plugins.md has an example."""

from gdfs.core.blob import Blob
from gdfs.core.errors import Damaged, FormatError, GdfsError, NotThisFormat, PackError
from gdfs.formats.base import NEW, Branch, Container, Context, Entry, Format, Packed, View, ViewFolder

__all__ = [
    "NEW",
    "Blob",
    "Branch",
    "Container",
    "Context",
    "Damaged",
    "Entry",
    "Format",
    "FormatError",
    "GdfsError",
    "NotThisFormat",
    "PackError",
    "Packed",
    "View",
    "ViewFolder",
]
