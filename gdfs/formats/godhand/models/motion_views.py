"""The views of a figure with the motions that lie beside it."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from typing import TYPE_CHECKING

from gdfs.core.blob import Blob
from gdfs.core.errors import FormatError
from gdfs.formats.base import Context, View
from gdfs.formats.godhand.models.glb_views import Clips, model_glb, room_for_clips
from gdfs.formats.godhand.models.layout import Tables
from gdfs.formats.godhand.models.textures import Textures, other_entries
from gdfs.formats.godhand.motion import Motion, Tracks, is_motion
from gdfs.media.models import sizing

if TYPE_CHECKING:
    from gdfs.media.models.scene import Clip


def motion_views(model: Tables, find_textures: Callable[[], Textures], context: Context) -> list[View]:
    def animated() -> Blob:
        textures = find_textures()
        motions = dict(_motions(context))
        return model_glb(model, textures, _clips(model, motions, room_for_clips(model, textures)))

    return [View("animated.glb", animated, is_costly=True)] if any(_motions(context)) else []


def _motions(context: Context) -> Iterator[tuple[str, Blob]]:
    for name in other_entries(context):
        if (data := context.read(name)) and data.is_whole and is_motion(data):
            yield name.rpartition(".")[0] or name, data


def _clips(model: Tables, motions: Mapping[str, Blob], room: int) -> Clips:
    """Return the motions that are sound and fit in `room` bytes. Each has every channel that any has."""
    kept: dict[str, Tracks] = {}
    channels: set[tuple[int, str]] = set()
    own_sizes = size = 0
    for name, data in motions.items():
        with suppress(FormatError):
            tracks = Motion(data).tracks(len(model.bones))
            channels |= tracks.channels
            own_sizes += sizing.clip(name, tracks.frames, len(tracks.moving))
            grown = own_sizes + (len(kept) + 1) * len(channels) * sizing.CHANNEL
            if grown > room:
                break
            kept[name], size = tracks, grown

    def bake_all() -> list[Clip]:
        from gdfs.formats.godhand.models.posing import bake

        used = sorted({channel for motion in kept.values() for channel in motion.channels})
        return [bake(name, motion, model.bones, used) for name, motion in kept.items()]

    return Clips(tuple((name, data.identity) for name, data in motions.items()), size, bake_all)
