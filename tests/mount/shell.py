"""The one runner of the manual's shell examples. Whatever they do, it ends them in time and unmounts."""

import os
import re
import shlex
from functools import cache
from pathlib import Path

import pytest

from gdfs.core.mount_table import mounts
from gdfs.demo.games import demo_files
from tests.support import GDFS, PROJECT, gdfs, run, write_files

TIMEOUT = 240  # in seconds, which Blender needs on a busy machine
_HEADING_OR_BLOCK = re.compile(r"(?ms)^#+ (?P<heading>[^\n]*)|^```(?P<language>\w*)\n(?P<text>.*?)^```")
# With this, `gdfs diff` does not stop a script by finding a difference.
_PROGRAM = f'#!/bin/sh\n{shlex.join(GDFS)} "$@" || [ "$1" = diff ]\n'

_demo_files = cache(demo_files)


def examples(page, language="sh"):
    """Return a page's blocks, joined under each heading that has any."""
    found, heading = {}, None
    for match in _HEADING_OR_BLOCK.finditer((PROJECT / page).read_text("utf-8")):
        heading = match["heading"] or heading
        if match["language"] == language:
            found[heading] = found.get(heading, "") + match["text"]
    return found


class Shell:
    """A user's terminal. The manual has them write the demo to `demo`, and mount it at `mnt`."""

    def __init__(self, home, tools, mount):
        self.home, self._tools, self._mount = home, tools, mount
        self.demo = home / "gdfs-demo"
        self.mnt = self.demo / "mnt"
        self.install("gdfs", _PROGRAM)

    def install(self, name, script):
        (self._tools / name).write_text(script)
        (self._tools / name).chmod(0o755)

    def write_demo(self, own_files=()):
        return write_files(self.demo, _demo_files() | dict(own_files))

    def mount(self, disc):
        """Mount one of the demo's discs, as the examples on most pages expect."""
        return self._mount(self.demo / disc, "--mod", self.demo / "my-mod", at=self.mnt)

    def follow(self, page, *headings):
        """Run the examples under some of a page's headings, and return all that they print."""
        blocks = examples(page)
        return self.run("".join(blocks[heading] for heading in headings))

    def run(self, script, folder=None, timeout=TIMEOUT):
        """Run a script in the demo's folder, or else at home. The system's `/mnt` is moved to there too."""
        script = re.sub(r"(?<= )/mnt/", f"{self.home}/system-mnt/", script).replace("sudo ", "")
        environment = {
            "PATH": f"{self._tools}:{os.environ['PATH']}",
            "HOME": str(self.home),
            "TMPDIR": str(self.home),
            "USER": str(os.getuid()),
        }
        try:
            result = run(
                *("timeout", "--kill-after=5", str(timeout), "bash", "-euo", "pipefail", "-c", script),
                cwd=folder or (self.demo if self.demo.exists() else self.home),
                env=os.environ | environment,
                timeout=timeout + 10,
            )
        finally:
            self._mount.used.update(self.mounted())
        assert "Traceback" not in result.stderr
        return result.stdout + result.stderr

    def mounted(self):
        return [Path(point) for point in mounts() if Path(point).is_relative_to(self.home)]

    def built(self, disc, *mods):
        """Return a disc of the demo with some mods, which must not break the game."""
        options = (f"--mod={mod}" for mod in mods or ["my-mod"])
        gdfs("build", disc, self.home / "built.iso", *options, cwd=self.demo)
        return (self.home / "built.iso").read_bytes()


@pytest.fixture
def shell(mount, tmp_path, tmp_path_factory):
    return Shell(tmp_path, tmp_path_factory.mktemp("bin"), mount)
