"""Samples: from the simulator, and from unlabelled footage."""
