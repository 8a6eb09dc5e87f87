"""The game with edits applied: a pure function of a tree and a trie of edits. It touches no mod's files."""
