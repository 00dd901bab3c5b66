"""Ways to cut training rows into cross-validation folds."""

from typing import Any

from sklearn.model_selection import KFold, TimeSeriesSplit

from foretest_signals.choices import SplitterName


def make_splitter(name: SplitterName, folds: int) -> Any:
    return TimeSeriesSplit(folds) if name == "forward" else KFold(folds)
