"""backtrader's order, made and copied cheaply, with what the account step needs to know of it."""

import datetime as dt
import math
from typing import Any, TypeVar

import backtrader as bt
from backtrader.utils import AutoOrderedDict

from foretest.trading.book import SHARES

Copied = TypeVar("Copied")

TRAILING = (bt.Order.StopTrail, bt.Order.StopTrailLimit)
AT_MARKET = (bt.Order.Market, bt.Order.Close)
_REST_OF_DAY = 0.99999


def _copy(original: Copied) -> Copied:
    twin = object.__new__(type(original))
    twin.__dict__ = original.__dict__.copy()
    return twin


class Order(bt.Order):
    """Prices and sizes are in the feed's adjusted terms."""

    triggered = simulated = histnotify = False
    comminfo = broker = pannotated = None
    position, _limitoffset = 0, 0.0
    executed: bt.OrderData

    unit, amount = SHARES, 0.0
    """For a target: what is aimed at, to be sized at the fill."""
    flexible = False
    """A buy that shrinks if the cash is short."""
    rivals: Any = None
    """The orders of its one-cancels-others group."""
    family: Any = None
    """The orders of its bracket, the parent first."""

    @classmethod
    def make(cls, size: float, terms: dict[str, Any]) -> "Order":
        """Without the metaclass, whose parameter handling takes longer than a fill. A sale's size is negative."""
        order = object.__new__(cls)
        order.__dict__ = terms
        data, price, limit = order.data, order.price, order.pricelimit
        order.ref, order.size, order.plimit, order.info = next(cls.refbasis), size, limit, AutoOrderedDict()
        order.ordtype, order.status, order._active = cls.Sell if size < 0 else cls.Buy, cls.Created, not order.parent
        close, order.plen = data.close[0], len(data)
        start = price if price or limit else close
        order.created = bt.OrderData(
            data.datetime[0], size, start, limit, 0, close, order.trailamount, order.trailpercent
        )
        order.executed = bt.OrderData(remsize=size)
        if order.exectype in TRAILING:
            start = order.created.price
            order._limitoffset, order.created.price = start - order.created.pricelimit, math.copysign(math.inf, size)
            order.trailadjust(start)
        return order

    @property
    def p(self) -> "Order":
        return self

    def __bool__(self) -> bool:
        return True

    def set_expiry(self, next_session: float | None) -> None:
        """A day order made after the close is for the `next_session`. Stock backtrader lets it expire untried."""
        valid: Any = self.valid
        if isinstance(valid, dt.date):
            self.valid: float = self.data.date2num(valid)
        elif not valid:
            self.valid = (next_session or self.created.dt) + _REST_OF_DAY
        elif isinstance(valid, dt.timedelta):
            self.valid = self.created.dt + valid / dt.timedelta(days=1)

    def clone(self) -> "Order":
        twin = _copy(self)
        if self.executed.size:  # until then it is shared, as the first fill replaces it
            self.executed.markpending()
            twin.executed = _copy(self.executed)
        return twin

    def record_fill(
        self, when: float, size: float, price: float, fees: float, position: bt.Position, last: bool
    ) -> None:
        before = position.price
        held, average, opened, closed = position.update(size, price)
        if not self.executed.size:
            self.executed = bt.OrderData(remsize=self.executed.remsize)
            self.ordtype = self.Sell if size < 0 else self.Buy  # a target can have moved to the other side overnight
        pnl = -closed * (price - before)
        sale, buy = (closed, -closed * before, fees * bool(closed)), (opened, opened * price, fees * bool(opened))
        self.executed.add(when, size, price, *sale, *buy, pnl, held, average)
        self.status = self.Completed if last else self.Partial
        if last:
            self.executed.remsize = 0
