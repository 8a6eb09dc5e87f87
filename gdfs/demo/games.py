"""What `gdfs demo` writes: two invented discs with the real games' layout, and some loose files."""

from gdfs.demo.god_hand import archives, god_hand_disc
from gdfs.demo.wind_waker import drops, pots, wind_waker_disc


def demo_files() -> dict[str, bytes]:
    dats = "pl/pl00.dat", "st1/r100.dat", "ev/ev00.dat"  # one of each type
    return {
        "GodHand.iso": god_hand_disc(),
        "WindWaker.iso": wind_waker_disc(),
        **{f"loose/{path.partition('/')[2]}": archives()[path] for path in dats},
        "loose/ActorDat.bin": drops(),
        "loose/ItemTable.bin": pots(),
    }
