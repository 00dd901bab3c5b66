"""Two classes, or one, as scikit-learn's classifiers take and give them."""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.utils.multiclass import check_classification_targets

from foretest import Floats


def binary_labels(labels: NDArray[Any]) -> tuple[NDArray[Any], NDArray[np.bool_]]:
    """The classes, and which rows are of the positive one. A class on its own is positive if it is 1."""
    check_classification_targets(labels)
    classes = np.unique(labels)
    if len(classes) > 2:
        raise ValueError("Only binary classification is supported.")
    return classes, labels == classes[1] if len(classes) == 2 else np.full(len(labels), labels[0] == 1)


def called_labels(decisions: Floats, classes: NDArray[Any]) -> NDArray[Any]:
    return np.asarray(classes[(decisions > 0) * (len(classes) - 1)])
