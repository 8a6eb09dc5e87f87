"""An animation's content as JSON, with a line for each key."""

import json
from collections.abc import Sequence
from struct import pack

from gdfs.formats.gamecube.j3d.animations.angles import HALF_TURN, scaled
from gdfs.formats.gamecube.j3d.animations.layout import (
    BCK,
    JOINTS,
    SHORT,
    TEXTURES,
    Content,
    Entry,
    Group,
    Kind,
    Track,
)
from gdfs.media.animations.paths import PATHS
from gdfs.media.tables.text import to_text

_WIDTH = 100  # a list or object that is no longer than this stays on one line


def render(kind: Kind, content: Content, joint_names: Sequence[str]) -> bytes:
    document: dict[str, object] = {"loop": content.loop}
    if kind.has_shift:
        document["shift"] = content.shift
    document["frames"] = content.frames
    if kind.maya_at:
        document["maya"] = content.maya
    if kind is BCK:
        document |= _joints(content, joint_names)
    else:
        for group, entries in zip(kind.groups, content.groups, strict=True):
            document[group.title] = [_entry(group, entry) for entry in entries]
    return f"{_text(document, '')}\n".encode()


def _joints(content: Content, names: Sequence[str]) -> dict[str, object]:
    (joints,), keys = content.groups, {}
    degrees = 180 * 2**content.shift / HALF_TURN
    for name, joint in zip(names, joints, strict=True):
        for title in (f"{path}.{axis}" for path in PATHS for axis in "xyz"):
            n = JOINTS.tracks.index(title)
            track = joint.tracks[n]
            keys[f"{name}.{title}"] = _shown(
                scaled(track, degrees, 3) if JOINTS.pool(n).code == SHORT else track
            )
    sounds = content.sounds and [
        {"id": sound.number, "start": _number(sound.start), "end": _number(sound.end)}
        for sound in content.sounds
    ]
    return {"joints": len(joints), "names": list(names), "sounds": sounds, "keys": keys}


def _entry(group: Group, entry: Entry) -> dict[str, object]:
    shown: dict[str, object] = {"material": to_text(entry.material)}
    if group.target:
        shown[group.target] = entry.target
    if group.centres_at:
        shown["centre"] = [*map(_number, entry.centre)]
    if group is TEXTURES:
        (steps,) = entry.tracks
        assert isinstance(steps, tuple)
        return shown | {"textures": [texture for (texture,) in steps]}
    return shown | {"tracks": dict(zip(group.tracks, map(_shown, entry.tracks), strict=True))}


def _shown(track: Track) -> object:
    return [[*map(_number, key)] for key in track] if isinstance(track, tuple) else _number(track)


def _number(number: float) -> float:
    """Return the number of fewest digits that is the same 32-bit float."""
    if number == int(number):
        return int(number) if abs(number) < 1e9 else number
    stored = pack(">f", number)
    return next(
        near for digits in range(1, 10) if pack(">f", near := float(f"{number:.{digits}g}")) == stored
    )


def _text(value: object, indent: str) -> str:
    inner = indent + "  "
    if isinstance(value, dict) and any(isinstance(item, list | dict) for item in value.values()):
        lines = [f"{_line(key)}: {_text(item, inner)}" for key, item in value.items()]
    elif isinstance(value, dict) and len(_line(value)) > _WIDTH:
        lines = [f"{_line(key)}: {_line(item)}" for key, item in value.items()]
    elif isinstance(value, list) and value and isinstance(value[0], list | dict):
        lines = [_text(item, inner) for item in value]
    else:
        return _line(value)
    opening, closing = "{}" if isinstance(value, dict) else "[]"
    return f"{opening}\n{inner}" + f",\n{inner}".join(lines) + f"\n{indent}{closing}"


def _line(value: object) -> str:
    return json.dumps(value, ensure_ascii=False)
