"""A signal's out-of-sample scores for every stock."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd

from foretest.data.market import Floats, Market
from foretest.forecast.outcome import Outcome
from foretest.forecast.split import Split


@dataclass(eq=False)
class Scores:
    """Matrices are days x stocks from the last training day on, NaN where there is no score."""

    name: str
    outcome: Outcome
    dates: pd.DatetimeIndex
    symbols: tuple[str, ...]
    values: Floats
    forecasts: Floats | None = None
    diagnostics: list[tuple[str, pd.Timestamp, str, Any]] = field(default_factory=list)
    """Symbol, last training day, name and value."""
    notes: list[str] = field(default_factory=list)

    @classmethod
    def blank(cls, name: str, outcome: Outcome, market: Market, split: Split) -> "Scores":
        dates = market.dates[split.last_training_day :]
        return cls(name, outcome, dates, market.symbols, np.full((len(dates), len(market.symbols)), np.nan))

    def held(self) -> Floats:
        """The score in force on each day: from the period before its outcome's until the next score."""
        if self.outcome.period == "day" and self.outcome.lag <= 1:
            return self.values
        ends = self.outcome.period_ends(self.dates)
        latest = ends.cumsum() - max(self.outcome.lag, 1)
        return np.where((latest >= 0)[:, np.newaxis], self.values[np.flatnonzero(ends)[latest.clip(0)]], np.nan)

    def table(self) -> pd.DataFrame:
        stock, day = np.nonzero(~np.isnan(self.values.T))
        return pd.DataFrame(
            {
                "symbol": pd.Categorical.from_codes(stock, pd.Index(self.symbols)),
                "date": self.dates[day],
                "score": self.values[day, stock],
                "forecast": np.nan if self.forecasts is None else self.forecasts[day, stock],
            }
        )
