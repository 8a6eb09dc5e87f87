"""Making ISOs with genisoimage, changing them, and asking other programs what they hold."""

import io
import re
from binascii import crc_hqx
from collections import defaultdict
from functools import cache
from itertools import count
from pathlib import Path
from struct import pack, unpack_from
from tempfile import TemporaryDirectory

from pycdlib import PyCdlib

from gdfs.core.blob import Blob
from gdfs.formats.base import NEW, Branch, Context, Entry
from gdfs.formats.ps2.iso import Iso
from tests.formats import specimens
from tests.formats.specimens import payload
from tests.support import files_in, run, write_files

SECTOR = 2048
FILES = {
    "SYSTEM.CNF": b"BOOT2\r\n",
    "SLUS_215.03": payload(5000),
    "EMPTY": b"",
    "MODULES/A.IRX": payload(2048),
    "MODULES/DEEP/B.IRX": payload(70_000),
    "ZLAST.BIN": payload(100),
}
FLAVOURS = {
    "plain": [],
    "udf": ["-udf"],
    "joliet": ["-J"],
    "rock ridge": ["-R"],
    "joliet and udf": ["-J", "-udf"],
    "all": ["-udf", "-J", "-R"],
    "demo": None,
}
_ROW = re.compile(r"(?m)^(.)\S+ +\d+ +\d+ +\d+ +(\d+) .*?\[ *(\d+) +(?:\w\w\] |FFFF) (.*) $")


def make(options, files=FILES, prepare=lambda top: None):
    with TemporaryDirectory() as top:
        prepare(write_files(Path(top), files))
        charset = "default" if "-iso-level" in options else "utf-8"
        return run(
            "genisoimage", "-quiet", "-input-charset", charset, *options, top, text=False, errors=None
        ).stdout


@cache
def disc(flavour):
    return specimens.iso(FILES) if flavour == "demo" else make(FLAVOURS[flavour])


def both(number):
    return pack("<I", number) + pack(">I", number)


def record_at(image, identifier):
    """The first directory record with that name."""
    return image.index(bytes([1, 0, 0, 1, len(identifier)]) + identifier) - 28


def patched(image, at, new):
    return image[:at] + new + image[at + len(new) :]


def sealed(descriptor):
    """A UDF descriptor with its CRC and its checksum."""
    descriptor = patched(descriptor, 8, pack("<HH", crc_hqx(descriptor[16:], 0), len(descriptor) - 16))
    return patched(descriptor, 4, bytes([(sum(descriptor[:16]) - descriptor[4]) % 256]))


def opened(image):
    return Iso(image if isinstance(image, Blob) else Blob.of(image))


def items(image):
    """Each Entry and Branch, by its path."""

    def walk(listing, above):
        for item in listing:
            yield above + item.name, item
            if isinstance(item, Branch):
                yield from walk(item.children, f"{above}{item.name}/")

    return dict(walk(opened(image).entries(Context()), ""))


def files_of(image):
    return {path: item.data.read() for path, item in items(image).items() if isinstance(item, Entry)}


def folders_of(image):
    return {path for path, item in items(image).items() if isinstance(item, Branch)}


def starts(image):
    found = items(image).items()
    return {path: item.data.offset for path, item in found if isinstance(item, Entry) and item.data.size}


def repacked(image, changes):
    slots = {path.upper(): item.slot for path, item in items(image).items()}
    blobs = {
        slots[path.upper()]: new if isinstance(new, Blob) else Blob.of(new) for path, new in changes.items()
    }
    return opened(image).repack(blobs, Context())


def reshaped(image, add=(), delete=(), move=None):
    """A path to add that ends in / is a folder."""
    wanted = {}
    for path, item in items(image).items():
        if not any(f"{path}/".startswith(f"{gone}/") for gone in delete):
            olds = [old for old in move or () if f"{path}/".startswith(f"{old}/")]
            old = max(olds, key=len, default=None)
            wanted[move[old] + path[len(old) :] if old else path] = item
    for slot, path in zip(count(NEW), add):
        wanted[path.rstrip("/")] = (
            Branch(slot, "", []) if path.endswith("/") else Entry(slot, "", Blob.of(b""))
        )

    def listing(folder):
        inside = ((path, item._replace(name=path.rpartition("/")[2])) for path, item in wanted.items())
        return [
            item._replace(children=listing(path)) if isinstance(item, Branch) else item
            for path, item in inside
            if path.rpartition("/")[0] == folder
        ]

    return opened(image).reshape(listing(""), Context())


def check_everywhere(image, files, folders=(), udf_remark=""):
    """gdfs and five other programs find these files and folders, in each of the image's trees."""
    above = {str(folder) for path in (*files, *folders) for folder in Path(path).parents} - {"."}
    folders = above | set(folders)
    assert (files_of(image), folders_of(image)) == (files, folders)
    assert (opened(image).faults(Context()), opened(image).cautions(Context())) == ([], [])
    assert image[16 * SECTOR + 80 :][:8] == both(len(image) // SECTOR)
    reader = PyCdlib()
    reader.open_fp(io.BytesIO(image))  # which checks both byte orders, UDF's tags, and its last anchor
    with TemporaryDirectory() as name:
        top = Path(name)
        (path := top / "image.iso").write_bytes(image)
        run("xorriso", "-osirrox", "on", "-indev", path, "-extract", "/", top / "xorriso")
        run("chmod", "-R", "u+w", top / "xorriso")
        for kind in ["iso", "udf"][: 1 + reader.has_udf()]:
            said = run("7z", "x", f"-t{kind}", f"-o{top / kind}", path).stdout
            assert "WARNING" not in said, said
        for out in filter(Path.is_dir, top.iterdir()):
            assert files_in(out) == files, out.name
            found = {str(inner.relative_to(out)) for inner in out.rglob("*") if inner.is_dir()}
            assert found - {"rr_moved"} == folders, out.name
        for options in [[], ["-J"]][: 1 + reader.has_joliet()]:
            _check_tree(path, options, files)
        if reader.has_udf():
            _check_udf(path, reader, files, folders, udf_remark)


def _check_tree(path, options, files):
    """Names aside: each file's bytes, and where the path table and every "." and ".." lead."""
    image = path.read_bytes()
    listed = run("isoinfo", "-l", *options, "-i", path).stdout
    rows, found = {}, defaultdict(bytes)
    for folder, lines in re.findall(r"Directory listing of (.*)/\n((?:.+\n)+)", listed):
        for kind, size, sector, name in _ROW.findall(lines):
            rows[f"{folder}/{name}"] = kind, int(sector), int(size)
            if kind != "d" and int(size):  # in ISO 9660's tree, a name that repeats is a further extent
                found[folder, name, sector if options else 0] += image[int(sector) * SECTOR :][: int(size)]
    rows[""] = rows["/."]
    assert sorted(found.values()) == sorted(filter(None, files.values()))
    folders = {name: row for name, row in rows.items() if row[0] == "d" and not name.endswith(".")}
    for name, row in folders.items():
        assert (rows[f"{name}/."], rows[f"{name}/.."]) == (row, rows[name.rpartition("/")[0]])
    table = re.findall(r"(?m)^ *\d+: +(\d+) (\w+)", run("isoinfo", "-p", *options, "-i", path).stdout)
    parents = [int(parent) for parent, _ in table]
    sectors = [int(sector, 16) for _, sector in table]
    assert parents == sorted(parents)
    assert sorted(zip(sectors, (sectors[parent - 1] for parent in parents), strict=True)) == sorted(
        (row[1], rows[f"{name}/.."][1]) for name, row in folders.items()
    )


def _check_udf(path, reader, files, folders, remark):
    for name in filter(files.get, files):
        reader.get_file_from_iso_fp(out := io.BytesIO(), udf_path=f"/{name}")
        assert out.getvalue() == files[name]
    info = run("udfinfo", path)
    assert info.stderr in ("", remark), info.stderr
    facts = dict(line.split("=", 1) for line in info.stdout.splitlines())
    assert (int(facts["numfiles"]), int(facts["numdirs"])) == (len(files), len(folders) + 1)
    assert facts["integrity"] == "closed"
    first, length = map(int, re.search(r"start=(\d+), blocks=(\d+), type=PSPACE", info.stdout).groups())
    image = path.read_bytes()
    assert unpack_from("<I", _tagged(image, 64 * SECTOR), 84) == (length,)  # in the integrity descriptor
    assert image[34 * SECTOR + 188 :][:8] == image[50 * SECTOR + 188 :][:8]  # the partition's reserve copy
    ids = list(_udf_ids(image[first * SECTOR : (first + length) * SECTOR], 2, 2))
    assert len(set(ids)) == len(ids)
    assert max(ids) < unpack_from("<Q", image, 64 * SECTOR + 40)[0]


def _udf_ids(partition, block, parent):
    """The unique ids at and under an entry. It checks what the other readers let pass (ECMA-167, part 4)."""
    entry = _tagged(partition, block * SECTOR)
    links, size, unique_id, length, start = unpack_from("<H6xQ96xQ8xII", entry, 48)
    yield unique_id
    assert unpack_from("<H", entry, 10)[0] >= 160 + unpack_from("<I", entry, 172)[0]  # what its CRC covers
    assert not size or (length == size and start * SECTOR + size <= len(partition))
    at, folders = start * SECTOR, 0
    while entry[27] == 4 and at < start * SECTOR + size:
        flags, name_size, child = unpack_from("<BB4xI", _tagged(partition, at), 18)
        assert partition[child * SECTOR + 27] == (4 if flags & 2 else 5)
        if flags & 8:
            assert child == parent or (child == 2 and b"*pycdlib" in entry)  # which always names the root
        else:
            yield from _udf_ids(partition, child, block)
        folders += bool(flags & 2)
        at += (38 + name_size + 3) & ~3
    assert links == max(1, folders)


def _tagged(partition, at):
    descriptor = partition[at : at + SECTOR]
    crc, covered, block = unpack_from("<HHI", descriptor, 8)
    assert (crc, block) == (crc_hqx(descriptor[16 : 16 + covered], 0), at // SECTOR)
    assert descriptor[4] == (sum(descriptor[:16]) - descriptor[4]) % 256
    return descriptor
