"""An ISO may describe each file up to three times: in ISO 9660, Joliet and UDF. This pairs them up."""

import re
from collections.abc import Sequence
from typing import NamedTuple

from gdfs.core.errors import PackError

SECTOR = 2048


class FileRecord(NamedTuple):
    path: tuple[str, ...]
    start: int
    size: int
    at: int  # where this record itself is


def find_twin(file: FileRecord, others: Sequence[FileRecord], *, is_shared: bool) -> FileRecord | None:
    """The record of the same file in another tree. Its name there may be longer or shorter."""
    twins = [
        other for other in others if other.size == file.size and (other.start == file.start or not file.size)
    ]
    if not twins or (len(twins) == 1 and not is_shared):
        return twins[0] if twins else None
    for spelling in str, str.upper, _short_name:  # empty and linked files can be told apart only by name
        named = [twin for twin in twins if [*map(spelling, twin.path)] == [*map(spelling, file.path)]]
        if len(named) == 1 and sum(twin.at == named[0].at for twin in twins) == 1:
            return named[0]
    raise PackError(
        f"{'/'.join(file.path)} cannot be told from a file with the same bytes in the image's tables"
    )


def _short_name(name: str) -> str:
    stem, _, suffix = name.rpartition(".") if "." in name else (name, "", "")
    return re.sub(r"[^A-Z0-9]", "_", f"{stem[:8]}.{suffix[:3]}".upper())
