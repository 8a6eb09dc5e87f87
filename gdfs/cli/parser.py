"""The command line's grammar."""

import argparse
from argparse import ArgumentParser
from pathlib import Path
from typing import NoReturn

from gdfs import __version__

_SOURCE = "a disc image, a container, or a folder of game files"
_PATH = "may run through containers: game.iso/_DATA.AFS/pl/pl00.dat/001.md"


def build_parser() -> ArgumentParser:
    parser = ArgumentParser(
        prog="gdfs", description="God Hand and Wind Waker discs, as folders you can edit."
    )
    parser.add_argument("--version", action=_Version, nargs=0, help="show the version and the FUSE binding")
    commands = parser.add_subparsers(metavar="COMMAND", required=True)

    def command(name: str, handler: str, summary: str, **positionals: str) -> ArgumentParser:
        sub = commands.add_parser(name, help=summary, description=f"{summary[0].upper()}{summary[1:]}.")
        sub.set_defaults(handler=handler)
        for argument, explanation in positionals.items():
            sub.add_argument(argument, metavar=argument.upper(), help=explanation)
        return sub

    sub = command(
        "mount", "mounting.mount", "show a source as folders", source=_SOURCE, mountpoint="made if missing"
    )
    _mod_options(sub, has_default=False)
    sub.add_argument("--writable", action="store_true", help="save edits to a mod folder that gdfs chooses")
    sub.add_argument("-f", "--foreground", action="store_true", help="stay until Ctrl-C, and log here too")
    sub.add_argument(
        "-o", dest="options", action="append", default=[], help="FUSE options, such as allow_other"
    )
    sub.add_argument("--list-raw", action="store_true", help="list the root's .raw, for file choosers")
    _tree_options(sub)
    command(
        "unmount", "mounting.unmount", "end a mount, or clear a dead one", mountpoint="where it is mounted"
    )

    sub = command("ls", "browsing.ls", "list a folder or a container")
    sub.add_argument("path", metavar="PATH", nargs="?", default=".", help=_PATH)
    sub.add_argument("-l", dest="long", action="store_true", help="with kinds, sizes and times")
    sub.add_argument("-R", dest="recursive", action="store_true", help="all the way down")
    _tree_options(sub)
    _json_option(sub)
    _reading_options(sub)
    sub = command("cat", "browsing.cat", "write entries to standard output")
    sub.add_argument("paths", metavar="PATH", nargs="+", help=_PATH)
    sub.add_argument(
        "--as-packed", action="store_true", help="a view worked out again from what the game will get"
    )
    _reading_options(sub)
    sub = command(
        "extract", "browsing.extract", "copy what a mount would show", source=_SOURCE, out="a folder"
    )
    sub.add_argument("--views", action="store_true", help="with the PNG, CSV and other views")
    sub.add_argument("--overwrite", "--force", action="store_true", help="replace files that are in OUT")
    _closed_option(sub)
    _reading_options(sub, has_force=False)
    _json_option(
        sub := command("info", "browsing.info", "say what a file is, and where its bytes are", path=_PATH)
    )
    _reading_options(sub)
    _json_option(sub := command("check", "browsing.check", "look for damage everywhere", source=_SOURCE))
    _reading_options(sub)
    sub = command(
        "where", "browsing.where", "name the deepest entry that holds a byte", image="a disc or container"
    )
    sub.add_argument("offset", metavar="OFFSET", type=_offset, help="in decimal, or hex after 0x")

    sub = command("status", "modding.status", "list a mod's edits, and what went wrong", source=_SOURCE)
    _mod_options(sub)
    _json_option(sub)
    sub = command(
        "revert", "editing.revert", "undo the edits at or under a path", source=_SOURCE, path="in the mount"
    )
    _mod_options(sub)
    _mod_options(
        command("build", "modding.build", "write the modded game", source=_SOURCE, out="an image or folder")
    )
    _mod_options(
        command(
            "patch", "modding.patch", "write the mod as a patch", source="an image", out="an .xdelta file"
        )
    )
    file = "its new bytes; - for standard input"
    _mod_options(
        command(
            "put",
            "editing.put",
            "save a file over an entry or a view",
            source=_SOURCE,
            path="in the mount",
            file=file,
        )
    )
    _mod_options(
        command(
            "add",
            "editing.add",
            "add an entry, and any folders on the way",
            source=_SOURCE,
            path="in the mount",
            file=file,
        )
    )
    _mod_options(
        command("rm", "editing.rm", "delete an entry or a folder", source=_SOURCE, path="in the mount")
    )
    _mod_options(
        command(
            "mv",
            "editing.mv",
            "rename or move within one container",
            source=_SOURCE,
            old="in the mount",
            new="its new path",
        )
    )
    sub = command(
        "commit",
        "editing.commit",
        "make real the new, removed and renamed names that a mount shows",
        source=_SOURCE,
    )
    sub.add_argument("paths", metavar="PATH", nargs="*", help="default: all but editors' litter")
    _mod_options(sub)
    command("demo", "demo.demo", "write an invented sample game", dir="made if missing")
    return parser


def _mod_options(parser: ArgumentParser, has_default: bool = True, has_force: bool = True) -> None:
    explanation = "a mod folder; of several, later ones win and the last takes the writes"
    if has_default:
        explanation += " (default: the one that --writable uses)"
    parser.add_argument(
        "--mod", dest="mods", metavar="DIR", type=Path, action="append", default=[], help=explanation
    )
    parser.add_argument(
        "--merge", action="store_true", help="combine the mods' edits of one table, row by row"
    )
    flags = ["--force"] if has_force else ["--force-mod"]  # to `extract`, --force is --overwrite
    parser.add_argument(
        *flags, dest="force", action="store_true", help="apply a mod made for another release of the game"
    )


def _reading_options(parser: ArgumentParser, has_force: bool = True) -> None:
    _mod_options(parser, has_default=False, has_force=has_force)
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


class _Version(argparse.Action):
    def __call__(self, parser: ArgumentParser, *_: object, **__: object) -> NoReturn:
        from gdfs.core.errors import GdfsError
        from gdfs.mount import binding

        try:
            mounts = str(binding.load())
        except GdfsError as error:
            mounts = f"cannot mount: {error}"
        print(f"gdfs {__version__} ({mounts})")
        parser.exit()
