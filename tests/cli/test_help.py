import re
import shlex
import sys
from importlib import import_module

import pytest

from gdfs.cli.parser import build_parser
from tests.support import run

COMMANDS = build_parser().commands


def test_the_help_lists_each_command_under_a_heading():
    groups = dict(re.findall(r"(?m)^(\w.*):\n((?:  \w.*\n)+)", build_parser().format_help()))
    listed = [line.split()[0] for lines in groups.values() for line in lines.splitlines()]
    assert listed == list(COMMANDS) and len(groups) > 3


@pytest.mark.parametrize("name", COMMANDS)
def test_each_command_has_examples_that_parse(name):
    examples = re.findall(r"(?m)^  gdfs ([^>\n]*)", COMMANDS[name].format_help().partition("\nexample")[2])
    assert examples
    for example in examples:
        module, function = build_parser().parse_args(shlex.split(example)).handler.split(".")
        assert example.startswith(name) and callable(getattr(import_module(f"gdfs.cli.{module}"), function))


@pytest.mark.parametrize("own", ["game --mod a", "--mod a game"])
def test_all_after_two_dashes_is_the_other_programs(own):
    arguments = build_parser().parse_args(f"run {own} -- play --mod b -- -h".split())
    assert (arguments.source, arguments.command) == ("game", ["play", "--mod", "b", "--", "-h"])
    assert list(map(str, arguments.mods)) == ["a"]


@pytest.mark.parametrize("shell", ["bash", "zsh", "tcsh"])
def test_completion_knows_each_command(cli, shell):
    script = cli("completion", shell).out
    assert all(name in script for name in COMMANDS) and "complete" in script


def test_starting_imports_nothing_that_few_commands_need():
    script = "import sys, gdfs.cli; gdfs.cli.build_parser(); print(*sys.modules)"
    assert not {"shtab", "zipfile", "gdfs.game"} & set(run(sys.executable, "-c", script).stdout.split())
