"""The guard against images on another scale than the training ones, which would get wrong labels.

The rule: an image is refused when its values lie outside the training range, by more than lighting
explains. Little is put down to lighting when the pixel type or the sign has changed too. Where
lighting and another scale would give the very same values, the image is taken, with a warning.
"""

import math
import warnings
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from .appearance import stretch
from .planes import Planes

# How far from the highest training peak an image may be, by whether its type is suspect.
_DIMMER = {False: 100, True: 4}
_BRIGHTER = {False: 32, True: 2}
_STRAY_SHARE = 0.05
_LARGEST_FRACTION = 2  # Values that are meant to end at 1 may overshoot.
_TWELVE_BITS = 1 / 16
# Beside the names of types, `pixel_types` may hold these.
_ALL_SIGNED = "below 0 in every image"
_MAYBE_UNSTRETCHED = "uint16, as format 1 read it"
_REMEDY = (
    "uint8 and uint16 are scaled to [0, 1] by their type's largest value, and other types are "
    "taken at face value. Store all images alike: for instance, divide 0-to-255 floats by 255 "
    "once, and 12-bit values by 4095."
)


class Scale(NamedTuple):
    """What is known of some images' values. An image's peak is its largest magnitude."""

    lowest_peak: float  # among the images that are not flat
    highest_peak: float
    lowest_value: float
    pixel_types: tuple[str, ...]


def scale_of(planes: Planes) -> Scale:
    lowest_peak = _peaks(planes)[_varies(planes)].min(initial=math.inf)
    darkest = _darkest(planes)
    types = (planes.pixel_type, _ALL_SIGNED) if darkest.max() < 0 else (planes.pixel_type,)
    return Scale(float(lowest_peak), float(planes.peaks[1]), float(darkest.min()), types)


def merge(scales: Iterable[Scale]) -> Scale:
    lowest_peaks, highest_peaks, lowest_values, pixel_types = zip(*scales, strict=True)
    types = set().union(*pixel_types)
    if not all(_ALL_SIGNED in each for each in pixel_types):
        types.discard(_ALL_SIGNED)
    return Scale(min(lowest_peaks), max(highest_peaks), min(lowest_values), tuple(sorted(types)))


def check_one_scale(scales: dict[str, Scale], examples: dict[str, str]) -> None:
    """Refuse training images whose types are on two scales. `examples` names an image of each."""
    brightest = max(scales, key=lambda pixel_type: scales[pixel_type].highest_peak)
    highest = scales[brightest].highest_peak
    for pixel_type, scale in scales.items():
        is_suspect = scale.lowest_peak < math.inf and _may_differ([pixel_type], highest)
        if is_suspect and scale.highest_peak * _DIMMER[True] < highest:
            raise ValueError(
                f"The training images are on two scales. {examples[pixel_type]} and the others of "
                f"its type peak at {scale.highest_peak:.4g}. {examples[brightest]} and those of "
                f"its type peak at {highest:.4g}. {_REMEDY}"
            )


def check_fitted_scale(planes: Planes, fitted: Scale) -> None:
    if not fitted.highest_peak or _is_like_training(planes, fitted):  # Black has no scale.
        return
    for find_changes in (_newly_stretched, _gain_changes, _sign_changes):
        for image, cause in find_changes(planes, fitted):
            if _varies(planes)[image]:
                raise ValueError(
                    f"{planes.name(image)} is on another scale than the training images: {cause}"
                )
    if doubt := _doubt(planes, fitted):  # It names no image, so that it is shown only once.
        warnings.warn(
            f"Some images may be on another scale than the training images: {doubt}. If so, their "
            f"results are wrong. {_REMEDY}",
            stacklevel=2,
        )


def format_1_scale(lowest_peak: float, highest_peak: float) -> Scale:
    """Format 1 kept only the peaks. Whole numbers of steps betray the type of grey images."""

    def are_steps_of(white: int) -> bool:
        steps = np.multiply([lowest_peak, highest_peak], white)
        return highest_peak <= 1 and np.allclose(steps, steps.round(), rtol=0, atol=1e-6)

    if are_steps_of(255):
        types = ["uint8"]
    elif are_steps_of(65535):
        types = ["uint16"]
    else:  # Floats, or the luminance of any type.
        types = ["other", "uint8"] if highest_peak <= 1 else ["other"]
    # Nothing betrays the sign: 8-bit values that were mapped to [-1, 1] take the same steps.
    return Scale(lowest_peak, highest_peak, -highest_peak, (*types, _MAYBE_UNSTRETCHED))


def _is_like_training(planes: Planes, fitted: Scale) -> bool:
    """The usual case. The full checks take longer than describing a small image."""
    lowest, highest, _, types = fitted
    is_in_range = (
        planes.pixel_type in types
        and planes.peaks[0] >= min(lowest, highest / _DIMMER[True])
        and planes.peaks[1] <= highest * _BRIGHTER[True]
    )
    if not is_in_range or planes.pixel_type != "other":
        return is_in_range and (planes.pixel_type == "uint8" or _MAYBE_UNSTRETCHED not in types)
    darkest = planes.tones.ravel()[::3].tolist()
    return min(darkest) >= _floor(fitted) and (_ALL_SIGNED not in types or max(darkest) < 0)


def _may_differ(darker_types: Iterable[str], brighter_peak: float) -> bool:
    """Whether two types may disagree on white. uint8 and fractions both have it at 1."""
    return "uint16" in darker_types or brighter_peak > _LARGEST_FRACTION


def _gain_changes(planes: Planes, fitted: Scale) -> Iterator[tuple[Any, str]]:
    lowest, highest, _, fitted_types = fitted
    is_new_type = planes.pixel_type not in fitted_types
    is_deeper = planes.pixel_type == "uint16" and is_new_type and "other" not in fitted_types
    # A dark 8-bit class is no excuse for values that fill only 12 of 16 bits.
    floor = max(lowest, _TWELVE_BITS) if is_deeper else lowest
    is_in_range = floor <= planes.peaks[0] and planes.peaks[1] <= highest
    if is_in_range or (planes.pixel_type == "uint8" and not is_new_type):  # uint8 has one scale.
        return
    peaks, means = _peaks(planes), np.abs(planes.tones[..., 2]).max(axis=1) * planes.unit
    # A flaw may be white in the darkest image, so up to white, the mean has its say.
    levels = np.where(peaks > _LARGEST_FRACTION, peaks, np.minimum(peaks, 2 * means))
    dimmer = _DIMMER[is_new_type and _may_differ([planes.pixel_type], highest)]
    brighter = _BRIGHTER[is_new_type and _may_differ(fitted_types, planes.peaks[1])]
    is_off = (peaks < min(floor, highest / dimmer)) | (levels > highest * brighter)
    for image in np.flatnonzero(is_off):
        if is_deeper and not (planes.sample(image) % 257).any():  # 8 bits, rightly widened.
            continue
        theirs = f"they peaked between {lowest:.4g} and {highest:.4g}"
        yield image, f"it is {planes.dtype} and peaks at {peaks[image]:.4g}; {theirs}. {_REMEDY}"


def _sign_changes(planes: Planes, fitted: Scale) -> Iterator[tuple[Any, str]]:
    if planes.pixel_type != "other":
        if _is_signed(fitted):
            for image in range(planes.shape[0]):
                yield image, f"it is {planes.dtype}; they went well below 0. {_REMEDY}"
        return
    floor = _floor(fitted)
    for image in np.flatnonzero(_darkest(planes) < floor).tolist():
        # Noise and flaws put a few pixels there, and another scale puts many.
        if np.mean(planes.sample(image) < floor) > _STRAY_SHARE:
            yield image, f"it goes well below 0, as on a scale from -1 to 1. {_REMEDY}"


def _doubt(planes: Planes, fitted: Scale) -> str | None:
    """What another scale would explain, but so would a dim, a noisy or a bright image."""
    lowest, highest, _, types = fitted
    if planes.pixel_type == "uint16":
        is_shallow = _peaks(planes) < min(_TWELVE_BITS, highest / _DIMMER[True], lowest)
        if "uint16" in types and (is_shallow & _varies(planes)).any():
            return "they are very dim, or hold 8-bit to 12-bit values in uint16"
    elif planes.pixel_type == "other" and len(darkest := _darkest(planes)[_varies(planes)]):
        if darkest.min() < _floor(fitted):
            return "they have noise well below 0, or are bright on a scale from -1 to 1"
        if darkest.max() >= 0 and _ALL_SIGNED in types and _is_signed(fitted):
            return "they are bright, or on a scale from 0 to 1, since they never go below 0"
    return None


def _floor(fitted: Scale) -> float:
    """Values below this are well below 0, and well below the training images'."""
    return 2 * min(fitted.lowest_value, 0) - fitted.highest_peak / 10


def _is_signed(fitted: Scale) -> bool:
    has_no_white = {"other", _ALL_SIGNED}.issuperset(fitted.pixel_types)
    return has_no_white and fitted.lowest_value < -fitted.highest_peak / 2


def _newly_stretched(planes: Planes, fitted: Scale) -> Iterator[tuple[Any, str]]:
    """Files of 9 to 14 bits, if a format-1 model seems to have had such files unstretched."""
    if planes.pixel_type != "uint16" or _MAYBE_UNSTRETCHED not in fitted.pixel_types:
        return
    for n_bits in range(9, 15):
        span = 2**n_bits / 65535
        # They used to end up just above black or, if white is zero, just below white.
        if fitted.highest_peak >= span and not 1 - span < fitted.lowest_peak <= 1:
            continue
        is_level = np.zeros(65536, bool)
        is_level[stretch(np.arange(2**n_bits, dtype=np.uint16), n_bits)] = True
        for image in range(planes.shape[0]):
            sample, suffix = planes.sample(image), Path(planes.name(image)).suffix.lower()
            # Stretched values are known by their gaps. Only dark ones pass for shifted values,
            # which an array more likely holds. PNG and PGM are read as they always were.
            is_shifted = np.gcd.reduce(sample, None) > (65536 >> n_bits if suffix else 1)
            if is_level[sample].all() and not is_shifted and suffix not in (".png", ".pgm", ".pnm"):
                cause = "the model is from a release that read such files too dark. Train it again."
                yield image, f"it has {n_bits} bits, and {cause}"


def _peaks(planes: Planes) -> np.ndarray:
    return np.abs(planes.tones).max(axis=(1, 2)) * planes.unit


def _darkest(planes: Planes) -> np.ndarray:
    return planes.tones[..., 0].min(axis=1) * planes.unit


def _varies(planes: Planes) -> Any:
    """A flat image fits any scale."""
    return (planes.tones[..., 0] < planes.tones[..., 1]).any(axis=1)
