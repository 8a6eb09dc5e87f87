"""The nodes and animations of a .glb that someone has saved."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from gdfs.core.blob import Blob
from gdfs.core.errors import PackError
from gdfs.media.animations.hermite import hermite
from gdfs.media.animations.limits import MAX_NODES
from gdfs.media.animations.paths import PATHS
from gdfs.media.animations.poses import NO_TURN, spans
from gdfs.media.models.accessors import Accessors, as_gltf, local_matrix, name_of
from gdfs.media.models.scene import Floats, Transform
from gdfs.media.models.space import compose, rotation_matrix, unit

STEP, LINEAR, CUBIC = "STEP", "LINEAR", "CUBICSPLINE"


class Sampler(NamedTuple):
    """The keys of one path of one node."""

    times: Floats  # in seconds
    values: Floats  # a row a key; if cubic, three: slope in, value and slope out
    interpolation: str

    def at(self, wanted: Floats) -> Floats:
        """Return a row for each wanted time. Outside its keys, it holds the nearest."""
        times, values = self.times, self.values[1::3] if self.interpolation == CUBIC else self.values
        if len(times) == 1 or self.interpolation == STEP:
            # A time that is worked out from a frame may fall a hair before the key that it means.
            return values.take((np.searchsorted(times, wanted + 1e-5) - 1).clip(0), 0)
        span = spans(times, wanted)
        length = (times[span + 1] - times[span])[:, None]
        share = ((wanted - times[span])[:, None] / length).clip(0, 1)
        start, end = values[span], values[span + 1]
        if self.interpolation == CUBIC:
            return hermite(
                share, start, end, length * self.values[3 * span + 2], length * self.values[3 * span + 3]
            )
        return _slerp(share, start, end) if values.shape[1] == 4 else start + share * (end - start)


class Node(NamedTuple):
    name: str
    parent: int | None
    placement: Transform  # where no action moves it
    matrix: Floats  # the same
    inverse_bind: Floats | None  # if it is a joint of a skin
    has_mesh: bool


class Action(NamedTuple):
    """One of the file's animations, under Blender's word for it."""

    name: str
    samplers: Mapping[int, Mapping[str, Sampler]]  # by node and path

    def matrices(self, index: int, node: Node, times: Floats) -> Floats:
        """Return where a node is within its parent at each time."""
        if not (own := self.samplers.get(index)):
            return np.broadcast_to(node.matrix, (len(times), 4, 4))
        translation, rotation, scale = (
            own[path].at(times) if path in own else np.tile(still, (len(times), 1))
            for path, still in zip(PATHS, node.placement, strict=True)
        )
        return compose(translation, rotation_matrix(rotation), scale)


class SavedAnimations(NamedTuple):
    nodes: Sequence[Node]
    actions: Sequence[Action]


def read(file: Blob) -> SavedAnimations:
    """Return the file's nodes, and those of its animations that move any, or raise PackError."""
    with as_gltf():
        accessors = Accessors(file)
        nodes, times = _nodes(accessors), dict[int, Floats]()
        actions = [_action(accessors, stored, times) for stored in accessors.document.get("animations", ())]
    return SavedAnimations(nodes, [action for action in actions if action.samplers])


def _nodes(file: Accessors) -> list[Node]:
    nodes, binds = file.document.get("nodes", ()), dict[int, Floats]()
    if len(nodes) > MAX_NODES:
        raise PackError(f"it has {len(nodes):,} nodes, and the limit is {MAX_NODES:,}")
    parents = {child: n for n, node in enumerate(nodes) for child in node.get("children", ())}
    for skin in file.document.get("skins", ()):
        if "inverseBindMatrices" in skin:
            columns = file.floats(skin["inverseBindMatrices"], 16).reshape(-1, 4, 4)
            if not np.isfinite(columns).all():
                raise ValueError("an inverse bind matrix holds what is not a number")
            binds.update(zip(skin["joints"], columns.swapaxes(1, 2), strict=False))
    return [
        Node(
            name_of(node), parents.get(n), _placement(node), local_matrix(node), binds.get(n), "mesh" in node
        )
        for n, node in enumerate(nodes)
    ]


def _placement(node: Any) -> Transform:
    rows = (
        np.array(node.get(path, still), float).reshape(len(still))
        for path, still in zip(PATHS, Transform(), strict=True)
    )
    return Transform(*(row.tolist() for row in rows))


def _action(file: Accessors, stored: Any, known_times: dict[int, Floats]) -> Action:
    samplers: dict[int, dict[str, Sampler]] = {}
    for channel in stored["channels"]:
        path, node = channel["target"]["path"], channel["target"].get("node")
        if path not in PATHS or node is None:
            continue
        file.item("nodes", node)
        sampler = stored["samplers"][channel["sampler"]]
        if sampler["input"] not in known_times:
            known_times[sampler["input"]] = _times(file, sampler["input"])
        times, interpolation = known_times[sampler["input"]], sampler.get("interpolation", LINEAR)
        values = file.floats(sampler["output"], 4 if path == "rotation" else 3)
        if len(values) != len(times) * {STEP: 1, LINEAR: 1, CUBIC: 3}[interpolation]:
            raise ValueError(f"accessor {sampler['output']} does not have a value for each key")
        if not np.isfinite(values).all():
            raise PackError(f"the action {name_of(stored)} has a {path} that is not a number")
        samplers.setdefault(node, {})[path] = Sampler(times, values, interpolation)
    return Action(name_of(stored), samplers)


def _times(file: Accessors, index: int) -> Floats:
    times = file.floats(index, 1)[:, 0]
    if not (len(times) and np.isfinite(times).all() and (np.diff(times) > 0).all()):
        raise ValueError(f"the times in accessor {index} do not increase")
    return times


def _slerp(share: Floats, start: Floats, end: Floats) -> Floats:
    """Return the quaternions at a share of the way along the shorter arc. They are not normalised."""
    start, end = unit(start, NO_TURN), unit(end, NO_TURN)
    cosine = (start * end).sum(-1, keepdims=True)
    arc = np.arccos(np.abs(cosine).clip(0, 1 - 1e-12))
    return np.asarray(
        np.sin((1 - share) * arc) * start + np.sin(share * arc) * np.where(cosine < 0, -end, end)
    )
