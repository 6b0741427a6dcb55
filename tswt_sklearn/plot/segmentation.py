"""A segmentation over its image."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from .._images import open_images
from .._pipelines import last_step
from .._utils.pictures import class_colors, hidden_pixels, overlay
from ..segmenter import TextureSegmenter
from ._drawing import AS_TEXT, new_axes, pyplot

_MAX_SIDE = 2000  # No figure shows more pixels than this.


class SegmentationDisplay:
    """An image tinted by its labels, with each class's share of the area.

    Parameters
    ----------
    image : ndarray
    label_map : array-like of shape (height, width)
        A prediction, or marks. Pixels labelled 0 are not tinted.
    names : mapping of int to str, optional
        Each label's name. The default is its number.

    Attributes
    ----------
    figure_, ax_ : matplotlib Figure and Axes
    legend_ : matplotlib Legend

    Examples
    --------
    >>> from tswt_sklearn.datasets import load_textures, make_mosaic
    >>> from tswt_sklearn.plot import SegmentationDisplay
    >>> mosaic = make_mosaic(load_textures().data, random_state=0)
    >>> display = SegmentationDisplay(mosaic.image, mosaic.marks).plot()
    """

    def __init__(
        self, image: np.ndarray, label_map: ArrayLike, names: Mapping[int, Any] | None = None
    ) -> None:
        self.image, self.label_map, self.names = image, label_map, names

    @classmethod
    def from_estimator(cls, estimator: Any, image: Any, *, ax: Any = None) -> "SegmentationDisplay":
        """Plot what a fitted `TextureSegmenter` makes of one image, path or flattened row."""
        segmenter, images = last_step(estimator, [image])
        if not isinstance(segmenter, TextureSegmenter):
            raise TypeError(f"Expected a TextureSegmenter, got {type(segmenter).__name__}.")
        if segmenter.image_shape is not None and np.ndim(images[0]) == 1:
            rows = np.asanyarray(images[0])[None]
            images = open_images(rows, segmenter.channel_axis, segmenter.image_shape)
        else:
            images = open_images(images, segmenter.channel_axis)
        (pixels,) = images
        label_map = np.ma.array(segmenter.predict(images)[0], mask=hidden_pixels(pixels))
        names = dict(zip(segmenter.labels_.tolist(), segmenter.classes_, strict=True))
        return cls(pixels, label_map, names).plot(ax=ax)

    def plot(self, *, ax: Any = None) -> "SegmentationDisplay":
        """Draw it."""
        label_map: Any = np.ma.asarray(self.label_map)
        height, width = self.image.shape[:2]
        if label_map.shape != (height, width):
            raise ValueError(
                f"The image is {height}×{width}, and the labels are {label_map.shape}."
            )
        names = self.names or {
            label: label for label in np.unique(label_map.filled(0)).tolist() if label
        }
        colors = class_colors(list(names), {})
        self.ax_ = ax or new_axes(1, 1, (6.5, 5))[0, 0]
        self.figure_ = self.ax_.figure
        thinned = (slice(None, None, -(-max(height, width) // _MAX_SIDE)),) * 2
        picture = overlay(self.image[thinned], label_map[thinned].filled(0), colors)
        self.ax_.imshow(picture, extent=(-0.5, width - 0.5, height - 0.5, -0.5))
        self.ax_.set_axis_off()
        swatches = [
            pyplot().Rectangle((0, 0), 1, 1, facecolor=colors.get(label, "none"), edgecolor="grey")
            for label in names
        ]
        self.legend_ = self.ax_.legend(
            swatches, ["-"] * len(names), loc="upper left", bbox_to_anchor=(1, 1), frameon=False
        )
        # Set afterwards, since a legend drops the labels that start with an underscore.
        for text, (label, name) in zip(self.legend_.get_texts(), names.items(), strict=True):
            text.set(text=f"{name} ({np.mean(label_map == label):.0%})", **AS_TEXT)
        return self
