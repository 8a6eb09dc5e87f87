"""All that the game knows of a triangle but its place, spelt as a material's name.

A name is all that survives Blender, so it holds every bit of the triangle's property.
"""

import re
from base64 import b32decode, b32encode
from typing import NamedTuple

from gdfs.core.errors import PackError
from gdfs.media.models.losses import Loss, Losses

PROPERTY_SIZE = 16
PLAIN = 0x07FFE0FF_000000FF_FFFFFF00_00000000
SOLID = 0
MEDIA = {"water": 1 << 8, "lava": 1 << 9, "poison": 1 << 10, "light": 1 << 19}  # flags of a group
MAX_NAME = 59  # Blender keeps 63 bytes, and may add .001

_SURFACES = {
    "dirt": 1,
    "wood": 2,
    "stone": 3,
    "grass": 4,
    "lava": 6,
    "void": 8,
    "damage": 9,
    "carpet": 10,
    "sand": 11,
    "ice": 15,
    "water": 19,
    "metal": 20,
}
_WHOLE = re.compile(r"(?<![a-z0-9])x([a-z2-7]{26})(?![a-z0-9])")  # a whole property, in base 32
_WORD = re.compile(r"([^\W\d_]+)[ _=]?([0-9]{0,9})")

_UNKNOWN_WORD = Loss(
    '"{}" in the material "{}" names no property, so it is ignored',
    "words in materials' names name no property, so they are ignored",
    "use words such as grass, water or exit05",
)


class Field(NamedTuple):
    word: int  # of the property's four
    lowest_bit: int
    bits: int

    @property
    def _shift(self) -> int:
        return 32 * (3 - self.word) + self.lowest_bit

    @property
    def largest(self) -> int:
        return (1 << self.bits) - 1

    def of(self, code: int) -> int:
        return code >> self._shift & self.largest

    def put(self, code: int, value: int) -> int:
        return code & ~(self.largest << self._shift) | value << self._shift


FIELDS = {
    "surface": Field(1, 16, 5),
    "wall": Field(1, 8, 4),
    "exit": Field(0, 13, 6),
    "sound": Field(0, 8, 5),
    "special": Field(1, 12, 4),
    "ground": Field(1, 21, 5),
    "respawn": Field(1, 0, 8),
    "env": Field(0, 19, 8),
    "cam": Field(2, 0, 8),
    "stagecam": Field(0, 0, 8),
    "roomcam": Field(2, 8, 8),
    "path": Field(2, 16, 8),
    "point": Field(2, 24, 8),
    "pass": Field(3, 0, 8),
}
_ALWAYS_NAMED = "surface", "wall"
_NAMED_FIRST = *_ALWAYS_NAMED, "exit"


class Ground(NamedTuple):
    code: int = PLAIN  # the property's bytes, as one number
    medium: int = SOLID  # or one of MEDIA. It is stored in the groups above the triangle

    @property
    def is_exit(self) -> bool:
        return FIELDS["exit"].of(self.code) != FIELDS["exit"].of(PLAIN)

    def name(self) -> str:
        """Return a word for each field that is not plain, or the whole property where words will not do."""
        words, spelt = {}, PLAIN
        for word, field in FIELDS.items():
            if (value := field.of(self.code)) != field.of(PLAIN) or word in _ALWAYS_NAMED:
                words[word], spelt = f"{word}{value:02}", field.put(spelt, value)
        first = [words.pop(word) for word in _NAMED_FIRST if word in words]
        first += [word for word, flag in MEDIA.items() if flag == self.medium]
        if spelt == self.code and len(name := "_".join([*first, *words.values()])) <= MAX_NAME:
            return name
        rest = self.code
        for word in _NAMED_FIRST:  # so that deleting one of these words takes its value away
            rest = FIELDS[word].put(rest, FIELDS[word].of(PLAIN))
        whole = b32encode(rest.to_bytes(PROPERTY_SIZE, "big")).decode().rstrip("=").lower()
        return "_".join([*first, f"x{whole}"])


def ground_named(name: str, losses: Losses) -> Ground:
    """Return what a material's name asks for. Its words may come in any order and letter case."""
    text, code = name.lower(), PLAIN
    if whole := _WHOLE.search(text):
        code = int.from_bytes(b32decode(whole[1] + "======", casefold=True), "big")
    said: dict[str, str] = {}  # by what each word sets
    for word, digits in _WORD.findall(_WHOLE.sub("", text)):
        if word in FIELDS and digits:
            subject, value = word, f"{word}{int(digits):02}"
        elif word in MEDIA or word in _SURFACES:
            subject, value = "medium" if word in MEDIA else "named surface", word
        else:
            losses.note(_UNKNOWN_WORD, word + digits, name)
            continue
        if said.setdefault(subject, value) != value:
            raise PackError(f'the material "{name}" has both {said[subject]} and {value}; keep one')

    medium = said.get("medium", "")
    numbers = {word: int(value.removeprefix(word)) for word, value in said.items() if word in FIELDS}
    if "named surface" in said:  # only a modder writes these, so they outrank the number that was shown
        numbers["surface"] = _SURFACES[said["named surface"]]
    elif medium in _SURFACES:
        numbers.setdefault("surface", _SURFACES[medium])
    for word, number in numbers.items():
        if number > (limit := FIELDS[word].largest):
            raise PackError(f'the material "{name}" has {word} {number}, and the limit is {limit}')
        code = FIELDS[word].put(code, number)
    return Ground(code, MEDIA.get(medium, SOLID))
