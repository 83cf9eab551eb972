"""For pictures that may be grey or BGR."""

import cv2
import numpy as np


def grey(image: np.ndarray) -> np.ndarray:
    return cv2.cvtColor(image, cv2.COLOR_BGR2GRAY) if image.ndim == 3 else image
