"""The commands, with their arguments, options and examples."""

import argparse
from argparse import ArgumentParser, Namespace
from pathlib import Path
from typing import Any, NoReturn

from gdfs import __version__
from gdfs.cli.help_pages import Program

_SOURCE = "a disc image, a container, or a folder of game files"
_PATH = "may run through containers: game.iso/data/hero.arc/skin.tex"
_INSIDE = "in the mount"
_FILE = "its new bytes; - for standard input"


def build_parser(first_word: str | None = None) -> Program:
    """Return the parser. If the command line's first word is a command, it knows that one alone."""
    program = Program("gdfs", "Game discs, as folders you can edit.", only=first_word)
    program.add_argument("--version", action=_Version, nargs=0, help="show the version, binding and plug-ins")
    program.set_defaults(handles_signals=False)
    for add_commands in _mounting, _browsing, _editing, _playing, _sharing, _setting_up:
        add_commands(program)
    return program if program.commands else build_parser()


def _mounting(program: Program) -> None:
    program.heading("mount a game")
    sub = program.command(
        "mount.mount",
        "show a source as folders",
        "game.iso mnt",
        "game.iso mnt --mod their-mod.zip --mod my-mod",
        source=_SOURCE,
        mountpoint="made if missing",
    )
    _mod_options(sub, has_default=False)
    sub.set_defaults(handles_signals=True)
    sub.add_argument("--writable", action="store_true", help="save edits to a mod folder that gdfs chooses")
    sub.add_argument("-f", "--foreground", action="store_true", help="stay until Ctrl-C, and log here too")
    sub.add_argument(
        "-o", dest="options", action="append", default=[], help="FUSE options, such as allow_other"
    )
    sub.add_argument("--list-raw", action="store_true", help="list the root's .raw, for file choosers")
    _tree_options(sub)

    program.command(
        "mount.unmount", "end a mount, or clear a dead one", "mnt", mountpoint="where it is mounted"
    )


def _browsing(program: Program) -> None:
    program.heading("look inside, with no mount")
    sub = program.command("read_commands.ls", "list a folder or a container", "-l game.iso/data")
    sub.add_argument("path", metavar="PATH", nargs="?", default=".", help=_PATH)
    sub.add_argument("-l", dest="long", action="store_true", help="with kinds, sizes and times")
    sub.add_argument("-R", dest="recursive", action="store_true", help="all the way down")
    _tree_options(sub)
    _json_option(sub)
    _reading_options(sub)

    sub = program.command(
        "read_commands.cat", "write entries to standard output", "game.iso/data/hero.arc/skin.tex > skin.tex"
    )
    sub.add_argument("paths", metavar="PATH", nargs="+", help=_PATH)
    sub.add_argument(
        "--as-packed", action="store_true", help="a view worked out again from what the game will get"
    )
    _reading_options(sub)

    sub = program.command(
        "read_commands.extract",
        "copy what a mount would show",
        "game.iso out --views",
        source=_SOURCE,
        out="a folder",
    )
    sub.add_argument("--views", action="store_true", help="with the PNG, CSV and other views")
    sub.add_argument("--overwrite", action="store_true", help="replace files that are in OUT")
    _closed_option(sub)
    _reading_options(sub)

    sub = program.command(
        "survey_commands.info",
        "say what a file is, and where its bytes are",
        "game.iso/data/hero.arc",
        path=_PATH,
    )
    _json_option(sub)
    _reading_options(sub)

    sub = program.command(
        "report_commands.check", "look for damage, and for what breaks the game", "game.iso", source=_SOURCE
    )
    _json_option(sub)
    _reading_options(sub)

    sub = program.command(
        "survey_commands.where",
        "name the deepest entry that holds a byte",
        "game.iso 0x2440",
        image="a disc or container",
    )
    sub.add_argument("offset", metavar="OFFSET", type=_offset, help="in decimal, or hex after 0x")


def _editing(program: Program) -> None:
    program.heading("change a mod")

    def command(handler: str, summary: str, *examples: str, **positionals: str) -> ArgumentParser:
        sub = program.command(handler, summary, *examples, source=_SOURCE, **positionals)
        _mod_options(sub)
        return sub

    _json_option(
        command(
            "report_commands.status",
            "list what needs doing, and a mod's edits",
            "game.iso --mod my-mod",
            "mnt",
        )
    )
    command(
        "edit_commands.put",
        "save a file over an entry or a view",
        "game.iso data/hero.arc/skin.tex skin.tex --mod my-mod",
        path=_INSIDE,
        file=_FILE,
    )
    command(
        "edit_commands.add",
        "add an entry, and any folders on the way",
        "game.iso data/hero.arc/hat.tex hat.tex --mod my-mod",
        path=_INSIDE,
        file=_FILE,
    )
    command(
        "edit_commands.rm",
        "delete an entry or a folder",
        "game.iso data/hero.arc/hat.tex --mod my-mod",
        path=_INSIDE,
    )
    command(
        "edit_commands.mv",
        "rename or move within one container",
        "game.iso data/hero.arc data/rival.arc --mod my-mod",
        old=_INSIDE,
        new="its new path",
    )
    sub = command(
        "edit_commands.commit", "make real the new, removed and renamed names that a mount shows", "mnt"
    )
    sub.add_argument("paths", metavar="PATH", nargs="*", help="default: all but backups and other litter")
    command(
        "edit_commands.revert",
        "undo the edits at or under a path",
        "game.iso data --mod my-mod",
        path=_INSIDE,
    )


def _playing(program: Program) -> None:
    program.heading("play")
    sub = program.command(
        "run.run",
        "run an emulator on the modded game, with no copy of it",
        "game.iso --mod their-mod.zip --mod my-mod -- emulator --fullscreen",
        source=_SOURCE,
    )
    sub.add_argument(
        "command",
        metavar="COMMAND",
        nargs=argparse.PARSER,
        action=_OtherCommand,
        help="after --; the modded image's path is its last argument",
    )
    sub.set_defaults(handles_signals=True)
    _mod_options(sub)

    sub = program.command(
        "build_commands.build",
        "write the modded game",
        "game.iso modded.iso --mod my-mod",
        source=_SOURCE,
        out="an image or folder; its suffix may ask for a compressed image",
    )
    _mod_options(sub)


def _sharing(program: Program) -> None:
    program.heading("share mods, and adopt other people's")
    sub = program.command(
        "share_commands.diff",
        "name the deepest entries that differ, and exit with 1 if any do",
        "game.iso modded.iso",
        "game.iso --mod my-mod",
        source=_SOURCE,
    )
    sub.add_argument("new", metavar="NEW", nargs="?", help="another such (default: SOURCE with its mods)")
    _mod_options(sub)
    _json_option(sub)

    sub = program.command(
        "share_commands.import_",
        "turn a mod that was made some other way into edits",
        "game.iso modded.iso --mod their-mod",
        "game.iso out --complete --mod my-mod",
        source=_SOURCE,
        thing="a modded image, one file or container, a folder or zip of loose files, or an xdelta patch",
    )
    sub.add_argument(
        "--complete",
        action="store_true",
        help="the folder is whole: add its new files, and delete what it lacks",
    )
    _mod_options(sub)

    sub = program.command(
        "share_commands.zip_",
        "write the last mod as a zip, which --mod reads",
        "game.iso my-mod.zip --mod my-mod",
        source=_SOURCE,
        out="a .zip file",
    )
    _mod_options(sub)

    sub = program.command(
        "build_commands.patch",
        "write the mod as a patch",
        "game.iso my-mod.xdelta --mod my-mod",
        source="an image",
        out="an .xdelta file",
    )
    _mod_options(sub)


def _setting_up(program: Program) -> None:
    program.heading("get started")
    program.command("demo.demo", "write an invented sample game", "demo", dir="made if missing")
    sub = program.command(
        "completion.completion",
        "print a script with which a shell completes commands and options",
        "bash > ~/.local/share/bash-completion/completions/gdfs",
        "zsh > ~/.zfunc/_gdfs",
    )
    sub.add_argument("shell", metavar="SHELL", choices=["bash", "zsh", "tcsh"], help="bash, zsh or tcsh")


def _mod_options(parser: ArgumentParser, has_default: bool = True) -> None:
    explanation = "a mod folder or zip; of several, later ones win and the last takes the writes"
    if has_default:
        explanation += " (default: the one that --writable uses)"
    parser.add_argument(
        "--mod", dest="mods", metavar="DIR", type=Path, action="append", default=[], help=explanation
    )
    parser.add_argument(
        "--merge",
        action=argparse.BooleanOptionalAction,
        default=True,
        help="combine the mods' changes to one file; with --no-merge, the later mod's file wins whole",
    )
    parser.add_argument(
        "--force", action="store_true", help="apply a mod made for another release of the game"
    )
    parser.add_argument(
        "--allow-broken", action="store_true", help="only warn of changes that are known to break the game"
    )


def _reading_options(parser: ArgumentParser) -> None:
    _mod_options(parser, has_default=False)
    explanation = (
        "the folder that the mod is of (default: the host's file or folder that the path runs through)"
    )
    parser.add_argument("--source", dest="above", metavar="DIR", help=explanation)


def _tree_options(parser: ArgumentParser) -> None:
    parser.add_argument(
        "--no-views", dest="views", action="store_false", help="hide the PNG, CSV and other views"
    )
    _closed_option(parser)


def _closed_option(parser: ArgumentParser) -> None:
    explanation = "leave containers with a matching name or path as plain files"
    parser.add_argument("--closed", metavar="GLOB", action="append", default=[], help=explanation)


def _json_option(parser: ArgumentParser) -> None:
    parser.add_argument("--json", action="store_true", help="print JSON")


def _offset(text: str) -> int:
    try:
        return int(text, 16 if text.lower().startswith("0x") else 10)
    except ValueError:
        raise argparse.ArgumentTypeError(f"{text!r} is not a decimal number, or a hex one after 0x") from None


class _OtherCommand(argparse.Action):
    """Stores another program's command line as it was typed, without the `--` before it."""

    def __call__(
        self, parser: ArgumentParser, namespace: Namespace, values: Any, option_string: str | None = None
    ) -> None:
        namespace.command = values[1:] if values[0] == "--" else values


class _Version(argparse.Action):
    """Prints the version. It loads FUSE and every plug-in, to name those that work."""

    def __call__(self, parser: ArgumentParser, *_: object, **__: object) -> NoReturn:
        from gdfs.cli.output import say
        from gdfs.core.errors import GdfsError
        from gdfs.formats import plugins
        from gdfs.mount import binding

        try:
            mounts = str(binding.load())
        except GdfsError as error:
            mounts = f"cannot mount: {error}"
        print(f"gdfs {__version__} ({mounts})")
        for plugin in plugins.installed():
            if plugin.load():
                say(f"plug-in: {plugin}")
        parser.exit()
