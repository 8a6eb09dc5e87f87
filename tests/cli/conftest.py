import json
from typing import NamedTuple

import pytest

from gdfs.cli import main


class Result(NamedTuple):
    status: int
    out: str
    err: str


class Cli:
    """The commands, in this process."""

    def __init__(self, capsys):
        self._capsys = capsys

    def __call__(self, *arguments, status=0):
        result = Result(main([str(argument) for argument in arguments]), *self._capsys.readouterr())
        assert status in (None, result.status), result
        return result

    def refusal(self, *arguments):
        said = self(*arguments, status=1).err
        assert said.count("\n") == 1, said
        return said

    def diff(self, *arguments):
        result = self("diff", "--json", *arguments, status=None)
        found = {line["path"]: line["change"] for line in json.loads(result.out)}
        assert result.status == bool(found)
        return found


@pytest.fixture
def cli(capsys):
    return Cli(capsys)


@pytest.fixture
def mod(tmp_path):
    return tmp_path / "mod"
