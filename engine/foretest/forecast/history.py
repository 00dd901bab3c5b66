"""One stock's past, as a signal sees it."""

from dataclasses import dataclass, field
from functools import cached_property

import pandas as pd

from foretest.errors import PluginError
from foretest.forecast.outcome import Outcome


@dataclass(frozen=True, eq=False)
class History:
    symbol: str
    bars: pd.DataFrame
    """By date, with no row for a suspended day. Later dividends and splits never change earlier rows."""
    calendar: pd.DatetimeIndex
    """Every trading day of the data, later ones too: the exchange publishes them in advance."""
    seed: int = 0
    """For whatever is random; it differs by stock and refit."""
    outcome: Outcome | None = field(default=None, repr=False)
    """What `target` measures. Only the history given to `fit` has one."""

    @cached_property
    def returns(self) -> pd.Series:
        """Each row's simple return from the close before, dividends reinvested."""
        return (self.bars["close"] / self.bars["pre_close"] - 1).rename("return")

    @cached_property
    def target(self) -> pd.Series:
        """The outcome of each training row for which it is known by the end of training."""
        if self.outcome is None:
            raise PluginError("history.target is the future, so only fit() may read it.")
        return self.outcome.measure(self.bars, self.calendar)["target"].dropna()
