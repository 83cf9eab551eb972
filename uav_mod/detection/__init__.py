"""From aligned frames to objects: propose, refine, decode."""
