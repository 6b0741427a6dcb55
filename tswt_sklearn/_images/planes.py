"""A batch of images as the kernels want it: checked, contiguous planes of four pixel types."""

from copy import copy
from typing import Any, Literal, SupportsIndex

import numpy as np

from .._kernels.pixels import luminance, survey
from .appearance import is_grey
from .collection import BATCH_VALUES, MAX_COLOUR_CHANNELS, Batch, image_name

Channels = int | Literal["all", "used"]

_WHOLE = slice(None)
_NO_DATA = (3.4e38, 3.41e38)  # The largest float32, with which rasters fill their gaps.
# (kind, bytes): the type that kernels get, and the value of one step. All else is float64.
_PIXEL_TYPES = {
    ("b", 1): (np.uint8, 1.0),
    ("u", 1): (np.uint8, 1 / 255),
    ("u", 2): (np.uint16, 1 / 65535),
    ("f", 2): (np.float32, 1.0),
    ("f", 4): (np.float32, 1.0),
}


class Planes:
    """Images of one shape, known to be finite and not empty.

    `n_channels` is how many planes each image gives: 1 takes the luminance, and a larger
    number promotes grey images. "all" keeps what they have; "used" keeps what tells something.

    Attributes
    ----------
    shape : (n_images, n_channels, height, width)
    dtype : the type that the user's pixels have
    pixel_type : "uint8" or "uint16", which are scaled, or "other"
    unit : a pixel's value is its stored number times this
    hidden : bool array (n_images, height, width), true where masked; None if nothing is
    tones : (n_images, n_channels, 3), each plane's lowest, highest and mean stored number
    peaks : the lowest and highest of the images' largest magnitudes, in units
    """

    def __init__(self, batch: Batch, n_channels: Channels) -> None:
        pixels, self._origins = batch
        n_images, height, width, n_bands = pixels.shape
        if isinstance(n_channels, str):
            n_channels = _used_bands(pixels) if n_channels == "used" and pixels.size else n_bands
        self.shape = (n_images, n_channels, height, width)
        self._check_layout(pixels)
        kind = (pixels.dtype.kind, pixels.dtype.itemsize)
        self._dtype, self.unit = _PIXEL_TYPES.get(kind, (np.float64, 1.0))
        self._pixels, self.dtype = np.asarray(pixels), pixels.dtype
        self.pixel_type = "other" if self.unit == 1 else self._dtype.__name__
        self.hidden: np.ndarray | None = None
        self._filler: np.ndarray | None = None
        if isinstance(pixels, np.ma.MaskedArray) and np.ma.is_masked(pixels):
            self._hide(np.ma.getmaskarray(pixels))
        self._whole: np.ndarray | None = None
        self._survey()

    def name(self, image: SupportsIndex = 0) -> str:
        """How a message starts when it is about one of these images."""
        return image_name(self._origins[int(image)])

    def sample(self, image: SupportsIndex) -> np.ndarray:
        """The stored numbers of some thousands of one image's visible pixels."""
        grid: Any = (image, *(slice(None, None, max(1, side // 64)) for side in self.shape[2:]))
        return self._pixels[grid] if self.hidden is None else self._pixels[grid][~self.hidden[grid]]

    def read(self, rows: slice = _WHOLE, columns: slice = _WHOLE) -> np.ndarray:
        """A window of the images as a read-only, contiguous (n, C, rows, columns) array.

        Its type is uint8, uint16, float32 or float64. Masked pixels hold a copy of their image's
        first visible pixel, so what they held is gone.
        """
        if self._whole is not None and rows == columns == _WHOLE:
            return self._whole
        pixels = self._pixels[:, rows, columns]
        if self.hidden is not None and self._filler is not None:
            pixels = np.where(self.hidden[:, rows, columns, None], self._filler, pixels)
        n_channels, n_bands = self.shape[1], pixels.shape[3]
        if n_channels == 1 and n_bands >= 3:
            rgb = _for_kernel(pixels[..., :3], self._dtype)
            grey = np.empty(rgb.shape[:3], np.promote_types(self._dtype, np.float32))
            luminance(rgb.reshape(-1), grey.reshape(-1))
            return _for_kernel(grey[:, None], grey.dtype.type)
        if n_channels > n_bands:
            pixels = np.broadcast_to(pixels, (*pixels.shape[:3], n_channels))
        return _for_kernel(pixels.transpose(0, 3, 1, 2)[:, :n_channels], self._dtype)

    def crop(self, image: int, rows: slice = _WHOLE, columns: slice = _WHOLE) -> "Planes":
        """A window of one image, small enough to travel to a worker.

        It keeps the whole image's `tones`, so its features are the whole image's to the bit.
        """
        one, part = slice(image, image + 1), copy(self)
        # A batch of several images is small, and has been read already.
        pixels = (
            self.read(rows, columns) if self.shape[0] == 1 else self.read()[one, :, rows, columns]
        )
        part._pixels, part._dtype = pixels.transpose(0, 2, 3, 1), pixels.dtype.type
        part.shape, part.tones, part._origins = pixels.shape, self.tones[one], self._origins[one]
        part.hidden = None if self.hidden is None else self.hidden[one, rows, columns]
        part._whole = part._filler = None
        return part

    def _check_layout(self, pixels: np.ndarray) -> None:
        n_channels, n_bands = self.shape[1], pixels.shape[3]
        if pixels.dtype.kind not in "buif":
            raise ValueError(
                f"{self.name()} holds {pixels.dtype} values, and pixels must be real numbers."
            )
        if not pixels.size:
            raise ValueError(f"{self.name()} is empty: its shape is {pixels.shape[1:]}.")
        if n_channels == 1 and n_bands > MAX_COLOUR_CHANNELS:
            raise ValueError(
                f"{self.name()} has {n_bands} bands, which have no luminance. Fit on such images "
                '(WaveletPacketEnergy needs color="separate"), or pass channel_axis if its bands '
                "are on another axis."
            )
        is_opaque_rgb = (n_channels, n_bands) == (3, 4) and _used_bands(pixels) < 4
        if n_channels > 1 and n_bands not in (1, n_channels) and not is_opaque_rgb:
            raise ValueError(
                f"{self.name()} has {n_bands} channels, and the training images have {n_channels}. "
                "Give all images the same channels; only grey ones are promoted."
            )

    def _hide(self, mask: np.ndarray) -> None:
        hidden: Any = mask[..., 0] if mask.shape[3] == 1 else mask.any(axis=3)
        images = np.arange(len(hidden))
        first_visible = [np.unravel_index(image.argmin(), image.shape) for image in hidden]
        rows, columns = np.transpose(first_visible)
        if (is_blank := hidden[images, rows, columns]).any():
            raise ValueError(f"{self.name(is_blank.argmax())} is wholly masked or transparent.")
        self.hidden, self._filler = hidden, self._pixels[images, rows, columns][:, None, None]

    def _survey(self) -> None:
        n_images, n_channels, height, width = self.shape
        self.tones = np.empty((n_images, n_channels, 3))
        if n_images > 1 or height * width <= 8 * BATCH_VALUES:
            self._whole = self.read()
            is_finite, lowest_peak, highest_peak = survey(self._whole, self.tones)
        else:  # In strips, so that a huge image is never copied whole.
            tops = np.arange(0, height, max(1, BATCH_VALUES // width))
            heights = np.diff(tops, append=height)
            strips = np.empty((len(tops), *self.tones.shape))
            for top, n_rows, strip in zip(tops, heights, strips, strict=True):
                survey(self.read(slice(top, top + n_rows)), strip)
            lowest, highest = strips[..., 0].min(axis=0), strips[..., 1].max(axis=0)
            mean = np.average(strips[..., 2], axis=0, weights=heights)
            is_finite = np.isfinite(mean).all()
            mean = mean.clip(lowest, highest) if is_finite else mean
            self.tones = np.stack([lowest, highest, mean], axis=2)
            lowest_peak = highest_peak = np.abs(self.tones).max()
        if not is_finite:
            image = np.isfinite(self.tones).all(axis=(1, 2)).argmin()
            raise ValueError(
                f"{self.name(image)} contains NaN or infinity. Mask those pixels, as "
                "np.ma.masked_invalid does, or fill or crop them."
            )
        if _NO_DATA[0] <= highest_peak <= _NO_DATA[1]:
            image = np.abs(self.tones).max(axis=(1, 2)).argmax()
            raise ValueError(
                f'{self.name(image)} holds ±3.4e38, which stands for "no data". Mask or fill those '
                "pixels."
            )
        self.peaks = (lowest_peak * self.unit, highest_peak * self.unit)


def _used_bands(pixels: np.ndarray) -> int:
    """The bands except a constant alpha, or 1 for grey that is stored as RGB."""
    n_bands = pixels.shape[3]
    if n_bands in (2, 4) and pixels[..., -1].min() == pixels[..., -1].max():
        n_bands -= 1
    return 1 if n_bands == 3 and is_grey(pixels) else n_bands


def _for_kernel(array: np.ndarray, dtype: type) -> np.ndarray:
    """Always read-only, or Numba would compile each kernel twice."""
    array = np.ascontiguousarray(array, dtype)
    array = array.view() if array.flags.aligned else array.copy()
    array.flags.writeable = False
    return array
