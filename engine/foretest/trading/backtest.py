"""Running one strategy through Cerebro, or many weight matrices through the compiled loop."""

import os
from collections.abc import Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from typing import Any

import backtrader as bt
import numpy as np
from numpy.typing import ArrayLike

from foretest.data.market import Floats, Market
from foretest.errors import InputError, blame
from foretest.trading.book import open_book
from foretest.trading.broker import UNFIT_WEIGHTS, PanelBroker
from foretest.trading.clock import Clock
from foretest.trading.rules import CHINA, Rules
from foretest.trading.statement import Statement
from foretest.trading.step import step_through
from foretest.trading.strategy import Accounts, Panel, PanelStrategy
from foretest.trading.tape import build_tape

_ONE_ACCOUNT = Accounts()


class Backtester:
    """A market prepared for trading under one set of rules, from the close of `first_day` on."""

    def __init__(self, market: Market, rules: Rules = CHINA, *, cash: float = 1_000_000, first_day: int = 0) -> None:
        if not 0 <= first_day < len(market.dates):
            raise InputError(f"first_day is {first_day}, but the market has {len(market.dates)} days.")
        self.market, self.rules, self.cash, self.first_day = market, rules, float(cash), first_day
        self.dates = market.dates[first_day:]
        self._tape = build_tape(market, rules, first_day)

    def _matrix(self, values: ArrayLike, name: str) -> Floats:
        matrix = np.ascontiguousarray(values, np.float64)
        if matrix.shape != self._tape.close.shape:
            raise InputError(f"{name} must be days x stocks, {self._tape.close.shape}, not {matrix.shape}.")
        return matrix

    def run(
        self,
        strategy: type[PanelStrategy],
        scores: ArrayLike | None = None,
        *,
        params: Mapping[str, Any] | None = None,
        accounts: Accounts = _ONE_ACCOUNT,
    ) -> Statement:
        """Run a strategy in backtrader on days x stocks scores, the first row being `first_day`'s."""
        matrix = np.full(self._tape.close.shape, np.nan) if scores is None else self._matrix(scores, "scores")
        if accounts.symbols is not None:
            part = self.market.select(accounts.symbols)
            return Backtester(part, self.rules, cash=self.cash, first_day=self.first_day).run(
                strategy,
                matrix[:, self.market.positions(accounts.symbols)],
                params=params,
                accounts=replace(accounts, symbols=None),
            )
        book = open_book(self._tape.close, self.cash, accounts.cash_floor, accounts.per_stock)
        broker = PanelBroker(self._tape, book)
        cerebro = bt.Cerebro(stdstats=False)
        cerebro.panel = Panel(self.market, self.first_day, matrix, book.positions["shares"], accounts.per_stock)
        cerebro.setbroker(broker)
        cerebro.adddata(Clock(dates=self.dates))
        cerebro.addstrategy(strategy, **(params or {}))
        try:
            with blame(lambda: f"{strategy.__name__} on {self.dates[max(broker.day, 0)]:%Y-%m-%d}"):
                cerebro.run()
        finally:
            # Cerebro's reference cycles would keep the scores and logs until the next garbage collection.
            del cerebro.panel
            broker.release()
        if broker.day < len(self.dates) - 1:
            raise InputError(f"{strategy.__name__} stopped the run early; set its weights to 0 instead.")
        return Statement.of(book, self.market, self.dates, accounts.per_stock, self.cash)

    def run_weights(
        self, weights: Sequence[ArrayLike] | Floats, *, cash_floor: float = 0.0, jobs: int | None = None
    ) -> list[Statement]:
        """Trade each days x stocks matrix of target weights in an account of its own, without Cerebro."""

        def run_one(number: int) -> Statement:
            book = open_book(self._tape.close, self.cash, cash_floor, per_stock=False)
            unfit = step_through(self._tape, book, self._matrix(weights[number], f"weights[{number}]"))
            if unfit >= 0:
                raise InputError(f"weights[{number}] on {self.dates[unfit]:%Y-%m-%d} {UNFIT_WEIGHTS}.")
            return Statement.of(book, self.market, self.dates, False, self.cash)

        with ThreadPoolExecutor(jobs or os.cpu_count()) as pool:
            return list(pool.map(run_one, range(len(weights))))
