"""The Wind Waker (GameCube). Big-endian throughout."""
