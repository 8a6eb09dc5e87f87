"""The names that modders use for enemies. Most of the common enemies have none."""

_BY_FAMILY = {
    0x13: "guitarist",
    0x1F: "ninja",
    0x56: "Azel",
    0x60: "Elvis as a demon",
    0x64: "Shannon as a demon",
    0x65: "demon boss",
    0x6A: "Angra",
    0x75: "Dr. Ion",
    0x79: "gorilla",
    0x7E: "Double God Hand",
    0xA5: "casino person",
}
_BY_MEMBER = {
    (family, member): name
    for family, members, name in [
        (0x03, (0x50, 0x51), "Elvis"),
        (0x04, (0x14, 0x15), "Gold or Silver"),
        (0x06, (0x08, 0x0B, 0x1C), "Bruce or Conchita or Felix"),
        (0x52, (0x52,), "Shannon"),
        (0x70, (0x70, 0x74), "ranger squad"),
        (0x76, (0x76,), "Dr. Ion in the desert"),
        (0x78, (0x78,), "gorilla"),
    ]
    for member in members
}


def enemy_name(family: int, member: int) -> str:
    """Return the enemy's name, or an empty string if none is known."""
    return _BY_MEMBER.get((family, member)) or _BY_FAMILY.get(family, "")
