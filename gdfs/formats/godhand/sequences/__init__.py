"""The parts of a SEQ: its lists of records as JSON, its speeds, and telling one move from another."""
