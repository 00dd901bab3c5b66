"""What a finished backtest leaves behind."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from foretest.data.market import Floats, Market
from foretest.trading.book import FILLS, REASONS, REFUSALS, Book


@dataclass(frozen=True, eq=False)
class Statement:
    """The daily balances, fills and refusals of one account, or of one account for each stock."""

    dates: pd.DatetimeIndex
    """The first decision day, then the test days. The logs' `day` counts from here."""
    symbols: tuple[str, ...]
    per_stock: bool
    starting_cash: float
    balances: NDArray[np.void]
    fill_log: NDArray[np.void]
    refusal_log: NDArray[np.void]

    @classmethod
    def of(cls, book: Book, market: Market, dates: pd.DatetimeIndex, per_stock: bool, cash: float) -> "Statement":
        fills, refusals = book.fills[: book.logged[FILLS]], book.refusals[: book.logged[REFUSALS]]
        return cls(dates, market.symbols, per_stock, cash, book.balances, fills, refusals)

    @property
    def accounts(self) -> tuple[str, ...]:
        """Each account's stock; empty for a portfolio."""
        return self.symbols if self.per_stock else ("",)

    @property
    def equity(self) -> Floats:
        """Test days x accounts."""
        return self.balances["equity"][1:]

    @property
    def cash(self) -> Floats:
        return self.balances["cash"][1:]

    @property
    def returns(self) -> Floats:
        """The first is against the starting cash, so it bears the fees of a fill at the close before."""
        before = np.vstack([np.full(len(self.accounts), self.starting_cash), self.equity[:-1]])
        returns: Floats = self.equity / before - 1
        return returns

    def equity_table(self) -> pd.DataFrame:
        days, accounts = self.equity.shape
        return pd.DataFrame(
            {
                "symbol": _named(np.repeat(np.arange(accounts), days), self.accounts),
                "date": np.tile(self.dates.values[1:], accounts),
                "equity": self.equity.T.ravel(),
                "cash": self.cash.T.ravel(),
            },
            copy=False,
        )

    def fills_table(self) -> pd.DataFrame:
        return self._table(self.fill_log, {name: self.fill_log[name] for name in ("shares", "price", "fees")})

    def refusals_table(self) -> pd.DataFrame:
        return self._table(self.refusal_log, {"reason": _named(self.refusal_log["reason"], REASONS)})

    def _table(self, log: NDArray[np.void], columns: dict[str, object]) -> pd.DataFrame:
        keys = {"symbol": _named(log["stock"], self.symbols), "date": self.dates.values[log["day"]]}
        return pd.DataFrame({**keys, **columns}, copy=False)


def _named(codes: NDArray[np.integer], names: tuple[str, ...]) -> object:
    return pd.Categorical.from_codes(codes, pd.Index(names))
