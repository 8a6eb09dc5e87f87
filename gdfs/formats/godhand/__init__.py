"""God Hand (PS2). Little-endian throughout."""
