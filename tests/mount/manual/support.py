"""Where things are on the demo's discs, and what a recipe has changed on one."""

from tests.support import contents

GOD_HAND, WIND_WAKER = "GodHand.iso", "WindWaker.iso"
ENEMY, YARD, MUSIC = "_DATA.AFS/em/em00.dat", "_DATA.AFS/st1/r100.dat", "_DATA.AFS/bgm/bgm00.afs"
LINK, ISLAND = "files/res/Object/Link.arc/bdl/cl.bdl", "files/res/Stage/sea/Room1.arc"
DIALOGUE, MENU = "files/res/Msg/bmgres.arc/zel_00.bmg", "files/res/Msg/menures.arc/timg"

_TABLES_OF_PLACES = {"GODHAND.FST", "sys/fst.bin", "sys/boot.bin"}


def changes(old, new):
    """Return the entries of a disc that are new or different, by path."""
    old, new = contents(old), contents(new)
    return {
        path: data for path, data in new.items() if data != old.get(path) and path not in _TABLES_OF_PLACES
    }
