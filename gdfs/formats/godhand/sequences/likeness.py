"""Whether a version of a sequence is an edit of it, or another move that was put in its place."""

from collections.abc import Set

Event = tuple[bytes, ...]  # the title of its list, then the bytes of each key


def is_another_move(original: Set[Event], version: Set[Event]) -> bool:
    """Return whether the version keeps too few of the original's events to be an edit of it."""
    if not original:  # an edit gives it one kind of event, and a whole move has several
        return len({title for title, *_ in version}) > 1
    if version and (original <= version or version <= original):
        return False
    if len(original) > 1 and original.isdisjoint(version):
        return True
    patterns = {pattern for event in version for pattern in _patterns(event)}
    alike = sum(not patterns.isdisjoint(_patterns(event)) for event in original)
    return 2 * alike < len(original)


def _patterns(event: Event) -> list[Event]:
    """Return the event with each key blank in turn. Events that differ in one key share one of these."""
    return [(*event[:at], b"", *event[at + 1 :]) for at in range(1, len(event))]
