"""Checks of the two models' arrays, when they come from a file."""

import numpy as np

from .._features.catalogue import check_names_state
from .._features.pyramid import image_pyramid, probability_pyramid
from .._utils.checks import check_array_state, check_integer, check_number
from .pixels import PixelModel
from .regions import RegionModel, Settings, finest, slope_columns


def check_region_model(model: RegionModel, n_classes: int, n_channels: int) -> None:
    check_names_state(model.names, n_channels)
    check_array_state("kind_classes_", model.row_classes, "i", (None,))
    ends, steps = model.row_classes[[0, -1]].tolist(), np.diff(model.row_classes)
    if ends != [0, n_classes - 1] or not np.isin(steps, (0, 1)).all():
        raise ValueError("kind_classes_ must go through the classes in order.")
    for name, array, width in (
        ("coef_", model.regions, len(model.names) + 1),
        ("edge_coef_", model.edges, len(finest(model.names, n_channels)) + 1),
        ("slope_limits_", model.slope_limits, len(slope_columns(model.names, n_channels))),
    ):
        check_array_state(name, array, "f", (len(model.row_classes), width))
    for name, usual in Settings()._asdict().items():
        check = check_integer if isinstance(usual, int) else check_number
        check(name, getattr(model.settings, name), usual / 10, usual * 10)


def check_pixel_model(model: PixelModel, n_classes: int, n_channels: int) -> None:
    check_names_state(model.names, 1)
    check_array_state("colours", model.colours, "f", (None, n_channels + 1))
    check_array_state("contexts", model.contexts, "i", (None,))
    if not np.isin(model.contexts, range(n_classes)).all():
        raise ValueError("contexts must be places in classes_.")
    n_filters, n_context = (
        sum(len(level.maps) for level in pyramid(np.zeros((n_planes, 1, 1), np.float32)))
        for pyramid, n_planes in (
            (image_pyramid, len(model.colours)),
            (probability_pyramid, len(model.contexts)),
        )
    )
    shapes = {
        "textures": (None, len(model.names) + 1),
        "first_hidden": (None, n_filters + len(model.textures) + 1),
        "first_output": (n_classes, len(model.first_hidden) + 1),
        "second_hidden": (None, n_context + 1),
        "second_output": (n_classes, len(model.second_hidden) + 1),
        "votes": (2,),
        "offsets": (n_classes,),
    }
    for name, shape in shapes.items():
        check_array_state(name, getattr(model, name), "f", shape)
