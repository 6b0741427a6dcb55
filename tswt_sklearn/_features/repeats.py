"""Images that show the same view: a fingerprint of each, and the groups that these link.

Two pictures of one texture have the same spectrum, and two pictures of one view also have the same
phases. So the spectrum finds the candidates, and a form of phase correlation decides.
"""

import math
from functools import lru_cache

import numpy as np
from numpy.typing import ArrayLike
from scipy import fft
from scipy.ndimage import uniform_filter1d
from scipy.sparse import coo_matrix
from scipy.sparse.csgraph import connected_components
from sklearn.utils import gen_batches

from .._images import Planes
from .._images.tiles import cut_boxes
from .._kernels.repeats import SIDE, keep_nearest, link_matches
from .sums import TILE, kernel_planes

# In standard deviations of a chance match, which seldom reaches 4.5. A copy has about 20.
LEAST_EVIDENCE = 5.5
# An image is left once so many of its candidates have failed. A larger image can afford more: each
# takes a quarter of the time that describing this many pixels does.
PIXELS_A_MISS, MOST_MISSES = 2048, 32

_FLAT = 0.05  # Detail below this, of the 1,024 units that an image spans, is rounding.
_STRONG = 3.0  # Times the median. Such a spot or frequency is an outline, a caption or a weave.
_CUTOFF = 0.36  # Cycles a cell. Finer detail does not survive a shift of half a cell.
_LEAST_GRAIN = 0.04  # So that a copy of the most regular weave still has evidence enough.
_CELL, _N_CELLS_EACH = 50, 8  # Images for each cell of the search, and the cells that each joins.
_BLOCK = 64  # Thumbnails that stay in the cache together.

_ROWS, _COLUMNS = np.transpose([(u, v) for u in range(1, 11) for v in range(u + 1)])
_FREQUENCIES = np.hypot(fft.fftfreq(SIDE)[:, None], fft.rfftfreq(SIDE)).astype(np.float32)
_BOX = uniform_filter1d(np.eye(SIDE, dtype=np.float32), 3, axis=0)
_HASH = np.random.RandomState(0).randint(2**63, size=SIDE**2, dtype=np.uint64) * 2 + 1

FINGERPRINT = np.dtype(
    [
        ("key", "u8"),  # equal for exact copies, even of an image with no detail
        ("bits", "u4", (2, SIDE)),  # for each row: the signs of the detail, and which count
        ("share", "f4"),  # of independent cells: fewer in a tiny image, or a periodic one
        ("n_misses", "i4"),
        ("spectrum", "f4", 2 * len(_ROWS)),
    ],
    align=True,
)


def fingerprints(planes: Planes) -> np.ndarray:
    """One record for each image. It can run inside any `describe`."""
    thumbnails, is_seen = _thumbnails(planes)
    zoom = max(1.0, SIDE / min(planes.shape[2:]))
    passband = np.exp(-np.square(_FREQUENCIES * (zoom / _CUTOFF)))
    out = np.zeros(len(thumbnails), FINGERPRINT)
    out["n_misses"] = min(1 + math.ceil(math.prod(planes.shape[2:]) / PIXELS_A_MISS), MOST_MISSES)
    out["key"] = _hash(thumbnails.reshape(len(out), -1)) - _hash(planes.tones[:, 0] * planes.unit)
    for start in range(0, len(out), _BLOCK):
        part = slice(start, start + _BLOCK)
        detail, counts = _detail(thumbnails[part], is_seen[part])
        spectra = fft.rfft2(detail)
        magnitudes = np.abs(spectra)
        out["spectrum"][part] = _fold(magnitudes)
        gains, out["share"][part] = _whitening(magnitudes)
        spectra *= gains * passband
        bits = np.stack([fft.irfft2(spectra, overwrite_x=True) > 0, counts], axis=1)
        out["bits"][part] = np.packbits(bits, bitorder="little").view("<u4").reshape(-1, 2, SIDE)
    out["share"] *= np.prod(np.minimum(planes.shape[2:], SIDE)) / SIDE**2
    return out


def link_repeats(records: np.ndarray) -> np.ndarray:
    """A group number for each of `fingerprints`' records, counted from 0 in order of appearance."""
    _, firsts, owners = np.unique(records["key"], return_index=True, return_inverse=True)
    bits, shares, n_misses, spectra = (
        records[name][firsts] for name in ("bits", "share", "n_misses", "spectrum")
    )
    spectra -= spectra.mean(axis=0)
    spectra /= np.linalg.norm(spectra, axis=1, keepdims=True) + 1e-9
    groups, is_open = np.arange(len(firsts)), bits[:, 1].max(axis=1) > 0
    detailed = np.flatnonzero(is_open)
    cells = [detailed[cell] for cell in _cells(spectra[detailed])]
    while is_open.any():  # Again for an image whose candidates all matched: there may be more.
        nearest = np.full((len(groups), 8 + n_misses.max()), -1)
        likeness = np.full(nearest.shape, -np.inf, np.float32)
        for members in cells:
            asking, others = members[is_open[members]], spectra[members].T
            for start in range(0, len(asking), 4 * _BLOCK):
                rows = asking[start : start + 4 * _BLOCK]
                keep_nearest(spectra[rows] @ others, rows, members, groups, nearest, likeness)
        link_matches(bits, shares, nearest, LEAST_EVIDENCE, n_misses, groups, is_open)
    return _in_order(groups[owners])


def join_groups(first: ArrayLike, second: ArrayLike) -> np.ndarray:
    """The smallest groups that divide neither grouping's, counted as `link_repeats` counts."""
    ours, theirs = (np.unique(groups, return_inverse=True)[1] for groups in (first, second))
    n_images = len(ours)
    edges = coo_matrix((np.ones(n_images), (ours, n_images + theirs)), shape=(2 * n_images,) * 2)
    return _in_order(connected_components(edges, directed=False)[1][ours])


def _in_order(groups: np.ndarray) -> np.ndarray:
    _, starts, numbers = np.unique(groups, return_index=True, return_inverse=True)
    return starts.argsort().argsort()[numbers]


def _hash(rows: np.ndarray) -> np.ndarray:
    words = rows.view(np.uint32)
    return np.einsum("ij,j->i", words, _HASH[: words.shape[1]])


def _thumbnails(planes: Planes) -> tuple[np.ndarray, np.ndarray]:
    """The luminance as (n, SIDE, SIDE), and which of those cells are mostly visible."""
    n_images, _, height, width = planes.shape
    down, across = _reduction(height), _reduction(width)
    sums = np.zeros((n_images, SIDE, SIDE), np.float32)
    weights = np.full_like(sums, 1 if planes.hidden is None else 1e-9)
    for rows, columns in cut_boxes((height, width), TILE):
        grey = kernel_planes(planes, rows, columns)[:, 0]
        if planes.hidden is not None:
            is_visible = ~planes.hidden[:, rows, columns]
            grey = np.where(is_visible, grey, 0)
            weights += down[:, rows] @ is_visible.astype(np.float32) @ across[:, columns].T
        sums += down[:, rows] @ grey @ across[:, columns].T
    return sums / weights, weights > 0.5


@lru_cache(256)
def _reduction(side: int) -> np.ndarray:
    """The (SIDE, side) matrix that resizes an axis with a triangle filter."""
    step = side / SIDE
    centres = (np.arange(SIDE, dtype=np.float32)[:, None] + 0.5) * step - 0.5
    weights = np.maximum(max(step, 1) - np.abs(np.arange(side, dtype=np.float32) - centres), 0)
    return weights / weights.sum(axis=1, keepdims=True)


def _detail(thumbnails: np.ndarray, is_seen: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The detail at even contrast, and where it is the grain that only one view has."""
    detail = (thumbnails - _blur(thumbnails)) * is_seen
    contrast = _blur(np.abs(detail))
    has_detail = (contrast > _FLAT) & is_seen
    usual = _median(contrast * has_detail)
    detail /= contrast + (1.5 * usual + _FLAT)
    return detail, has_detail & (contrast <= _STRONG * usual)


def _whitening(magnitudes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Gains that level the spectrum and remove its peaks, and how far the rest can be trusted.

    A periodic pattern leaks from its peaks into the rest, the more so the more energy they hold.
    """
    usual = _median(magnitudes) + np.float32(1e-3)
    kept = 1 / (1 + np.square(np.square(magnitudes / (_STRONG * usual))))
    energy = np.square(magnitudes)
    grain = np.einsum("nij,nij->n", energy, kept) / (energy.sum(axis=(1, 2)) + 1e-9)
    return kept / (magnitudes + usual), np.sqrt(np.maximum(grain, _LEAST_GRAIN))


def _blur(images: np.ndarray) -> np.ndarray:
    return _BOX @ (images.reshape(-1, SIDE) @ _BOX.T).reshape(images.shape)


def _median(values: np.ndarray) -> np.ndarray:
    """Of each image's values above 0, from a sample of them."""
    ranked = np.sort(values.reshape(len(values), -1)[:, ::3], axis=1)
    middles = ranked.shape[1] - 1 - np.count_nonzero(ranked, axis=1) // 2
    return ranked[np.arange(len(ranked)), middles, None, None]


def _fold(magnitudes: np.ndarray) -> np.ndarray:
    """What no shift, flip or quarter turn changes of the lower frequencies."""
    roots = np.sqrt(magnitudes[:, :, : _ROWS.max() + 1])
    upright = roots[:, _ROWS, _COLUMNS] + roots[:, -_ROWS, _COLUMNS]
    rotated = roots[:, _COLUMNS, _ROWS] + roots[:, -_COLUMNS, _ROWS]
    folded = np.hstack([np.maximum(upright, rotated), np.minimum(upright, rotated)])
    return folded / (folded.mean(axis=1, keepdims=True) + 1e-9)


def _cells(spectra: np.ndarray) -> list[np.ndarray]:
    """Overlapping sets of like images. Only images that share one are compared."""
    n_cells = len(spectra) // _CELL
    if n_cells <= _N_CELLS_EACH**2:
        return [np.arange(len(spectra))]
    centres = spectra[np.random.RandomState(0).choice(len(spectra), n_cells, replace=False)]
    chosen = np.empty((len(spectra), _N_CELLS_EACH), np.intp)
    for part in gen_batches(len(spectra), 4 * _BLOCK):
        products = spectra[part] @ centres.T
        for column in chosen[part].T:
            column[:] = products.argmax(axis=1)
            products[np.arange(len(column)), column] = -np.inf
    order = chosen.argsort(axis=None, kind="stable")
    return np.split(order // _N_CELLS_EACH, np.bincount(chosen.ravel()).cumsum()[:-1])
