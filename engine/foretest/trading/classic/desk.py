"""A day's single orders, carried to the account step and its answers carried back."""

import math
from collections.abc import Sequence
from operator import itemgetter

import backtrader as bt
import numba
import numpy as np

from foretest.data.market import OHLC, Market
from foretest.trading import book as codes
from foretest.trading import step
from foretest.trading.book import REASONS, REQUEST, Book
from foretest.trading.classic.matching import CLOSE, DURING, EXPIRY, LAST_CLOSE, OPEN, Bar, reach
from foretest.trading.classic.order import AT_MARKET, Order
from foretest.trading.classic.queue import OrderQueue
from foretest.trading.rules import Rules
from foretest.trading.tape import OUTSIDE_INDEX, Tape, price_states

Event = tuple[int, Order, float, float, int]
"""The moment, the order, its price, its limit, and the price's state."""

_MAY_FILL_LATER = (codes.LIMIT_UP, codes.LIMIT_DOWN, codes.VOLUME_CAP, codes.T_PLUS_1)
_ANSWER = ["order", "quote", "fees", "shares", "reason"]


class Desk:
    def __init__(self, market: Market, rules: Rules, first_day: int, tape: Tape, book: Book) -> None:
        self.book, self.queue = book, OrderQueue()
        self.positions = [bt.Position() for _ in market.symbols]
        self._tape, self._rules, days = tape, rules, slice(first_day, None)
        self._prices = {name: market[name][days] for name in OHLC}
        self._states = {name: price_states(market, rules, name, days) for name in OHLC}
        self._in_fen = rules.lots == "board" and not market.adjusted
        # The arguments never change type, so numba need not work that out again on every bar.
        given = tuple(map(numba.typeof, (tape, book, 0)))
        self._open, self._close = (each.compile((*given, numba.int64)) for each in (step.open_day, step.close_day))
        orders = np.empty(0, np.uint64), np.empty(0, REQUEST), np.empty(0), 0
        self._execute = step.execute.compile((*given, *map(numba.typeof, orders)))

    def before_open(self, day: int) -> Sequence[tuple[int, int, int, float, float]]:
        """Fill what trades at the close before, then start the day. Returns its ex-dates and delistings."""
        self.queue.start_day()
        if self._tape.fills_at_close:
            price, state = self._prices["close"][day - 1].tolist(), self._states["close"][day - 1].tolist()
            orders = [o for o in self.queue.waiting.values() if o.exectype == o.Market and o._active]
            self._work([(LAST_CLOSE, o, price[o.data.stock], math.nan, state[o.data.stock]) for o in orders], day - 1)
            self._close(self._tape, self.book, day - 1, 0)
        known = self.book.logged[codes.ACTIONS]
        self._open(self._tape, self.book, day, 0)
        actions: list[tuple[int, int, int, float, float]] = self.book.actions[
            known : self.book.logged[codes.ACTIONS]
        ].tolist()
        return actions

    def trade(self, day: int, today: float) -> None:
        if self.queue.waiting:
            self._work(self._events(day, today), day)
        self._close(self._tape, self.book, day, 0)

    def _events(self, day: int, today: float) -> list[Event]:
        opens, states = self._prices["open"][day].tolist(), self._states["open"][day].tolist()
        events: list[Event] = []
        for order in self.queue.waiting.values():
            stock = order.data.stock
            if order.exectype == order.Market:
                if order._active and not self._tape.fills_at_close:
                    events.append((OPEN, order, opens[stock], math.nan, states[stock]))
            elif order.valid is not None and today > order.valid:
                events.append((EXPIRY, order, math.nan, math.nan, 0))
            elif order._active and (event := self._reach(order, day, stock)):
                events.append(event)
        return events if self._rules.as_backtrader else sorted(events, key=itemgetter(0))

    def _reach(self, order: Order, day: int, stock: int) -> Event | None:
        opening, high, low, close = (prices.item(day, stock) for prices in self._prices.values())
        bar = Bar(opening, high, low, close, order.data.factor[0], self._in_fen)
        reached = (CLOSE, bar.close, math.nan) if order.exectype == order.Close else reach(order, bar)
        if reached is None:
            return None
        moment, price, limit = reached
        # During the day, only the high can be at the upper limit, and only the low at the lower.
        column = {OPEN: "open", CLOSE: "close"}.get(moment) or ("high" if order.isbuy() else "low")
        state = self._states[column].item(day, stock)
        if moment == DURING and price != getattr(bar, column):
            state -= state % OUTSIDE_INDEX
        return moment, order, price, limit, state

    def _work(self, events: list[Event], day: int) -> None:
        """In waves of orders that do not depend on each other: one a stock, and one a group."""
        while events := [event for event in events if event[1].ref in self.queue.waiting]:
            wave: list[Event] = []
            later: list[Event] = []
            busy: set[int] = set()
            for event in events:
                order = event[1]
                ties = [order.data.stock]
                if order.rivals or order.family:
                    ties += [id(group) for group in (order.rivals, order.family) if group]
                at_once = self._rules.as_backtrader or event[0] == events[0][0]
                (wave if at_once and busy.isdisjoint(ties) else later).append(event)
                busy.update(ties)
            answers = self._fill([event for event in wave if event[0] != EXPIRY], day)
            for moment, order, *_ in wave:
                if moment == EXPIRY:
                    self.queue.end(order, order.Expired)
                else:
                    self._answer(order, -(moment == LAST_CLOSE), *answers[order.data.stock])
            events = later

    def _fill(self, wave: list[Event], day: int) -> dict[int, tuple[float, float, float, float, int]]:
        firm = [event for event in wave if event[1].size > 0 and not event[1].flexible]
        wave = [event for event in wave if not event[1].size > 0 or event[1].flexible] + firm
        stocks, requests = [], []
        for moment, order, price, _, state in wave:
            amount = order.amount
            if order.unit == codes.SHARES:
                amount = order.executed.remsize * order.data.factor[-(moment == LAST_CLOSE)]
            stocks.append(order.data.stock)
            requests.append((amount, price, order.unit, state))
        self.book = self.book.with_room_for(len(wave))
        places, limits = np.array(stocks, np.uint64), np.array([event[3] for event in wave], np.float64)
        self._execute(self._tape, self.book, day, places, np.array(requests, REQUEST), limits, len(firm))
        return dict(zip(stocks, self.book.positions[places][_ANSWER].tolist(), strict=True))

    def _answer(
        self, order: Order, ago: int, filled: float, price: float, fees: float, held: float, reason: int
    ) -> None:
        if reason >= 0:
            order.info.reason = REASONS[reason]
        data, is_cut = order.data, reason in _MAY_FILL_LATER
        if filled:
            position, factor = self.positions[data.stock], data.factor[ago]
            size = filled / factor if held else -position.size
            size = int(size) if size == int(size) else size
            order.record_fill(data.datetime[ago], size, price * factor, fees, position, last=not is_cut)
            self.queue.changed(order)
        if (is_cut and order.exectype in AT_MARKET) or (not is_cut and not filled):
            refused = order.Margin if reason == codes.INSUFFICIENT_CASH else order.Rejected
            self.queue.end(order, order.Canceled if filled or reason < 0 else refused)
