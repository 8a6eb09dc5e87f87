"""Bounds on an animation that is shown or saved as a .glb."""

MAX_FRAMES = 8192
MAX_SAMPLES = 1 << 20  # joints times frames, or times the moments at which an action has keys
MAX_NODES = 1 << 15
MAX_DEPTH = 1024  # nodes above a joint
