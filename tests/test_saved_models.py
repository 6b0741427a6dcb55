"""Files that earlier releases wrote. Never regenerate them: add a folder for each new format.

Each model has its input (from scikit-image's CC0 textures) and its outputs beside it.
"""

from pathlib import Path

import numpy as np
import pytest

import tswt_sklearn
from tswt_sklearn import load_model, persistence

SAVED = Path(__file__).parent / "saved_models"


@pytest.mark.parametrize(
    "path", sorted(SAVED.glob("*/*.npz")), ids=lambda path: f"{path.parent.name}-{path.stem}"
)
@pytest.mark.filterwarnings("error::sklearn.exceptions.InconsistentVersionWarning")
def test_a_saved_model_gives_what_it_gave(path):
    model = load_model(path.with_name(f"{path.name.split('.')[0]}.tswt"))
    recorded = dict(np.load(path))
    X = recorded.pop("X")
    assert recorded
    for method, expected in recorded.items():
        result = getattr(model, method)(X)
        # Processors round differently, which may move a few pixels of a boundary.
        if method == "predict":
            assert np.mean(result == expected) > 0.995
        else:
            np.testing.assert_allclose(result, expected, atol=1e-3)


def test_the_current_format_has_a_file_of_every_estimator():
    models = map(load_model, (SAVED / f"format-{persistence.FORMAT_VERSION}").glob("*.tswt"))
    saved = {type(part).__name__ for model in models for part in persistence._estimators(model)}
    assert saved >= {name for name in tswt_sklearn.__all__ if name[0].isupper()}
