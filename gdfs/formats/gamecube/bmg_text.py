r"""A BMG's messages as text to edit, and back byte for byte.

A control code is `{name}`, `{name 30}` or `{group:number:arguments}` in hex.
`\n`, `\\`, `\{` and `\xNN` are escapes.
"""

import re
import unicodedata
from collections.abc import Iterable, Iterator, Mapping
from functools import cache
from typing import NamedTuple

MAX_MESSAGE = 16 * 1024  # in bytes

_CODE_MARK = b"\x1a"  # then its whole length, a group, a 16-bit number, and arguments
_STOP = re.compile(rb"\0|\x1a[\x05-\xff]")
_UNSEEN = re.compile("[\0-\x09\x0b-\x1f\x7f-\x9f\u2028\u2029\ud800-\uf8ff\ufeff]")
_TOKEN = re.compile(r"(\\x[0-9A-Fa-f]{2}|\\.?|\{[^{}\n]*\}?)", re.DOTALL)
_HEX_CODE = re.compile(r"([0-9a-f]{2}) ?: ?([0-9a-f]{4})(?: ?: ?((?:[0-9a-f]{2}){0,250}))?")
_ESCAPES = {"\\n": b"\n", "\\\\": b"\\", "\\{": b"{", "\\}": b"}"}
_ENCODING_NAMES = {"cp1252": "Windows-1252", "cp932": "Shift-JIS", "utf-8": "UTF-8"}


class CodeNames(NamedTuple):
    """The names of a game's control codes. Each code is given without its mark and length."""

    whole: Mapping[str, bytes]
    numbered: Mapping[str, tuple[bytes, int]]  # how it starts, and the size of the number that ends it


def end_of_message(pool: bytes, start: int) -> int | None:
    """Return where a message's NUL is, if within the limit. A control code may hold NULs."""
    at = start
    while stop := _STOP.search(pool, at, start + MAX_MESSAGE + 1):
        if stop[0] == b"\0":
            return stop.start()
        at = stop.start() + stop[0][1]
    return None


def pieces(message: bytes) -> Iterator[tuple[bytes, bytes]]:
    """Yield each run of characters, and the control code after it, without its mark and length."""
    at = 0
    while stop := _STOP.search(message, at):
        end = stop.start() + stop[0][1]
        yield message[at : stop.start()], message[stop.end() : end]
        at = end
    yield message[at:], b""


def guess_encoding(messages: Iterable[bytes]) -> str:
    """Return Shift-JIS if that gives much kana, or else Windows-1252."""
    text = b"".join(run for message in messages for run, _ in pieces(message)).decode("cp932", "replace")
    kana = sum("\u3041" <= character <= "\u30ff" for character in text)
    return "cp932" if kana * 10 > sum(not character.isascii() for character in text) else "cp1252"


class Script:
    """A converter between messages and text. It caches the codes it meets, so make one for each table."""

    def __init__(self, names: CodeNames) -> None:
        self._names = names
        self._by_code = {code: name for name, code in names.whole.items()}
        self._by_name = {name.lower(): code for name, code in names.whole.items()}
        self._show_code, self._read_token = cache(self._shown_code), cache(self._token)

    def show(self, message: bytes, encoding: str) -> str:
        return "".join(
            _show_characters(characters, encoding) + self._show_code(code)
            for characters, code in pieces(message)
        )

    def read(self, text: str, encoding: str) -> bytes:
        """Return a typed message's bytes. Raises ValueError."""
        parts = enumerate(_TOKEN.split(text))
        message = b"".join(
            self._read_token(part) if at % 2 else _encode(part, encoding) for at, part in parts
        )
        if len(message) > MAX_MESSAGE:
            raise ValueError(f"it takes {len(message)} bytes, and the limit is {MAX_MESSAGE}")
        if end_of_message(message + b"\0", 0) != len(message):
            raise ValueError("it holds a NUL, or a byte 1A that starts no whole control code")
        return message

    def _shown_code(self, code: bytes) -> str:
        if not code:
            return ""
        if code in self._by_code:
            return f"{{{self._by_code[code]}}}"
        for name, (start, size) in self._names.numbered.items():
            if code.startswith(start) and len(code) == len(start) + size:
                return f"{{{name} {int.from_bytes(code[-size:], 'big')}}}"
        return f"{{{':'.join(part.hex().upper() for part in (code[:1], code[1:3], code[3:]) if part)}}}"

    def _token(self, token: str) -> bytes:
        if token in _ESCAPES:
            return _ESCAPES[token]
        if token.startswith("\\"):
            if len(token) < len(r"\x00"):
                raise ValueError(rf'"{token}" is no escape; write \\ for a backslash')
            return bytes.fromhex(token[2:])
        if not token.endswith("}"):
            raise ValueError(r"a { is not closed; write \{ for the character")
        code = self._code(" ".join(token[1:-1].lower().split()))
        return _CODE_MARK + bytes([len(code) + 2]) + code

    def _code(self, typed: str) -> bytes:
        if match := _HEX_CODE.fullmatch(typed):
            return bytes.fromhex("".join(match.groups("")))
        if typed in self._by_name:
            return self._by_name[typed]
        name, _, number = typed.rpartition(" ")
        if name in self._names.numbered:
            start, size = self._names.numbered[name]
            if not re.fullmatch("[0-9]{1,5}", number) or int(number) >= 256**size:
                raise ValueError(f"{{{name}}} takes a whole number from 0 to {256**size - 1}")
            return start + int(number).to_bytes(size, "big")
        import difflib

        known = [*self._names.whole, *(f"{name} 1" for name in self._names.numbered)]
        (nearest,) = difflib.get_close_matches(typed[:40], known or ["00:0000"], n=1, cutoff=0)
        raise ValueError(
            rf"{{{typed[:40]}}} is no control code; the nearest is {{{nearest}}}, and \{{ is the character"
        )


def _show_characters(stored: bytes, encoding: str) -> str:
    """Return the characters, escaped. They are decoded first, as a pair's second byte may be a backslash."""
    if (text := _decoded(stored, encoding)) is not None:
        return text.replace("\\", "\\\\").replace("{", "\\{")
    shown = []
    at = 0
    while at < len(stored):
        size = _character_size(stored[at : at + 4], encoding)
        character = stored[at : at + size]
        is_visible = _decoded(character, encoding) is not None
        shown.append(
            _show_characters(character, encoding)
            if is_visible
            else "".join(map(r"\x{:02X}".format, character))
        )
        at += size
    return "".join(shown)


def _character_size(head: bytes, encoding: str) -> int:
    """Return the size of the first character, or 1 for a byte that starts none."""
    return next((size for size in range(1, 5) if "\ufffd" not in head[:size].decode(encoding, "replace")), 1)


def _decoded(stored: bytes, encoding: str) -> str | None:
    """Return the text, if it is all visible and encodes back to the same bytes."""
    text = stored.decode(encoding, "replace")
    return text if text.encode(encoding, "replace") == stored and not _UNSEEN.search(text) else None


def _encode(text: str, encoding: str) -> bytes:
    try:
        return text.encode(encoding)
    except UnicodeEncodeError:
        text = unicodedata.normalize("NFC", text)  # an accent may have been saved apart from its letter
    try:
        return text.encode(encoding)
    except UnicodeEncodeError as error:
        character = text[error.start]
        raise ValueError(
            f'the game cannot hold "{character}" (U+{ord(character):04X}), '
            f"as this text is in {_ENCODING_NAMES[encoding]}"
        ) from None
