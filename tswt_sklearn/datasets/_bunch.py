from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from sklearn.utils import Bunch


def labelled(data: np.ndarray, labels: ArrayLike, return_X_y: bool) -> Any:
    """What every loader returns."""
    target = np.asarray(labels)
    if return_X_y:
        return data, target
    return Bunch(data=data, target=target, target_names=np.unique(target))
