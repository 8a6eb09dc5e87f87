"""Warnings of what a saved animation newly asks for, and the game will not find."""

from collections.abc import Callable, Iterator

from gdfs.formats.gamecube.j3d.animations.layout import Content
from gdfs.media.models.losses import some_of


def late_sounds(old: Content, new: Content) -> Iterator[str]:
    """Warn of sounds that start after the last frame."""
    if late := [f"{start:g}" for start in sorted(_late_starts(new) - _late_starts(old))]:
        which = (
            f"its sound at frame {late[0]} is"
            if len(late) == 1
            else f"{len(late)} sounds (at frames {some_of(late)}) are"
        )
        yield f"{which} now past the end; set an earlier start in the BCK's JSON"


def missing_textures(old: Content, new: Content, count_textures: Callable[[], int]) -> Iterator[str]:
    """Warn of a BTP's texture that no model beside it has. Where there is no model, the count is 0."""
    highest = _highest_texture(new)
    if highest > _highest_texture(old) and 0 < (count := count_textures()) <= highest:
        yield f"no model beside it has a texture {highest}; use one of formats.csv's, from 0 to {count - 1}"


def _late_starts(content: Content) -> set[float]:
    return {sound.start for sound in content.sounds or () if sound.start > content.frames}


def _highest_texture(content: Content) -> int:
    tracks = (track for entry in content.groups[0] for track in entry.tracks if isinstance(track, tuple))
    return int(max((texture for track in tracks for (texture,) in track), default=0))
