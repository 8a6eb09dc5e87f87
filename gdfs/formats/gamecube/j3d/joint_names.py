"""The names under which a model's joints are shown. It needs no NumPy."""

from gdfs.core.names import printable
from gdfs.formats.gamecube.j3d.sections import Sections

NAMES_AT = 0x14  # in JNT1
_LONGEST = 48  # in bytes; Blender keeps 63, and some are needed for endings


def joint_names(sections: Sections) -> list[str]:
    """Return the names by JNT1's index. A saved file is matched by them, so they are distinct and short."""
    found: dict[str, str] = {}
    for index, stored in enumerate(sections["JNT1"].names(NAMES_AT)):
        name = printable(stored).encode()[:_LONGEST].decode(errors="ignore").strip() or numbered(index)
        while name.lower() in found:
            name = f"{name}{index:02}"
        found[name.lower()] = name
    return list(found.values())


def numbered(index: int) -> str:
    """Return the name of a joint that has none."""
    return f"bone{index:02}"
