"""Where an image is flawed."""

from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from .._defects.pictures import BOX_COLOUR, TINT_STOPS, tint_table
from .._images import open_images
from .._pipelines import last_step
from .._utils.pictures import as_picture
from ..defects import DefectDetector
from ._drawing import new_axes, pyplot

_MAX_SIDE = 2000  # No figure shows more pixels than this.


class DefectDisplay:
    """An image under its heat map, with a box around each defect.

    The tint is yellow at the threshold, and red from one and a half times that.

    Parameters
    ----------
    image : ndarray
    heat_map : array-like of shape (height, width)
    threshold : float
        The heat from which this image is defective.
    boxes : sequence of (top, left, bottom, right), optional

    Attributes
    ----------
    figure_, ax_ : matplotlib Figure and Axes
    heat_ : matplotlib AxesImage

    Examples
    --------
    >>> from tswt_sklearn import DefectDetector
    >>> from tswt_sklearn.datasets import load_textures
    >>> from tswt_sklearn.plot import DefectDisplay
    >>> grass = load_textures().data[1]
    >>> model = DefectDetector().fit([grass[:128, :128]])
    >>> stained = grass[-128:, -128:].copy()
    >>> stained[40:80, 40:80] //= 3
    >>> DefectDisplay.from_estimator(model, stained).ax_.get_title()[:9]
    'Defective'
    """

    def __init__(
        self,
        image: np.ndarray,
        heat_map: ArrayLike,
        threshold: float,
        boxes: Iterable[Sequence[int]] = (),
    ) -> None:
        self.image, self.heat_map, self.threshold = image, heat_map, threshold
        self.boxes = list(boxes)

    @classmethod
    def from_estimator(
        cls, estimator: Any, image: Any, *, ax: Any = None, colorbar: bool = True
    ) -> "DefectDisplay":
        """Plot what a fitted `DefectDetector` makes of one image, path or flattened row."""
        detector, images = last_step(estimator, [image])
        if not isinstance(detector, DefectDetector):
            raise TypeError(f"Expected a DefectDetector, got {type(detector).__name__}.")
        if detector.image_shape is not None and np.ndim(images[0]) == 1:
            images = detector._open(np.asanyarray(images[0])[None], reset=False)
        else:
            images = open_images(images, detector.channel_axis)
        (pixels,), (finding,) = images, detector._inspect(images)
        boxes = [defect[:4] for defect in finding.defects()]
        display = cls(pixels, finding.heat_map(), finding.limit, boxes)
        verdict = "Defective" if finding.is_defective else "Good"
        display.plot(ax=ax, colorbar=colorbar).ax_.set_title(
            f"{verdict}: score {finding.score:.1f}"
        )
        return display

    def plot(self, *, ax: Any = None, colorbar: bool = True) -> "DefectDisplay":
        """Draw it."""
        heat, (height, width), plt = np.asarray(self.heat_map), self.image.shape[:2], pyplot()
        if heat.shape != (height, width):
            raise ValueError(f"The image is {height}×{width}, and the heat map is {heat.shape}.")
        self.ax_ = ax or new_axes(1, 1, (6, 5))[0, 0]
        self.figure_ = self.ax_.figure
        thinned = (slice(None, None, -(-max(height, width) // _MAX_SIDE)),) * 2
        extent = (-0.5, width - 0.5, height - 0.5, -0.5)
        self.ax_.imshow(as_picture(self.image[thinned]), extent=extent)
        tints = plt.matplotlib.colors.ListedColormap(tint_table() / 255)
        highest = TINT_STOPS[-1] * self.threshold
        self.heat_ = self.ax_.imshow(heat[thinned], tints, vmin=0, vmax=highest, extent=extent)
        for top, left, bottom, right in self.boxes:
            box = (left - 0.5, top - 0.5), right - left, bottom - top
            self.ax_.add_patch(plt.Rectangle(*box, fill=False, edgecolor=BOX_COLOUR, linewidth=1.5))
        self.ax_.set_axis_off()
        if colorbar:
            bar = self.figure_.colorbar(self.heat_, ax=self.ax_, extend="max", shrink=0.8)
            bar.set_label("heat (the line is the threshold)")
            bar.ax.axhline(self.threshold, color="black")
        return self
