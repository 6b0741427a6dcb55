"""The fitted model: cues, weighed into one heat for each cell, and judged against a threshold."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

import numpy as np
from scipy import ndimage

from .._images import Planes
from .._images.tiles import Place, grow, shift
from .._kernels.filter_bank import CELL
from .._kernels.filters import enlarge
from .cells import Describer, Window
from .cues import Committee, Texture
from .grids import Averaging, bells
from .layout import Layout
from .tiling import scan

FLAW, LAYOUT, TEXTURE, VISIBLE = range(4)  # The last axis of `Cues.measure`.


class Cues(NamedTuple):
    """All that is learnt before anything is held out."""

    mixing: np.ndarray
    describer: Describer
    committee: Committee
    texture: Texture
    layout: Layout | None

    def measure(
        self, window: Window, place: Place, folds: np.ndarray | None = None, group: int = -1
    ) -> np.ndarray:
        """Each cell's cues. A training image has its cells' `folds`, and its `group` left out."""
        cells = self.describer.describe(window)
        votes = self.committee.log_odds(cells)
        maps = np.zeros((4, *window.visible.shape), np.float32)
        maps[FLAW] = votes.mean(axis=0) if folds is None else np.choose(folds, votes)
        if self.layout and self.layout.suits(place.shape):
            maps[LAYOUT] = self.layout.distance(cells, window, group)
        maps[:TEXTURE] = Averaging(bells, window.visible, self.describer.cue_sigma).reduce(
            maps[:TEXTURE]
        )
        maps[TEXTURE] = self.describer.regions(window).expand(self.texture.distance(cells))
        maps[VISIBLE] = window.visible
        return maps.transpose(1, 2, 0)


class Scale(NamedTuple):
    """How cues become heat, and how much heat a good image has."""

    layout_weight: float  # Log-odds for each unit of that cue,
    texture_weight: float  # and of this one, which is small since lots differ in texture.
    floor: float  # Log-odds below this are all alike to a good surface.
    foreign: float = np.inf  # A texture farther off than this is a defect whatever else holds.
    usual_peak: float = 0.0
    threshold: float = 0.0
    spread: float = 0.0  # of the good images' peaks
    area: float = 1.0  # of the usual training image, in cells

    def log_odds(self, cues: np.ndarray) -> np.ndarray:
        return cues[..., FLAW] + np.float32(self.layout_weight) * cues[..., LAYOUT]

    def heat(self, cues: np.ndarray) -> np.ndarray:
        """Each cell's heat, which is positive, or 0 where all is masked."""
        distance = cues[..., TEXTURE]
        heat = np.logaddexp(np.float32(0), self.log_odds(cues) - np.float32(self.floor))
        heat += np.float32(self.texture_weight) * np.maximum(distance + np.float32(2.5), 0)
        if (excess := distance - np.float32(self.foreign)).max() > -1:
            limit = self.threshold + self.size_correction(cues)
            np.maximum(heat, limit * (excess + 1).clip(0, 1) + excess / 4, out=heat)
        return heat * (cues[..., VISIBLE] > 0)

    def size_correction(self, cues: np.ndarray) -> float:
        """How much higher a good image peaks, for being larger than the training images."""
        return float(self.spread * np.log(max(cues[..., VISIBLE].sum() / self.area, 1)))


class Defect(NamedTuple):
    """A box in pixels, whose bottom and right are just outside; the area within it; a score."""

    top: int
    left: int
    bottom: int
    right: int
    area: int
    score: float


class Finding(NamedTuple):
    """What was found in one image."""

    heat: np.ndarray  # of each cell
    shape: tuple[int, ...]
    hidden: np.ndarray | None
    size_correction: float
    usual_peak: float
    threshold: float

    @property
    def score(self) -> float:
        return float(self.heat.max()) - self.size_correction

    @property
    def is_defective(self) -> bool:
        return self.score > self.threshold

    @property
    def limit(self) -> float:
        """The heat above which this image is defective."""
        return self.threshold + self.size_correction

    def heat_map(self) -> np.ndarray:
        """The heat of each pixel."""
        return self._pixels((slice(0, len(self.heat)), slice(0, self.heat.shape[1])))

    def defects(self) -> Iterator[Defect]:
        """Each defect, the worst first.

        A defect has a peak above the threshold. It reaches as far as the heat stays above half
        that peak, and above the peak of the usual good image.
        """
        if not self.is_defective:
            return
        level = min(self.usual_peak, self.threshold) + self.size_correction
        labels, n_labels = ndimage.label(self.heat > level, np.ones((3, 3)))
        peaks = np.zeros(n_labels + 1)
        np.maximum.at(peaks, labels.ravel(), self.heat.ravel())
        boxes, scores = ndimage.find_objects(labels), peaks - self.size_correction
        for label in np.argsort(-scores, kind="stable")[: (scores > self.threshold).sum()]:
            box = grow(boxes[label - 1], 1, labels.shape)
            is_near = enlarge((labels[box] == label)[None].astype(np.float32), CELL)[0] > 0
            heat = self._pixels(box)
            heat *= is_near[: len(heat), : heat.shape[1]]
            inside = heat >= min(max(level, heat.max() / 2), heat.max())
            extent = ndimage.find_objects(inside.astype(np.uint8))[0]
            rows, columns = shift(extent, box[0].start * CELL, box[1].start * CELL)
            area, score = int(inside.sum()), float(scores[label])
            yield Defect(rows.start, columns.start, rows.stop, columns.stop, area, score)

    def _pixels(self, box: tuple[slice, slice]) -> np.ndarray:
        """The heat of the pixels in a box of cells."""
        around = grow(box, 1, self.heat.shape)
        heat = enlarge(np.ascontiguousarray(self.heat[around])[None], CELL)[0]
        rows, columns = (
            slice(span.start * CELL, min(span.stop * CELL, side))
            for span, side in zip(box, self.shape, strict=True)
        )
        heat = heat[shift((rows, columns), -around[0].start * CELL, -around[1].start * CELL)]
        if self.hidden is not None:
            heat[self.hidden[rows, columns]] = 0
        return heat


class Model(NamedTuple):
    """The first of `scales` is without the layout. If there is one, the second is with it."""

    cues: Cues
    scales: tuple[Scale, ...]

    def inspect(
        self, batches: Iterable[Planes], n_jobs: int | None, verbose: bool
    ) -> Iterator[Finding]:
        layout, threshold = self.cues.layout, self.scales[-1].threshold
        for cues, shape, hidden in scan(
            self.cues.measure, self.cues.mixing, batches, n_jobs, verbose
        ):
            scale = self.scales[bool(layout and layout.suits(shape))]
            gain = threshold / scale.threshold  # All images share one threshold.
            limits = gain * scale.size_correction(cues), gain * scale.usual_peak, threshold
            yield Finding(scale.heat(cues) * np.float32(gain), shape, hidden, *limits)
