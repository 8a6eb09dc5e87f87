"""The models of the God Hand disc: a little fighter, a robot to fight, and a yard to do it in."""
