"""References between a stage's chunks: following their rows at a save and in a merge, and missing rows.

Each check follows the references in the bytes, as the game does.
"""

from random import Random
from struct import iter_unpack, pack

import pytest

from gdfs.core.blob import Blob
from gdfs.demo import gamecube_packers as cube
from gdfs.formats.windwaker.references import missing_rows, path_warnings
from gdfs.formats.windwaker.stage import RECORD_SIZES, Stage
from tests.formats.shapes import Beside
from tests.formats.windwaker.test_merging import merged
from tests.formats.windwaker.test_stage import STAGE
from tests.support import contents, edited, node_at, read

# Each chunk that refers to another: that one, and the offset of its first reference.
LINKS = {
    "CAMR": ("AROB", 16),
    "RCAM": ("RARO", 16),
    "Pale": ("Virt", 33),
    "Colo": ("Pale", 0),
    "EnvR": ("Colo", 0),
    "MECO": ("MEMA", 1),
}


def records(tag, letters):
    """A record for each letter, filled with it."""
    return [letter.encode() * RECORD_SIZES[tag.encode()] for letter in letters]


def naming(tag, numbers):
    size, at = RECORD_SIZES[tag.encode()], LINKS[tag][1]
    return [(bytes([n]).ljust(size, b"\xff")[:at] + bytes([n])).ljust(size, b"\xff") for n in numbers]


def named(data, tag, target=None):
    """The letter of the row that each row names, or `?`."""
    target, at = target or LINKS[tag][0], LINKS[tag][1]
    letters = read(data, f"{target}.bin")[:: RECORD_SIZES[target.encode()]].decode().ljust(256, "?")
    return "".join(letters[number] for number in read(data, f"{tag}.bin")[at :: RECORD_SIZES[tag.encode()]])


def with_paths(words, tags=("RPAT", "RPPN"), **others):
    """A word is a path, and each of its letters a point."""
    paths, letters = [], ""
    for word in words.split():
        paths.append(pack(">2H4xI", len(word), 0xFFFF, 16 * len(letters)))
        letters += word
    return cube.stage({tags[0]: paths, tags[1]: records(tags[1], letters), **others})


def walked(data, tags=("RPAT", "RPPN")):
    points, paths = read(data, f"{tags[1]}.bin"), iter_unpack(">H6xI", read(data, f"{tags[0]}.bin"))
    return " ".join(
        points[at : at + 16 * count : 16].decode().ljust(count, "?") or "-" for count, at in paths
    )


def beside(data, tag):
    return Beside(f"{tag}.bin", {name: Blob.of(chunk) for name, chunk in contents(data).items()})


def side_edits(data, tag, letters, unedited=None):
    context = beside(data, tag)
    context.unedited = beside(unedited or data, tag)
    new = Blob.of(b"".join(records(tag, letters)))
    return node_at(data, f"{tag}.bin").identity.format.side_edits(new, context)


def saved(data, tag, letters, unedited=None):
    others = {name: chunk.read() for name, chunk in side_edits(data, tag, letters, unedited).items()}
    return edited(data, {f"{tag}.bin": b"".join(records(tag, letters)), **others})


def stage(data):
    return Stage(Blob.of(data))


@pytest.mark.parametrize("tags", [("RPAT", "RPPN"), ("PATH", "PPNT")])
@pytest.mark.parametrize(
    ("points", "paths"),
    [
        ("acdefg", "ac de fg"),
        ("bcdef", "bc de f"),
        ("aXbcdYefg", "aXbc dYe fg"),
        ("abcXdefgY", "abc de fg"),
        ("abcfg", "abc - fg"),
        ("baXcdefg", "baXc de fg"),
        ("acdbefg", "ac dbe fg"),
        ("fgabcde", "abc de fg"),
        ("abcdXfg", "abc dX fg"),
    ],
)
def test_paths_follow_their_points(tags, points, paths):
    assert walked(saved(with_paths("abc de fg", tags), tags[1], points), tags) == paths


@pytest.mark.parametrize("paths", ["ac de", "aXbc de", "abcX de", "abc Xde", "de", "abc de XY"])
def test_paths_that_were_corrected_first_are_left(paths):
    source = with_paths("abc de")
    data = edited(source, {"RPAT.bin": read(with_paths(paths), "RPAT.bin")})
    assert side_edits(data, "RPPN", paths.replace(" ", ""), source) == {}


@pytest.mark.parametrize("paths", ["abcX de", "aXbc de", "Xabc de"])
def test_a_count_that_was_raised_first_takes_in_the_new_point(paths):
    source = with_paths("abc de")
    data = edited(source, {"RPAT.bin": b"\0\4" + read(source, "RPAT.bin")[2:]})
    assert walked(saved(data, "RPPN", paths.replace(" ", ""), source)) == paths


def test_a_point_in_no_path_never_takes_the_place_of_a_removed_one():
    source = with_paths("abc de")
    spare = saved(source, "RPPN", "abcdeZ")
    assert walked(saved(spare, "RPPN", "acdeZ", source)) == walked(saved(spare, "RPPN", "acdeZ")) == "ac de"


@pytest.mark.parametrize("fewer", ["bcde", "abde", "de", ""])
def test_points_that_are_put_back_rejoin_their_path(fewer):
    source = with_paths("abc de")
    assert walked(saved(saved(source, "RPPN", fewer), "RPPN", "abcde", source)) == "abc de"


def test_paths_past_the_limit_of_points_are_left():
    def sharing_points(count):
        return cube.stage(
            {"RPAT": [pack(">2H4xI", 256, 0xFFFF, 0)] * count, "RPPN": records("RPPN", "a" * 256)}
        )

    assert list(side_edits(sharing_points(255), "RPPN", "a" * 255)) == ["RPAT.bin"]
    assert side_edits(sharing_points(256), "RPPN", "a" * 255) == {}


@pytest.mark.parametrize("tag", LINKS)
@pytest.mark.parametrize(
    ("old", "new", "wanted"),
    [
        ("abcd", "Xabcd", "dac"),
        ("abcd", "acd", "dac"),
        ("abcd", "dcba", "dac"),
        ("abcd", "abXd", "daX"),
        ("abcd", "bcd", "d?c"),
        ("abab", "ab", "baa"),
        ("aabb", "bbaa", "bab"),
    ],
)
def test_references_follow_their_rows(tag, old, new, wanted):
    target = LINKS[tag][0]
    data = cube.stage({tag: naming(tag, [3, 0, 2]), target: records(target, old)})
    assert named(saved(data, target, new), tag) == wanted


def test_a_camera_names_whichever_arrows_its_file_has():
    cameras, arrows = naming("RCAM", [1]), records("AROB", "ab")
    assert named(saved(cube.stage({"RCAM": cameras, "AROB": arrows}), "AROB", "b"), "RCAM", "AROB") == "b"
    assert side_edits(cube.stage({"RCAM": cameras, "AROB": arrows, "RARO": arrows}), "AROB", "b") == {}


@pytest.mark.parametrize(
    ("typed", "new", "wanted"),
    [
        ([1, 2, 4], "Xabcd", "abd"),  # corrected first, as when a set of tables is copied in
        ([0, 1, 2], "abd", "abd"),
        ([0, 0, 2], "acd", "aad"),
        ([0, 2, 3], "acd", "acd"),  # given another row, so that its own can go
        ([0, 1, 3, 4], "abcdX", "abdX"),  # named before it is added
    ],
)
def test_references_that_were_typed_first(typed, new, wanted):
    source = cube.stage({"Pale": naming("Pale", [0, 1, 3]), "Virt": records("Virt", "abcd")})
    pale = b"".join(naming("Pale", typed))
    assert named(saved(edited(source, {"Pale.bin": pale}), "Virt", new, source), "Pale") == wanted


def test_a_row_that_is_put_back_is_named_again():
    source = cube.stage({"Pale": naming("Pale", [0, 1, 3]), "Virt": records("Virt", "abcd")})
    broken = saved(source, "Virt", "ad")
    assert named(broken, "Pale") == "a?d"
    assert named(saved(broken, "Virt", "abd", source), "Pale") == "abd"


@pytest.mark.parametrize(
    ("first", "second", "both"),
    [
        ("abc de XY", "abc de PQR", "abc de XY PQR"),
        ("abc de XY", "abc deP", "abc deP XY"),
        ("abcX de", "abc Pde", "abcX Pde"),
        ("Xabc de", "abcP de", "XabcP de"),
        ("ac de", "abc dPe", "ac dPe"),
        ("aXbc de", "abc dP", "aXbc dP"),
        ("abc de XY", "abc de XY", "abc de XY"),
        ("abcX de", "abcP de", "abcXP de"),
    ],
)
def test_each_mods_points_stay_in_their_paths(first, second, both):
    versions = with_paths(first), with_paths(second)
    data, warnings = merged(with_paths("abc de"), *versions)
    assert (walked(data), path_warnings(stage(data))) == (both, [])
    assert ["added as number 2 (from 0) is now number 3" in line for line in warnings] == [True] * (
        "R" in both
    )
    swapped = walked(merged(with_paths("abc de"), *versions[::-1])[0])
    assert sorted(map(sorted, swapped.split())) == sorted(map(sorted, both.split()))


def test_two_mods_that_move_one_point_clash():
    data, warnings = merged(with_paths("abc de"), with_paths("aXc de"), with_paths("aYc deZ"))
    assert walked(data) == "aYc deZ"
    assert warnings == [
        "RPAT.bin: row 2, column points: two mods give it different values, and the later wins"
    ]


def test_a_sound_and_a_link_keep_the_path_that_their_mod_added():
    def version(words, name):
        data = with_paths(words, SOND=[name.ljust(24, b"\0") + b"\2\0\0\0"])
        paths = read(data, "RPAT.bin")
        return edited(data, {"RPAT.bin": paths[:14] + b"\0\2" + paths[16:]})

    data, _ = merged(with_paths("ab"), version("ab cd ef", b"one"), version("ab gh ij", b"two"))
    assert walked(data) == "ab cd ef gh ij"
    assert list(read(data, "SOND.bin")[24::28]) == [2, 4]
    assert [link for (link,) in iter_unpack(">2xH8x", read(data, "RPAT.bin"))] == [
        0xFFFF,
        2,
        0xFFFF,
        4,
        0xFFFF,
    ]


@pytest.mark.parametrize("tag", LINKS)
def test_rows_that_mods_add_keep_their_references(tag):
    target = LINKS[tag][0]

    def version(letters, numbers):
        return cube.stage({tag: naming(tag, numbers), target: records(target, letters)})

    original = version("ab", [1])
    data, _ = merged(original, version("abX", [1, 2]), version("abY", [1, 2]))
    assert named(data, tag) == "bXY"
    data, _ = merged(original, data, saved(original, target, "b") + bytes(64))
    assert named(data, tag) == "bXY"


def test_a_chain_of_colours_that_two_mods_add():
    def version(letters):
        numbers = range(len(letters))
        chain = {tag: naming(tag, numbers) for tag in ("EnvR", "Colo", "Pale")}
        return cube.stage(chain | {"Virt": records("Virt", letters)})

    data, _ = merged(version("a"), version("aX"), version("aY"))
    assert named(data, "Pale") == "aXY"
    assert list(read(data, "Colo.bin")[::12]) == list(read(data, "EnvR.bin")[::8]) == [0, 1, 2]


def test_naming_a_row_that_another_mod_removes_is_a_clash():
    original, named_too = (
        cube.stage({"Pale": naming("Pale", numbers), "Virt": records("Virt", "abc")})
        for numbers in ([0], [0, 1])
    )
    data, warnings = merged(original, saved(original, "Virt", "ac"), named_too)
    assert (named(data, "Pale"), warnings) == (
        "a?",
        ["Pale.bin: row 3: one mod names a row that another removes"],
    )


def test_mods_that_change_different_paths_merge_in_any_order():
    random = Random(1)
    for _ in range(40):
        words, new = ["abcd", "efgh", "ijkl"], iter("ABCDEFGHIJKL")
        wanted, versions = list(words), []
        for own, word in enumerate(words):
            at = random.randrange(5)
            wanted[own] = word[:at] + random.choice(["", next(new)]) + word[at + random.randrange(2) :]
            versions.append(with_paths(" ".join([*words[:own], wanted[own], *words[own + 1 :]])))
        data, *others = random.sample(versions, 3)
        for other in others:
            data, warnings = merged(with_paths(" ".join(words)), data, other)
            assert warnings == []
        assert walked(data).split() == wanted


def test_missing_rows_are_named_once_for_each_column():
    source = cube.stage({"Pale": naming("Pale", [0, 0, 1, 9, 255]), "Virt": records("Virt", "ab")})
    assert missing_rows(stage(source)) == [
        "Pale.bin.csv, row 5, column virt: it names number 9 (from 0) of Virt.bin, which has 2 rows; "
        "give it the number of a row that is there"
    ]
    assert missing_rows(stage(source), stage(source)) == []
    (line,) = missing_rows(stage(saved(source, "Virt", "b")), stage(source))
    assert line.startswith(
        "Pale.bin.csv, row 2, column virt (and 1 more): the row of Virt.bin that it named was"
    )
    (line,) = missing_rows(stage(cube.stage({"MECO": naming("MECO", [0])})))
    assert "of MEMA.bin, which has 0 rows" in line


def test_a_path_that_reads_past_its_points():
    source = with_paths("abc de")
    by_hand = edited(source, {"RPPN.bin": b"".join(records("RPPN", "acde"))})
    (line,) = missing_rows(stage(by_hand), stage(source))
    assert line.startswith(
        "RPAT.bin.csv, row 3, column points_offset: the path needs numbers 3 to 4 (from 0)"
    )
    assert missing_rows(stage(saved(source, "RPPN", "acde"))) == []


def test_a_list_of_rooms_outside_the_stage():
    broken = stage(edited(STAGE, {"RTBL.bin.csv": b"offset\n92\n9600\n"}))
    assert missing_rows(broken, stage(STAGE)) == [
        "RTBL.bin.csv: an offset leads outside the stage; put back the offsets that it had"
    ]
    assert missing_rows(broken, broken) == missing_rows(stage(STAGE)) == []


def test_points_in_no_path_and_paths_with_no_points():
    source = with_paths("abc de")
    (line,) = path_warnings(stage(saved(source, "RPPN", "abcXdeY")), stage(source))
    assert line.startswith("RPPN.bin.csv, row 5 (and 1 more): the point is in no path")
    (line,) = path_warnings(stage(saved(source, "RPPN", "de")), stage(source))
    assert line.startswith("RPAT.bin.csv, row 2, column point_count: the path has no points")
