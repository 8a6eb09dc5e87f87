"""Archives and patches in which mods are passed around, and which only other programs open."""

import re

from gdfs.core.blob import Blob
from gdfs.core.errors import GdfsError

_UNPACK = "unpack it with 7-Zip, and give the folder"
_APPLY = "apply it to a copy of the file that it is for with {}, and give the result to gdfs import"

# Each pattern is of a file's first and last eight bytes.
_KINDS = {
    rb"7z\xbc\xaf\x27\x1c": ("a 7z archive", _UNPACK),
    rb"Rar!\x1a\x07": ("a RAR archive", _UNPACK),
    rb"BPS1": ("a BPS patch", _APPLY.format("Flips (Floating IPS)")),
    rb"UPS1": ("a UPS patch", _APPLY.format("Flips (Floating IPS)")),
    rb"PATCH.*EOF(...)?\Z": ("an IPS patch", _APPLY.format("Flips (Floating IPS)")),
    rb"PPF[123]0": ("a PPF patch", _APPLY.format("PPF-O-Matic")),
}


def refuse(name: str, data: Blob) -> None:
    """Raise an error that names the format and its program, if the file is of one of these kinds."""
    ends = data.read(0, 8) + data.read(max(8, data.size - 8))
    for pattern, (kind, advice) in _KINDS.items():
        if re.match(pattern, ends, re.DOTALL):
            raise GdfsError(f"{name}: it is {kind}, which gdfs does not open; {advice}")
