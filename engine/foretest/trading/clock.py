"""The one feed of a panel run: it carries dates and no prices."""

from array import array

import backtrader as bt
import numpy as np
import pandas as pd

from foretest.data.market import Floats

_DAYS_BEFORE_1970 = 719_163  # backtrader counts days as date.toordinal() does


def day_numbers(dates: pd.DatetimeIndex) -> Floats:
    return dates.values.astype("datetime64[D]").astype(np.float64) + _DAYS_BEFORE_1970


class Clock(bt.feed.DataBase):
    """Loads in one go, and moves only its date line, where a stock feed moves seven and copies ticks."""

    def __init__(self, dates: pd.DatetimeIndex) -> None:
        self._days = day_numbers(dates).tolist()
        self._ahead = [*self._days, float("inf")]
        self._line = self.lines.datetime

    def preload(self) -> None:
        for line in self.lines:
            line.array = array("d", [np.nan]) * len(self._days)
        self._line.array = array("d", self._days)

    def __len__(self) -> int:
        length: int = self._line.lencount
        return length

    def advance_peek(self) -> float:
        ahead: float = self._ahead[self._line.lencount]
        return ahead

    def advance(self, size: int = 1, datamaster: object = None, ticks: bool = True) -> None:
        self._line.advance(size)
