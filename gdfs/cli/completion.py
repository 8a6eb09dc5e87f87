"""`gdfs completion`."""

from argparse import Namespace

import shtab

from gdfs.cli.parser import build_parser

_NOT_PATHS = "offset", "options", "closed"


def completion(arguments: Namespace) -> None:
    program = build_parser()
    for command in program.commands.values():
        for action in command._actions:
            if action.nargs != 0 and not action.choices and action.dest not in _NOT_PATHS:
                vars(action)["complete"] = shtab.FILE
    print(shtab.complete(program, arguments.shell))
