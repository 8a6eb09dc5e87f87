"""The views of a figure with the motions that lie beside it: with each one, and with them all."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from contextlib import suppress
from functools import cache, partial
from typing import TYPE_CHECKING

from gdfs.core.blob import Blob
from gdfs.core.errors import FormatError
from gdfs.formats.base import Context, Packed, View
from gdfs.formats.godhand.models.glb_views import Clips, model_glb, room_for_clips
from gdfs.formats.godhand.models.layout import Tables
from gdfs.formats.godhand.models.textures import Textures, other_entries
from gdfs.formats.godhand.motion import Motion, Tracks
from gdfs.media.animations.paths import Path
from gdfs.media.models import sizing

if TYPE_CHECKING:
    from gdfs.media.models.scene import Clip

Motions = Mapping[str, Tracks]  # by the name of the entry

_TAKEN = ("model", "animated")  # a motion so called would take the name of another view


def motion_views(model: Tables, find_textures: Callable[[], Textures], context: Context) -> list[View]:
    """Return the views, for which only the motions' tables are read."""
    motions, textures = _sound_motions(context, len(model.bones)), cache(find_textures)
    room = cache(lambda: room_for_clips(model, textures()))

    def render(shown: Motions) -> Blob:
        return model_glb(model, textures(), _clips(model, shown, room()))

    def packed(file: Blob, name: str, changed: Mapping[str, Blob], warnings: list[str]) -> Packed:
        from gdfs.media.animations.meshes import reshaping_warnings

        return Packed(model.data, warnings + reshaping_warnings(file, render({name: motions[name]})), changed)

    def save_one(name: str, file: Blob) -> Packed:
        from gdfs.formats.godhand.motions import saving

        return packed(file, name, *saving.save_one(file, model.bones, name, motions[name]))

    def save_all(file: Blob) -> Packed:
        from gdfs.formats.godhand.motions import saving

        names = {action: name for name, action in _action_names(motions).items()}
        return packed(file, next(iter(motions)), *saving.save_named(file, model.bones, motions, names))

    views = [View("animated.glb", partial(render, motions), save_all, "motions", is_costly=True)]
    for name, motion in motions.items():
        apply = partial(save_one, name) if motion.has_known_hinges else None
        views.append(View(f"{name}.glb", partial(render, {name: motion}), apply, name, is_costly=True))
    return views if motions else []


def _sound_motions(context: Context, bones: int) -> Motions:
    motions = {}
    for name in other_entries(context):
        if name.lower() not in _TAKEN and (data := context.read(name)) and data.is_whole:
            with suppress(FormatError):
                motions[name] = Motion(data).tracks(bones)
    return motions


def _action_names(motions: Motions) -> dict[str, str]:
    """Return what each motion's action is called: its name, without the suffix unless that tells it apart."""
    names: dict[str, str] = {}
    for name in motions:
        stem = name.rpartition(".")[0]
        names[stem if stem and stem not in names else name] = name
    return {name: action for action, name in names.items()}


def _clips(model: Tables, motions: Motions, room: int) -> Clips:
    """Return the motions that fit in `room` bytes, as clips. Each has every channel that any has."""
    kept: dict[str, Tracks] = {}
    channels: set[tuple[int, Path]] = set()
    own_sizes = size = 0
    for name, action in _action_names(motions).items():
        motion = motions[name]
        own_sizes += sizing.clip(action, motion.frames, len(motion.moving))
        grown = own_sizes + (len(kept) + 1) * len(channels | motion.channels) * sizing.CHANNEL
        if grown > room:
            break
        kept[action], size = motion, grown
        channels |= motion.channels

    def bake_all() -> list[Clip]:
        from gdfs.formats.godhand.motions.posing import bake

        return [bake(action, motion, model.bones, sorted(channels)) for action, motion in kept.items()]

    return Clips(tuple((action, motion.data.identity) for action, motion in kept.items()), size, bake_all)
