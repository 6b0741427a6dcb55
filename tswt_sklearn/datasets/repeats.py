"""Images that show the same view, and so belong on one side of every split."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from sklearn.utils import column_or_1d

from .._features.repeats import fingerprints, join_groups, link_repeats
from .._images import open_images
from .._images.loop import described, join
from .._utils.parallel import one_blas_thread


def find_repeats(
    X: Any,
    *,
    groups: ArrayLike | None = None,
    channel_axis: int = -1,
    n_jobs: int | None = None,
    verbose: bool = False,
) -> np.ndarray:
    """Number the images so that repeats share a number: the `groups` for any splitter.

    It links copies, even if recompressed, resized, flipped, rotated by 90°, dimmed or made grey,
    and other exposures of one view, even if framed a little differently. Images that only share a
    texture stay apart. So do different parts of one specimen: only you can name those.

    Parameters
    ----------
    X : array or list of images or paths
        Of any sizes and channels. Masked pixels are ignored.
    groups : array-like of shape (n_images,), optional
        Groups that you know of, such as `load_folder`'s. They stay whole, and repeats join them.
    channel_axis : int, default=-1
        -1 for ``(n, H, W, C)`` arrays, and 1 for ``(n, C, H, W)``.
    n_jobs : int, optional
        Number of joblib workers that read the images. It does not change the result.
    verbose : bool, default=False
        Show a progress bar.

    Returns
    -------
    ndarray of int, of shape (n_images,)
        Counted from 0, in order of first appearance.

    Examples
    --------
    >>> from tswt_sklearn.datasets import find_repeats, load_textures
    >>> brick, grass, _ = load_textures().data
    >>> find_repeats([brick, grass[:256], grass[256:], brick[::-1] // 2]).tolist()
    [0, 1, 2, 0]
    """
    images = open_images(X, channel_axis)
    known = check_groups(groups, len(images))
    with one_blas_thread():
        batches = described(images, fingerprints, "used", None, n_jobs, verbose)
        records = join((batch.rows for batch in batches), len(images))
    return join_groups(link_repeats(records), known)


def check_groups(groups: ArrayLike | None, n_images: int) -> np.ndarray:
    """The user's groups as numbers. An image whose group is None or NaN is in one of its own."""
    if groups is None:
        return np.arange(n_images)
    names = column_or_1d(np.asarray(groups, object)).tolist()
    if len(names) != n_images:
        raise ValueError(f"Got {n_images} images and {len(names)} groups: each needs one.")
    firsts: dict[Any, int] = {}
    return np.array(
        [
            index if str(name) in ("None", "nan", "<NA>") else firsts.setdefault(name, index)
            for index, name in enumerate(names)
        ]
    )
