"""All that gdfs knows of games: bytes to entries and views, and back. Start from `base`."""
