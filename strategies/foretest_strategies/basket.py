"""Holding each stock while its score is above 0."""

from typing import Any

import foretest
from foretest_strategies.portfolio import Portfolio


class HoldWhileUp(foretest.PanelStrategy):
    def next(self) -> None:
        self.set_weights(self.equal_weights * (self.scores > 0))


class SingleStock(HoldWhileUp):
    """One account for each stock: all in while its score is above 0, else cash."""

    @classmethod
    def accounts(cls, p: Any, signals: list[str], trial: foretest.Trial) -> foretest.Accounts:
        return foretest.Accounts(per_stock=True)


class Basket(Portfolio, HoldWhileUp):
    """One account: 1/N of equity in each stock whose score is above 0."""

    params = {"cash_floor": 100_000.0}
