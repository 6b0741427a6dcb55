"""Flaws drawn into good surfaces, for a network to learn what stands out on this one."""

from typing import NamedTuple

import numpy as np
from PIL import Image, ImageDraw

from .._features.pyramid import blur
from .._images.tiles import Box, cells_of
from .._kernels.filter_bank import CELL
from .._kernels.texture_planes import warp
from .cells import Window, mirror_into_hidden
from .grids import cell_means

PIXELS_PER_FLAW = 5000
LINE_SHARE = 0.4
# Cuts and masks teach what a mirrored edge can look like. More would hide flaws at true borders.
CUT_SHARE, MASKED_SHARE = 0.35, 0.3
LEAST_CELLS_TO_CUT = 4
SQUARE = np.array([(-1, -1), (1, -1), (1, 1), (-1, 1)])
RADII, LENGTHS = (2, 34), (16, 150)  # Sizes are spread evenly in their logarithm.
SMALL = 100  # Fewer pixels than this have no texture of their own.


class Contrast(NamedTuple):
    """How much a good surface varies."""

    grain: float  # about its local mean
    span: float  # from dark to bright


def measure_contrast(planes: np.ndarray) -> Contrast:
    grain = (planes[:1] - blur(planes[:1], 6)).std()
    span = np.ptp(np.quantile(planes[0, ::3, ::3], [0.001, 0.999]))
    return Contrast(max(float(grain), 1e-3 * span) or 0.01, float(span) or 0.1)


def vary(window: Window, rng: np.random.Generator) -> Window:
    """The same good surface: shifted, in another focus, and now and then cut or masked."""
    planes, visible, rows, columns = window
    (down, across), (height, width) = rng.integers(CELL + 1, size=2), planes.shape[1:]
    if min(visible.shape) >= LEAST_CELLS_TO_CUT and rng.random() < CUT_SHARE:
        height, width = height - CELL, width - CELL
        kept = [slice(1, None) if 2 * cut > CELL else slice(-1) for cut in (down, across)]
        visible, rows, columns = visible[kept[0], kept[1]], rows[kept[0]], columns[kept[1]]
    else:
        planes = np.pad(planes, [(0, 0), *[(CELL // 2, CELL // 2)] * 2], "symmetric")
    planes = planes[:, down : down + height, across : across + width].copy()
    planes = planes + (planes - blur(planes, 0.8)) * np.float32(rng.uniform(-0.5, 0.4))
    if rng.random() < MASKED_SHARE:
        outline = _blot(rng) if rng.random() < 0.5 else SQUARE
        outline = outline * rng.uniform(8, 40, 2) / abs(outline).max()
        box, hidden = _draw(outline, 0, planes.shape[1:], rng)
        mirror_into_hidden(planes[:, box[0], box[1]], hidden > 0)
        visible = visible.copy()
        visible[cells_of(box, CELL)] *= 1 - cell_means(hidden)
    return Window(planes, visible, rows, columns)


def spoil(
    planes: np.ndarray, contrast: Contrast, rng: np.random.Generator
) -> tuple[np.ndarray, np.ndarray]:
    """A copy of (P, H, W) planes with flaws, and the share of each cell that these cover."""
    height, width = planes.shape[1:]
    spoilt = planes.copy()
    covered = np.zeros((-(-height // CELL), -(-width // CELL)), np.float32)
    for _ in range(max(1, round(height * width / PIXELS_PER_FLAW))):
        is_line = rng.random() < LINE_SHARE
        thickness = (1, 2, 3, 5)[rng.integers(4)] * is_line
        box, inside = _draw((_line if is_line else _blot)(rng), thickness, (height, width), rng)
        patch = spoilt[:, box[0], box[1]].copy()
        area = float(inside.sum())
        if is_line or area < SMALL or rng.random() < 0.55:
            other = _shade(patch, contrast, area, rng)
        else:
            other = _retexture(patch, planes, rng)
        change = (other - patch) * (1.3 * blur(inside[None], 0.8)).clip(0, 1)
        if np.square(change).sum() > area * (0.2 * contrast.grain) ** 2:  # Or it cannot be seen.
            spoilt[:, box[0], box[1]] += change
            covered[cells_of(box, CELL)] += cell_means(inside)
    return spoilt, covered


def _draw(
    points: np.ndarray, thickness: int, shape: tuple[int, ...], rng: np.random.Generator
) -> tuple[Box, np.ndarray]:
    """A line, or with no thickness a polygon, at a random place: its box, and its pixels."""
    points = points + rng.random(2) * shape[::-1]
    left, top = (points.min(axis=0) - 6).clip(0).astype(int) // CELL * CELL
    right, bottom = np.minimum(points.max(axis=0) + 7, shape[::-1]).astype(int)
    canvas = Image.new("F", (right - left, bottom - top))
    corners = (points - (left, top)).ravel().tolist()
    if thickness:
        ImageDraw.Draw(canvas).line(corners, 1, thickness)
    else:
        ImageDraw.Draw(canvas).polygon(corners, 1)
    return (slice(top, bottom), slice(left, right)), np.array(canvas)


def _between(low: float, high: float, rng: np.random.Generator) -> float:
    return float(low * (high / low) ** rng.random())


def _line(rng: np.random.Generator) -> np.ndarray:
    """A scratch or a crack. Machines often leave them along the image's axes."""
    first = rng.uniform(0, np.pi) if rng.random() < 0.6 else rng.integers(2) * np.pi / 2
    angles = first + np.cumsum(rng.normal(0, 0.25 * rng.integers(2), 9))
    points = np.cumsum(np.array([np.cos(angles), np.sin(angles)]).T, axis=0)
    return (points - points[4]) * _between(*LENGTHS, rng) / 8


def _blot(rng: np.random.Generator) -> np.ndarray:
    angles = np.arange(12) * np.pi / 6
    outline = np.array([np.cos(angles), np.sin(angles)]).T * np.exp(rng.normal(0, 0.12, (12, 1)))
    return outline @ (np.eye(2) + rng.normal(0, 0.25, (2, 2))) * _between(*RADII, rng)


def _shade(
    patch: np.ndarray, contrast: Contrast, area: float, rng: np.random.Generator
) -> np.ndarray:
    """Darker, brighter or of another colour. A small flaw needs more contrast to be one."""
    direction = rng.normal(0, (0, 0.4, 1)[rng.integers(3)], len(patch))
    direction[0] = (-1, -1, 1)[rng.integers(3)] * (rng.random() if direction[1:].any() else 1)
    amount = _between(contrast.grain, max(3 * contrast.grain, contrast.span / 2), rng)
    amount *= (1.3 if area < 3 * SMALL else 0.9) / np.linalg.norm(direction)
    smooth = patch + (blur(patch, 1.5) - patch) * np.float32(rng.random())
    return smooth + (amount * direction[:, None, None]).astype(np.float32)


def _retexture(patch: np.ndarray, planes: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Smoother, rougher, or a rotated and zoomed piece from elsewhere."""
    kind = rng.random()
    if kind < 0.55:
        mean = blur(patch, _between(1.5, 5, rng))
        gain = rng.uniform(0, 0.3) if kind < 0.33 else rng.uniform(1.6, 2.5)
        return mean + (patch - mean) * gain
    angle, zoom = rng.uniform(0.3, 2.8), np.exp(rng.normal(0, 0.3))
    other = np.empty((1, *patch.shape), np.float32)
    centre = rng.uniform(0.2, 0.8, (1, 2)) * planes.shape[1:]
    warp(planes[None], centre, np.cos(angle) * zoom, np.sin(angle) * zoom, other)
    return np.where(np.isnan(other[0]), patch, other[0])
