"""The backtrader broker of a panel run: each bar is one call of the account step."""

from typing import Any, NoReturn

import backtrader as bt
import numba
import numpy as np

from foretest.data.market import Floats
from foretest.errors import PluginError
from foretest.trading.book import Book
from foretest.trading.statement import Statement
from foretest.trading.step import step
from foretest.trading.strategy import Panel
from foretest.trading.tape import Tape

UNFIT_WEIGHTS = "must be 0 or more and add up to at most 1 in an account (no short sales, no borrowing)"


class PanelBroker(bt.BrokerBase):
    def __init__(self, tape: Tape, book: Book, panel: Panel) -> None:
        super().__init__()
        self._tape, self._book, self.panel = tape, book, panel
        self.day = -1
        self.targets: Floats = np.full(len(book.positions), np.nan)
        """The weights to act on in the next step. They last that one step, as a day order does."""
        self.startingcash = self._cash = float(book.balances["cash"][0].sum())
        self._value = float(book.balances["equity"][0].sum())
        self._account_cash = float(book.balances["cash"][0, 0])
        self._shared = book.balances.shape[1] == 1
        # The arguments never change type, so numba need not work that out again on every bar.
        self._step = step.compile(tuple(map(numba.typeof, (tape, book, 0, self.targets))))

    def next(self) -> None:
        day = self.day + 1
        if day and not self._step(self._tape, self._book, day, self.targets):
            raise PluginError(f"weights {UNFIT_WEIGHTS}.")
        self.day = day
        self.targets.fill(np.nan)
        if self._shared:
            self._cash, self._value, _ = self._book.balances.item(day)
        else:
            balances = self._book.balances[day]
            self._cash, self._value = float(balances["cash"].sum()), float(balances["equity"].sum())

    def statement(self) -> Statement:
        market, book = self.panel.market, self._book
        dates, cash = market.dates[self.panel.first_day :], self._account_cash
        if self.day < len(dates) - 1:
            raise PluginError("the strategy stopped the run early; set its weights to 0 instead.")
        statement = Statement.of(book, market, dates, self.panel.per_stock, cash)
        # Cerebro's reference cycles would keep the scores and logs until the next garbage collection.
        del self._tape, self._book, self.panel
        return statement

    def getcash(self) -> float:
        return self._cash

    def getvalue(self, datas: object = None) -> float:
        return self._value

    get_cash, get_value = getcash, getvalue

    def get_notification(self) -> None:
        """There are no order objects to announce."""

    def _no_single_orders(self, *args: Any, **kwargs: Any) -> NoReturn:
        raise PluginError("a PanelStrategy trades with set_weights() and reads `shares`; it has no single orders.")

    buy = sell = submit = cancel = getposition = _no_single_orders
