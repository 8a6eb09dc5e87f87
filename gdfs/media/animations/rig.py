"""A saved file's nodes, matched by name to the joints of the skeleton that was shown.

Blender turns each bone so that it points at its child, and may put nodes of its own above the skeleton.
Comparing the two skeletons at rest tells how to undo that.
"""

from collections import defaultdict
from collections.abc import Sequence
from functools import reduce

import numpy as np

from gdfs.core.errors import PackError
from gdfs.media.animations.limits import MAX_DEPTH
from gdfs.media.animations.poses import Pose, inherited
from gdfs.media.animations.reading import Action, Node
from gdfs.media.models.scene import ROOT, Floats, Joint
from gdfs.media.models.space import inverse, matrix_of, matrix_quaternion, rotation_matrix, unit

COLLAPSED = 1e-3  # below this scale, an exporter cannot tell how a joint is turned, or where its children are
_LARGEST = 1e9
_OTHER_SKELETON = 0.1  # how far a joint may rest from its place, as a share of all the bones' lengths


class Rig:
    def __init__(self, joints: Sequence[Joint], nodes: Sequence[Node]) -> None:
        self._nodes = nodes
        self.parents = [joint.parent for joint in joints]
        places = _match(joints, nodes)
        top = self._lineage(places[0])[:-1]
        # The nodes that lead to each joint from its parent, and lastly those that lead to ROOT.
        self._chains = [
            self._chain(joint, place, top[-1:] if joint.parent == ROOT else [places[joint.parent]])
            for joint, place in zip(joints, places, strict=True)
        ] + [top]
        self._moved = {index for chain in self._chains for index in chain}
        with np.errstate(all="ignore"):
            self._turns = self._find_turns(joints)

    def own_part(self, action: Action) -> Action:
        """Return an action without what it does to other things in the scene."""
        return action._replace(samplers={n: own for n, own in action.samplers.items() if n in self._moved})

    def pose(self, action: Action, times: Floats, like: Pose) -> Pose:
        """Return the pose at each time. What the file cannot tell is taken from `like`."""
        matrices = np.empty((len(self._chains), len(times), 4, 4))
        for joint, (chain, parent) in enumerate(zip(self._chains, [*self.parents, None], strict=True)):
            undo = np.eye(4) if parent is None else self._turns[parent].T
            steps = (action.matrices(index, self._nodes[index], times) for index in chain)
            matrices[joint] = reduce(np.matmul, steps, undo) @ self._turns[joint]
        if not (np.abs(matrices) < _LARGEST).all():
            raise PackError(f"the action {action.name} moves or scales a bone by more than {_LARGEST:,.0f}")
        pose = Pose.of_matrices(matrices, like)
        least = np.abs(pose.scale).min(-1, keepdims=True)
        is_hidden = inherited(least, self.parents) < COLLAPSED
        return Pose(
            np.where(is_hidden, like.translation, pose.translation),
            np.where(is_hidden | (least < COLLAPSED), like.rotation, pose.rotation),
            np.where(is_hidden, like.scale, pose.scale),
        )

    def _lineage(self, index: int) -> list[int]:
        """Return the nodes from the top of the scene down to this one."""
        found = [index]
        while (parent := self._nodes[found[-1]].parent) is not None:
            found.append(parent)
            if len(found) > MAX_DEPTH:
                raise PackError(f"its nodes are nested deeper than the limit of {MAX_DEPTH:,}")
        return found[::-1]

    def _chain(self, joint: Joint, place: int, above: Sequence[int]) -> list[int]:
        lineage = self._lineage(place)
        if above and above[0] not in lineage[:-1]:
            raise PackError(f"its bone {joint.name} has another parent than the model's; put it back")
        return lineage[lineage.index(above[0]) + 1 :] if above else lineage

    def _bound(self, chain: Sequence[int], above: Floats) -> Floats:
        """Return where the last node of a chain is in the bind pose, given where the chain starts."""
        for node in (self._nodes[index] for index in chain):
            above = above @ node.matrix if node.inverse_bind is None else inverse(node.inverse_bind)
        return above

    def _find_turns(self, joints: Sequence[Joint]) -> Floats:
        """Return the rotation within each joint's node that gives the joint as it was shown."""
        top = self._chains[ROOT]
        armature = self._bound([n for n in top if self._nodes[n].inverse_bind is None], np.eye(4))
        bound, turns = np.empty((2, len(joints) + 1, 4, 4))
        bound[ROOT] = self._bound(top, np.eye(4))
        turns[ROOT] = _rotation_of(inverse(armature) @ bound[ROOT]).T
        reach = sum(float(np.linalg.norm(joint.rest.translation)) for joint in joints)
        for n, joint in enumerate(joints):
            bound[n] = self._bound(self._chains[n], bound[joint.parent])
            saved, shown = (
                turns[joint.parent].T @ inverse(bound[joint.parent]) @ bound[n],
                matrix_of(joint.rest),
            )
            turns[n] = _rotation_of(saved).T @ _rotation_of(shown)
            if np.linalg.norm(saved[:3, 3] - shown[:3, 3]) > _OTHER_SKELETON * reach + COLLAPSED:
                raise PackError(
                    f"its skeleton is not the model's, as {joint.name} rests elsewhere; "
                    "retarget the action to the armature of this file"
                )
        return turns


def _match(joints: Sequence[Joint], nodes: Sequence[Node]) -> list[int]:
    """Return the node of each joint. A bone is preferred to an object that shares its name."""
    named = defaultdict(list)
    for index, node in enumerate(nodes):
        if not node.has_mesh:
            named[node.name].append(index)
    places = []
    for joint in joints:
        found = [n for n in named[joint.name] if nodes[n].inverse_bind is not None] or named[joint.name]
        if not found:
            raise PackError(f"it has no bone {joint.name}; export the model's own armature, with every bone")
        if len(found) > 1:
            raise PackError(f"it has {len(found)} bones named {joint.name}; export only one armature")
        places += found
    return places


def _rotation_of(matrix: Floats) -> Floats:
    """Return the rotation of a 4 x 4 transform. As in Blender, a mirror image has three negative scales."""
    axes = unit(matrix[:3, :3].T, np.eye(3)).T
    turn = np.eye(4)
    turn[:3, :3] = rotation_matrix(matrix_quaternion(-axes if np.linalg.det(axes) < 0 else axes))
    return turn
