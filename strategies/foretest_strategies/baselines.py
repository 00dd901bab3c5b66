"""Strategies that need no model, to compare models with."""

from typing import Any

import numpy as np
from pydantic import PositiveInt

import foretest
from foretest_strategies.basket import HoldWhileUp
from foretest_strategies.portfolio import Portfolio


class Baseline(foretest.PanelStrategy):
    uses_signals = False
    is_baseline = True


class Momentum(Baseline, Portfolio, HoldWhileUp):
    """Holds a stock while its mean return over its last `window` bars is above 0."""

    params = {"window": 20}
    param_types = {"window": PositiveInt}

    @classmethod
    def own_scores(cls, p: Any, market: foretest.Market, seed: int) -> foretest.Floats:
        scores = np.ascontiguousarray(market.returns().T)
        for series in scores:
            bars = np.flatnonzero(~np.isnan(series))
            if len(bars) >= p.window:
                series[bars[p.window - 1 :]] = np.convolve(series[bars], np.ones(p.window), "valid") / p.window
            series[bars[: p.window - 1]] = np.nan
        return scores.T


class Random(Baseline, Portfolio, HoldWhileUp):
    """A seeded coin for each stock and day."""

    @classmethod
    def own_scores(cls, p: Any, market: foretest.Market, seed: int) -> foretest.Floats:
        coins = [np.random.default_rng(foretest.derive_seed(seed, symbol)) for symbol in market.symbols]
        return np.array([coin.uniform(-1, 1, len(market.dates)) for coin in coins]).T


class BuyAndHold(Baseline, Portfolio):
    """Buys equal weights once and never rebalances."""

    is_passive = True

    def start(self) -> None:
        self._waiting = np.ones(len(self.symbols), np.bool_)

    def next(self) -> None:
        buying = self._waiting & self.members
        if buying.any():
            self.set_weights(np.where(buying, self.equal_weights, np.nan))
            # A stock with its own account is bought when it lists; a shared account is spent by then.
            self._waiting &= ~buying & self.per_stock


class IndexHold(Baseline):
    """The benchmark index, close to close, without costs."""

    holds_benchmark = True

    def nextstart(self) -> None:
        self.set_weights(self.equal_weights)
