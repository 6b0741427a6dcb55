"""Heat over an image, for people to look at."""

from collections.abc import Iterable

import numpy as np
from PIL import Image, ImageDraw

from .._utils.pictures import as_picture
from .model import Defect

# In thresholds: the heat at which the tint is clear, yellow and red. Then its colours and opacity.
TINT_STOPS = (0.5, 1.0, 1.5)
TINTS = ((240, 228, 66, 0), (240, 190, 40, 110), (220, 30, 30, 150))
BOX_COLOUR = "#00d0ff"
_N_SHADES = 256


def tint_table() -> np.ndarray:
    """RGBA shades, for heats spaced evenly from 0 to the last stop."""
    heats = np.linspace(0, TINT_STOPS[-1], _N_SHADES)
    return np.array(
        [np.interp(heats, TINT_STOPS, band) for band in np.transpose(TINTS)], np.uint8
    ).T


def heat_overlay(
    image: np.ndarray, heat: np.ndarray, threshold: float, defects: Iterable[Defect]
) -> np.ndarray:
    """The image, tinted where it is unusual, with a box around each defect."""
    shades = np.minimum(heat * np.float32(_N_SHADES / (TINT_STOPS[-1] * threshold)), _N_SHADES - 1)
    tint = Image.fromarray(tint_table()[shades.astype(np.uint8)])
    picture = Image.fromarray(as_picture(image))
    picture.paste(tint, mask=tint)
    pen, width = ImageDraw.Draw(picture), 1 + min(heat.shape) // 200
    for top, left, bottom, right, *_ in defects:
        corners = left - width, top - width, right + width - 1, bottom + width - 1
        pen.rectangle(corners, outline=BOX_COLOUR, width=width)
    return np.asarray(picture)
