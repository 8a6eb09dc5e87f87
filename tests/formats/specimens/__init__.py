"""A sound file of each format, for the laws and as seeds for the fuzzer."""

import io
import pkgutil
from importlib import import_module
from random import Random
from struct import pack

from crunch64 import yay0

from gdfs.demo import gamecube_packers as cube
from gdfs.demo import ps2_packers as ps2
from gdfs.formats.gamecube.bti import ENCODINGS
from gdfs.formats.layout import little_words

_random = Random(1)


def payload(size, random=_random):
    """Bytes that are of no format, and do not end in what could pass for padding."""
    start = b"mtb3\xff\xff"  # a motion's magic keeps other formats away, and no motion has so many frames
    return (start + bytes(random.choices(range(1, 256), k=min(size, 1000))) * (size // 1000 + 1))[:size]


def iso(files):
    out = io.BytesIO()
    ps2.write_iso(out, files)
    return out.getvalue()


def wiki_map(entries, counts_from_table):
    first = 32 + (0 if counts_from_table else 64)
    header = little_words([7, 32, 36, 40, 64]).ljust(64, b"\0")
    table = little_words([2, first, first + len(entries[0])]) + b"SCR\0TM3\0"
    return header + table.ljust(32, b"\0") + b"".join(entries)


def wiki_event(entries):
    a, b, c, _ = map(len, entries)
    words = [0, 32, 40, 48, 64, 64 + a, 0, 64 + a + b, 64, 0]
    return little_words(words) + b"el00\0\0\0\0" + little_words([64 + a + b + c, 0, 0, 0]) + b"".join(entries)


def noisy(blank, header_size, random=_random):
    return blank[:header_size] + random.randbytes(len(blank) - header_size)


def containers(scale=1):
    """`scale` makes the entries larger, and leaves the tables as they are."""

    def part(size):
        return payload(size * scale)

    def tree():
        return {"a": {"x.bin": part(50), "deep": {"y.bin": part(64)}}, "empty": b"", "z.bin": part(333)}

    picture = noisy(ps2.blank_tim(16 * scale, 16, 8, is_swizzled=True), 64)
    return {
        "dat": ps2.dat([("md", part(100)), None, ("mot", part(64)), ("seq", part(7)), None]),
        "dat, unpadded": ps2.dat(
            [("md", part(101)), ("txe", b""), ("mot", part(33)), ("seq", part(7))], multiple=1
        ),
        "dat, unsorted": little_words([3, 32 + 48 * scale, 32, 32 + 16 * scale])
        + b"MD\0\0MOT\0SEQ\0\0\0\0\0"
        + part(16)
        + part(32)
        + part(16),
        "map, from the table": wiki_map([part(64), part(96)], True),
        "map, from the start": wiki_map([part(64), part(96)], False),
        "event": ps2.event(
            [part(40), part(16)], {"pl00": [(part(33), part(9)), (part(20), part(8))]}, part(48)
        ),
        "event, as the wiki has it": wiki_event([part(32), part(16), part(48), part(16)]),
        "emd": ps2.effect_list(b"EMD\0", [part(40), None, part(16)]),
        "efm": ps2.efm(part(40), part(32), None),
        "emm": ps2.effect_list(b"EMM\0", [part(20), part(16)]),
        "bank": ps2.bank({"one": picture, "eightchr": picture, "three": picture}),
        "afs": ps2.afs([part(3000), b"", None, part(2048), part(5)]),
        "afs, named": ps2.afs([part(3000), b"", part(5)], [b"a.adx", b"b.adx", b"c.adx"]),
        "iso": iso({"A.BIN": part(3000), "DIR/B.BIN": part(2048), "DIR/EMPTY": b"", "Z.BIN": part(5)}),
        "gamecube disc": cube.disc(tree()),
        "rarc": cube.rarc(tree()),
        "rarc in yaz0": cube.compressed(cube.rarc(tree())),
        "rarc in yay0": yay0.compress(cube.rarc(tree())),
        "yaz0 in rarc": cube.rarc({"a.bin": cube.compressed(part(500)), "b.bin": part(40)}),
        "stage": cube.stage(
            {"ACTR": [payload(32)] * 2 * scale, "SCLS": [payload(12)] * scale, "SCOB": [payload(36)] * scale}
        ),
        "actor table": cube.actor_table([("Bk", payload(26)), ("mo2", payload(26))]),
        "item table": pack(">10sH4x", b"ITEM_TABLE", 3 * scale) + part(48) + b"trailer",
    }


def documents():
    """Files that have views: the pictures here, and the `documents` of each module beside this one."""
    found = pictures()
    for module in pkgutil.iter_modules(__path__):
        found |= import_module(f"{__name__}.{module.name}").documents()
    return found


def pictures():
    tims = {
        f"{magic.decode()}, {bits} bits{', swizzled' * is_swizzled}": noisy(
            ps2.blank_tim(side, side, bits, is_swizzled=is_swizzled, magic=magic), 64
        )
        for magic, bits, is_swizzled, side in [
            *((b"TIM2", bits, False, 32) for bits in (4, 8, 16, 24, 32)),
            (b"TIM3", 4, False, 32),
            (b"TIM3", 4, True, 128),
            (b"TIM3", 8, True, 32),
        ]
    }
    btis = {f"BTI, {kind.name}": noisy(cube.blank_bti(20, 13, kind.name), 32) for kind in ENCODINGS.values()}
    return tims | btis | {"BTI, with mipmaps": noisy(cube.blank_bti(32, 16, "RGB565", levels=3), 32)}
