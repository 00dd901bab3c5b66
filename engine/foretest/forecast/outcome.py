"""What a signal forecasts, and that outcome's value for each row of a history."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal, get_args

import numpy as np
import pandas as pd

from foretest.data.calendar import next_trading_day
from foretest.data.market import OHLC, Flags, Floats, Market
from foretest.errors import InputError

Price = Literal["open", "high", "low", "close", "average"]
Period = Literal["day", "week", "month"]


@dataclass(frozen=True)
class Outcome:
    """By default, the return from a day's close to the stock's next close."""

    price: Price | None = None
    """Forecast this price instead of the return. "average" is the mean of the other four."""
    period: Period = "day"
    """A weekly or monthly score is read on the period's last trading day and held until the next one."""
    lag: int = 1
    """Periods from the score to the outcome. 0 explains the score's own period, and is never traded."""
    horizon: int = 1
    """Periods that the outcome spans."""

    def __post_init__(self) -> None:
        valid = self.price in (None, *get_args(Price)) and self.period in get_args(Period)
        if not valid or self.lag < 0 or self.horizon < 1:
            raise InputError(
                f"{self} is not valid: price is None or one of {get_args(Price)}, period one of "
                f"{get_args(Period)}, lag 0 or more and horizon 1 or more."
            )

    @property
    def tradable(self) -> bool:
        return self.lag > 0

    def period_ends(self, calendar: pd.DatetimeIndex) -> Flags:
        """Which trading days close a period."""
        if self.period == "day":
            return np.ones(len(calendar), np.bool_)
        following = next_trading_day(calendar[-1])
        periods = calendar.insert(len(calendar), following).to_period(self.period[0].upper())
        return np.asarray(periods[1:] != periods[:-1])

    def measure(self, bars: pd.DataFrame, calendar: pd.DatetimeIndex) -> pd.DataFrame:
        """For each row, where `bars` reach far enough: the `return`, the `target`, its `naive` forecast, the
        `latest` known value of its kind, and `known_on`, the place in the calendar of the day that settles it."""
        steps = bars
        if self.period != "day":
            ends = calendar[self.period_ends(calendar) & (calendar <= bars.index[-1])]
            steps = bars.reindex(ends, method="ffill")
        start, end = 1 - self.lag, 1 - self.lag - self.horizon
        close = steps["close"]
        returns = close.shift(end) / close.shift(start) - 1
        # Adjusting leaves float noise on an unchanged close, which must not count as a rise.
        returns = returns.mask(returns.abs() < 1e-12, 0.0)
        target, naive, latest = returns, returns * 0, returns * 0
        if self.price is not None:
            price = steps[list(OHLC)].mean(axis="columns") if self.price == "average" else steps[self.price]
            target, naive, latest = price.shift(end), close.shift(max(start, 0)), price.shift(max(start, 0))
        known_on = pd.Series(calendar.searchsorted(steps.index), steps.index).shift(min(end, 0))
        measures = {"return": returns, "target": target, "naive": naive, "latest": latest, "known_on": known_on}
        return pd.DataFrame(measures).reindex(bars.index)

    def measure_market(self, market: Market, names: Sequence[str]) -> Floats:
        """Some of those columns, each as days x stocks."""
        measured = np.full((len(names), *market.has_bar.shape), np.nan)
        for stock in range(len(market.symbols)):
            own = self.measure(market.adjusted_bars(stock), market.dates)
            measured[:, market.has_bar[:, stock], stock] = [own[name].to_numpy() for name in names]
        return measured
