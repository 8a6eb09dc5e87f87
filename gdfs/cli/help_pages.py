"""Parsers whose help lists the commands under headings, and gives examples of each."""

from __future__ import annotations

from argparse import ArgumentParser, RawDescriptionHelpFormatter
from collections.abc import Sequence
from typing import Any


class Command(ArgumentParser):
    """One command's parser. Its help ends with examples."""

    examples: Sequence[str] = ()

    def format_help(self) -> str:
        lines = (f"  {self.prog} {example}\n" for example in self.examples)
        return f"{super().format_help()}\nexample{'s' * (len(self.examples) > 1)}:\n{''.join(lines)}"


class _LeftOut(Command):
    """Stands in for a command that was not typed. Making every parser takes longer than starting Python."""

    def __init__(self) -> None:
        pass

    def add_argument(self, *_: Any, **__: Any) -> Any:
        pass

    def set_defaults(self, **_: Any) -> None:
        pass


class Program(ArgumentParser):
    """The parser of the whole command line. Given `only`, it leaves out every command of another name."""

    def __init__(self, prog: str, description: str, only: str | None = None) -> None:
        super().__init__(prog, description=description, formatter_class=RawDescriptionHelpFormatter)
        self.commands: dict[str, Command] = {}
        self._subcommands = self.add_subparsers(
            prog=prog, metavar="COMMAND", required=True, parser_class=Command
        )
        self._listing: list[str] = []
        self._only = only

    def heading(self, title: str) -> None:
        """Start the group of the help in which the next commands are listed."""
        self._listing += ["", f"{title}:"]

    def command(self, handler: str, summary: str, *examples: str, **positionals: str) -> Command:
        """Add a command. `handler` is `module.function` in this package, and the function gives its name."""
        name = handler.partition(".")[2].rstrip("_")
        if self._only not in (None, name):
            return _LeftOut()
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
        import textwrap

        more = f"""
            options:
              -h, --help  show this, or after a COMMAND its options and examples
              --version   show the version of {self.prog}, the FUSE binding and any plug-ins
        """
        return "\n".join([self.format_usage(), self.description or "", *self._listing, textwrap.dedent(more)])
