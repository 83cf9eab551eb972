"""The few operations on many pixels, for OpenCV and for torch."""
