"""Names and sentences as table cells: they stay text in a spreadsheet, and come back byte for byte."""

import re

_ESCAPE = re.compile(r"\\x([0-9A-Fa-f]{2})")
_CONTROL = re.compile(r"[\0-\x1f\x7f]")
# What a spreadsheet would take for a formula, a number, a truth value or a date.
_NOT_TEXT = re.compile(r"(?i)[\W\d]|(true|false)$|(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)\W?\d+$")
# The same for sentences, in which a needless apostrophe would be in the way; and in translators' languages.
_NOT_PROSE = re.compile(
    r"(?i)'*([=+\-@#\s]|[^\w{]*\d|[^\W\d]+[^\w{]*\d[\d\W]*$"
    r"|(true|false|wahr|falsch|vrai|faux|vero|verdadero|falso)\s*$)"
)


def to_text(stored: bytes) -> str:
    r"""Return a name decoded as Shift-JIS where that is lossless and visible, or else with `\xNN` escapes."""
    text = stored.decode("cp932", "replace")
    if (
        text.isprintable()
        and text == text.strip()
        and "\\" not in text
        and _encode(text, "replace") == stored
    ):
        return text
    return "".join(chr(byte) if 0x20 < byte < 0x7F and byte != 0x5C else f"\\x{byte:02x}" for byte in stored)


def from_text(text: str) -> bytes:
    """Return the bytes of a typed name. Raises ValueError."""
    if _CONTROL.search(text):
        raise ValueError("it has a tab, a line break or another invisible character")
    parts = _ESCAPE.split(text)
    try:
        stored = b"".join(bytes.fromhex(part) if i % 2 else _encode(part) for i, part in enumerate(parts))
    except UnicodeEncodeError:
        raise ValueError("it has a character that Shift-JIS lacks") from None
    if b"\0" in stored:
        raise ValueError("a name cannot hold a NUL")
    return stored


def quote(text: str) -> str:
    """Return the text with a leading apostrophe, if a spreadsheet would otherwise interpret it."""
    return f"'{text}" if _NOT_TEXT.match(text) else text


def unquote(cell: str) -> str:
    return cell.removeprefix("'")


def quote_prose(text: str) -> str:
    """Return the text with an apostrophe in front, if a spreadsheet would take it for something else."""
    return f"'{text}" if _NOT_PROSE.match(text) else text


def unquote_prose(cell: str) -> str:
    """Undo `quote_prose`. An apostrophe that it would not have added is part of the text."""
    return unquote(cell) if _NOT_PROSE.match(cell) else cell


def _encode(text: str, errors: str = "strict") -> bytes:
    return text.encode("cp932", errors)
