"""The guard against images on another scale than the training ones, which would get wrong labels.

The rule: an image is refused when its values lie outside the training range, by more than lighting
explains. Little is put down to lighting when the pixel type or the sign has changed too.
"""

import math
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
    lowest_value = planes.tones[..., 0].min() * planes.unit
    return Scale(
        float(lowest_peak), float(planes.peaks[1]), float(lowest_value), (planes.pixel_type,)
    )


def merge(scales: Iterable[Scale]) -> Scale:
    lowest_peaks, highest_peaks, lowest_values, pixel_types = zip(*scales, strict=True)
    types = tuple(sorted(set().union(*pixel_types)))
    return Scale(min(lowest_peaks), max(highest_peaks), min(lowest_values), types)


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
    lowest, highest, lowest_value, pixel_types = fitted
    is_like_training = (
        lowest <= planes.peaks[0] <= planes.peaks[1] <= highest
        and (planes.pixel_type,) == pixel_types
        and (planes.unit < 1 or planes.tones.min() >= min(lowest_value, 0))
    )
    if is_like_training or not highest:  # Black images have no scale.
        return
    for find_changes in (_newly_stretched, _gain_changes, _sign_changes):
        for image, cause in find_changes(planes, fitted):
            if _varies(planes)[image]:
                raise ValueError(
                    f"{planes.name(image)} is on another scale than the training images: {cause}"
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


def _may_differ(darker_types: Iterable[str], brighter_peak: float) -> bool:
    """Whether two types may disagree on white. uint8 and fractions both have it at 1."""
    return "uint16" in darker_types or brighter_peak > _LARGEST_FRACTION


def _gain_changes(planes: Planes, fitted: Scale) -> Iterator[tuple[Any, str]]:
    lowest, highest, _, fitted_types = fitted
    is_new_type = planes.pixel_type not in fitted_types
    is_deeper = planes.pixel_type == "uint16" and is_new_type and "other" not in fitted_types
    # A dark 8-bit class is no excuse for values that fill only 12 of 16 bits.
    floor = max(lowest, 1 / 16) if is_deeper else lowest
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
        if fitted.pixel_types == ("other",) and fitted.lowest_value < -fitted.highest_peak / 2:
            for image in range(planes.shape[0]):
                yield image, f"it is {planes.dtype}; they went well below 0. {_REMEDY}"
        return
    floor = 2 * min(fitted.lowest_value, 0) - fitted.highest_peak / 10
    for image in np.flatnonzero(planes.tones[..., 0].min(axis=1) < floor).tolist():
        # Noise and flaws put a few pixels there, and another scale puts many.
        if np.mean(planes.sample(image) < floor) > _STRAY_SHARE:
            yield image, f"it goes well below 0, as on a scale from -1 to 1. {_REMEDY}"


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


def _varies(planes: Planes) -> Any:
    """A flat image fits any scale."""
    return (planes.tones[..., 0] < planes.tones[..., 1]).any(axis=1)
