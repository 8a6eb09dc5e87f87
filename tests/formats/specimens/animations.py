"""Wind Waker's five kinds of animation, and a skeleton for them to move."""

from gdfs.demo import gamecube_packers as cube
from gdfs.demo import j3d_packers as j3d
from gdfs.demo.j3d_animations import animation, bck, pooled
from gdfs.demo.j3d_packers import floats, name_table, section, shorts

PLAIN, SOFTIMAGE, MAYA = range(3)
FADE = [(0, 255, 0, -10), (10, 55, -30, 0)]


def model(joints, scaling=PLAIN):
    """Joints are by name, each with its parent's index and its record. Each holds one triangle."""
    below = {}
    for index, (parent, _) in enumerate(joints.values()):
        below.setdefault(parent, []).append(index)

    def tree(index):
        inner = [0x11, 0, 1, 0, 0x12, 0, 2, 0] * (index == 0)
        inner += [word for child in below.get(index, ()) for word in tree(child)]
        return [0x10, index, *([1, 0, *inner, 2, 0] if inner else [])]

    count = len(joints)
    formats = b"".join(
        bytes([0, 0, 0, attribute, 0, 0, 0, 1, 0, 0, 0, 4]) + bytes(4) for attribute in (9, 0xFF)
    )
    groups = [
        ([n], b"\x98\0\3" + b"".join(b"\0" + shorts(corner) for corner in range(3))) for n in range(count)
    ]
    sections = [
        section("INF1", shorts(scaling, 0xFFFF, 0, count, 0, 3), [shorts(*tree(0), 0, 0)]),
        section("VTX1", b"", [formats, floats(0, 0, 0, 9, 0, 0, 0, 9, 0), *[None] * 11]),
        section("DRW1", shorts(count, 0xFFFF), [bytes(count), shorts(*range(count))]),
        j3d.named_section("JNT1", {name: record for name, (_, record) in joints.items()}),
        j3d.shp1([j3d.Shape({0: 1, 9: 3}, groups)]),
        j3d.mat3({"skin": 0xFFFF}),
    ]
    return j3d.j3d("bmd3", sections)


def arm(scaling=MAYA, scale=(1, 1, 1)):
    joints = {
        "root": (None, j3d.joint((0, 10, 0))),
        "upper": (0, j3d.joint((0, 20, 0), (0, 0, 0x4000), scale)),
        "lower": (1, j3d.joint((20, 0, 0), (0x1000, 0x2000, 0x0800), compensates=True)),
        "hand": (2, j3d.joint((15, 2, 0), compensates=True)),
    }
    return model(joints, scaling)


def wave(frames=20, stretch=None, **options):
    """For `arm`. Its upper arm swings and may stretch, and its hand turns past the last frame."""
    upper = {
        "translation.y": 20,
        "rotation.z": [(0, 0x4000, 0), (frames // 2, 0x6000, 0), (frames, 0x4000, 0)],
    }
    joints = [
        {"translation.y": [(0, 10, 1), (frames + 0.5, 30.1, 1)]},
        upper | (stretch or {}),
        {"translation.x": 20, "rotation.x": 0x1000, "rotation.y": 0x2000, "rotation.z": 0x0800},
        {"translation.x": 15, "translation.y": 2, "rotation.x": [(0, 0, 0, 90), (frames + 12, 9000, 90, 0)]},
    ]
    return bck(frames, joints, **options)


def stretch():
    return wave(stretch={"scale.x": [(0, 1, 0), (10, 2, 0), (20, 0.5, 0)]}, sounds=[(7, 4), (8, 15)])


def vanishing():
    return wave(stretch={f"scale.{axis}": [(0, 1, 0), (8, 0, 0), (12, 0, 0), (20, 1, 0)] for axis in "xyz"})


def btk():
    scroll = [1, 0, [(0, 0, 0.1), (10, 1, 0.1)], 1, 0, 0, 1, [(0, 0, 0), (10, 8192, 0)], 0]
    records, lengths, pools = pooled([scroll, [2, 0, 0] * 3], "fhf")
    tables = [
        b"".join(records),
        shorts(3, 4),
        name_table(["sea", "sea"]),
        b"\0\1",
        floats(*[0.5] * 6),
        *pools,
    ]
    return animation("btk1", section("TTK1", b"\2\1" + shorts(10, 6, *lengths), [*tables, *[None] * 11]))


def brk():
    (register,), lengths, pools = pooled([[-100, 20, 30, FADE]], "hhhh")
    (konst,), more_lengths, more_pools = pooled([[FADE, 1, 2, 3]], "hhhh")
    tables = [register + b"\1\xff\xff\xff", konst + b"\2\xff\xff\xff", shorts(0), shorts(1)]
    tables += [name_table(["sea"]), name_table(["空"]), *pools, *more_pools]
    return animation("brk1", section("TRK1", b"\4\xff" + shorts(10, 1, 1, *lengths, *more_lengths), tables))


def bpk():
    (record,), lengths, pools = pooled([[200, 100, 50, FADE]], "hhhh")
    tables = [record, shorts(0), name_table(["sea"]), *pools]
    return animation("bpk1", section("PAK1", b"\0\xff\xff\xff" + shorts(10, 1, *lengths), tables))


def btp():
    tables = [shorts(4, 0) + b"\1\xff\xff\xff", shorts(1, 1, 0, 3), shorts(0), name_table(["eye"])]
    return animation("btp1", section("TPT1", b"\2\xff" + shorts(6, 1, 4), tables))


def kinds():
    return {"bck": stretch(), "btk": btk(), "brk": brk(), "bpk": bpk(), "btp": btp()}


def archive():
    return cube.rarc({"bck": {"stretch.bck": stretch()}, "bmd": {"arm.bmd": arm()}})


def documents():
    return {kind.upper(): data for kind, data in kinds().items()} | {"animated model": archive()}
