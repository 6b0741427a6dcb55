"""The fitted model: cues, weighed into one heat for each cell, and judged against a threshold."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

import numpy as np
from scipy import ndimage

from .._images import Planes
from .._images.tiles import Box, Place, grow, shift
from .._kernels.filter_bank import CELL
from .._kernels.filters import enlarge
from .cells import Describer, Window
from .cues import Committee, Texture
from .grids import Averaging, bells
from .layout import Layout
from .tiling import scan

FLAW, LAYOUT, TEXTURE, VISIBLE = range(4)  # The last axis of `Cues.measure`.
PEAK_STEP = 1.25  # Peaks within this factor are outlined at one level.
JOINED = 0.25  # of its peak. Heat varies along a scratch, so half would cut off its fainter end.
NEARBY = 6 * CELL + 1  # pixels. The outline is at half the highest heat in a square of this side.


class Cues(NamedTuple):
    """All that is learnt before anything is held out."""

    mixing: np.ndarray
    describer: Describer
    committee: Committee
    texture: Texture
    layout: Layout | None

    def measure(
        self,
        window: Window,
        box: Box,
        place: Place,
        folds: np.ndarray | None = None,
        group: int = -1,
    ) -> np.ndarray:
        """Each cell's cues. A training image has its cells' `folds`, and its `group` left out."""
        cells, window = self.describer.describe(window, box), window.focus(box)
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
    flaw_floor: float = 0.0  # Evidence below these tells nothing, so it cannot outweigh other
    layout_floor: float = 0.0  # evidence: where a part is missing, nothing looks like a flaw.
    foreign: float = np.inf  # A texture farther off than this is a defect whatever else holds.
    usual_peak: float = 0.0
    threshold: float = 0.0
    spread: float = 0.0  # of the good images' peaks
    area: float = 1.0  # of the usual training image, in cells

    def flaw_heat(self, cues: np.ndarray) -> np.ndarray:
        return _softplus(cues[..., FLAW] - np.float32(self.flaw_floor))

    def with_layout(self, cues: np.ndarray) -> np.ndarray:
        return self.flaw_heat(cues) + np.float32(self.layout_weight) * cues[..., LAYOUT]

    def heat(self, cues: np.ndarray) -> np.ndarray:
        """Each cell's heat, which is positive, or 0 where all is masked."""
        distance = cues[..., TEXTURE]
        if self.layout_weight:
            heat = _softplus(self.with_layout(cues) - np.float32(self.layout_floor))
        else:
            heat = self.flaw_heat(cues)
        heat += np.float32(self.texture_weight) * distance
        if (excess := distance - np.float32(self.foreign)).max() > -1:
            # Only just over the limit, so that a flaw still ranks above a change of lot.
            lifted = (self.threshold + self.size_correction(cues)) * (excess + 1).clip(0, 1)
            np.maximum(heat, lifted + np.float32(self.texture_weight) * excess, out=heat)
        return heat * (cues[..., VISIBLE] > 0)

    def size_correction(self, cues: np.ndarray) -> float:
        """How much higher a good image peaks, for being larger than the training images."""
        return float(self.spread * np.log(max(cues[..., VISIBLE].sum() / self.area, 1)))


def _softplus(values: np.ndarray) -> np.ndarray:
    return np.logaddexp(np.float32(0), values)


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

    def defects(self) -> list[Defect]:
        """The worst first.

        A defect is a peak above the threshold, with all that is joined to it by about a quarter
        of its heat. That must also be more than the usual good image has at its peak.
        """
        found: list[Defect] = []
        least = self.limit
        level = float(np.clip(self.usual_peak + self.size_correction, least / 4, least))
        while least < float(self.heat.max()):
            # Each round takes the peaks up to `most`. A low one beside a high one is part of it.
            most = max(PEAK_STEP * level / JOINED, least)
            labels, n_labels = ndimage.label(self.heat > level, np.ones((3, 3)))
            peaks = np.zeros(n_labels + 1)
            np.maximum.at(peaks, labels.ravel(), self.heat.ravel())
            for label, box in enumerate(ndimage.find_objects(labels), 1):
                if least < peaks[label] <= most:
                    around = grow(box, 1, labels.shape)
                    found.append(self._defect(around, labels[around] == label, level, peaks[label]))
            level, least = PEAK_STEP * level, most
        return sorted(found, key=lambda defect: -defect.score)

    def _defect(self, box: Box, cells: np.ndarray, level: float, peak: float) -> Defect:
        heat = self._pixels(box)
        is_near = enlarge(cells[None].astype(np.float32), CELL)[0] > 0
        heat *= is_near[: len(heat), : heat.shape[1]]
        nearby = ndimage.maximum_filter(heat, NEARBY)
        inside = heat >= np.minimum(np.maximum(nearby / 2, level), heat.max())
        extent = ndimage.find_objects(inside.astype(np.uint8))[0]
        rows, columns = shift(extent, box[0].start * CELL, box[1].start * CELL)
        score = float(peak) - self.size_correction
        return Defect(rows.start, columns.start, rows.stop, columns.stop, int(inside.sum()), score)

    def _pixels(self, box: Box) -> np.ndarray:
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
