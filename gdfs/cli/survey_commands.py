"""The commands that answer questions about one file: info and where."""

from argparse import Namespace
from pathlib import Path

from gdfs.cli.arguments import behind_a_mount
from gdfs.cli.output import say, say_json
from gdfs.jobs import survey
from gdfs.tree.location import locate
from gdfs.tree.lookup import Tree


def info(arguments: Namespace) -> None:
    with behind_a_mount(arguments.path, arguments) as (location, root, path, node, _):
        facts = {"path": arguments.path, **survey.facts(node)}
        if node.is_folder:  # only a container has limits, and the rules are slow to import
            from gdfs.formats import rules
            from gdfs.jobs.game_files import NodeFile

            facts |= rules.limits(NodeFile.at(root, path))
        if location.source.image and location.is_on_the_host and Path(arguments.path).exists():
            facts["stored_as"] = location.source.image.label
    if arguments.json:
        say_json(facts)
        return
    for key, value in facts.items():
        if key == "offset" and isinstance(value, int):
            say(f"offset: {value} ({value:#x})")
        elif value is not None or key == "format":
            say(f"{key.replace('_', ' ')}: {'none' if value is None else value}")


def where(arguments: Namespace) -> None:
    say("/".join(survey.holder(locate(arguments.image, Tree()), arguments.offset)))
