"""Mounting a large mod for the second time."""

from contextlib import suppress

from tests import support
from tests.overlay.test_recall import NEW, OLD, OTHER, archive, large_mod, raw
from tests.support import eventually, write_files


def test_a_mount_shows_each_kind_of_change_to_what_it_recalled(mount, tmp_path):
    game = write_files(tmp_path / "game", {"a.afs": archive(OLD)}) / "a.afs"
    mod = large_mod(game, tmp_path / "large")
    point, changes = mount(game, "--mod", mod), {}

    def is_current():
        with suppress(OSError):
            shown = {(dat, 0): (point / f"{dat:04}.bin/000.txt").read_bytes() for dat, _ in changes}
            return shown == changes and raw(point) == archive(NEW, changes)

    assert (point / ".raw/a.afs").stat().st_size == len(archive(NEW))
    (mod / "0001.bin/000.txt").write_bytes(changes.setdefault((1, 0), OTHER * 40))  # in a DAT not yet packed
    eventually(is_current)
    assert (point / "0002.bin/000.txt").read_bytes() == NEW
    (point / "0002.bin/000.txt").write_bytes(changes.setdefault((2, 0), OTHER * 50))
    assert is_current()
    assert (point / "0003.bin/000.txt").read_bytes() == NEW
    support.gdfs("revert", point, "0003.bin/000.txt")
    changes[3, 0] = OLD
    assert is_current()
