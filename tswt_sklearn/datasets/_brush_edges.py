"""The one rule for brush edges: a thin band of a shade between two others is not a class.

It applies to a file in which shades that occur only as such bands lie side by side. A hard brush
never leaves those, so a hard file is taken as it is, with its thinnest lines.
"""

from typing import Any

import numpy as np
from scipy import ndimage
from scipy.spatial import KDTree
from skimage.measure import label

from ._runs import Runs

BAND_WIDTH = 4  # Wider would take real layers for edges; narrower, faint edges for classes.
_SPECK = 8  # Fewer pixels than this are an accident, and show nothing.
_NEARLY_ALL = 0.8  # In random labels, 5 pixels in 9 lie between their neighbours.
_NOISE = 0.02  # Of the strongest shade: what resizing or blurring adds to a flat colour.


def find_edges(
    shades: Runs, levels: np.ndarray, is_paint: np.ndarray, may_be_labels: bool
) -> np.ndarray | None:
    """Where the paint is only a soft edge; None if the brush was hard.

    Parameters
    ----------
    shades : each pixel's row in `levels`
    levels : (n_shades, n_channels), with NaN for transparent
    is_paint : (n_shades,), false for the ground
    may_be_labels : whether the shades are small numbers, of which tiny regions often lie in order
    """
    if np.count_nonzero(is_paint) < 3:  # Two bands, and the stroke that they lead to.
        return None
    image, noise = shades.decode(), _NOISE * np.nanmax(levels)
    columns = Runs.of(image.T)

    def bands(slack: float) -> np.ndarray:
        return _bands(shades, levels, slack) | _bands(columns, levels, slack).T

    n_banded = np.bincount(image[bands(noise)], minlength=len(levels))
    is_blend = is_paint & (n_banded > _NEARLY_ALL * np.bincount(shades.values, shades.lengths))
    if may_be_labels:
        is_blend &= _rise_and_fall(shades, levels) | _rise_and_fall(columns, levels)
    if not _lie_side_by_side(is_blend, shades, columns):
        return None

    painted = is_paint[image]
    patches = label(np.where(painted, image.astype(np.int32) + 1, 0))  # Each of one shade.
    areas = np.bincount(patches.ravel())

    def share(where: np.ndarray) -> np.ndarray:
        return np.bincount(patches[where], minlength=len(areas)) / np.maximum(areas, 1)

    is_flat = _are_alone(patches, ndimage.generate_binary_structure(2, 1))
    is_no_band = share(bands(0)) < 0.5
    is_core = is_no_band & (share(is_flat) > 0)
    # A hard line has no core, but unlike an edge it keeps clear of other paint.
    is_hard_line = share(_are_alone(patches, np.ones((BAND_WIDTH + 3,) * 2), painted)) > 0.5
    is_class = np.zeros(len(levels), bool)
    is_class[image[painted & ((is_core | is_hard_line) & (areas >= _SPECK))[patches]]] = True
    if not _lie_side_by_side(is_blend & ~is_class, shades, columns):
        return None

    noise = max(noise, 2)  # The brush was soft, and its shades were rounded.
    is_class &= ~(np.abs(levels - levels[~is_paint, None]).max(axis=2) <= noise).any(axis=0)
    is_kept = is_class[image] & (is_no_band | is_hard_line)[patches]
    are_alike = KDTree(levels[is_class]).query_pairs(noise, p=np.inf)
    if are_alike or _loses_a_stroke(painted, is_kept, is_flat):
        raise ValueError(
            "it has parts with no flat colour of their own, as in a photograph, after JPEG or "
            "from a thin and very soft brush."
        )
    return painted & ~is_kept


def _bands(runs: Runs, levels: np.ndarray, slack: float) -> np.ndarray:
    """Where a row crosses a thin band, whose shade lies between those on its two sides."""
    is_inner = runs.starts % runs.shape[1] > 0
    is_band = is_inner & np.roll(is_inner, -1) & (runs.lengths <= BAND_WIDTH)
    at = np.flatnonzero(is_band)
    before, own, after = (levels[runs.values[at + step]] for step in (-1, 0, 1))
    is_between = (own >= np.minimum(before, after) - slack) & (
        own <= np.maximum(before, after) + slack
    )
    fades_out = np.isnan(before[:, 0]) != np.isnan(after[:, 0])
    is_band[at] = is_between.all(axis=1) | fades_out
    return runs.holding(is_band).decode()


def _rise_and_fall(runs: Runs, levels: np.ndarray) -> np.ndarray:
    """Whether rows cross each grey shade both ways, as on the two sides of a soft stroke."""
    steps = np.sign(np.diff(np.nan_to_num(levels[runs.values, 0])))
    slopes, shades = steps[:-1] + steps[1:], runs.values[1:-1]
    every = np.arange(len(levels))
    return np.isin(every, shades[slopes == 2]) & np.isin(every, shades[slopes == -2])


def _are_alone(patches: np.ndarray, around: np.ndarray, counts: Any = True) -> np.ndarray:
    """Where the pixels around, of those that count, are all of one patch."""
    lowest = ndimage.minimum_filter(np.where(counts, patches, patches.max()), footprint=around)
    return lowest == ndimage.maximum_filter(patches, footprint=around)


def _lie_side_by_side(is_chosen: np.ndarray, *directions: Runs) -> bool:
    n_contacts = 0
    for runs in directions:
        chosen, in_one_row = is_chosen[runs.values], runs.starts[1:] % runs.shape[1] > 0
        n_contacts += int(np.count_nonzero(chosen[1:] & chosen[:-1] & in_one_row))
    return n_contacts >= _SPECK


def _loses_a_stroke(painted: np.ndarray, is_kept: np.ndarray, is_flat: np.ndarray) -> bool:
    """Whether some paint is the edge of nothing: it is apart, or far, from all that is kept."""
    strokes = label(painted)
    is_apart = np.bincount(strokes[is_kept], minlength=strokes.max() + 1) == 0
    mean_width = 2 * int(is_kept.sum()) // max(int((is_kept & ~is_flat).sum()), 1)
    is_far = ~ndimage.maximum_filter(is_kept, 2 * max(mean_width, 4 * BAND_WIDTH) + 1)
    lost = strokes[painted & (is_far | is_apart[strokes])]
    return bool(np.bincount(lost).max(initial=0) >= _SPECK)
