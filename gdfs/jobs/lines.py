"""The lines of a report, and saying a repeated one once."""

import re
from collections import defaultdict
from collections.abc import Hashable, Iterable, Iterator, Sequence
from typing import NamedTuple

from gdfs.formats.findings import Finding

_MAX_NAMED = 3
_MAX_ALIKE = 2  # more lines of one kind than this are said once
_NUMBERED_WORD = re.compile(r"\S*\d\S*")


class Line(NamedTuple):
    """One thing to report: what it is about, and what is the matter with that."""

    subject: str
    cause: str = ""
    kind: Hashable = None  # equal for lines that repeat each other; with None, none does

    def __str__(self) -> str:
        return ": ".join(filter(None, (self.subject, self.cause)))


def line_of(finding: Finding, subject: str) -> Line:
    """Return a finding as a line. One rule's warnings repeat each other, and so do its errors in one file."""
    return Line(subject, finding.cause, (finding.rule, finding.is_error and finding.path))


def format_warning(subject: str, cause: str) -> Line:
    """Return a format's warning. It is free text, so those that differ only in figures count as repeats."""
    return Line(subject, cause, _NUMBERED_WORD.sub("", cause))


def counted(lines: Iterable[Line]) -> Iterator[str]:
    """Yield the lines as text, with only the first of many of one kind, and their count."""
    kinds = defaultdict(list)
    for line in dict.fromkeys(lines):
        kinds[line.kind or line].append(line)
    for alike in kinds.values():
        if len(alike) > _MAX_ALIKE:
            yield f"{alike[0]} (and {len(alike) - 1:,} more like it)"
        else:
            yield from map(str, alike)


def without_repeats(warnings: Iterable[str]) -> Iterator[str]:
    """Yield the warnings of a save, with repeats counted."""
    return counted(format_warning("", text) for text in warnings)


def first_few(texts: Sequence[str]) -> str:
    """Return a list in words, such as "a, b, c and 4 more"."""
    more = len(texts) - _MAX_NAMED
    return ", ".join(texts[:_MAX_NAMED]) + f" and {more:,} more" * (more > 0)
