"""The commands, options, JSON keys and Python names that the manual of 0.2.0 shows."""

import json
import re

import pytest

import gdfs
from gdfs.cli import main
from tests.released import unpack_mod

WITH_MODS = "--mod --force --merge"
READING = f"{WITH_MODS} --source"
OPTIONS = {
    "mount": f"{WITH_MODS} --writable --foreground -o --no-views --closed --list-raw",
    "ls": f"{READING} -l -R --no-views --closed --json",
    "cat": f"{READING} --as-packed",
    "extract": "--mod --merge --source --views --overwrite --closed",
    "info": f"{READING} --json",
    "check": f"{READING} --json",
    "status": f"{WITH_MODS} --json",
    "diff": f"{WITH_MODS} --json",
    "import": f"{WITH_MODS} --complete",
    **dict.fromkeys(
        ["put", "add", "rm", "mv", "commit", "revert", "build", "zip", "patch", "run"], WITH_MODS
    ),
    **dict.fromkeys(["unmount", "where", "demo", "completion"], ""),
}
OF_A_PATH = """
    name stem suffix parent relative_to exists is_dir is_file stat iterdir glob rglob open read_bytes
    read_text write_bytes write_text unlink rename mkdir rmdir batch build close
"""
MODEL = "_DATA.AFS/pl/pl00.dat/001.md"


@pytest.fixture
def disc(tmp_path):
    return unpack_mod("GodHand.iso", tmp_path)[0]


@pytest.mark.parametrize("command", OPTIONS)
def test_a_command_has_its_options(command, capsys):
    with pytest.raises(SystemExit):
        main([command, "--help"])
    offered = re.findall(r"(?<![\w-])--?[A-Za-z][\w-]*", capsys.readouterr().out)
    assert {"--help", *OPTIONS[command].split()} <= set(offered)


def test_the_keys_of_json(disc, capsys):
    def printed(*arguments):
        main([*map(str, arguments), "--json"])
        return json.loads(capsys.readouterr().out)

    mod = disc.with_name("GodHand-mod")
    assert printed("ls", disc)[0].keys() >= {"path", "name", "type", "size", "mtime"}
    assert printed("info", disc / MODEL).keys() >= {"path", "type", "size", "format", "offset", "host_file"}
    assert printed("status", disc, "--mod", mod).keys() >= {
        "errors",
        "edits",
        "clashes",
        "warnings",
        "refused",
    }
    changes = {line["path"]: line["change"] for line in printed("diff", disc, "--mod", mod)}
    assert changes[MODEL] == "changed"
    disc.write_bytes(disc.read_bytes()[:-90_000])
    assert printed("check", disc)[0].keys() >= {"path", "cause"}


def test_the_python_names(disc, tmp_path):
    assert {"GamePath", "GdfsError", "GdfsWarning", "Stat", "__version__", "open"} <= set(gdfs.__all__)
    options = {"writable": True, "views": False, "closed": ["*.afs"], "force": True, "merge": True}
    with gdfs.open(disc, mods=[tmp_path / "mod"], **options) as top:
        assert isinstance(top, gdfs.GamePath)
        assert [name for name in OF_A_PATH.split() if not hasattr(top, name)] == []
        stat = (top / "SYSTEM.CNF").stat()
        assert isinstance(stat, gdfs.Stat) and stat.st_size == 57 and stat.st_mtime_ns > stat.st_mtime > 0
