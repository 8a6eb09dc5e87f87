"""What `gdfs mount` says on standard error."""

from tests.support import PLAYER, gdfs, write_files

MODEL = f"{PLAYER}/001.md"


def test_it_says_where_the_modded_image_is(mount, god_hand, mod):
    point = mount.new_point()
    result = gdfs("mount", god_hand, point, "--mod", mod)
    assert (result.stdout, result.stderr) == ("", f"gdfs: the modded image is {point}/.raw/GodHand.iso\n")


def test_it_warns_of_clashes_pending_names_and_edits_that_fail(mount, god_hand, mod, tmp_path):
    base = write_files(tmp_path / "base", {MODEL: b"base"})
    top = mount(god_hand, "--mod", write_files(mod, {MODEL: b"mine"}))
    (top / "NEW.TXT").write_bytes(b"new")
    (top / PLAYER / "003.mot").unlink()
    (top / "SYSTEM.CNF").rename(top / "OTHER.CNF")
    mount.unmount(top)
    write_files(mod, {f"{PLAYER}/000.tm3.d/000_bricks.png": b"bad"})
    said = gdfs("mount", god_hand, top, "--mod", base, "--mod", mod).stderr
    for warning in [
        f"{MODEL} in {base} loses to {MODEL} in {mod}",
        "created in a mount, but not packed: NEW.TXT",
        f"removed in a mount, but still packed: {PLAYER}/003.mot",
        "renamed in a mount, but packed as before: SYSTEM.CNF -> OTHER.CNF",
        "000_bricks.png: it is not a readable PNG",
    ]:
        assert warning in said
    assert (top / MODEL).read_bytes() == b"mine"
