"""What The Wind Waker's text engine makes of a message, for the game's rules to judge."""

from typing import NamedTuple

from gdfs.formats.gamecube.bmg_text import pieces

_ANSWER_COUNTS = {b"\0\0\x08": 2, b"\0\0\x09": 3}  # the code is followed by a line for each answer
_ONE_ANSWER = (b"\0\0\x1e", b"\0\0\x1f")  # the left and the right, each on to the next such code
_LEAD_BYTES = range(0x80, 0xA0)  # the engine takes these, and no others, to start a pair of bytes


class Line(NamedTuple):
    """One message, as the text engine reads it."""

    row: int  # of the CSV
    id: int
    next_id: int  # 0 if no message follows
    size: int  # of its characters before any answers, in bytes
    choice_sizes: tuple[int, ...]  # the same for each answer that it offers
    misread: str  # its characters of Shift-JIS that the engine does not take for a pair
    european: str  # its characters of Windows-1252 that all but the European game take for half of a pair


def line_of(row: int, ids: tuple[int, int], text: bytes, encoding: str) -> Line:
    parts, count = [b""], 0  # the question, and what follows each code that starts answers
    for characters, code in pieces(text):
        parts[-1] += characters
        if code in _ANSWER_COUNTS or code in _ONE_ANSWER:
            parts.append(b"")
            count = _ANSWER_COUNTS.get(code, 0)
    question, *answers = parts
    if count:
        answers[-1:] = answers[-1].strip(b"\n").split(b"\n")[:count]
    letters = {} if all(map(bytes.isascii, parts)) else _letters(b"".join(parts), encoding)
    misread = (
        letter for letter, stored in letters.items() if len(stored) == 2 and stored[0] not in _LEAD_BYTES
    )
    european = (letter for letter, stored in letters.items() if stored[0] in _LEAD_BYTES)
    return Line(
        row,
        *ids,
        len(question),
        tuple(map(len, answers)),
        "".join(misread) if encoding == "cp932" else "",
        "".join(european) if encoding == "cp1252" else "",
    )


def _letters(characters: bytes, encoding: str) -> dict[str, bytes]:
    return {letter: letter.encode(encoding) for letter in characters.decode(encoding, "ignore")}
