"""Ways to cut training rows into cross-validation folds. All are scikit-learn splitters."""

import itertools
from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.model_selection import BaseCrossValidator, KFold, TimeSeriesSplit, check_cv

from foretest_signals.choices import SplitterName

Fold = tuple[NDArray[np.intp], NDArray[np.intp]]


class _Groups(BaseCrossValidator):
    """The rows in `groups` runs, the first ones taking the remainder.

    There is a fold at each boundary whose training part is over `least_training` of the groups.
    """

    _tests_all_that_follow = True
    gap = 0.0

    def __init__(self, groups: int = 40, least_training: float = 0.3) -> None:
        self.groups, self.least_training = groups, least_training

    def _boundaries(self) -> list[tuple[int, int]]:
        """Where training ends and testing starts, in groups."""
        gap = max(int(self.gap * self.groups + 0.5), self.gap > 0)
        return [(i - gap, i) for i in range(1, self.groups) if i - gap > self.least_training * self.groups + 1e-9]

    def get_n_splits(self, X: Any = None, y: Any = None, groups: Any = None) -> int:
        return len(self._boundaries())

    def split(self, X: Any, y: Any = None, groups: Any = None) -> Iterator[Fold]:
        rows = np.arange(np.shape(X)[0])
        if len(rows) < self.groups or not self._boundaries():
            raise ValueError(f"{self!r} makes no folds of {len(rows)} rows.")
        starts = [0, *itertools.accumulate(map(len, np.array_split(rows, self.groups)))]
        for end, start in self._boundaries():
            yield rows[: starts[end]], rows[starts[start] : None if self._tests_all_that_follow else starts[start + 1]]


class ATCV(_Groups):
    """Trains on the groups before a boundary, and tests on the one after it."""

    _tests_all_that_follow = False


class SCV(_Groups):
    """Trains on the groups before a boundary, and tests on all that follow."""


class GSCV(_Groups):
    """As `SCV`, but the last `gap` of the groups before the boundary do not train."""

    def __init__(self, groups: int = 40, least_training: float = 0.3, gap: float = 0.1) -> None:
        super().__init__(groups, least_training)
        self.gap = gap


class Purged(BaseCrossValidator):
    """Another splitter, without the training rows within `overlap` of a test row, whose outcomes share days."""

    def __init__(self, splitter: Any, overlap: int) -> None:
        self.splitter, self.overlap = splitter, overlap

    def get_n_splits(self, X: Any = None, y: Any = None, groups: Any = None) -> int:
        return int(self.splitter.get_n_splits(X, y, groups))

    def split(self, X: Any, y: Any = None, groups: Any = None) -> Iterator[Fold]:
        for train, test in self.splitter.split(X, y, groups):
            near = test[:, np.newaxis] + np.arange(-self.overlap, self.overlap + 1)
            yield np.setdiff1d(train, near), test


def folds_of(cv: Any, y: NDArray[Any]) -> list[Fold]:
    """`cv` is a number of forward folds, or anything that scikit-learn takes."""
    folds = (TimeSeriesSplit(cv) if isinstance(cv, int) else check_cv(cv)).split(y, y)
    return [(train, test) for train, test in folds if len(train)]


def make_splitter(name: SplitterName, folds: int, *, gap: float = 0.1, seed: int = 0, overlap: int = 0) -> Any:
    splitters = {
        "forward": TimeSeriesSplit(folds),
        "blocks": KFold(folds),
        "kfold": KFold(folds, shuffle=True, random_state=seed),
        "atcv": ATCV(folds),
        "scv": SCV(folds),
        "gscv": GSCV(folds, gap=gap),
    }
    return Purged(splitters[name], overlap) if overlap else splitters[name]
