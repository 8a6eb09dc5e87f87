"""DRW1 and EVP1: what vertices hang from, which is one joint or an envelope of weighted joints."""

from collections import Counter
from collections.abc import Sequence
from functools import cached_property
from itertools import accumulate, chain
from struct import Struct, pack
from typing import NamedTuple

import numpy as np

from gdfs.core.blob import Blob
from gdfs.core.errors import Damaged
from gdfs.formats.gamecube.j3d.sections import NONE, Sections, Table, new_section, shorts
from gdfs.formats.gamecube.j3d.skeleton import Skeleton
from gdfs.media.models.scene import Floats, Integers
from gdfs.media.models.space import inverse

IS_WEIGHTED_AT, TARGETS_AT = 0x0C, 0x10  # in DRW1
COUNTS_AT, MEMBERS_AT, WEIGHTS_AT, INVERSE_BINDS_AT = 0x0C, 0x10, 0x14, 0x18  # in EVP1
WEIGHT, MATRIX = Struct(">f"), Struct(">12f")
MAX_WEIGHTS = 8
DECIMALS = 4  # of a weight; vertices whose weights are equal to so many share an envelope
WEIGHT_NOISE = 3e-4
EXPORTED_WEIGHTS = 4  # Blender keeps no more, unless it is told to


class Binding(NamedTuple):
    """The joints that a vertex follows.

    A rigid vertex is stored in its joint's space, and one in an envelope in the model's.
    """

    joints: tuple[int, ...]  # in JNT1
    weights: tuple[float, ...] = (1,)
    is_envelope: bool = False

    def shares(self) -> Counter[int]:
        shares: Counter[int] = Counter()
        for joint, weight in zip(self.joints, self.weights, strict=True):
            shares[joint] += weight  # type: ignore[assignment]
        return shares

    def may_come_back_as(self, saved: "Binding") -> bool:
        """Return whether a trip through a 3D program can turn these weights into the saved ones."""
        ours, theirs = self.shares(), saved.shares()
        kept = sum(ours[joint] for joint in theirs)
        dropped = max((share for joint, share in ours.items() if joint not in theirs), default=0)
        lightest = min(ours[joint] for joint in theirs) if len(theirs) >= EXPORTED_WEIGHTS else 0
        return dropped <= lightest + WEIGHT_NOISE and all(
            abs(ours[joint] - share * kept) <= WEIGHT_NOISE for joint, share in theirs.items()
        )


class Bindings:
    """The different bindings that have been met, stored or saved, each known by its place in `all`."""

    def __init__(self, sections: Sections, skeleton: Skeleton) -> None:
        self._sections, self._skeleton = sections, skeleton
        self.all: list[Binding] = []
        self._numbers: dict[object, int] = {}
        self._of_entry: dict[int, int] = {}

    def number(self, binding: Binding) -> int:
        shares = frozenset((joint, round(share, DECIMALS)) for joint, share in binding.shares().items())
        number = self._numbers.setdefault((shares, binding.is_envelope), len(self.all))
        if number == len(self.all):
            self.all.append(binding)
        return number

    def of_entry(self, index: int) -> int:
        """Return the number of the binding that an entry of DRW1 holds."""
        if index not in self._of_entry:
            section = self._sections["DRW1"]
            if index >= section.count(NONE):
                raise Damaged(f"a shape uses matrix {index}, and DRW1 has {section.count(NONE)}")
            (target,) = section.shorts(TARGETS_AT, 1, index)
            is_envelope = any(section.table(IS_WEIGHTED_AT, 1, index))
            binding = self._envelope(target) if is_envelope else Binding((target,))
            if (joint := max(binding.joints)) >= len(self._skeleton.joints):
                raise Damaged(
                    f"a vertex hangs from joint {joint}, and there are {len(self._skeleton.joints)}"
                )
            self._of_entry[index] = self.number(binding)
        return self._of_entry[index]

    def of_weights(self, joints: Sequence[int], weights: Sequence[float]) -> int:
        """Return the number for saved weights: the heaviest first, rounded, and with a sum of about 1."""
        pairs = [(joint, weight) for joint, weight in zip(joints, weights, strict=True) if weight]
        (first, _), *rest = pairs
        if not rest:
            return self.number(Binding((first,)))
        others, shares = zip(*rest, strict=True)
        return self.number(Binding((first, *others), (round(1 - sum(shares), DECIMALS), *shares), True))

    def matrices(self, numbers: Integers) -> Floats:
        """Return, for each binding, the matrix from a stored vertex to the model at rest."""
        joints, weights = self._padded(numbers)
        worlds = self._skeleton.worlds
        matrices = worlds[joints[:, 0]]
        if (is_envelope := np.array([self.all[number].is_envelope for number in numbers.tolist()])).any():
            moves = worlds @ self._inverse_binds
            blend = (
                weights[is_envelope, n, None, None] * moves[joints[is_envelope, n]]
                for n in range(joints.shape[1])
            )
            matrices[is_envelope] = sum(blend)
        return matrices

    def influences(self, numbers: Integers) -> tuple[Integers, Floats]:
        """Return each binding's heaviest joints, by their places in the scene, and their weights."""
        joints, weights = self._padded(numbers)
        places = np.array([self._skeleton.places[joint] for joint in range(len(self._skeleton.joints))])
        return places[joints[:, :MAX_WEIGHTS]], weights[:, :MAX_WEIGHTS]

    def in_order(self, used: set[int]) -> list[int]:
        """Return bindings as DRW1 must list them: the rigid ones first. Stored ones keep their order."""
        entries = {number: index for index, number in sorted(self._of_entry.items(), reverse=True)}
        return sorted(
            used, key=lambda number: (self.all[number].is_envelope, entries.get(number, NONE), number)
        )

    def sections(self, order: Sequence[int]) -> dict[str, Blob]:
        """Return DRW1 and EVP1 for bindings that are `in_order`."""
        rigid = [self.all[number].joints[0] for number in order if not self.all[number].is_envelope]
        envelopes = [self.all[number] for number in order[len(rigid) :]]
        # The game's own models list the envelopes twice, and later games' loaders count on that.
        targets = [*rigid, *range(len(envelopes)), *range(len(envelopes))]
        flags = bytes(len(rigid)) + b"\1" * 2 * len(envelopes)
        made = {"DRW1": new_section("DRW1", len(targets), [Table(flags), Table(shorts(targets))])}
        tables = [Table(None)] * 4
        if envelopes:
            weights = [weight for envelope in envelopes for weight in envelope.weights]
            tables = [
                Table(bytes(len(envelope.joints) for envelope in envelopes)),
                Table(shorts([*chain.from_iterable(envelope.joints for envelope in envelopes)])),
                Table(pack(f">{len(weights)}f", *weights)),
                Table(self._inverse_binds[:, :3].astype(">f4").tobytes()),
            ]
        if envelopes or self._sections.get("EVP1"):
            made["EVP1"] = new_section("EVP1", len(envelopes), tables)
        return made

    def _padded(self, numbers: Integers) -> tuple[Integers, Floats]:
        """Return a row of joints and a row of weights for each binding, the heaviest first."""
        bindings = [self.all[number] for number in numbers.tolist()]
        width = max((len(binding.joints) for binding in bindings), default=1)
        joints, weights = np.zeros((len(bindings), width), int), np.zeros((len(bindings), width))
        for row, binding in enumerate(bindings):
            pairs = sorted(zip(binding.weights, binding.joints, strict=True), reverse=True)
            weights[row, : len(pairs)], joints[row, : len(pairs)] = zip(*pairs, strict=True)
        return joints, weights

    @cached_property
    def _inverse_binds(self) -> Floats:
        """Return one for each joint. EVP1's are for its own pose, which may not be the rest pose."""
        binds = np.array([inverse(world) for world in self._skeleton.worlds])
        if (section := self._sections.get("EVP1")) and (start := section.offset(INVERSE_BINDS_AT)):
            count = min(len(binds), max(0, section.data.size - start) // MATRIX.size)
            binds[:count, :3] = np.reshape(section.records(INVERSE_BINDS_AT, MATRIX, count), (-1, 3, 4))
        return binds

    @cached_property
    def _envelope_starts(self) -> list[int]:
        section = self._sections["EVP1"]
        return list(accumulate(section.table(COUNTS_AT, section.count(NONE)), initial=0))

    def _envelope(self, index: int) -> Binding:
        section, bounds = self._sections["EVP1"], self._envelope_starts[index : index + 2]
        if len(set(bounds)) < 2:
            raise Damaged(f"envelope {index} is missing or empty")
        first, count = bounds[0], bounds[1] - bounds[0]
        weights = tuple(weight for (weight,) in section.records(WEIGHTS_AT, WEIGHT, count, first))
        return Binding(tuple(section.shorts(MEMBERS_AT, count, first)), weights, True)
