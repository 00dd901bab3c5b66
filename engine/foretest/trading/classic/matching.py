"""When, and at what price, a daily bar reaches a waiting order."""

import math
from typing import NamedTuple

from foretest.trading.classic.order import TRAILING, Order

LAST_CLOSE, EXPIRY, OPEN, DURING, CLOSE = range(5)
"""The moments of a day, in order."""


class Bar(NamedTuple):
    """As traded; NaN on a day without one."""

    open: float
    high: float
    low: float
    close: float
    factor: float
    in_fen: bool

    def traded(self, price: float, upward: bool) -> float:
        """An order's price as the exchange would take it."""
        price /= self.factor
        if not self.in_fen or not math.isfinite(price):
            return price
        return (math.ceil(price * 100 - 1e-6) if upward else math.floor(price * 100 + 1e-6)) / 100


Reached = tuple[int, float, float]
"""The moment, the price, and the order's limit (NaN for none)."""


def _at_limit(limit: float, side: int, bar: Bar) -> Reached | None:
    if side * bar.open <= side * limit:
        return OPEN, bar.open, limit
    return (DURING, limit, limit) if side * (bar.low if side > 0 else bar.high) <= side * limit else None


def _at_stop(order: Order, side: int, bar: Bar) -> Reached | None:
    has_limit = order.exectype in (order.StopLimit, order.StopTrailLimit)
    stop = bar.traded(order.created.price, upward=side > 0)
    limit = bar.traded(order.created.pricelimit, upward=side < 0) if has_limit else math.nan
    if order.triggered or side * bar.open >= side * stop:
        order.triggered = True
        return _at_limit(limit, side, bar) if has_limit else (OPEN, bar.open, limit)
    if not side * (bar.high if side > 0 else bar.low) >= side * stop:
        return None
    order.triggered = True
    if not has_limit or side * stop <= side * limit:
        return DURING, stop, limit
    came_back = (bar.open > bar.close) == (side > 0) and side * bar.close <= side * limit
    return (DURING, limit, limit) if came_back else None


def reach(order: Order, bar: Bar) -> Reached | None:
    """For a limit or stop order. It also triggers the stop, and trails it."""
    if math.isnan(bar.open):
        return None
    side = 1 if order.isbuy() else -1
    if order.exectype == order.Limit:
        return _at_limit(bar.traded(order.created.price, upward=side < 0), side, bar)
    trails = order.exectype in TRAILING and not order.triggered
    reached = _at_stop(order, side, bar)
    if trails and not reached:
        order.trailadjust(bar.close * bar.factor)
    return reached
