"""The manual's plug-in, on a file that another tool wrote."""

import json

from tests.plugins import install_the_manuals, look_in, re4_dat
from tests.support import SHARED, files_in, gdfs

SAMPLE = SHARED / "samples/god-hand-assets/re4_style.dat"


def test_it_opens_and_saves_the_sample(tmp_path, monkeypatch):
    look_in(monkeypatch, install_the_manuals(tmp_path / "project", tmp_path / "site"))
    expected = json.loads(SAMPLE.with_name("re4_style.dat.expected.json").read_text())["entries"]
    first, second = entries = [(entry["tag"].encode(), entry["text"].encode()) for entry in expected]
    assert re4_dat(*entries) == SAMPLE.read_bytes()
    gdfs("extract", SAMPLE, tmp_path / "out")
    assert files_in(tmp_path / "out") == {"000.bin": first[1], "001.tpl": second[1]}

    gdfs("put", SAMPLE, "000.bin", "-", "--mod", tmp_path / "mod", input="seventeen letters")
    gdfs("build", SAMPLE, tmp_path / "new.dat", "--mod", tmp_path / "mod")
    assert (tmp_path / "new.dat").read_bytes() == re4_dat((b"BIN", b"seventeen letters" + bytes(15)), second)
