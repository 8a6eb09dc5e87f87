"""Executables laid out by hand."""

from random import Random
from struct import pack

# The US release's instructions at 0x30D798. The words that are not known stand as NOPs.
ALLOCATIONS = pack("<10I", 0x3C04001E, 0x26314200, 0x34846800, 0x24050040, 0, 0, 0, 0x3C040001, 0, 0x34849800)
ALLOCATIONS_AT = 0x120
CODE, DATA = 0x80003100, 0x80400000


def dol(sections, entry=CODE, bss=(0x80500000, 0x100)):
    """`sections` has an address and bytes for each slot in use, in the file's order."""
    tables, body = [[0] * 18 for _ in range(3)], b""
    for slot, (address, data) in sections.items():
        tables[0][slot], tables[1][slot], tables[2][slot] = 0x100 + len(body), address, len(data)
        body += data + bytes(-len(data) % 32)
    return pack(">57I28x", *(word for table in tables for word in table), *bss, entry) + body


def rel(code, data):
    relocations = bytes.fromhex("0000ca0100000000 0004060200000008 0000cb0000000000")
    table = pack(">8I", 0, 0, 0x6C | 1, len(code), 0x6C + len(code), len(data), 0, 0x40)
    imports_at = 0x6C + len(code) + len(data)
    header = pack(">I8x9I28x", 7, 4, 0x4C, 0, 0, 3, 0x40, imports_at + 8, imports_at, 8)
    return header + table + code + data + pack(">2I", 7, imports_at + 8) + relocations


def elf(code, address=0x100000):
    header = pack(
        "<4s3B9x2H5I6H", b"\x7fELF", 1, 1, 1, 2, 8, 1, address, 52, 0, 0x20924001, 52, 32, 1, 40, 0, 0
    )
    segment = pack("<8I", 1, 0x100, address, address, len(code), len(code), 7, 0x80)
    return (header + segment).ljust(0x100, b"\0") + code


def documents():
    noise = Random(3).randbytes
    return {
        "DOL": dol({0: (CODE, noise(64)), 7: (DATA, noise(32))}),
        "REL": rel(noise(32), noise(16)),
        "ELF": elf(noise(32) + ALLOCATIONS + noise(24)),
    }
