"""The model as plain arrays and numbers, for a model file, and the checks of those."""

from typing import Any

import numpy as np

from .._kernels.filter_bank import N_LEVELS, REACH
from .._kernels.nearest import GROUP
from .._utils.checks import check_array_state, check_integer, check_number
from .cells import MAX_TINTS, N_EXTRA_FEATURES, Describer
from .cues import Committee, Texture
from .grids import WINDOW_STEP
from .layout import Layout
from .model import Cues, Model, Scale


def to_state(model: Model) -> dict[str, Any]:
    mixing, describer, committee, texture, layout = model.cues
    return {
        "mixing": mixing,
        "describer": describer._asdict(),
        "committee": committee._asdict(),
        "texture": texture._asdict(),
        "layout": layout and layout._asdict(),
        "scales": [scale._asdict() for scale in model.scales],
    }


def from_state(state: dict[str, Any]) -> Model:
    cues = Cues(
        state["mixing"],
        Describer(**state["describer"]),
        Committee(**state["committee"]),
        Texture(**state["texture"]),
        Layout(**state["layout"]) if state["layout"] else None,
    )
    return Model(cues, tuple(Scale(**scale) for scale in state["scales"]))


def check_model(model: Model, n_channels: int) -> None:
    """The kernels index memory by hand, so a model from a file must fit together."""
    mixing, describer, committee, texture, layout = model.cues
    check_array_state("mixing", mixing, "f", (min(n_channels, 1 + MAX_TINTS), n_channels))
    _check_describer(describer, len(mixing))
    depth, n_energies = 3 * len(describer.filters), len(describer.textural)
    check_array_state("hidden", committee.hidden, "f", (None, None, depth + N_EXTRA_FEATURES + 1))
    n_networks, n_units = committee.hidden.shape[:2]
    check_array_state("output", committee.output, "f", (n_networks, n_units + 1))
    check_array_state("centre", texture.centre, "f", (n_energies,))
    check_array_state("whitening", texture.whitening, "f", (n_energies, n_energies))
    if layout:
        _check_layout(layout, depth)
    check_integer("The number of scales", len(model.scales), 1 + bool(layout), 1 + bool(layout))
    for scale in model.scales:
        for name, value in scale._asdict().items():
            check_number(name, value)
        check_number("area", scale.area, 1e-3)


def _check_describer(describer: Describer, n_planes: int) -> None:
    filters, sources, textural, gains, surroundings, *settings = describer
    _check_singles("filters", filters, (None, 2 * REACH + 1, 2 * REACH + 1))
    check_array_state("sources", sources, "i", (len(filters), 2))
    check_array_state("textural", textural, "i", (None,))
    check_array_state("gains", gains, "f", (3 * len(filters),))
    is_inside = (sources >= 0) & (sources < (n_planes, N_LEVELS))
    if not is_inside.all() or (np.diff(sources @ (N_LEVELS, 1)) < 0).any():
        raise ValueError("The filters' planes and levels are out of range, or out of order.")
    check_integer("The last textural filter", int(abs(textural).max()), 0, len(filters) - 1)
    check_integer("surroundings", surroundings, 1)
    for name, value in zip(describer._fields[-len(settings) :], settings, strict=True):
        check_number(name, value, 0.01)


def _check_layout(layout: Layout, depth: int) -> None:
    _check_singles("projection", layout.projection, (None, depth))
    check_array_state("groups", layout.groups, "i", (None,))
    n_images = -(-len(layout.groups) // GROUP) * GROUP
    check_integer("The number of stored images", len(layout.groups), n_images, n_images)
    _check_singles("bank", layout.bank, (None, None, len(layout.projection), n_images))
    check_array_state("shape", layout.shape, "i", (2,))
    check_integer("step", layout.step, 1, WINDOW_STEP)
    check_number("usual", layout.usual, 1e-6)
    check_number("tolerance", layout.tolerance, 0)


def _check_singles(name: str, value: Any, shape: tuple[int | None, ...]) -> None:
    check_array_state(name, value, "f", shape)
    if value.dtype != np.float32 or not value.flags.c_contiguous:
        raise ValueError(f"{name} is not a contiguous array of float32.")
