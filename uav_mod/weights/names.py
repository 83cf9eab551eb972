"""The entries of a weights folder that only some folders have."""

LARGE_SCOUT = "scout_large"
"""It takes the scout's place where the flow is RAFT."""
SCORE, LARGE_SCORE = "track_score", "track_score_large"
VERSION_1_SCORE = "track_score_version_1"
"""In the bundled folder: fitted to the networks that came in format version 1."""
