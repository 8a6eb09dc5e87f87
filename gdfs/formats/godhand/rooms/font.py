"""A message's 16-bit codes as text to edit, and back, by the table of the Western font.

Codes are held as a str with one character for each. A code that is no letter is shown as `{XXXX}`.
"""

import re
import unicodedata
from string import ascii_lowercase, ascii_uppercase, digits, hexdigits

from gdfs.core.names import printable

END = "\u8001"

_NEW_LINE = "\ua001"
_COLOUR = "\ub602"  # the code after it is a number, and no letter
_RUNS = {  # the letters of the codes from each one up
    0x0E: "+-",
    0x1A: "()",
    0x1D: "~",
    0x20: "=.?!$%&'[]{}_/^|@:",
    0x34: "; " + digits + ascii_uppercase + ascii_lowercase,
    0x7E: ",*©®",
    0x87: "ÉÀ",
    0x8B: "Â",
    0x8E: "Ô",
    0x93: "Ç",
    0x95: "éà",
    0x99: "âê",
    0x9C: "ô",
    0xA1: "ç",
    0xA5: "Öäö",
    0xAC: "ÁÃ",
    0xB1: "Í",
    0xB4: "ÓÕÚñáã",
    0xBD: "í",
    0xC0: "óõú",
    0xC5: "ª",
}
_LETTERS = {chr(code): letter for first, run in _RUNS.items() for code, letter in enumerate(run, first)}
_CODES = {letter: code for code, letter in _LETTERS.items()} | {"\n": _NEW_LINE}
# What a spreadsheet puts in as you type, or the font lacks, and what the font has in its place.
_LOOK_ALIKES = (
    dict.fromkeys('\u2018\u2019\u201c\u201d"', "'") | dict.fromkeys("\u2013\u2014", "-") | {"\u2026": "..."}
)
_TYPED_CODE = re.compile(r"\{([0-9A-Fa-f]+)\}")
# A colour's number, and a brace that would be read back as the start of a code.
_NEVER_LETTERS = re.compile(
    "((?<={}).|{}(?=[{}]+{}))".format(
        _COLOUR,
        re.escape(_CODES["{"]),
        re.escape("".join(map(_CODES.__getitem__, hexdigits))),
        re.escape(_CODES["}"]),
    ),
    re.DOTALL,
)


def to_text(codes: str) -> str:
    """Return a message as its CSV shows it."""
    return "".join(
        _in_hex(part) if at % 2 else "".join(_LETTERS.get(code) or _in_hex(code) for code in part)
        for at, part in enumerate(_NEVER_LETTERS.split(codes))
    )


def to_codes(text: str) -> str:
    """Return the codes of a typed message, with the end code last. Raises ValueError."""
    parts = _TYPED_CODE.split(unicodedata.normalize("NFC", text))
    if any(code.upper() == "B602" and after for code, after in zip(parts[1::2], parts[2::2], strict=True)):
        raise ValueError("a colour's number must follow {B602}, as in {B602}{0002}")
    codes = "".join(_from_hex(part) if at % 2 else "".join(map(_code, part)) for at, part in enumerate(parts))
    return codes.replace(END, "") + END


def _in_hex(code: str) -> str:
    return f"{{{ord(code):04X}}}"


def _from_hex(typed: str) -> str:
    if len(typed) != 4:
        raise ValueError(f"{{{typed[:40]}}} is no code; a code has four hex digits, such as {{A001}}")
    return chr(int(typed, 16))


def _code(letter: str) -> str:
    if letter not in _CODES:
        advice = f"; type {_LOOK_ALIKES[letter]} instead" if letter in _LOOK_ALIKES else ""
        raise ValueError(f'the game\'s font has no "{printable(letter)}" (U+{ord(letter):04X}){advice}')
    return _CODES[letter]
