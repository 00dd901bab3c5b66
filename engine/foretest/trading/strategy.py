"""The base class of strategies that see the whole universe as arrays."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any, ClassVar

import backtrader as bt
import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from foretest.data.market import Flags, Floats, Market, read_only
from foretest.errors import PluginError

_NOTICES = ("notify_cashvalue", "notify_fund")


@dataclass(frozen=True)
class Accounts:
    """Which accounts a strategy opens. Each starts with the run's cash."""

    per_stock: bool = False
    symbols: tuple[str, ...] | None = None
    """A part of the universe; all of it by default."""
    cash_floor: float = 0.0
    hindsight: str = ""
    """Says what was picked from test results, if anything; the report then calls this a stress test."""


Trial = Callable[[Accounts], Mapping[str, pd.DataFrame]]
"""Runs a table on other accounts, and gives each signal's and baseline's daily returns by account."""


class Panel:
    """What a strategy may see of a market, from the first decision day on."""

    def __init__(self, market: Market, first_day: int, scores: Floats, shares: Floats, per_stock: bool) -> None:
        self.market, self.first_day, self.per_stock = market, first_day, per_stock
        self.scores = read_only(scores)
        self.shares = shares
        self.members = market.members[first_day:]
        changes = (self.members[1:] != self.members[:-1]).any(axis=1)
        self._universe_number = np.append(True, changes).cumsum().tolist()
        self._equal_weights = 0, np.empty(0)

    def equal_weights(self, day: int) -> Floats:
        if self._equal_weights[0] != self._universe_number[day]:
            members = self.members[day]
            weights = members / (1 if self.per_stock else max(members.sum(), 1))
            self._equal_weights = self._universe_number[day], read_only(weights)
        return self._equal_weights[1]


class PanelStrategy(bt.Strategy):
    """A backtrader strategy whose `next()` runs after each close and sets target weights.

    Arrays have one entry for each of `symbols`.
    """

    param_types: ClassVar[Mapping[str, Any]] = {}
    """Annotations for entries of `params`, checked before any work starts."""
    uses_signals: ClassVar[bool] = True
    """If False, it runs once under its own name instead of once for each signal."""
    is_baseline: ClassVar[bool] = False
    """If True, it runs by default beside every strategy that uses signals."""
    is_passive: ClassVar[bool] = False
    """If True, it is the buy-and-hold that verdicts set the other strategies against."""
    holds_benchmark: ClassVar[bool] = False
    """If True, its universe is the benchmark index, traded at the close without costs."""

    @classmethod
    def check(cls, p: Any, signals: list[str], cash: float) -> None:
        """Raise `InputError` if the parameters `p` cannot work with these signals and starting cash."""

    @classmethod
    def accounts(cls, p: Any, signals: list[str], trial: Trial) -> Accounts:
        """The accounts to open for the parameters `p`."""
        return Accounts()

    @classmethod
    def own_scores(cls, p: Any, market: Market, seed: int) -> Floats | None:
        """Days x stocks scores of a strategy that brings its own, each row from that day and before."""
        return None

    def _start(self) -> None:
        super()._start()
        listens = any(getattr(type(self), name) is not getattr(bt.Strategy, name) for name in _NOTICES)
        self._is_alone = not (listens or len(self.analyzers) or any(self._lineiterators.values()))

    def _oncepost(self, dt: float) -> None:
        """After the first bar, skip backtrader's rounds of indicators, analyzers and notices if there are none."""
        if self._is_alone and self._minperstatus <= 0:
            for line in self.lines.lines:
                line.array.append(np.nan)
                line._idx, line.lencount = line._idx + 1, line.lencount + 1
            self.lines.datetime.array[-1] = dt
            self.next()
        else:
            super()._oncepost(dt)

    @property
    def date(self) -> pd.Timestamp:
        panel: Panel = self.broker.panel
        return panel.market.dates[panel.first_day + int(self.broker.day)]

    @property
    def symbols(self) -> tuple[str, ...]:
        panel: Panel = self.broker.panel
        return panel.market.symbols

    @property
    def per_stock(self) -> bool:
        """Whether each stock has an account of its own."""
        panel: Panel = self.broker.panel
        return panel.per_stock

    @property
    def scores(self) -> Floats:
        """Today's scores; NaN where there is none."""
        scores: Floats = self.broker.panel.scores[self.broker.day]
        return scores

    @property
    def prices(self) -> Floats:
        """Today's closes as traded; NaN where a stock has no bar."""
        panel: Panel = self.broker.panel
        prices: Floats = panel.market["close"][panel.first_day + self.broker.day]
        return prices

    @property
    def shares(self) -> Floats:
        shares: Floats = self.broker.panel.shares.copy()
        return shares

    @property
    def members(self) -> Flags:
        """Which stocks are in today's universe, suspended ones included."""
        members: Flags = self.broker.panel.members[self.broker.day]
        return members

    @property
    def equal_weights(self) -> Floats:
        """1/N for each member, N being the number of members that share its account."""
        weights: Floats = self.broker.panel.equal_weights(self.broker.day)
        return weights

    def past_returns(self, days: int) -> Floats:
        """Up to `days` rows of daily returns, the last being today's."""
        panel: Panel = self.broker.panel
        end = panel.first_day + self.broker.day + 1
        return panel.market.returns(slice(max(end - days, 0), end))

    def set_weights(self, weights: ArrayLike | pd.Series) -> None:
        """Aim for these shares of equity at the next fill. NaN leaves a position alone.

        A Series is matched by symbol, and a stock that it leaves out gets 0.
        """
        if type(weights) is not np.ndarray and isinstance(weights, pd.Series):
            if unknown := set(weights.index) - set(self.symbols):
                raise PluginError(f"set_weights() got a weight for {unknown.pop()!r}, which is not in `symbols`.")
            weights = weights.reindex(self.symbols, fill_value=0.0)
        values, targets = np.asarray(weights), self.broker.targets
        if values.shape != targets.shape:
            raise PluginError(f"set_weights() needs {len(targets)} weights, one a stock, not shape {values.shape}.")
        targets[:] = values
