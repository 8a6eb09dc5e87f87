"""A saved JSON file, as an animation's content."""

from collections.abc import Mapping, Sequence
from functools import partial
from itertools import chain, pairwise, repeat
from struct import pack, unpack
from unicodedata import normalize

from gdfs.core.blob import Blob
from gdfs.formats.base import Context, Packed
from gdfs.formats.gamecube.j3d.animations.angles import HALF_TURN, scaled, smallest_shift
from gdfs.formats.gamecube.j3d.animations.cautions import late_sounds, missing_textures
from gdfs.formats.gamecube.j3d.animations.layout import (
    BCK,
    FLOAT,
    JOINTS,
    LOOPS,
    MAX_SHIFT,
    SHORT,
    TEXTURES,
    Content,
    Entry,
    Group,
    Key,
    Sound,
    Track,
)
from gdfs.formats.gamecube.j3d.animations.neighbours import material_names, most_textures
from gdfs.formats.gamecube.j3d.animations.reading import Stored
from gdfs.formats.gamecube.j3d.animations.writing import write
from gdfs.formats.gamecube.j3d.sections import MAX_NAME, MAX_RECORDS
from gdfs.media.models.losses import some_of
from gdfs.media.tables.json_values import JsonValue
from gdfs.media.tables.text import from_text, to_text

_MOST = 0xFFFF
_DEGREES = "degrees"  # in place of a pool's code
_PLAIN_MANNER = pack(">f4xB2xB8x", 1, 0x7F, 0x40)  # of a new sound, as another editor writes it


def save(stored: Stored, saved: Blob, context: Context) -> Packed:
    """Return the animation that the JSON describes."""
    kind, old, document = stored.kind, stored.content(), JsonValue.load(saved)
    lists = ["names", "keys"] if kind is BCK else [group.title for group in kind.groups]
    optional = (
        ["shift"] * kind.has_shift + ["maya"] * bool(kind.maya_at) + ["joints", "sounds"] * (kind is BCK)
    )
    fields = document.fields(["loop", "frames", *lists], optional)

    def setting(key: str, most: int) -> int:
        """Return a setting. The value that the file has already is never out of range."""
        was: int = getattr(old, key)
        return fields[key].integer(0, most) if key in fields and fields[key].number() != was else was

    new = old._replace(
        loop=setting("loop", len(LOOPS) - 1),
        frames=setting("frames", 0x7FFF),
        shift=setting("shift", MAX_SHIFT),
        maya=setting("maya", 1),
    )
    if kind is BCK:
        new = _with_joints(new, fields)._replace(sounds=_sounds(fields.get("sounds"), old.sounds or ()))
    else:
        pairs = zip(kind.groups, old.groups, strict=True)
        new = new._replace(groups=tuple(_entries(group, fields[group.title], was) for group, was in pairs))
    warnings = [*document.warnings(), *late_sounds(old, new)]
    if kind.groups == (TEXTURES,):
        warnings += missing_textures(old, new, partial(most_textures, context))
    if kind is not BCK and _materials(new) - _materials(old):
        new, unknown = _with_known_materials(new, {*map(to_text, _materials(old)), *material_names(context)})
        if unknown:
            which = (
                f'the material "{unknown[0]}"'
                if len(unknown) == 1
                else f"{len(unknown)} materials ({some_of(unknown)})"
            )
            warnings.append(
                f"no model beside it has {which}, and the game goes by the name; check its spelling"
            )
    return Packed(stored.data if new == old else write(stored, new), warnings)


def _materials(content: Content) -> set[bytes]:
    return {entry.material for entries in content.groups for entry in entries}


def _with_known_materials(content: Content, known: set[str]) -> tuple[Content, list[str]]:
    """Return the content with each name in the letter case of a known one, and the names that match none."""
    spellings, stored, unknown = {_loosely(name): name for name in sorted(known)}, {}, []
    for material in sorted(_materials(content)):
        name = to_text(material)
        if name not in known and _loosely(name) in spellings:
            stored[material] = from_text(spellings[_loosely(name)])
        elif name not in known:
            unknown.append(name)
    groups = (
        tuple(entry._replace(material=stored.get(entry.material, entry.material)) for entry in entries)
        for entries in content.groups
    )
    return content._replace(groups=tuple(groups)), unknown


def _loosely(name: str) -> str:
    return normalize("NFKC", name).lower()


def _with_joints(content: Content, fields: Mapping[str, JsonValue]) -> Content:
    names = [name.text().strip() for name in fields["names"].items(0, MAX_RECORDS)]
    if len({name.lower() for name in names}) < len(names):
        raise fields["names"].error("two joints have one name")
    if "joints" in fields and fields["joints"].number() != len(names):
        raise fields["joints"].error(f"it must be the number of names, which is {len(names)}")
    keys = fields["keys"].fields([f"{name}.{title}" for name in names for title in JOINTS.tracks])
    codes = [_DEGREES if JOINTS.pool(n).code == SHORT else FLOAT for n in range(len(JOINTS.tracks))]
    joints = [
        [_track(keys[f"{name}.{title}"], code) for title, code in zip(JOINTS.tracks, codes, strict=True)]
        for name in names
    ]
    shift = smallest_shift((track for tracks in joints for track in tracks[1::3]), 1 / 180, content.shift)
    for tracks in joints:
        tracks[1::3] = [scaled(track, HALF_TURN / 180 / 2**shift) for track in tracks[1::3]]
    return content._replace(shift=shift, groups=(tuple(Entry(tuple(tracks)) for tracks in joints),))


def _sounds(saved: JsonValue | None, old: Sequence[Sound]) -> tuple[Sound, ...] | None:
    """Return the sounds, each played as the stored one that has its number, or else its place."""
    if saved is None:
        return None
    sounds, manners = [], {sound.number: sound.manner for sound in old}
    for n, item in enumerate(saved.items(0, _MOST)):
        fields = item.fields(["id", "start", "end"])
        number, was = fields["id"].integer(0, 0xFFFFFFFF), old[n] if n < len(old) else None
        manner = (
            was.manner
            if was and was.number == number
            else manners.get(number, was.manner if was else _PLAIN_MANNER)
        )
        sounds.append(Sound(number, _number(fields["start"], FLOAT), _number(fields["end"], FLOAT), manner))
    return tuple(sounds)


def _entries(group: Group, saved: JsonValue, old: Sequence[Entry]) -> tuple[Entry, ...]:
    pairs = zip(
        saved.items(0, MAX_RECORDS), chain((entry.material_id for entry in old), repeat(0)), strict=False
    )
    return tuple(_entry(group, item)._replace(material_id=was) for item, was in pairs)


def _entry(group: Group, saved: JsonValue) -> Entry:
    keys = [
        "material",
        group.target,
        "centre" * bool(group.centres_at),
        "textures" if group is TEXTURES else "tracks",
    ]
    fields = saved.fields([key for key in keys if key])
    if group is TEXTURES:
        entry = Entry((tuple((item.integer(0, _MOST),) for item in fields["textures"].items(1, _MOST)),))
    else:
        tracks = fields["tracks"].fields(group.tracks)
        entry = Entry(
            tuple(_track(tracks[title], group.pool(n).code) for n, title in enumerate(group.tracks))
        )
    if group.target:
        entry = entry._replace(target=fields[group.target].integer(0, 0xFF))
    if group.centres_at:
        entry = entry._replace(centre=tuple(_number(item, FLOAT) for item in fields["centre"].items(3, 3)))
    return entry._replace(material=_name(fields["material"]))


def _name(saved: JsonValue) -> bytes:
    try:
        name = from_text(saved.text().strip())
    except ValueError as error:
        raise saved.error(error) from None
    if len(name) > MAX_NAME:
        raise saved.error(f"a name has at most {MAX_NAME} bytes")
    return name


def _track(saved: JsonValue, code: str) -> Track:
    if not saved.is_list:
        return _number(saved, code)
    keys = [_key(item, code) for item in saved.items(1, _MOST)]
    if late := next((after for before, after in pairwise(keys) if after[0] < before[0]), None):
        raise saved.error(f"the key at frame {late[0]:g} comes after a later one")
    width = max(map(len, keys))
    return keys[0][1] if len(keys) == 1 else tuple((*key, key[-1])[:width] for key in keys)


def _key(saved: JsonValue, code: str) -> Key:
    frame, *rest = saved.items(3, 4)
    return _number(frame, FLOAT if code == FLOAT else SHORT), *(_number(item, code) for item in rest)


def _number(saved: JsonValue, code: str) -> float:
    if code == SHORT:
        return saved.integer(-0x8000, 0x7FFF)
    try:
        (stored,) = unpack(">f", pack(">f", saved.number()))
    except OverflowError:
        raise saved.error("it is too large for a 32-bit float") from None
    return float(stored) if code == FLOAT else saved.number()
