"""The stream that Yaz0 and Yay0 share: groups of eight items, each a literal byte or a link to earlier ones.

Yaz0 interleaves the groups' flags, the links and the literals. Yay0 has a table of each.
"""

from collections.abc import Callable, Iterator
from itertools import islice
from struct import Struct

HEADER = Struct(">4xIII")  # unpacked size; in Yay0, the offsets of the links and of the literals
WINDOW = 4096  # how far back a link reaches
LONGEST_GROUP = 8 * 273

Streams = tuple[Iterator[int], Iterator[int], Iterator[int]]  # flag bytes, links, literals
Skim = Callable[[bytes, int], tuple[int, Streams]]

_BITS = 128, 64, 32, 16, 8, 4, 2, 1
# For each flag byte: the number of literals before each link, and after the last.
_GROUPS = [
    (tuple(runs[:-1]), runs[-1]) for runs in ([*map(len, f"{flags:08b}".split("0"))] for flags in range(256))
]


def decode(streams: Streams, wanted: int, known: int = 0) -> bytearray:
    """Unpack whole items up to `wanted` bytes, or raise ValueError. `known` zeros stand for earlier bytes."""
    flags, links, literals = streams
    out = bytearray(known)
    try:
        while len(out) < wanted:
            group = next(flags)
            for bit in _BITS:
                if group & bit:
                    out.append(next(literals))
                else:
                    high, low = next(links), next(links)
                    distance = ((high & 15) << 8 | low) + 1
                    length = (high >> 4) + 2 if high >> 4 else next(literals) + 18
                    if distance > len(out):
                        raise ValueError("a link to before the start")
                    if length < distance:
                        out += out[-distance : length - distance]
                    else:
                        out += (out[-distance:] * (length // distance + 1))[:length]
                if len(out) >= wanted:
                    break
    except StopIteration:
        raise ValueError("it is cut off") from None
    return out


def is_sound(stored: bytes, skim: Skim) -> bool:
    """Return whether it unpacks to exactly its size. Past the first window, it is only counted."""
    size: int = HEADER.unpack_from(stored)[0]
    try:
        decode(skim(stored, 0)[1], min(size, WINDOW))
        passed, rest = skim(stored, size - LONGEST_GROUP)
        known = min(passed, WINDOW)
        return len(decode(rest, known + size - passed, known)) == known + size - passed
    except (ValueError, IndexError):
        return False


def skim_yaz0(stored: bytes, wanted: int) -> tuple[int, Streams]:
    """Skip whole groups until they make `wanted` bytes. Return how many they make, and what follows."""
    at, made = HEADER.size, 0
    while made < wanted:
        runs, last_run = _GROUPS[stored[at]]
        at += 1
        for run in runs:
            at += run
            if length := stored[at] >> 4:
                made += run + length + 2
                at += 2
            else:
                made += run + stored[at + 2] + 18
                at += 3
        at += last_run
        made += last_run
    rest = iter(memoryview(stored)[at:])
    return made, (rest, rest, rest)


def skim_yay0(stored: bytes, wanted: int) -> tuple[int, Streams]:
    _, link, literal = HEADER.unpack_from(stored)
    group, made = HEADER.size, 0
    while made < wanted:
        runs, last_run = _GROUPS[stored[group]]
        group += 1
        for run in runs:
            literal += run
            if length := stored[link] >> 4:
                made += run + length + 2
            else:
                made += run + stored[literal] + 18
                literal += 1
            link += 2
        literal += last_run
        made += last_run
    if max(link, literal) > len(stored):
        raise ValueError("it is cut off")
    view = memoryview(stored)
    return made, (iter(view[group:]), iter(view[link:]), iter(view[literal:]))


def as_yay0(yaz0: bytes) -> bytes:
    """Return a Yaz0 stream, which must have no padding, with its items in Yay0's three tables."""
    stream = iter(memoryview(yaz0)[HEADER.size :])
    flags, links, literals = bytearray(), bytearray(), bytearray()
    for group in stream:
        flags.append(group)
        runs, last_run = _GROUPS[group]
        for run in runs:
            literals.extend(islice(stream, run))
            if link := bytes(islice(stream, 2)):
                links += link
                if not link[0] >> 4:
                    literals.append(next(stream))
        literals.extend(islice(stream, last_run))
    flags += bytes(-len(flags) % 4)
    links_at = HEADER.size + len(flags)
    header = HEADER.pack(HEADER.unpack_from(yaz0)[0], links_at, links_at + len(links))
    return b"".join([b"Yay0", header[4:], flags, links, literals])
