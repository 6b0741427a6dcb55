"""From images to the energy of every wavelet-packet node."""

from functools import lru_cache, partial
from typing import Any

import numpy as np
import pywt
from numpy.typing import ArrayLike

from . import _tree
from ._images import Channels, ImageTransformer, Planes
from ._kernels.packet_energy import interleave_taps, packet_energies
from ._kernels.packet_plan import MODES
from ._utils.checks import check_flag, check_integer, check_option

MAX_DEPTH = 8
_CHANNELS: dict[str, Channels] = {"gray": 1, "separate": "all"}


class WaveletPacketEnergy(ImageTransformer):
    """The mean absolute coefficient of every node of a full wavelet-packet tree (eq. 1).

    Columns are in breadth-first order, and named by their PyWavelets path: ``root, a, h, v, d, aa,
    ah, ...``. Energies agree with PyWavelets to 1e-5 of the largest, and those at rounding-noise
    level are exactly 0.

    Parameters
    ----------
    wavelet : str or pywt.Wavelet, default="db10"
        Any discrete wavelet. The paper's "Daubechies 20" has 20 taps, which is ``"db10"``.
    depth : int, default=3
        Levels of decomposition: from 0 to log2 of the shorter side, and 8 at most.
    mode : str, default="periodization"
        How images go on past their borders, as in PyWavelets: ``"periodization"``,
        ``"symmetric"``, ``"reflect"``, ``"periodic"``, ``"constant"`` or ``"zero"``.
    remove_mean : bool, default=True
        Subtract each image's mean first. Without this the low band dwarfs the others.
    color : {"gray", "separate"}, default="gray"
        One tree of the luminance, or one tree for each channel, named ``c0_root, c0_a, ...``.
    channel_axis : int, default=-1
        -1 for ``(n, H, W, C)`` arrays, and 1 for ``(n, C, H, W)``.
    image_shape : tuple of int, optional
        The shape of an image, when each row of `X` is a flattened one.
    n_jobs : int, optional
        Number of joblib workers, threads by default. It does not change the result.
    verbose : bool, default=False
        Show a progress bar.

    Attributes
    ----------
    n_channels_ : int
        Trees in a row.
    peak_range_ : tuple of float
        Lowest and highest peak among the training images, to notice a change of scale.

    Examples
    --------
    >>> import numpy as np
    >>> from tswt_sklearn import WaveletPacketEnergy
    >>> stripes = np.tile([1.0, -1.0], (8, 4))
    >>> energy = WaveletPacketEnergy("haar", depth=1)
    >>> energy.fit_transform([stripes]).round(3)
    array([[1., 0., 0., 2., 0.]])
    >>> list(energy.get_feature_names_out())
    ['root', 'a', 'h', 'v', 'd']
    """

    def __init__(
        self,
        wavelet: str | pywt.Wavelet = "db10",
        depth: int = 3,
        *,
        mode: str = "periodization",
        remove_mean: bool = True,
        color: str = "gray",
        channel_axis: int = -1,
        image_shape: tuple[int, ...] | None = None,
        n_jobs: int | None = None,
        verbose: bool = False,
    ) -> None:
        self.wavelet = wavelet
        self.depth = depth
        self.mode = mode
        self.remove_mean = remove_mean
        self.color = color
        self.channel_axis = channel_axis
        self.image_shape = image_shape
        self.n_jobs = n_jobs
        self.verbose = verbose

    def fit(self, X: Any, y: ArrayLike | None = None) -> "WaveletPacketEnergy":
        """Check the images, and record their channels and scale. `y` is ignored."""
        self._check_parameters()
        check_only = partial(_check_planes, depth=self.depth)
        self._fit_images(X, check_only, _CHANNELS[self.color])
        return self

    def fit_transform(self, X: Any, y: ArrayLike | None = None) -> np.ndarray:
        """`fit` and `transform`, reading each image once."""
        self._check_parameters()
        return self._fit_images(X, self._describer(), _CHANNELS[self.color])

    def transform(self, X: Any) -> np.ndarray:
        """Energies of an array or a list of images or paths, as (n_images, n_nodes * n_trees)."""
        return self._describe_images(X, self._describer())

    def get_feature_names_out(self, input_features: ArrayLike | None = None) -> np.ndarray:
        """The nodes' paths."""
        self._check_input_features(input_features)
        return _tree.column_names(self.n_channels_ * _tree.n_nodes(self.depth))

    def _name_columns(self) -> None:
        self._check_parameters()

    def _check_parameters(self) -> None:
        self._describer()
        check_option("color", self.color, _CHANNELS)

    def _check_state(self) -> None:
        super()._check_state()
        self._check_parameters()

    def _describer(self) -> partial[np.ndarray]:
        wavelet = self.wavelet
        if isinstance(wavelet, pywt.Wavelet):
            wavelet = (tuple(wavelet.dec_lo), tuple(wavelet.dec_hi))
        elif not isinstance(wavelet, str):
            raise ValueError(f"wavelet must be a name or a discrete pywt.Wavelet; got {wavelet!r}.")
        try:
            return _describer(wavelet, self.depth, self.mode, self.remove_mean)
        except TypeError:  # A list or the like: without the cache, the checks name it.
            return _describer.__wrapped__(wavelet, self.depth, self.mode, self.remove_mean)


@lru_cache(typed=True)
def _describer(wavelet: Any, depth: int, mode: str, remove_mean: bool) -> partial[np.ndarray]:
    """Check the parameters on every call, since the kernel trusts them, but pay for it once."""
    check_integer("depth", depth, 0, MAX_DEPTH)
    check_option("mode", mode, MODES)
    check_flag("remove_mean", remove_mean)
    try:
        low, high = pywt.Wavelet(wavelet).filter_bank[:2] if isinstance(wavelet, str) else wavelet
    except (TypeError, ValueError) as error:
        raise ValueError(
            f"wavelet must be a name from pywt.wavelist(kind='discrete'); got {wavelet!r}."
        ) from error
    return partial(_energies, interleave_taps(low, high), int(depth), mode, bool(remove_mean))


def _energies(
    taps: np.ndarray, depth: int, mode: str, remove_mean: bool, planes: Planes
) -> np.ndarray:
    _check_planes(planes, depth)
    pixels = planes.read()
    return packet_energies(pixels, planes.tones, planes.unit, taps, depth, mode, remove_mean)


def _check_planes(planes: Planes, depth: int) -> np.ndarray:
    """Refuse what has no energies at this depth. Returns no columns, which is all `fit` needs."""
    n_images, n_channels, height, width = planes.shape
    largest = min(height, width).bit_length() - 1
    if depth > largest:
        raise ValueError(
            f"{planes.name()} is {height}×{width}, too small for depth={depth}: "
            f"the largest depth that it can hold is {largest}."
        )
    if planes.hidden is not None:
        raise ValueError(
            f"{planes.name(planes.hidden.any(axis=(1, 2)).argmax())} has masked or transparent "
            "pixels, which a wavelet-packet transform cannot leave out. Crop them away, or use "
            "TextureFeatures or TextureClassifier, which honour masks."
        )
    if n_channels > 1 and not _reads_back(n_channels, depth):
        working = (d for d in range(MAX_DEPTH + 1) if _reads_back(n_channels, d))
        raise ValueError(
            f"{n_channels} channels at depth={depth} make rows that the next steps would take for "
            f"deeper trees. Use depth={min(working, key=lambda d: (abs(d - depth), -d))}."
        )
    return np.empty((n_images, 0))


def _reads_back(n_trees: int, depth: int) -> bool:
    return _tree.layout(n_trees * _tree.n_nodes(depth)) == (n_trees, depth)
