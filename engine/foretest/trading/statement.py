"""What a finished backtest leaves behind."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from foretest.data.market import Floats, Market
from foretest.trading.book import ACTION_KINDS, REASONS, Book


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
    action_log: NDArray[np.void]
    dividend_tax: Floats
    """By stock."""
    analyses: tuple[Mapping[str, Any], ...] = ()
    """For each account that had analyzers, their results by name."""

    @classmethod
    def of(cls, book: Book, market: Market, dates: pd.DatetimeIndex, per_stock: bool, cash: float) -> "Statement":
        fills, refusals, actions = (
            log[:n] for log, n in zip((book.fills, book.refusals, book.actions), book.logged, strict=True)
        )
        return cls(
            dates, market.symbols, per_stock, cash, book.balances, fills, refusals, actions, book.positions["tax"]
        )

    @classmethod
    def side_by_side(cls, parts: Sequence["Statement"]) -> "Statement":
        """From one statement for each stock."""

        def joined(logs: list[NDArray[np.void]]) -> NDArray[np.void]:
            log = np.concatenate(logs)
            log["stock"] = np.repeat(np.arange(len(logs)), list(map(len, logs)))
            return log[np.argsort(log["day"], kind="stable")]

        return cls(
            parts[0].dates,
            tuple(part.symbols[0] for part in parts),
            True,
            parts[0].starting_cash,
            np.hstack([part.balances for part in parts]),
            joined([part.fill_log for part in parts]),
            joined([part.refusal_log for part in parts]),
            joined([part.action_log for part in parts]),
            np.concatenate([part.dividend_tax for part in parts]),
            tuple(each for part in parts for each in part.analyses),
        )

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
    def equity_before(self) -> Floats:
        """The first is the starting cash, so the first return bears the fees of a fill at the close before."""
        return np.vstack([np.full(len(self.accounts), self.starting_cash), self.equity[:-1]])

    @property
    def returns(self) -> Floats:
        return self.equity / self.equity_before - 1

    def _daily(self, of_fills: Floats) -> Floats:
        days, accounts = self.equity.shape
        cells = np.maximum(self.fill_log["day"] - 1, 0) * accounts + self.fill_log["stock"] * self.per_stock
        return np.bincount(cells, of_fills, days * accounts).reshape(days, accounts).astype(np.float64)

    @property
    def traded(self) -> Floats:
        """The value bought and sold on each test day."""
        return self._daily(np.abs(self.fill_log["shares"] * self.fill_log["price"]))

    @property
    def costs(self) -> Floats:
        """Fees, taxes and slippage on each test day."""
        costs: Floats = self._daily(self.fill_log["fees"]) + self.balances["slippage"][1:]
        costs[0] += self.balances["slippage"][0]
        return costs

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

    def actions_table(self) -> pd.DataFrame:
        log = self.action_log
        return self._table(
            log, {"kind": _named(log["kind"], ACTION_KINDS), "shares": log["shares"], "cash": log["cash"]}
        )

    def _table(self, log: NDArray[np.void], columns: dict[str, object]) -> pd.DataFrame:
        keys = {"symbol": _named(log["stock"], self.symbols), "date": self.dates.values[log["day"]]}
        return pd.DataFrame({**keys, **columns}, copy=False)


def _named(codes: NDArray[np.integer], names: tuple[str, ...]) -> object:
    return pd.Categorical.from_codes(codes, pd.Index(names))
