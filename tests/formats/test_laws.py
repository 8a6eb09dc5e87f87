"""What must hold for every format."""

from contextlib import contextmanager, suppress
from random import Random

import pytest

from gdfs.core.blob import Blob, Source
from gdfs.core.errors import PackError, Unreadable, cause_of
from gdfs.demo import gamecube_packers as cube
from gdfs.demo import ps2_packers as ps2
from gdfs.formats import registry as formats
from gdfs.formats.base import Branch, Context
from gdfs.formats.images.foreign import ForeignImage
from gdfs.formats.windwaker.stage import RECORD_SIZES
from gdfs.jobs import survey
from gdfs.tree.lookup import Tree
from gdfs.tree.node import File, Folder
from gdfs.tree.views import ViewFile
from tests.formats import specimens
from tests.formats.shapes import by_path
from tests.formats.specimens import payload
from tests.support import contents, edited, faults, is_padded, opened

CONTAINERS = specimens.containers()
EVERYTHING = CONTAINERS | specimens.documents()
STORES_SIZES = ("afs", "iso", "gamecube", "rarc", "yaz0", "stage", "actor", "item")
UNEXPECTED = cause_of(Exception()).partition(" (")[0]


def walk(data):
    return Tree().walk(Folder("", 0, {"file": opened(data)}))


def entries(data):
    """The files of a container or a bank, by the path that `edited` takes."""
    found = (("/".join(path).removeprefix("file/"), node) for path, node in walk(data))
    return {
        path: node.data.read()
        for path, node in found
        if type(node) is File and not node.is_folder and path != "file"
    }


def check_expected(cause):
    """The tree makes damage of any exception, but a format may not lean on that."""
    assert cause and UNEXPECTED not in cause, cause


@contextmanager
def refusing(*kinds):
    """Like `suppress`, for a failure that a format meant."""
    try:
        yield
    except kinds as error:
        check_expected(cause_of(error))


def read_all_there_is(data):
    """Each file has the size that it shows, or is unreadable. Gives how many were read."""
    for fault in survey.faults(opened(data)):
        check_expected(fault.cause)
    count = 0
    for _, node in walk(data):
        with refusing(Unreadable):
            if not node.is_folder and node.data.size < 1 << 24:
                assert len(node.data.read()) == node.data.size
                count += 1
    return count


def savable_views(data):
    return {
        "/".join(path).removeprefix("file/"): node
        for path, node in walk(data)
        if isinstance(node, ViewFile) and node.view.apply
    }


def corrupt(data, random):
    if random.random() < 0.25:
        return data[: random.randrange(len(data))]
    changed = bytearray(data)
    in_use = [at for at in range(0, len(data), 4) if any(data[at : at + 4])]
    for _ in range(random.randint(1, 3)):
        at = random.choice(in_use[: random.choice([8, 40, len(in_use)])])
        word = random.choice(
            [bytes(4), b"\xff" * 4, b"\1\0\0\0", b"\0\0\0\1", random.randbytes(4), random.randbytes(1)]
        )
        at += random.randrange(4) if len(word) == 1 else 0
        changed[at : at + len(word)] = word
    return bytes(changed)


WITH_VIEWS = [name for name, data in EVERYTHING.items() if savable_views(data)]


def test_every_format_has_a_specimen():
    seen = {type(opened(data).identity.format) for data in EVERYTHING.values()}
    assert seen == set(formats.formats()) - {ForeignImage}


@pytest.mark.parametrize("name", EVERYTHING)
def test_a_sound_file_has_no_faults_and_exact_sizes(name):
    assert faults(EVERYTHING[name]) == {}
    files = [node for _, node in walk(EVERYTHING[name]) if not node.is_folder]
    assert len(files) > 1 or name in ("MOT", "DOL", "REL")  # which is seen through its model
    assert [len(node.data.read()) for node in files] == [node.data.size for node in files]


@pytest.mark.parametrize("name", EVERYTHING)
def test_corruption_gives_entries_or_a_format_error(name):
    random = Random(name)
    broken = [corrupt(EVERYTHING[name], random) for _ in range(40 if name == "iso" else 200)]
    outcomes = {(read_all_there_is(data), type(opened(data).identity.format)) for data in broken}
    assert len(outcomes) > 1


@pytest.mark.parametrize("name", CONTAINERS)
def test_an_edit_of_a_corrupt_file_is_packed_or_refused(name):
    random = Random(name)
    packed = 0
    for _ in range(30 if name == "iso" else 150):
        data = corrupt(CONTAINERS[name], random)
        if faults(data) or not (files := entries(data)):
            continue
        path = random.choice(sorted(files))
        with refusing(PackError):
            packed += edited(data, {path: payload(random.choice([len(files[path]), 96]), random)}) != data
    assert packed


class Counting(Source):
    def __init__(self, data):
        super().__init__()
        self.data, self.count = data, 0

    def read(self, offset, size):
        self.count += size
        return self.data[offset : offset + size]


@pytest.mark.parametrize("name", [name for name in CONTAINERS if not name.startswith(("actor", "rarc in"))])
def test_listing_reads_only_tables(name):
    data = specimens.containers(scale=100)[name]
    source = Counting(data)
    listed = [
        node.data.size
        for _, node in Tree(views=name == "bank").walk(
            Folder("", 0, {"f": opened(Blob(source, 0, len(data)))})
        )
    ]
    assert len(listed) > 2
    if name == "item table":  # its entries are smaller than the head that is read of each
        assert source.count < 2 * len(data)
    else:
        assert source.count < (64_000 if name == "iso" else 3000) < sum(listed)


@pytest.mark.parametrize("name", CONTAINERS)
def test_unchanged_entries_give_the_same_bytes(name):
    data = CONTAINERS[name]
    assert edited(data, entries(data)) == data
    # The overlay drops such edits before any format sees them, so the format is asked directly too.
    container = opened(data).identity.format
    if name == "bank":
        container = container.views(Context("file"))[0].container
    files = [item for item in by_path(container.entries(Context())).values() if not isinstance(item, Branch)]
    assert files
    for some in [files, *([file] for file in files)]:
        packed = container.repack({file.slot: Blob.of(file.data.read()) for file in some}, Context())
        assert packed.data.read() == container.data.read(), [file.name for file in some]


def test_every_format_that_saves_views_is_under_their_laws():
    kinds = {
        type(node.source.identity.format).__name__
        for name in WITH_VIEWS
        for node in savable_views(EVERYTHING[name]).values()
    }
    pictures, tables = (
        "Tim Bti MenuPicture J3d",
        "Records ActorTable ItemTable Dialogue EventSequence Enemies Objects Areas Doors Messages",
    )
    assert kinds >= {*pictures.split(), *tables.split(), "Model", "Collision", "Adx", "Banner", "Executable"}
    assert "Animation" in kinds


@pytest.mark.parametrize("name", WITH_VIEWS)
def test_unchanged_views_give_the_same_bytes(name):
    data = EVERYTHING[name]
    for path, node in savable_views(data).items():
        shown = node.data.read()
        packed = node.view.apply(Blob.of(shown))  # directly, as the overlay may see that there is no need
        assert (packed.data.read(), list(packed.warnings)) == (node.source.data.read(), []), path
        assert edited(data, {path: shown}) == data, path


@pytest.mark.parametrize("name", WITH_VIEWS)
def test_a_corrupt_view_is_saved_or_refused(name):
    random, views, refused = Random(name), list(savable_views(EVERYTHING[name]).values()), 0
    for _ in range(40):
        node, packed = random.choice(views), None
        with suppress(PackError):
            packed = node.view.apply(Blob.of(corrupt(node.data.read(), random)))
        if packed:
            assert node.source.holding(packed.data, 0).identity.format
        refused += not packed
    assert refused


def replacement(name, path, old, random):
    """Of any size that the format can hold."""
    if path.startswith("sys/") or path in ("header.bin", "ACFN.bin", "ACNA.bin"):
        return None
    if name in ("item table", "actor table"):
        return payload(len(old), random)
    if name == "stage":
        return payload(RECORD_SIZES[path[:4].encode()] * random.randrange(6), random)
    sizes = [len(old) + 1, 4, 31, 64, 2048, random.randrange(4, 9000)]
    return payload(
        max(4, random.choice(sizes)) * (random.random() < 0.9 or name.startswith(("event", "bank"))), random
    )


@pytest.mark.parametrize("name", CONTAINERS)
def test_replaced_entries_change_and_no_others_do(name):
    random = Random(name)
    for _ in range(12):
        data = CONTAINERS[name]
        for _ in range(4):  # each round edits the last one's result
            before = entries(data)
            chosen = random.sample(sorted(before), random.randint(1, 2))
            changes = {
                path: new
                for path in chosen
                if (new := replacement(name, path, before[path], random)) is not None
            }
            if not any((before | changes).values()):
                continue
            data = edited(data, changes)
            after = entries(data)
            assert after.keys() == before.keys()
            assert faults(data) == {}
            for path in before.keys() - changes.keys() - {"sys/fst.bin"}:
                # Filling an empty slot after an unpadded last entry has to align it.
                may_pad = name == "dat, unpadded" and not all(map(before.get, changes))
                assert is_padded(after[path], before[path]) if may_pad else after[path] == before[path]
            for path, new in changes.items():
                assert after[path] == new if name.startswith(STORES_SIZES) else is_padded(after[path], new)


def test_containers_nest_in_each_other():
    inner = ps2.effect_list(b"EMD\0", [ps2.efm(payload(16), payload(16), CONTAINERS["emm"])])
    data = ps2.afs(
        [cube.rarc({"e": cube.compressed(ps2.event([payload(16)], {}, ps2.dat([("eff", inner)])))})]
    )
    path = "0000.bin/e/001_misc.dat/000.eff/000.efm/002.emm/000.mot"
    before, after = contents(data), contents(edited(data, {path: payload(4096, Random(2))}))
    assert is_padded(after[path], payload(4096, Random(2)))
    assert after == before | {path: after[path]}
