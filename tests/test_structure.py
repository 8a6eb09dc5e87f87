"""What holds of the source as a whole. The layers are in setup.cfg, for `lint-imports`."""

import ast
import re
import sys
from configparser import ConfigParser
from graphlib import TopologicalSorter

import grimp
import pytest

from gdfs.formats import built_in, registry
from gdfs.formats.images import compressed
from tests.support import PROJECT

GAMES = r"god.?hand|wind.?waker|gamecube|playstation|\bps2\b|\bwii\b|pl00"
FORMATS = r"\b(afs|rarc|ya[yz]0|tim[23]|tm[23]|bti|adx|afc|bmg|j3d|bdl|dz[brs]|fst|dat|rvz|chd)\b"
FORMATS_MAGIC = [magic for kind in registry.formats() for magic in kind.magic]
MAGIC = {
    text
    for magic in [
        *FORMATS_MAGIC,
        *built_in.COMPRESSED,
        *compressed.LABELS,
    ]
    if len(text := magic.decode("latin-1").strip("\0\1")) > 2 and text.isalnum()
}
# A mod's own records are JSON too, so that suffix counts only after another, as in `004.seq.json`.
SUFFIXES = r"\.(png|csv|wav|glb)\b|\.\w+\.json\b|table\.json|\.d(/|$)"


@pytest.fixture(scope="module")
def imports():
    """By module. Late imports count, and so do those under TYPE_CHECKING."""
    graph = grimp.build_graph("gdfs", include_external_packages=True, cache_dir=None)
    return {module: graph.find_modules_directly_imported_by(module) for module in graph.modules}


def sources(*but):
    paths = (path.relative_to(PROJECT) for path in (PROJECT / "gdfs").rglob("*.py"))
    found = {
        path.as_posix(): (PROJECT / path).read_text("utf-8") for path in paths if path.parts[1] not in but
    }
    assert "gdfs/game.py" in found
    return found


def literals(source):
    constants = (node.value for node in ast.walk(ast.parse(source)) if isinstance(node, ast.Constant))
    return [c.decode("latin-1") if type(c) is bytes else c for c in constants if type(c) in (str, bytes)]


def mentions(pattern, texts_of, *but):
    return [
        f"{path}: {match[0]}"
        for path, source in sources(*but).items()
        for text in texts_of(source)
        for match in re.finditer(pattern, text)
    ]


def test_no_imports_go_in_a_circle(imports):
    assert "gdfs.game" in imports["gdfs.api.opened"]  # which is a late one
    TopologicalSorter(imports).prepare()


def test_only_the_formats_and_the_demo_name_a_game_or_its_formats():
    assert mentions(f"(?i){GAMES}|{FORMATS}", str.splitlines, "formats", "demo") == []


def test_only_the_formats_and_the_demo_name_a_magic():
    assert {"AFS", "Yaz0", "MComprHD"} <= MAGIC
    assert mentions(rf"\b({'|'.join(MAGIC)})\b", literals, "formats", "demo") == []


def test_only_they_and_media_name_a_views_suffix():
    assert mentions(SUFFIXES, literals, "formats", "demo", "media") == []


def test_the_dependencies_are_what_is_imported(imports):
    config = ConfigParser()
    config.read(PROJECT / "setup.cfg")
    declared = re.findall(r"(?m)^[\w.]+", config["options"]["install_requires"].lower())
    # The two bindings are imported by name, and zstd comes with Python from 3.14.
    imported = {name for name in imports if not name.startswith("gdfs")} | {"fuse", "mfusepy"}
    imported -= {*sys.stdlib_module_names, "compression"}
    packages = {"PIL": "pillow", "fuse": "fusepy", "backports": "backports.zstd"}
    assert {packages.get(name, name) for name in imported} == set(declared)


def test_it_is_written_in_python_3_10():
    newer = r"\b(tomllib|StrEnum|ExceptionGroup|file_digest|add_note|batched|datetime\.UTC)\b"
    newer += r"|from typing import .*\b(Self|Never|assert_never|NotRequired|override)\b"
    assert mentions(newer, str.splitlines) == []
    for path, source in sources().items():
        ast.parse(source, path, feature_version=(3, 10))
