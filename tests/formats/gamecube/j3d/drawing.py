"""A model's geometry read as the game reads it, with no help from gdfs. The game's rules are asserted."""

from collections import defaultdict
from struct import iter_unpack, unpack_from

import numpy as np

from tests.formats.gamecube.j3d.support import sections

ARRAY_FIELDS = dict(zip([9, 10, 25, *range(11, 21)], range(0x0C, 0x40, 4), strict=True))


def word(data, at):
    return unpack_from(">I", data, at)[0]


def count(section):
    return unpack_from(">H", section, 8)[0]


def table(section, field, layout, length):
    return unpack_from(f">{length}{layout}", section, word(section, field)) if length else ()


class Drawing:
    """`shapes` has, for each shape, each clockwise triangle's corners: a dict of values by attribute."""

    def __init__(self, data):
        self.sections = sections(data)
        self.weights = self._draw_matrices()
        self.formats = {}
        for attribute, *kind in iter_unpack(
            ">3IB3x", self.sections["VTX1"][word(self.sections["VTX1"], 8) :][:256]
        ):
            if attribute == 0xFF:
                break
            self.formats[attribute] = kind
        self.kinds, self.groups, self._users = [], 0, defaultdict(set)
        self.shapes = [self._shape(n) for n in range(count(self.sections["SHP1"]))]
        assert all(len(entries) == 1 for entries in self._users.values())
        positions = 1 + max(index for attribute, index in self._users if attribute == 9)
        assert unpack_from(">II", self.sections["INF1"], 0x0C) == (self.groups, positions)

    def _draw_matrices(self):
        draws, envelopes = self.sections["DRW1"], self.sections["EVP1"]
        sizes = table(envelopes, 0x0C, "B", count(envelopes))
        pairs = iter(zip(table(envelopes, 0x10, "H", sum(sizes)), table(envelopes, 0x14, "f", sum(sizes))))  # noqa: B905
        weighted = [dict(next(pairs) for _ in range(size)) for size in sizes]
        flags, targets = table(draws, 0x0C, "B", count(draws)), table(draws, 0x10, "H", count(draws))
        rigid = flags.count(0)
        assert flags == (0,) * rigid + (1,) * 2 * len(sizes)
        assert targets[rigid:] == tuple(range(len(sizes))) * 2
        assert all(abs(sum(weights.values()) - 1) < 1e-5 for weights in weighted)
        return [{joint: 1} for joint in targets[:rigid]] + weighted

    def _shape(self, number):
        shapes = self.sections["SHP1"]
        kind, groups, at, first, first_range = unpack_from(
            ">Bx4H", shapes, word(shapes, 0x0C) + 0x28 * number
        )
        attributes = []
        while (pair := unpack_from(">II", shapes, word(shapes, 0x18) + at + 8 * len(attributes)))[0] != 0xFF:
            assert pair[1] == (1 if pair[0] == 0 else 3)
            attributes.append(pair[0])
        assert (attributes[0] == 0) == (kind == 3)
        self.kinds.append(kind)
        self.groups += groups
        triangles, layout = [], ">" + "".join("H" if attribute else "B" for attribute in attributes)
        for group in range(groups):
            only, used, start = unpack_from(">HHI", shapes, word(shapes, 0x24) + 8 * (first + group))
            loaded = unpack_from(f">{used}H", shapes, word(shapes, 0x1C) + 2 * start)
            size, offset = unpack_from(">II", shapes, word(shapes, 0x28) + 8 * (first_range + group))
            at = word(shapes, 0x20) + offset
            assert used <= 10 and size and size % 32 == at % 32 == 0
            commands, stride = shapes[at : at + size], 2 * len(attributes) - (kind == 3)
            while any(commands):
                operation, length = unpack_from(">BH", commands)
                assert operation == 0x98
                rows = (
                    dict(zip(attributes, row, strict=True))
                    for row in iter_unpack(layout, commands[3:][: length * stride])
                )
                strip = [self._corner(row, loaded[row.pop(0) // 3] if kind == 3 else only) for row in rows]
                triangles += [
                    (strip[n + n % 2], strip[n + 1 - n % 2], strip[n + 2]) for n in range(length - 2)
                ]
                commands = commands[3 + length * stride :]
        return [corners for corners in triangles if len({str(corner) for corner in corners}) == 3]

    def _corner(self, indexes, entry):
        corner, arrays = {"weights": self.weights[entry]}, self.sections["VTX1"]
        for attribute, index in indexes.items():
            start, (_, kind, shift) = word(arrays, ARRAY_FIELDS[attribute]), self.formats[attribute]
            assert start and start % 32 == 0
            if attribute in (11, 12):
                corner[attribute] = tuple(arrays[start + 4 * index :][:4])
                continue
            width, size = 3 if attribute < 11 else 2, 4 if kind == 4 else 2
            numbers = unpack_from(
                f">{width}{'f' if kind == 4 else 'h'}", arrays, start + width * size * index
            )
            corner[attribute] = tuple(np.divide(numbers, 1 if kind == 4 else 1 << shift).tolist())
            if attribute < 11:
                self._users[attribute, index].add(entry)
        return corner

    def joint_box(self, number):
        joints = self.sections["JNT1"]
        radius, *corners = unpack_from(">7f", joints, word(joints, 0x0C) + 0x40 * number + 0x24)
        return radius, corners[:3], corners[3:]
