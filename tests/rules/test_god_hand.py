from struct import pack

import pytest

from gdfs.demo import ps2_packers as ps2
from gdfs.demo import tunes
from gdfs.demo.figure import fighter, packers
from gdfs.formats.godhand.motion import Motion
from gdfs.formats.godhand.sequence import EventSequence
from tests.formats.specimens.executables import ALLOCATIONS, elf
from tests.rules.support import NOTHING, brought_about, checked, only_error, only_warning

BUFFERS = dict.fromkeys(["00", "02", "05", "07", "0e", "0f", "10", "11"], 1_992_704)
BUFFERS |= dict.fromkeys(["01", "06", "08", "12"], 104_448)
RAISED = elf(ALLOCATIONS.replace(pack("<I", 0x34846800), pack("<I", 0x34847000)))  # by one sector


def player(size):
    return ps2.dat([("est", b"a" * 64), ("ems", b"b" * size)])[:size]


def disc(size, executable):
    return {"SLUS_215.03": executable, "_DATA.AFS": {"pl": {"pl00.dat": player(size)}}}


def model(bones, picture=0):
    strip = [packers.Vertex((x, y, 0), weights={0: 100}) for x, y in ((0, 0), (1, 0), (0, 1))]
    piece = packers.Piece("body", [packers.figure_buffer([strip], picture)])
    return "md", packers.md([((0, 1, 0), number - 1) for number in range(bones)], [piece])


def motion(last_bone, frames=10):
    tracks = [packers.curve(bone, 3, [n / 10 for n in range(frames)]) for bone in (255, last_bone)]
    return "mot", packers.mot(frames, tracks)


def dat(*slots):
    return {"em00.dat": ps2.dat(slots)}


@pytest.mark.parametrize(("number", "limit"), BUFFERS.items())
def test_each_players_buffer(number, limit):
    name = f"PL{number}.dat"
    assert brought_about({name: player(256)}, {name: player(limit)}) == NOTHING
    error = only_error(brought_about({name: player(256)}, {name: player(limit + 64)}))
    assert error.startswith(f"{name}: it is 64 bytes past the game's buffer of {limit:,}")
    assert f"(001.ems grew by {limit - 192:,})" in error and f"{limit + 2048} in SLUS_215.03.json" in error


def test_other_files_have_no_buffer():
    assert checked({"pl03.dat": player(2_000_000)}) == NOTHING


def test_the_limit_is_the_executables():
    retail, size = disc(256, elf(ALLOCATIONS)), 1_992_704 + 2048
    assert brought_about(retail, disc(size, RAISED)) == NOTHING
    assert "64 bytes past the game's buffer of 1,994,752" in only_error(
        brought_about(retail, disc(size + 64, RAISED))
    )
    assert "2,048 bytes past" in only_error(brought_about(disc(size, RAISED), disc(size, elf(ALLOCATIONS))))
    assert "2,058,240 at most" in only_error(checked(disc(2_100_000, RAISED)))


def test_what_the_source_had_is_not_the_mods_fault():
    old, new = ({"pl01.dat": player(size)} for size in (200_000, 200_064))
    assert brought_about(old, new) == NOTHING
    assert "001.ems takes 199,968" in only_error(checked(new))


@pytest.mark.parametrize(
    ("slot", "new"),
    [
        (0, b"glTF" + bytes(60)),
        (0, model(3)[1][:100]),
        (0, motion(2)[1]),
        (1, motion(2, 90)[1][:128]),
        (1, b"x"),
    ],
    ids=["a .glb", "a cut model", "a motion for a model", "a cut motion", "junk"],
)
def test_an_entry_that_was_readable_must_stay_so(slot, new):
    slots = [model(3), motion(2)]
    old = dat(*slots)
    slots[slot] = slots[slot][0], new
    assert only_error(brought_about(old, dat(*slots))).startswith(f"em00.dat/00{slot}.")


def test_an_entry_that_was_not_readable_takes_any_bytes_but_an_editors():
    old = dat(("est", b"old"))
    assert brought_about(old, dat(("est", b"new"))) == NOTHING
    assert "001.md: it is a .glb" in only_error(brought_about(old, dat(("est", b"old"), ("md", b"glTF"))))


def test_a_banks_pictures_must_stay_readable():
    picture = ps2.blank_tim(16, 16, 8, is_swizzled=False)
    old, new = (dat(("tm3", ps2.bank({"a": picture, "b": second}))) for second in (picture, b"junk" * 16))
    assert only_error(brought_about(old, new)).startswith("em00.dat/000.tm3.d/001_b.")


def test_a_model_needs_the_bones_that_are_driven():
    old = dat(model(5), model(5), model(2), motion(4))
    assert checked(old) == NOTHING
    assert brought_about(old, dat(model(5), model(5), model(1), motion(4))) == NOTHING
    error = only_error(brought_about(old, dat(model(5), model(4), model(2), motion(4))))
    assert error.startswith("em00.dat/001.md: it has 4 bones, but 003.mot drives 5")
    assert "003.mot drives 6" in only_error(brought_about(old, dat(model(5), model(5), model(2), motion(5))))


def test_a_model_needs_its_pictures():
    picture = ps2.blank_tim(16, 16, 8, is_swizzled=False)
    one, two = (("tm3", ps2.bank(dict.fromkeys(names, picture))) for names in ("a", "ab"))
    assert checked(dat(two, model(1, 1))) == checked(dat(model(1, 1))) == NOTHING
    for old in dat(two, model(1, 1)), dat(one, model(1)):
        warning = only_warning(brought_about(old, dat(one, model(1, 1))))
        assert warning.startswith("em00.dat/001.md: it uses picture 001, which its bank lacks")


def sequence(**rows):
    return "seq", tunes.sequence(**rows)


@pytest.mark.parametrize("stop", [0, -1])
def test_a_speed_of_zero_or_less(stop):
    old, slow, still = (dat(sequence(speed=[(0, 4, 1), (4, 9, factor)])) for factor in (1, 0.01, stop))
    assert brought_about(old, slow) == NOTHING
    assert only_error(brought_about(old, still)).startswith("em00.dat/000.seq: speed, row 2")


def test_a_sequences_frames_and_bones():
    def move(frames=10, frame=9, bone=2):
        events = sequence(speed=[(0, 5, 1)], effect=[(frame, 0, bone, 1, False)])
        return dat(model(3), motion(2, frames), sequence(), events)

    assert checked(move()) == NOTHING
    assert "003.seq: effect, row 1" in only_warning(brought_about(move(), move(frame=10)))
    assert "001.mot ends at frame 8" in only_warning(brought_about(move(), move(frames=9)))
    assert "no bone 3" in only_warning(brought_about(move(), move(bone=3)))


def test_sixty_four_enemies():
    def room(count):
        return dat(("ems", pack("<4sI4x", b"EMS", count) + bytes(64 * count)))

    assert brought_about(room(1), room(64)) == NOTHING
    assert "000.ems: it has 65 enemies" in only_error(brought_about(room(1), room(65)))


def doors(*rooms):
    return "jmp", pack("<I", len(rooms)) + b"".join(pack("<8xH10x", room) for room in rooms)


@pytest.mark.parametrize(
    ("table", "present", "absent", "name"),
    [
        (lambda family: ("ems", pack("<4sI4x42xB21x", b"EMS", 1, family)), 0x56, 56, "em38"),
        (lambda number: ("oms", pack("<4sII4x36xB27x", b"OMS", 1, 2, number)), 0x11, 0x12, "om12"),
        (doors, 0x102, 102, "r066"),
    ],
)
def test_a_room_names_files_of_the_disc(table, present, absent, name):
    def game(number):
        files = {"pl": {}, "em": {"em56.dat": b""}, "om": {"om11.dat": b""}}
        return {"_DATA.AFS": files | {"st1": {"r102.dat": ps2.dat([table(number)])}}}

    assert checked(game(present)) == checked(dat(table(absent))) == NOTHING
    assert f"row 2: the disc has no {name}.dat" in only_warning(brought_about(game(present), game(absent)))


def test_an_exit_needs_its_door():
    def room(door, count, kind=1):
        return dat(("sca", pack("<4sHH8x53xB67xB34x", b"SCA", 0x100, 1, kind, door)), doors(*[0] * count))

    assert checked(room(1, 2)) == checked(room(2, 2, kind=4)) == NOTHING
    assert "000.sca: row 2: the room's JMP has no door 2" in only_warning(
        brought_about(room(1, 2), room(2, 2))
    )
    assert "no door 1" in only_warning(brought_about(room(1, 2), room(1, 1)))


def test_deleting_what_the_game_asks_for():
    whole, less = ps2.dat([("est", b"a"), ("est", b"b")]), ps2.dat([("est", b"a"), None])
    assert brought_about({"em00.dat": whole}, {"em00.dat": less}) == NOTHING
    assert "pl00.dat/001.est: it is del" in only_warning(
        brought_about({"pl00.dat": whole}, {"pl00.dat": less})
    )
    assert "GODHAND.FST: it is deleted" in only_warning(brought_about({"GODHAND.FST": b"FST"}, {}))


def test_the_demos_fighter_breaks_no_rule():
    assert checked(dat(("md", fighter.model()), ("mot", fighter.walk()))) == NOTHING


def test_another_games_file_of_the_same_name_has_no_buffer():
    assert checked({"pl00.dat": bytes(2_000_000)}) == NOTHING


def test_motions_and_sequences_are_not_read_for_another_entrys_change(monkeypatch):
    for kind, method in (Motion, "table"), (EventSequence, "frames"), (EventSequence, "bones"):
        monkeypatch.delattr(kind, method)
    old, new = (dat(("est", text), model(3), motion(2), sequence()) for text in (b"old", b"new"))
    assert brought_about(old, new) == NOTHING
