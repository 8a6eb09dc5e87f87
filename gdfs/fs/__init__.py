"""The rules of a filesystem over a game: what each name shows, and when a write is a save. No FUSE here."""
