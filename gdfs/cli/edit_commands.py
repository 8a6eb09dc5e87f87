"""The commands that change a mod, with or without a mount beside them."""

import os
import stat
import sys
from argparse import Namespace
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from gdfs.cli.arguments import game_of, path_in
from gdfs.cli.output import say, warn
from gdfs.core.blob import Blob
from gdfs.core.errors import GdfsError
from gdfs.core.hostfile import HostFile
from gdfs.core.names import Parts
from gdfs.edit.transaction import Transaction
from gdfs.jobs.commit import commit as commit_pending
from gdfs.jobs.lines import first_few, without_repeats
from gdfs.jobs.litter import is_file_managers
from gdfs.jobs.status import refuse_unfit


@contextmanager
def editing(
    arguments: Namespace, may_create: bool = True
) -> Iterator[tuple[Transaction, Callable[[str], Parts]]]:
    """Yield a transaction, and a function from a path as typed to one in the game. Then report on it."""
    with game_of(arguments, writable=True, may_create=may_create) as game:
        if not (is_revert := arguments.handler.endswith("revert")):  # which can mend an unfit mod
            refuse_unfit(game.snapshot, is_writable=True)
        with game.edit() as change:
            yield change, lambda given: path_in(game, given)
        for source, target in change.set_aside:
            verb = "reverted" if is_revert else "set aside"
            say(f"{verb} {'/'.join(source)}; the edit is kept at {game.last_mod.disk.path(target)}")
    for line in without_repeats(change.warnings):
        warn(line)


def put(arguments: Namespace) -> None:
    content = _content(arguments.file)
    with editing(arguments) as (change, path_of):
        if not change.is_slot(path := path_of(arguments.path)):
            raise GdfsError(f"{'/'.join(path)}: the game has no such entry; gdfs add makes one")
        change.save(path, content, may_add=False)


def add(arguments: Namespace) -> None:
    content = _content(arguments.file)
    with editing(arguments) as (change, path_of):
        change.make_folders((path := path_of(arguments.path))[:-1])
        change.add(path, change.file_for(content))


def rm(arguments: Namespace) -> None:
    with editing(arguments) as (change, path_of):
        change.delete(path_of(arguments.path))


def mv(arguments: Namespace) -> None:
    with editing(arguments) as (change, path_of):
        old, new = path_of(arguments.old), path_of(arguments.new)
        if change.is_plain_folder(new) and [name.lower() for name in new] != [name.lower() for name in old]:
            new = *new, *old[-1:]
        change.make_folders(new[:-1])
        change.move(old, new)


def commit(arguments: Namespace) -> None:
    with editing(arguments, may_create=False) as (change, path_of):
        done, left_out = commit_pending(change, [path_of(path) for path in arguments.paths])
    for line in done or ["Nothing to commit."]:
        say(line)
    if litter := ["/".join(path) for path in left_out if not is_file_managers(path[-1])]:
        warn(f"left out as backups or litter: {first_few(litter)}; name one to commit it")


def revert(arguments: Namespace) -> None:
    with editing(arguments, may_create=False) as (change, path_of):
        change.revert(path_of(arguments.path))
    if not change.set_aside:
        say(f"reverted {arguments.path}")


def _content(name: str) -> Blob:
    if name == "-":
        return Blob.of(sys.stdin.buffer.read())
    with open(name, "rb") as file:
        status = os.fstat(file.fileno())
        return (
            HostFile(name, status).data
            if stat.S_ISREG(status.st_mode) and status.st_size
            else Blob.of(file.read())
        )
