"""The meshes of a file that is saved for its action. They are not stored, so a change to one is warned of."""

from collections.abc import Sequence

import numpy as np

from gdfs.core.blob import Blob
from gdfs.core.errors import PackError, Unreadable
from gdfs.media.animations import reading
from gdfs.media.models.losses import Loss, Losses
from gdfs.media.models.points import coinciding
from gdfs.media.models.reading import SavedScene, read
from gdfs.media.models.scene import Floats
from gdfs.media.models.space import transformed

_NOTICEABLE = 1e-3  # as a share of the model's size
_RESHAPED = Loss(
    "the new shape of {} is not saved",
    "objects have new shapes, which are not saved",
    "export a mesh over model.glb",
)


@np.errstate(all="ignore")
def reshaping_warnings(saved: Blob, shown: Blob) -> list[str]:
    """Return a warning if any of the shown objects has come back with a vertex in a new place."""
    if any(not np.allclose(node.placement.scale, 1, atol=1e-4) for node in reading.read(shown).nodes):
        return []  # Blender's bones have no scale at rest, so it reshapes such a model itself
    try:
        scenes = read(shown), read(saved)
    except (PackError, Unreadable):  # a mesh that cannot be read does not keep the action from being saved
        return []
    names = sorted(set.intersection(*({joint.name for joint in one.joints.values()} for one in scenes)))
    if not names:
        return []
    before, after = (_distances(one, [names[0], names[len(names) // 2], names[-1]]) for one in scenes)
    tolerance, losses = _NOTICEABLE * max((own.max() for own in before.values()), default=0), Losses()
    for name, own in after.items():
        if name in before and (coinciding(own, before[name], tolerance) < 0).any():
            losses.note(_RESHAPED, name)
    return losses.lines()


def _distances(scene: SavedScene, joints: Sequence[str]) -> dict[str, Floats]:
    """Return how far each object's vertices are from these joints, which moving the armature leaves alone."""
    places = {joint.name: joint.position for joint in scene.joints.values()}
    anchors, found = np.array([places[name] for name in joints]), {}
    for one in scene.objects:
        points = np.vstack([transformed(part, one.matrix).positions for part in one.primitives])
        found[one.name] = np.linalg.norm(points[:, None] - anchors, axis=-1)
    return found
