"""A fitted model with the names of its features, and its form in a model file."""

from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np

from .._features.columns import look_up
from .._models.classification import KernelClassifier
from .._models.familiarity import Doubt
from .._models.kernel_ridge import Kernel
from .._models.whitening import Whitening
from .._utils.checks import check_array_state, check_integer, check_number

MAX_CHANNELS = 1 << 13  # Far above any spectrometer's; it bounds the time to check the names.


class Head(NamedTuple):
    names: np.ndarray
    model: KernelClassifier

    def state(self) -> dict[str, Any]:
        whitening, unit, kernel, landmarks, n_usual, coefficients, intercepts, offsets, doubt = (
            self.model
        )
        return {
            "feature_names_": self.names,
            "centre_": whitening.centre,
            "whitening_": whitening.matrix,
            "lift_": whitening.lift,
            "unit_": unit,
            "kernel_offset_": kernel.offset,
            "kernel_rounding_": kernel.rounding,
            "landmarks_": landmarks,
            "n_usual_landmarks_": n_usual,
            "coefficients_": coefficients,
            "intercepts_": intercepts,
            "class_strangeness_": offsets,
            "doubt_": None if doubt is None else np.array(doubt),
        }

    @classmethod
    def from_state(cls, state: Mapping[str, Any]) -> "Head":
        model = KernelClassifier(
            Whitening(state["centre_"], state["whitening_"], state["lift_"]),
            state["unit_"],
            Kernel(state["kernel_offset_"], state["kernel_rounding_"]),
            state["landmarks_"],
            state["n_usual_landmarks_"],
            state["coefficients_"],
            state["intercepts_"],
            state["class_strangeness_"],
            None if state["doubt_"] is None else Doubt(*state["doubt_"]),
        )
        return cls(state["feature_names_"], model)


def check_head_state(state: Mapping[str, Any], n_channels: int, n_classes: int) -> None:
    check_array_state("feature_names_", state["feature_names_"], "U", (None,))
    check_integer("n_channels_", n_channels, 1, MAX_CHANNELS)
    look_up(state["feature_names_"], n_channels)
    width = len(state["feature_names_"])
    check_array_state("centre_", state["centre_"], "f", (width,))
    check_array_state("whitening_", state["whitening_"], "f", (width, width))
    check_array_state("landmarks_", state["landmarks_"], "f", (None, width + 1))
    n_landmarks = len(state["landmarks_"])
    check_array_state("coefficients_", state["coefficients_"], "f", (n_landmarks, n_classes))
    for name in ("intercepts_", "class_strangeness_"):
        check_array_state(name, state[name], "f", (n_classes,))
    check_integer("n_usual_landmarks_", state["n_usual_landmarks_"], 1, n_landmarks)
    for name in ("lift_", "unit_", "kernel_offset_", "kernel_rounding_"):
        check_number(name, state[name], 0)
    if state["doubt_"] is not None:
        check_array_state("doubt_", state["doubt_"], "f", (len(Doubt._fields), None))
        check_number("The least entry of doubt_", state["doubt_"][1:].min(), 1e-300)
