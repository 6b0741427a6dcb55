"""Pictures of several textures, whose true regions are known."""

from typing import Any

import numpy as np
from scipy import ndimage
from skimage.util import img_as_float32
from sklearn.utils import Bunch, check_random_state

from .._images import open_images
from .._utils.checks import check_integer, check_number


def make_mosaic(
    textures: Any,
    *,
    shape: tuple[int, int] = (512, 512),
    n_regions: int | None = None,
    waviness: float = 0.05,
    mark_size: int = 48,
    random_state: Any = None,
) -> Bunch:
    """Fill random regions with textures, and mark a little of each.

    Parameters
    ----------
    textures : array or list of images or paths
        Those smaller than the mosaic are mirrored to fill it.
    shape : tuple of int, default=(512, 512)
    n_regions : int, optional
        The regions take the textures in turn. The default is one region for each.
    waviness : float, default=0.05
        How far boundaries bend, as a share of the shorter side. 0 gives straight ones.
    mark_size : int, default=48
        The side of the square that is marked, deep inside each texture.
    random_state : int or RandomState, optional

    Returns
    -------
    Bunch
        ``image``; ``labels``, each pixel's texture from 1 to n; and ``marks``, the same inside the
        squares and 0 elsewhere.

    Examples
    --------
    >>> import numpy as np
    >>> from tswt_sklearn.datasets import load_textures, make_mosaic
    >>> mosaic = make_mosaic(load_textures().data, shape=(200, 300), random_state=0)
    >>> mosaic.image.shape, np.unique(mosaic.marks).tolist()
    ((200, 300), [0, 1, 2, 3])
    """
    images = list(open_images(textures))
    n_regions = len(images) if n_regions is None else n_regions
    check_integer("n_regions", n_regions, len(images))
    check_number("waviness", waviness, 0, 1)
    check_integer("mark_size", mark_size, 1)
    if len({image.shape[2:] for image in images}) > 1 or any(map(np.ma.is_masked, images)):
        raise ValueError("The textures must have the same channels, and no masked pixels.")
    if len({image.dtype for image in images}) > 1:
        images = [img_as_float32(image) for image in images]

    regions = _draw_regions(shape, n_regions, waviness, check_random_state(random_state))
    labels = regions % len(images) + 1
    mosaic = np.empty((*shape, *images[0].shape[2:]), images[0].dtype)
    marks = np.zeros_like(labels)
    for label, image in enumerate(images, 1):
        inside = labels == label
        missing = [
            (0, max(0, want - have)) for want, have in zip(mosaic.shape, image.shape, strict=True)
        ]
        mosaic[inside] = np.pad(image, missing, "symmetric")[: shape[0], : shape[1]][inside]
        depth = ndimage.distance_transform_cdt(np.pad(inside, 1))[1:-1, 1:-1]
        corner = np.maximum(np.subtract(np.unravel_index(depth.argmax(), shape), mark_size // 2), 0)
        square = tuple(slice(start, start + mark_size) for start in corner)
        marks[square][inside[square]] = label
    return Bunch(image=mosaic, labels=labels, marks=marks)


def _draw_regions(
    shape: tuple[int, int], n_regions: int, waviness: float, rng: np.random.RandomState
) -> np.ndarray:
    """A Voronoi diagram on a smoothly warped plane."""
    centres = rng.random_sample((1, 2)) * shape
    while len(centres) < n_regions:  # The farthest of a few candidates, so that none is a sliver.
        candidates = rng.random_sample((8, 2)) * shape
        room = np.linalg.norm(candidates[:, None] - centres, axis=2).min(axis=1)
        centres = np.vstack([centres, candidates[room.argmax()]])
    rows, columns = (
        place + ndimage.zoom(rng.normal(0, waviness * min(shape), (5, 5)), np.divide(shape, 5))
        for place in np.indices(shape, sparse=True)
    )
    regions, nearest = np.zeros(shape, np.int32), np.full(shape, np.inf)
    for region, (row, column) in enumerate(centres):
        distance = (rows - row) ** 2 + (columns - column) ** 2
        regions[distance < nearest] = region
        nearest = np.minimum(nearest, distance)
    return regions
