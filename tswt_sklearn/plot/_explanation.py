"""The drawing of a TextureClassifier's explanation."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from .._classification.explanation import Explanation
from .._utils.pictures import as_picture
from ._drawing import AS_TEXT, pyplot


class Neighbor(NamedTuple):
    """One of the training images that look most like the sample."""

    place: int  # among the training images
    distance: float
    image: np.ndarray
    label: Any  # None if the training labels were not given


def draw_explanation(
    explanation: Explanation, image: np.ndarray, neighbors: Sequence[Neighbor]
) -> np.ndarray:
    """The axes: the image, the evidence and the features; then any neighbours."""
    plt, n_rows = pyplot(), 1 + bool(neighbors)
    figure, axes = plt.subplots(
        n_rows, 3, figsize=(12, 4.3 + 2.7 * bool(neighbors)), layout="constrained", squeeze=False,
        height_ratios=[1, 0.65][:n_rows],
    )  # fmt: skip
    sample, where, which = axes[0]
    winner, runner_up = explanation.labels[0], explanation.labels[-1]
    picture = as_picture(image)

    first, second = explanation.probabilities[[0, -1]]
    title = f"{winner}: {first:.0%}, then {runner_up}: {second:.0%}"
    if explanation.familiarity is not None:
        title += f"\nfamiliarity {explanation.familiarity:.2g}"
    if explanation.ignored.any():
        title += "; magenta was left out"
    sample.imshow(
        np.where(explanation.ignored[..., None], np.array([255, 0, 255], np.uint8), picture)
    )
    sample.set_title(title, size=10, **AS_TEXT)

    evidence = explanation.evidence_map
    bottom, right = np.array(evidence.shape) * explanation.cell_side - 0.5
    where.imshow(picture.mean(axis=2), cmap="gray", vmin=-150, vmax=255)
    extent = (-0.5, right, bottom, -0.5)
    shown = where.imshow(
        evidence, **_signed(evidence), alpha=0.6, extent=extent, interpolation="bilinear"
    )
    where.set(xlim=sample.get_xlim(), ylim=sample.get_ylim())
    where.set_title(f"where: red is for {winner},\nblue for {runner_up}", size=10, **AS_TEXT)
    figure.colorbar(shown, ax=where, shrink=0.8, label="log-odds lost without this part")

    table = explanation.contributions
    shown = which.imshow(table, **_signed(table), aspect="auto")
    which.set_xticks(range(table.shape[1]), explanation.scales)
    which.set_yticks(range(len(table)), explanation.families)
    which.set_xlabel("scale")
    which.set_title("which features decided", size=10)
    figure.colorbar(shown, ax=which, shrink=0.8, label="log-odds added")

    for ax in (sample, where, *axes[1:].ravel()):
        ax.set_axis_off()
    for ax, (place, distance, neighbor, label) in zip(axes[-1], neighbors, strict=False):
        ax.imshow(as_picture(neighbor))
        name = f"training image {place}" + ("" if label is None else f": {label}")
        ax.set_title(f"{name}\nat a distance of {distance:.2f}", size=10, **AS_TEXT)
    return axes


def _signed(values: np.ndarray) -> dict[str, Any]:
    largest = np.abs(values).max() or 1
    return {"cmap": "RdBu_r", "vmin": -largest, "vmax": largest}
