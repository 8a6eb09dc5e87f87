"""The demo's files, and what a version 1 mod builds."""

import json

from tests.released import hashes, pinned
from tests.support import gdfs, run, write_files

CMPR_PICTURE = "sea.bti.png"  # 0.1.0 mixed its colours 2:1, and the console mixes them 5:3
FOLLOW_THE_LAYOUT = "GODHAND.FST", "sys/fst.bin", "sys/boot.bin", ".raw/_DATA.AFS", ".iso"


def differences(found, pins, but=()):
    """What is missing from `found`, or has other bytes without leave."""
    return [
        path
        for path, digest in pins.items()
        if path not in found or (found[path] != digest and not path.endswith(but))
    ]


def state_of(folder):
    return {
        path: (path.read_bytes(), path.stat().st_mtime_ns) for path in folder.rglob("*") if path.is_file()
    }


def test_the_demo_still_has_its_files(tmp_path):
    """It may gain more, which moves the others; and pycdlib writes the time in an ISO."""
    gdfs("demo", tmp_path)
    assert differences(hashes(tmp_path), pinned("demo"), but=(CMPR_PICTURE, *FOLLOW_THE_LAYOUT)) == []


def test_the_released_discs_read_as_they_did(modded, tmp_path):
    disc, _ = modded
    pins = {path: digest for path, digest in pinned("demo").items() if path.startswith(disc.name)}
    assert len(pins) > 50
    alone = write_files(tmp_path / "alone", {disc.name: disc.read_bytes()})
    assert differences(hashes(alone), pins, but=CMPR_PICTURE) == []


def test_a_mod_builds_what_it_did(modded, tmp_path):
    disc, mod = modded
    gdfs("build", disc, tmp_path / "built.iso", "--mod", mod)
    found, pins = hashes(tmp_path / "built.iso", views=False), pinned("built", disc.name)
    assert differences(found, pins, but="sys/fst.bin") == []  # a file that grows may find a better place
    assert found.keys() == pins.keys()


def test_a_mod_has_the_status_that_it_had(modded):
    disc, mod = modded
    text = gdfs("status", "--json", disc, "--mod", mod).stdout
    text = text.replace("\\\\", "/").replace(f"{disc.parent.as_posix()}/", "")  # JSON doubles Windows' slash
    found, pins = json.loads(text), pinned("status", disc.name)
    assert {key: found[key] for key in pins} == pins


def test_reading_a_mod_leaves_it_untouched(modded, tmp_path):
    disc, mod = modded
    before = state_of(mod)
    gdfs("status", disc, "--mod", mod)
    gdfs("build", disc, tmp_path / "built.iso", "--mod", mod)
    gdfs("patch", disc, tmp_path / "mod.xdelta", "--mod", mod)
    assert state_of(mod) == before
    run("xdelta3", "-d", "-s", disc, tmp_path / "mod.xdelta", tmp_path / "patched.iso")
    assert (tmp_path / "patched.iso").read_bytes() == (tmp_path / "built.iso").read_bytes()


def test_a_mount_shows_a_mod_and_changes_no_file_of_it(modded, mount, tmp_path):
    disc, mod = modded
    gdfs("build", disc, tmp_path / "built.iso", "--mod", mod)
    before = state_of(mod)
    top = mount(disc, "--mod", mod)
    assert (top / ".raw" / disc.name).read_bytes() == (tmp_path / "built.iso").read_bytes()
    status = pinned("status", disc.name)
    for path in status["edits"]:
        if path.endswith((".png", ".csv", ".json")):
            assert (top / path).read_bytes() == (mod / path).read_bytes()
    assert not any((top / path).exists() for path in status["removed"])
    assert all((top / path).read_bytes() == b"never packed\n" for path in status["scratch"])
    mount.unmount(top)
    after = state_of(mod)
    assert [path for path in before if after.get(path) != before[path] and path.suffix != ".lock"] == []
    assert all(path.is_relative_to(mod / ".gdfs/local") for path in after.keys() - before.keys())


def test_a_mod_under_another_is_left_untouched(disc, old_mod, mount, tmp_path):
    before = state_of(old_mod)
    top = mount(disc, "--mod", old_mod, "--mod", tmp_path / "later")
    (top / "SYSTEM.CNF").write_bytes(b"later")
    assert (top / "_DATA.AFS/pl/pl00.dat/007.mot").read_bytes().startswith(b"mtb3past the end")
    mount.unmount(top)
    assert state_of(old_mod) == before
