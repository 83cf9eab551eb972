"""The parts of the training loop, which know no network."""
