from struct import pack

import pytest

from gdfs.demo import gamecube_packers as cube
from gdfs.demo import lighthouse, text
from gdfs.demo.j3d_packers import dzb
from gdfs.formats.windwaker.layouts import RECORD_SIZES
from tests.formats.specimens import animations
from tests.rules.support import NOTHING, brought_about, checked, only_error, only_warning

ACTORS = {"ACTR": [cube.actor("Bk", 0, (0, 0, 0))]}
TWO_CHOICES = b"\x1a\x05\x00\x00\x08"


def with_chunk(name, tag, rows=0):
    new = cube.stage(ACTORS | {tag: [b"\xff" * RECORD_SIZES[tag.encode()]] * rows})
    return brought_about({name: cube.stage(ACTORS)}, {name: new})


@pytest.mark.parametrize(
    ("name", "other", "fatal", "unloaded"),
    [
        ("room.dzr", "stage.dzs", "EVNT LGHT Pale Colo EnvR RTBL", "STAG MEMA MECO MULT CAMR PATH PPNT DMAP"),
        ("stage.dzs", "room.dzr", "LGTV FILI", "SHIP LBNK"),
    ],
)
def test_chunks_of_the_other_loader(name, other, fatal, unloaded):
    for tag in fatal.split():
        assert only_error(with_chunk(name, tag)).startswith(f"{name}: its {tag} chunk stops the game")
        assert with_chunk(other, tag) == NOTHING
    for tag in unloaded.split():
        assert "never loads" in only_warning(with_chunk(name, tag))
        assert with_chunk(other, tag) == NOTHING


def test_a_path_that_reads_past_its_points():
    def room(points):
        path = pack(">2H4BI", 3, 0xFFFF, 0xFF, 1, 0xFF, 0xFF, 0)
        return {"room.dzr": cube.stage({"RPAT": [path], "RPPN": [bytes(16)] * points})}

    assert checked(room(3)) == NOTHING
    assert only_error(brought_about(room(3), room(2))).startswith("room.dzr: RPAT.bin.csv, row 2")
    assert checked(room(2)).errors == brought_about(room(3), room(2)).errors


def test_an_exit_to_a_stage_that_the_disc_lacks():
    def room(stage):
        return {"room.dzr": cube.stage({"SCLS": [pack(">8s4B", stage, 0, 1, 0, 0xFF)]})}

    def disc(stage, **others):
        return {"res": {"Stage": {"sea": room(stage), **others}}}

    assert brought_about(disc(b"sea", Cafe={}), disc(b"Cafe", Cafe={})) == NOTHING
    assert 'row 2 is an exit to "Cafe"' in only_warning(brought_about(disc(b"sea"), disc(b"Cafe")))
    assert "Stage/Cafe: this stage is gone" in only_warning(
        brought_about(disc(b"sea", Cafe={}), disc(b"sea"))
    )
    assert brought_about(room(b"sea"), room(b"Cafe")) == NOTHING


def dialogue(message, encoding=1, game=None):
    files = {"a.bmg": text.bmg([(message, text.message_fields(7))], encoding)}
    return files | {"sys": {"boot.bin": game}} if game else files


def test_kanji_that_the_game_misreads():
    old, good, bad = (dialogue(name.encode("cp932"), 3) for name in ("あ", "漢", "凜"))
    assert brought_about(old, good) == NOTHING
    assert 'row 2: the game misreads "凜"' in only_error(brought_about(old, bad))


def test_curly_quotes_are_for_the_european_game():
    def change(game):
        return brought_about(dialogue(b"it's", game=game), dialogue(b"it\x92s", game=game))

    assert change(b"GZLP01") == NOTHING
    assert "European" in only_error(change(b"GZLE01"))
    assert "European" in only_warning(change(None))


def test_long_messages_and_lost_choices():
    old = dialogue(b"Tea?\n" + TWO_CHOICES + b"Yes\nNo")
    assert brought_about(old, dialogue(b"a" * 0x384 + TWO_CHOICES + b"b" * 0x64 + b"\nNo")) == NOTHING
    assert "text takes 901" in only_warning(
        brought_about(old, dialogue(b"a" * 0x385 + TWO_CHOICES + b"Y\nN"))
    )
    assert "choice takes 101" in only_warning(
        brought_about(old, dialogue(TWO_CHOICES + b"b" * 0x65 + b"\nN"))
    )
    assert "offered 2 choices" in only_warning(brought_about(old, dialogue(b"Tea?")))


def objects(**archives):
    return {"res": {"Object": {f"{name}.arc": cube.rarc(files) for name, files in archives.items()}}}


def test_indexes_that_another_tool_shifted():
    old, new = {"bck": {"a": b""}, "bdl": {"c": b""}}, {"bck": {"a": b"", "b": b""}, "bdl": {"c": b""}}
    assert "indexes shift for bdl/c (7 to 8)" in only_error(brought_about(objects(Bk=old), objects(Bk=new)))
    loose = [{"Bk.arc": cube.rarc(files)} for files in (old, new)]
    assert "res/Object" in only_warning(brought_about(*loose))
    assert brought_about(*({"res": {"Msg": files}} for files in loose)) == NOTHING


def test_the_memory_that_archives_share():
    def grown(**growth):
        sizes = dict.fromkeys(["Link", "Ship", "Demo01", "Demo02", "Bk"], 0) | growth
        return objects(**{name: {"a": b"a" * (32 + size)} for name, size in sizes.items()})

    assert brought_about(grown(), grown(Link=117_056, Demo01=100_000, Demo02=100_000, Bk=300_000)) == NOTHING
    warning = only_warning(brought_about(grown(), grown(Link=117_056, Ship=32, Demo01=100_000)))
    assert warning.startswith("res/Object/Link.arc: ") and "217,088" in warning


def animation(kind, size, sounds=0):
    head = pack(">4s4s20xIH", b"J3D1", kind, 32 if sounds else 0xFFFFFFFF, sounds)
    return head.ljust(size, b"\0")


@pytest.mark.parametrize(
    ("kind", "largest"), [(b"bck1", 0xB400), (b"btp1", 0x1000), (b"btk1", 0x800), (b"brk1", 0x400)]
)
def test_links_largest_buffers(kind, largest):
    def change(name, size):
        versions = (cube.compressed(animation(kind, one)) for one in (largest - 32, size))
        return brought_about(*(objects(**{name: {"a": version}}) for version in versions))

    assert change("LkAnm", largest) == change("Bk", largest + 32) == NOTHING
    assert f"of {largest:,}" in only_error(change("LkAnm", largest + 32))


def test_links_smaller_buffers_and_sounds():
    def moves(size, sounds=0):
        return objects(LkAnm={"a": animation(b"bck1", size, sounds)})

    assert brought_about(moves(0x2000), moves(0x2400, sounds=15)) == NOTHING
    assert "buffer of 9,216" in only_warning(brought_about(moves(0x2000), moves(0x2420)))
    assert "16 sounds" in only_error(brought_about(moves(0x2000), moves(0x2000, sounds=16)))


def test_collision_that_names_a_missing_exit():
    def stage(exit, in_room, in_stage=None):
        def exits(count):
            return cube.stage(ACTORS | {"SCLS": [pack(">8s4B", b"sea", 0, 1, 0, 0xFF)] * count})

        ground = dzb({"floor": [([(0, 0, 0), (0, 0, 1), (1, 0, 0)], 0)]}, [exit])
        files = {"Room0.arc": cube.rarc({"dzb": {"room.dzb": ground}, "dzr": {"room.dzr": exits(in_room)}})}
        return files | ({"Stage.arc": cube.rarc({"dzs": {"stage.dzs": exits(in_stage)}})} if in_stage else {})

    for sound in stage(1, 2, 1), stage(1, 1, 2), stage(0x3B, 1, 1), stage(0x3F, 1, 1):
        assert checked(sound) == NOTHING
    for old in stage(0, 1, 1), stage(1, 2, 1), stage(1, 1, 2):
        error = only_error(brought_about(old, stage(1, 1, 1)))
        assert error.startswith("Room0.arc/dzb/room.dzb: a surface has exit01, but SCLS.bin has no row")
    assert "exit01" in only_warning(brought_about(stage(0, 1), stage(1, 1)))


def test_an_animation_of_another_kind():
    kinds = animations.kinds()
    error = only_error(brought_about({"a.bck": kinds["bck"]}, {"a.bck": kinds["btk"]}))
    assert error == "a.bck: the game expects a BCK, and this is a BTK; revert it"


@pytest.mark.parametrize(
    ("old", "new"),
    [(animations.arm(), lighthouse.model()), (animations.wave(), lighthouse.sway())],
    ids=["model", "BCK"],
)
def test_another_number_of_joints(old, new):
    assert "joints where it had 4" in only_warning(brought_about({"a": old}, {"a": new}))
    assert brought_about({"a": animations.wave()}, {"a": animations.stretch()}) == NOTHING
