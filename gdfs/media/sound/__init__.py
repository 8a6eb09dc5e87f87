"""Plain samples and their loop, to and from WAV; and the ADPCM that games store them in."""
