import os

import numpy as np
import pytest
from hypothesis import HealthCheck, settings
from PIL import Image

from tswt_sklearn.datasets import load_textures, train_test_patches

settings.register_profile(
    "seeded",
    derandomize=True,
    database=None,
    deadline=None,
    max_examples=60,
    suppress_health_check=[HealthCheck.too_slow],
)
settings.load_profile("seeded")
os.environ["MPLBACKEND"] = "agg"


@pytest.fixture
def rng():
    return np.random.default_rng(0)


@pytest.fixture(scope="session")
def patches():
    """X_train, X_test, y_train, y_test: twenty 64² patches of each bundled texture on each side."""
    return train_test_patches(*load_textures(return_X_y=True), random_state=0)


@pytest.fixture(scope="session")
def photo_folder(tmp_path_factory, patches):
    """Eight PNGs of each bundled texture, one subfolder a class. Do not change it."""
    root = tmp_path_factory.mktemp("photos")
    for index, (image, name) in enumerate(zip(patches[0], patches[2], strict=True)):
        if index % 20 < 8:
            (root / name).mkdir(exist_ok=True)
            Image.fromarray(image).save(root / name / f"{index:02}.png")
    return root
