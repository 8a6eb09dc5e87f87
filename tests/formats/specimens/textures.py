"""Pictures laid out by hand."""

from random import Random
from struct import pack

from gdfs.demo.gamecube_packers import banner


def tim(bits, width, height, pixels, palette=b"", storage=0):
    header = b"TIM3\4" + bytes([storage]) + b"\1\0" + bytes(8)
    header += pack("<3I2H", 48 + len(pixels) + len(palette), len(palette), len(pixels), 48, len(palette) // 4)
    kinds = bytes([0, 1, 3 if palette else 0, {16: 1, 24: 2, 32: 3, 4: 4, 8: 5}[bits]])
    return header + kinds + pack("<2H2Q8x", width, height, 0, 0x260) + pixels + palette


def several(*pictures, count=None):
    """One TIM2 with the pictures of several."""
    return pack("<4sBxH8x", b"TIM2", 4, count or len(pictures)) + b"".join(one[16:] for one in pictures)


def t32(pixels, palette):
    header = pack("<I2H2I", 1, 64, len(pixels) // 256, 128, len(pixels) + 256).ljust(224, b"\0")
    commands = b"\x5a" * 240 + bytes.fromhex("40 80 00 00 00 00 00 08") + bytes(8)
    return header + pixels + commands + palette + b"\xa5" * 32


def documents():
    noise = Random(32).randbytes
    indexed = tim(4, 8, 8, noise(32), noise(64))
    return {
        "TIM2, several": several(indexed, tim(32, 4, 4, noise(64)), tim(8, 8, 8, noise(64), noise(1024))),
        "TIM2, palette of no size": indexed[:20] + bytes(4) + indexed[24:],
        "T32": t32(noise(2 * 8192), noise(1024)),
        "BNR1": banner([b"Isle", b"Nobody", b"The Isle", b"Nobody at all", b"One\nTwo"], pixels=noise(6144)),
        "BNR2": banner(*[[b"\xc4rmel", b"", b"=1+1", b" 12", b"\x81"]] * 6),
    }
