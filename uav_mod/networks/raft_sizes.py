"""The sizes that bound RAFT's correlations on whole frames, in cells of its features. This needs no torch."""

BLOCK_CELLS = 16
WINDOW_CELLS = 56
"""20 cells on each side of a block: 16 for a flow of 128 px, and 4 for the look-up's radius."""
