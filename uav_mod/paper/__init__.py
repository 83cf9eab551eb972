"""The published method, whole: its network, inference, losses and recipe."""
