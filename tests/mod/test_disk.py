"""Several moves in a mod folder happen together, wherever the process dies."""

import os

import pytest

from gdfs.mod.disk import SET_ASIDE, WORK, Disk
from tests.support import files_in, write_files

BEFORE = {"a.dat": b"old", "b.dat/000.md": b"inner"}
AFTER = {"a.dat": b"new", "b.dat": b"whole"}


class Killed(BaseException):
    pass


@pytest.mark.parametrize("renames_survived", range(6))
def test_moves_are_all_or_nothing(tmp_path, monkeypatch, renames_survived):
    write_files(tmp_path, BEFORE | {"/".join((*WORK, name)): data for name, data in AFTER.items()})
    moves = [(path, (*SET_ASIDE, *path)) for path in [("a.dat",), ("b.dat", "000.md")]]
    moves += [((*WORK, name), (name,)) for name in AFTER]
    real, done = os.replace, []

    def replace(source, target):
        if renames_survived:
            done.append(real(source, target))
        if len(done) == renames_survived:
            raise Killed

    with monkeypatch.context() as patch, pytest.raises(Killed):
        patch.setattr(os, "replace", replace)
        Disk(tmp_path).move_together(moves)
    with Disk(tmp_path).locked():
        assert files_in(tmp_path) == (AFTER if renames_survived else BEFORE)
        assert files_in(tmp_path.joinpath(*SET_ASIDE)) == (BEFORE if renames_survived else {})
