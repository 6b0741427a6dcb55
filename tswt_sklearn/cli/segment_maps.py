"""Labelling files with a fitted segmenter, and writing what `tswt segment` was asked for."""

import warnings
from collections.abc import Iterator
from contextlib import AbstractContextManager
from pathlib import Path
from typing import Any, BinaryIO

import click
import numpy as np
from scipy import ndimage
from tqdm import tqdm

from .._images import read_stack
from .._images.calibration import Calibration, read_calibration
from .._images.map_files import TIFF_SUFFIXES, label_png, write_tiff
from .._utils.atomic import open_atomically
from .._utils.pictures import class_colors, encode, hidden_pixels, overlay, with_legend
from .._utils.text import format_table
from ..segmenter import TextureSegmenter
from . import common
from .segment_files import Targets

_HEADER = ("path", "slice", "label", "class", "pixels", "fraction", "objects", "area", "unit")


class Labeller:
    def __init__(self, model: TextureSegmenter, painted: dict[int, str]) -> None:
        self.model, labels = model, model.labels_.tolist()
        classes = zip(labels, model.classes_.tolist(), strict=True)
        self.names = {label: painted.get(label, name) for label, name in classes}
        self.colors = class_colors(labels, painted)
        if labels[-1] >= 2**16:
            raise ValueError(f"The label {labels[-1]} does not fit a 16-bit image.")
        self.dtype = np.min_scalar_type(labels[-1])
        unused = (x for x in (0, *range(np.iinfo(self.dtype).max, 0, -1)) if x not in self.names)
        self.no_data = next(unused)

    def label_files(
        self, targets: dict[str, Targets], table: str | None, failures: common.Failures
    ) -> None:
        common.say(
            f"Segmenting {next(iter(targets)) if len(targets) == 1 else f'{len(targets)} files'}"
        )
        self.model.set_params(verbose=common.shows_bars() and len(targets) == 1)
        rows, totals = list[list[Any]](), np.zeros(len(self.names), np.int64)
        for path in tqdm(
            targets, unit="file", disable=len(targets) == 1 or not common.shows_bars()
        ):
            try:
                maps, calibration = self._label(path, targets[path])
            except (ValueError, OSError, MemoryError) as error:
                failures.report(error, path)
                continue
            totals += sum(map(self._count, maps))
            rows += self._measure(path, maps, calibration) if table else []
        if table and rows:
            common.write_table(_HEADER, rows, table)
        if totals.any():
            shares = zip(self.names.items(), totals / totals.sum(), strict=True)
            lines = [[label, name, f"{share:.1%}"] for (label, name), share in shares]
            click.echo(format_table([["label", "class", "area"], *lines], n_left=2))

    def _label(self, path: str, targets: Targets) -> tuple[list[np.ndarray], Calibration]:
        """Write one file's maps. A stack is read again for each, a slice at a time."""
        stack = read_stack(path)
        n_slices, calibration = len(stack), read_calibration(path)
        if n_slices > 1 and (flat := [x for x in targets if x and not _is_tiff(x)]):
            raise ValueError(f"{path} has {n_slices} slices, so {flat[0]} must be a .tif.")
        images = stack if n_slices > 1 else list(stack)
        maps = [self._predict(image) for image in images]
        if len({each.shape for each in maps}) > 1:
            raise ValueError(f"The pages of {path} differ in size. Save each as a file of its own.")

        if targets.labels:
            self._write_labels(targets.labels, maps, calibration)
        if targets.overlay:
            pictures = map(self._overlay, images, maps)
            with _create(targets.overlay) as file:
                if _is_tiff(targets.overlay):
                    write_tiff(file, pictures, n_slices, calibration)
                else:
                    suffix = Path(targets.overlay).suffix
                    file.write(encode(next(pictures), suffix, calibration.dpi))
        if targets.probabilities:
            layers = map(self._probabilities, images, maps)
            names = [str(name) for name in self.names.values()]
            with _create(targets.probabilities) as file:
                write_tiff(file, layers, n_slices, calibration, no_data=np.nan, channels=names)
        return maps, calibration

    def _write_labels(self, target: str, maps: list[np.ndarray], calibration: Calibration) -> None:
        with _create(target) as file:
            if _is_tiff(target):
                is_tagged = calibration.geo_tags or any((x == self.no_data).any() for x in maps)
                no_data = self.no_data if is_tagged else None
                write_tiff(file, maps, len(maps), calibration, no_data=no_data)
                return
            if calibration.geo_tags or (calibration.pixel_area and not calibration.dpi):
                message = f"{target} cannot keep the image's place or pixel size. Write a .tif."
                warnings.warn(message, stacklevel=2)
            file.write(label_png(maps[0], self.colors, self.no_data, calibration))

    def _predict(self, image: np.ndarray) -> np.ndarray:
        hidden = hidden_pixels(image)
        if hidden.all():  # As at the ends of a masked volume, or in a tile beyond a survey.
            return np.full(hidden.shape, self.no_data, self.dtype)
        labels = np.asarray(self.model.predict([image])[0], self.dtype)
        labels[hidden] = self.no_data
        return labels

    def _probabilities(self, image: np.ndarray, labels: np.ndarray) -> np.ndarray:
        if (hidden := labels == self.no_data).all():
            return np.full((*labels.shape, len(self.names)), np.nan, np.float32)
        probabilities = self.model.predict_proba([image])[0]
        probabilities[hidden] = np.nan
        return probabilities

    def _overlay(self, image: np.ndarray, labels: np.ndarray) -> np.ndarray:
        return with_legend(overlay(image, labels, self.colors), self.names, self.colors)

    def _count(self, labels: np.ndarray) -> np.ndarray:
        return np.array([np.count_nonzero(labels == label) for label in self.names])

    def _measure(
        self, path: str, maps: list[np.ndarray], calibration: Calibration
    ) -> Iterator[list[Any]]:
        pixel_area, unit = calibration.pixel_area or (1, "pixels")
        for number, labels in enumerate(maps, 1):
            counts = self._count(labels).tolist()
            for (label, name), count in zip(self.names.items(), counts, strict=True):
                _, n_objects = ndimage.label(labels == label, np.ones((3, 3)))
                fraction, area = round(count / max(sum(counts), 1), 6), count * pixel_area
                yield [path, number, label, name, count, fraction, n_objects, area, unit]


def _is_tiff(path: str) -> bool:
    return Path(path).suffix.lower() in TIFF_SUFFIXES


def _create(path: str) -> AbstractContextManager[BinaryIO]:
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    return open_atomically(path)
