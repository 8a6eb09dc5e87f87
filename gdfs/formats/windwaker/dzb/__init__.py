"""The parts of a DZB, and its trip to and from a .glb."""
