"""Skeletal animation: from a saved .glb to a pose for each frame, and from poses to tracks of few keys."""
