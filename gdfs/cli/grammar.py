"""What argparse lacks: commands in groups, each with examples."""

from __future__ import annotations

import textwrap
from argparse import ArgumentParser, Namespace, RawDescriptionHelpFormatter
from collections.abc import Sequence
from typing import Any


class Command(ArgumentParser):
    examples: Sequence[str] = ()
    takes_a_command = False  # after `--`

    def format_help(self) -> str:
        lines = (f"  {self.prog} {example}\n" for example in self.examples)
        return f"{super().format_help()}\nexample{'s' * (len(self.examples) > 1)}:\n{''.join(lines)}"

    def parse_known_args(self, args: Any = None, namespace: Any = None) -> tuple[Any, list[str]]:
        """By itself, argparse may take a `--` out of the other program's arguments."""
        arguments: Namespace
        arguments, rest = super().parse_known_args(args, namespace)
        if self.takes_a_command and "--" in args and args[args.index("--") + 1] == arguments.command[0]:
            arguments.command = args[args.index("--") + 1 :]
        return arguments, rest


class Program(ArgumentParser):
    def __init__(self, prog: str, description: str) -> None:
        super().__init__(prog, description=description, formatter_class=RawDescriptionHelpFormatter)
        self.commands: dict[str, Command] = {}
        self._subcommands = self.add_subparsers(
            prog=prog, metavar="COMMAND", required=True, parser_class=Command
        )
        self._listing: list[str] = []

    def heading(self, title: str) -> None:
        """Of the commands that are added next."""
        self._listing += ["", f"{title}:"]

    def command(self, handler: str, summary: str, *examples: str, **positionals: str) -> Command:
        """`handler` is `module.function` in this package, and the function's name is the command's."""
        name = handler.partition(".")[2].rstrip("_")
        description = f"{summary[0].upper()}{summary[1:]}."
        command = self.commands[name] = self._subcommands.add_parser(
            name, help=summary, description=description
        )
        command.examples = examples
        command.set_defaults(handler=handler)
        for argument, explanation in positionals.items():
            command.add_argument(argument, metavar=argument.upper(), help=explanation)
        self._listing.append(f"  {name:<12}{summary}")
        return command

    def format_help(self) -> str:
        more = f"""
            options:
              -h, --help  show this, or after a COMMAND its options and examples
              --version   show the version of {self.prog}, and the FUSE binding
        """
        return "\n".join([self.format_usage(), self.description or "", *self._listing, textwrap.dedent(more)])
