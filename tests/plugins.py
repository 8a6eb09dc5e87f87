"""Plug-ins for the tests, installed in a folder of their own."""

import os
import re
import sys
from itertools import accumulate
from struct import pack

from tests.support import PROJECT, run, write_files

PAGE = dict(re.findall(r"(?ms)^```(\w+)\n(.*?)^```", (PROJECT / "docs/plugins.md").read_text("utf-8")))

# A file whose text is a view. Each process that imports it, or encodes a view, leaves a mark in MARKS.
SHOUT = """
import os
from gdfs.plugin import Blob, Format, Packed, View

def mark(what):
    with open(os.environ["MARKS"], "a") as marks:
        print(what, os.getpid(), file=marks)

mark("imported")

class Kind(Format):
    label, magic = "shout", (b"SHT\\0",)

    def views(self, context):
        return [View(f"{context.name}.txt", lambda: self.data.slice(4), self.save)]

    def save(self, saved):
        mark("encoded")
        return Packed(Blob.of(b"SHT\\0" + saved.read().upper()))
"""


def install(site, name, source, entry="kind", version="1.0"):
    """Lay out a module whose format is `Kind`, as pip would."""
    write_files(
        site,
        {
            f"{name}.py": source.encode(),
            f"{name}.dist-info/METADATA": f"Name: {name}\nVersion: {version}\n".encode(),
            f"{name}.dist-info/entry_points.txt": f"[gdfs.formats]\n{entry} = {name}:Kind\n".encode(),
        },
    )


def install_the_manuals(project, site):
    """Have setuptools build the page's two files, which takes no network."""
    write_files(project, {"gdfs_re4.py": PAGE["python"].encode(), "pyproject.toml": PAGE["toml"].encode()})
    site.mkdir(exist_ok=True)
    steps = "egg_info", "--egg-base", site, "build_py", "--build-lib", site
    run(sys.executable, "-c", "import setuptools; setuptools.setup()", *steps, cwd=project)
    return site


def look_in(monkeypatch, *sites):
    monkeypatch.setenv("PYTHONPATH", os.pathsep.join(map(str, [PROJECT, *sites])))


def re4_dat(*entries):
    """Each entry is its tag and its bytes."""
    tags, parts = zip(*entries, strict=True)
    first = -(-(16 + 8 * len(parts)) // 16) * 16
    starts = accumulate(map(len, parts[:-1]), initial=first)
    header = pack(f"<I12x{len(parts)}I", len(parts), *starts) + b"".join(tag.ljust(4, b"\0") for tag in tags)
    return header.ljust(first, b"\0") + b"".join(parts)
