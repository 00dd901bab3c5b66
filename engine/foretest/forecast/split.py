"""Where training ends, and when models are refitted."""

import math
from dataclasses import dataclass

import numpy as np
import pandas as pd

from foretest.config import SplitConfig
from foretest.errors import InputError

_FEWEST_TEST_DAYS = 2  # a standard deviation needs two


@dataclass(frozen=True)
class Split:
    """Days are positions in the calendar."""

    last_training_day: int
    """Its close is the first decision, and the next day's return the first tested."""
    last_day: int
    refit_every: int | None
    window: int | None = None
    """The most days that a fit trains on."""

    def folds(self, lag: int) -> list[tuple[int, range]]:
        """For each fit: the last day it trains on, and the days it scores."""
        shift = 0 if lag else 1  # at lag 0, the last training day's own outcome was trained on
        step = self.refit_every or self.last_day + 1
        return [
            (cut, range(cut + shift, min(cut + shift + step, self.last_day + 1)))
            for cut in range(self.last_training_day, self.last_day + 1 - shift, step)
        ]


def make_split(config: SplitConfig, dates: pd.DatetimeIndex) -> Split:
    if config.train is not None:
        key, training_days = f"split.train = {config.train}", math.ceil(config.train * len(dates) - 1e-9)
    else:
        key, training_days = (
            f"split.test_start = {config.test_start}",
            int((dates < np.datetime64(config.test_start)).sum()),
        )
    test_days = len(dates) - training_days
    if training_days < 1 or test_days < _FEWEST_TEST_DAYS:
        raise InputError(
            f"Too little history: the data has {len(dates)} trading days, {dates[0]:%Y-%m-%d} to "
            f"{dates[-1]:%Y-%m-%d}, and {key} leaves {training_days} to train on and {test_days} to test. "
            f"A run needs at least 1 and {_FEWEST_TEST_DAYS}."
        )
    return Split(training_days - 1, len(dates) - 1, config.refit_every, config.window)
