"""Executables laid out by hand."""

from random import Random
from struct import pack

from gdfs.demo.gamecube_packers import dol
from gdfs.demo.ps2_packers import elf

# The US release's instructions at 0x30D798. The words that are not known stand as NOPs.
ALLOCATIONS = pack("<10I", 0x3C04001E, 0x26314200, 0x34846800, 0x24050040, 0, 0, 0, 0x3C040001, 0, 0x34849800)
ALLOCATIONS_AT = 0x120
CODE, DATA = 0x80003100, 0x80400000


def rel(code, data):
    relocations = bytes.fromhex("0000ca0100000000 0004060200000008 0000cb0000000000")
    table = pack(">8I", 0, 0, 0x6C | 1, len(code), 0x6C + len(code), len(data), 0, 0x40)
    imports_at = 0x6C + len(code) + len(data)
    header = pack(">I8x9I28x", 7, 4, 0x4C, 0, 0, 3, 0x40, imports_at + 8, imports_at, 8)
    return header + table + code + data + pack(">2I", 7, imports_at + 8) + relocations


def documents():
    noise = Random(3).randbytes
    return {
        "DOL": dol({0: (CODE, noise(64)), 7: (DATA, noise(32))}),
        "REL": rel(noise(32), noise(16)),
        "ELF": elf(noise(32) + ALLOCATIONS + noise(24)),
    }
