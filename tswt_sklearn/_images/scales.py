"""Guards against pixels from 0 to 255 meeting pixels from 0 to 1, which would give wrong labels."""

import numpy as np

from .planes import Planes

Peaks = tuple[float, float]

_BYTE_PEAK = 32  # A peak above this is on the scale of 0 to 255, or a larger one.
_REMEDY = (
    "uint8 and uint16 are scaled to [0, 1], and other types are taken at face value: "
    "use one type throughout, or divide 0-to-255 floats by 255."
)


def scale_example(planes: Planes) -> dict[str, str]:
    """The scale that one of these images is surely on, if there is one, and that image's name."""
    if planes.unit < 1:
        return {"scaled": planes.name()}
    return {"large": planes.name(_peaks(planes).argmax())} if planes.peaks[1] > _BYTE_PEAK else {}


def check_one_scale(examples: dict[str, str]) -> None:
    if len(examples) > 1:
        raise ValueError(
            f"The training images are on two scales. {examples['scaled']} is uint8 or uint16. "
            f"{examples['large']} is not, and peaks above {_BYTE_PEAK}. {_REMEDY}"
        )


def check_fitted_scale(planes: Planes, fitted: Peaks) -> None:
    too_high = fitted[1] <= 2 and planes.peaks[1] > _BYTE_PEAK
    if not (too_high or (fitted[0] > _BYTE_PEAK and planes.peaks[0] <= 1)):
        return
    peaks = _peaks(planes)
    varies = (planes.tones[..., 0] < planes.tones[..., 1]).any(axis=1)
    is_off = peaks > _BYTE_PEAK if too_high else (peaks <= 1) & varies
    if is_off.any():
        image = is_off.argmax()
        raise ValueError(
            f"{planes.name(image)} is on another scale than the training images: it peaks at "
            f"{peaks[image]:.4g}, and they peaked between {fitted[0]:.4g} and {fitted[1]:.4g}. "
            f"{_REMEDY}"
        )


def _peaks(planes: Planes) -> np.ndarray:
    return np.abs(planes.tones).max(axis=(1, 2)) * planes.unit
