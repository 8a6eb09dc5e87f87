"""An ISO may describe each file up to three times: in ISO 9660, Joliet and UDF. This pairs them up."""

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable
from functools import partial

from gdfs.core.errors import PackError
from gdfs.formats.ps2.iso import spelling
from gdfs.formats.ps2.iso.records import Record, Role

Key = Callable[[Record], Hashable]  # records with equal keys may be twins; None is no key
Spelling = Callable[[str, bool], str]

_FOLDER, _EMPTY = (-1, 0), (0, 0)
_NUMBERED_STEM = 5  # what mastering tools keep of short names that would be equal


class Twins:
    """Pairs the shown tree's records with another tree's records of the same files and folders."""

    def __init__(self, root: Record, other_root: Record) -> None:
        self._twins = {root: other_root}
        self._paired = {other_root}
        self._doubtful: set[Record] = set()
        self._pair_children(root, other_root)
        self._pair(root.descendants(), other_root.descendants(), _bytes_of_file)  # filed elsewhere
        self._unclaimed = {_bytes_of_file(other) for other in self._unpaired(other_root.descendants())}

    def of(self, record: Record) -> Record | None:
        """Return a shown record's twin, or None if the other tree leaves it out."""
        if record not in self._twins and (record in self._doubtful or self.has_stray_alias(record)):
            raise PackError(f"{record.name} cannot be told from others like it in the image's tables")
        return self._twins.get(record)

    def has_stray_alias(self, file: Record) -> bool:
        """Return whether the other tree points at a file's bytes from a record that has no twin."""
        return (key := _bytes_of_file(file)) is not None and key in self._unclaimed

    def _pair_children(self, folder: Record, other: Record) -> None:
        ours, theirs = _real_children(folder), _real_children(other)
        pair = partial(self._pair, ours, theirs)
        pair(_first_bytes)
        # Empty and linked files, and folders of them, can be told apart only by name.
        pair(_named(spelling.marked), _named(_as_stored))
        for spell in _as_stored, _upper, spelling.plain, spelling.short:
            pair(_named(spell))
        pair(_numbered, are_alike=True)
        pair(lambda record: (_content(record), _first_bytes(record)))
        pair(lambda record: (record.name, record.size) if record.children is None else None)  # a copy
        left_over = {_content(record) for record in self._unpaired(theirs)}
        for record in ours:
            if twin := self._twins.get(record):
                if record.children:
                    self._pair_children(record, twin)
            elif _content(record) in left_over:
                self._doubtful |= {record, *record.descendants()}

    def _unpaired(self, theirs: Iterable[Record]) -> Iterable[Record]:
        return (record for record in theirs if record not in self._paired)

    def _pair(
        self,
        ours: Iterable[Record],
        theirs: Iterable[Record],
        key: Key,
        their_key: Key | None = None,
        are_alike: bool = False,
    ) -> None:
        """Pair the records that alone have their key or, if they `are_alike`, equal numbers of them."""
        groups = _grouped((record for record in ours if record not in self._twins), key)
        others = _grouped(self._unpaired(theirs), their_key or key) if groups else {}
        for found, group in groups.items():
            twins = others.get(found, [])
            if found is not None and len(twins) == len(group) and (are_alike or len(group) == 1):
                self._twins.update(zip(group, twins, strict=True))
                self._paired.update(twins)


def _grouped(records: Iterable[Record], key: Key) -> dict[Hashable, list[Record]]:
    groups = defaultdict(list)
    for record in records:
        groups[key(record)].append(record)
    return groups


def _real_children(folder: Record) -> list[Record]:
    return [child for child in folder.children or () if child.role not in (Role.STUB, Role.SHELTER)]


def _content(record: Record) -> tuple[int, int]:
    if record.children is not None:
        return _FOLDER
    return (record.start, size) if (size := record.size) else _EMPTY


def _bytes_of_file(record: Record) -> tuple[int, int] | None:
    content = _content(record)
    return None if content in (_FOLDER, _EMPTY) or record.role is Role.STUB else content


def _first_bytes(record: Record) -> Hashable:
    """Return what a record is known by: a file by its bytes, a folder by those of its first file."""
    first = min(filter(None, map(_bytes_of_file, [record, *record.descendants()])), default=None)
    return first and (record.children is None, first)


def _named(spell: Spelling) -> Key:
    return lambda record: (_content(record), spell(record.name, record.children is not None))


def _numbered(record: Record) -> Hashable:
    if record.children:
        return None
    return _content(record), spelling.short(record.name, False, _NUMBERED_STEM)


def _as_stored(name: str, is_folder: bool) -> str:
    return name


def _upper(name: str, is_folder: bool) -> str:
    return name.upper()
