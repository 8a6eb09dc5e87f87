"""A source as a tree of nodes, each worked out when it is first used."""
