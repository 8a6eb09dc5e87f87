"""`gdfs demo`."""

import os.path
from argparse import Namespace
from pathlib import Path

from gdfs.cli.output import say
from gdfs.core.blob import Blob
from gdfs.core.export import create_file
from gdfs.demo.games import demo_files


def demo(arguments: Namespace) -> None:
    for name, data in demo_files().items():
        path = Path(arguments.dir, name)
        if os.path.lexists(path):  # it could be a real disc
            say(f"kept {path}, which is there already")
        else:
            path.parent.mkdir(parents=True, exist_ok=True)
            create_file(str(path), Blob.of(data))
            say(f"wrote {path}")
