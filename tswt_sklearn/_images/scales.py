"""Guards against pixels from 0 to 255 meeting pixels from 0 to 1, which would give wrong labels."""

import numpy as np

from .planes import Planes

Peaks = tuple[float, float]

_BYTE_PEAK = 32  # A peak above this is on the scale of 0 to 255, or a larger one.
_REMEDY = (
    "uint8 and uint16 are scaled to [0, 1], and other types are taken at face value: "
    "use one type throughout, or divide 0-to-255 floats by 255."
)


def scale_of(planes: Planes) -> str | None:
    """Which scale these images are surely on, if any."""
    return "scaled" if planes.unit < 1 else "large" if planes.peaks[1] > _BYTE_PEAK else None


def check_one_scale(examples: dict[str | None, str]) -> None:
    """`examples` names a training image for each result of `scale_of`."""
    if "scaled" in examples and "large" in examples:
        raise ValueError(
            f"The training images are on two scales. {examples['scaled']} is of an unsigned type. "
            f"{examples['large']} is not, and its like peak above {_BYTE_PEAK}. {_REMEDY}"
        )


def check_fitted_scale(planes: Planes, fitted: Peaks) -> None:
    too_high = fitted[1] <= 2 and planes.peaks[1] > _BYTE_PEAK
    if not (too_high or (fitted[0] > _BYTE_PEAK and planes.peaks[0] <= 1)):
        return
    peaks = np.abs(planes.statistics).max(axis=(1, 2)) * planes.unit
    varies = (planes.statistics[..., 0] < planes.statistics[..., 1]).any(axis=1)
    is_off = peaks > _BYTE_PEAK if too_high else (peaks <= 1) & varies
    if is_off.any():
        image = is_off.argmax()
        raise ValueError(
            f"{planes.name(image)} is on another scale than the training images: it peaks at "
            f"{peaks[image]:.4g}, and they peaked between {fitted[0]:.4g} and {fitted[1]:.4g}. "
            f"{_REMEDY}"
        )
