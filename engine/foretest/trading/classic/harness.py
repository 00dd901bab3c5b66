"""The changes that a strategy object needs to run on a whole market. Its class is left alone."""

from collections import deque
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import backtrader as bt

from foretest.trading.book import TARGET_VALUE, TARGET_WEIGHT
from foretest.trading.classic.feed import StockFeed
from foretest.trading.classic.lines import FlatBeforeStart, guard_indicators
from foretest.trading.rules import Rules


def _wait_only_for_the_oldest(strategy: Any, feeds: Sequence[StockFeed], first_day: int) -> None:
    """backtrader holds `next` back until every feed is ready, so one late listing would stop all trading."""
    oldest, ready_at = feeds[0], None

    def status() -> int:
        nonlocal ready_at
        if ready_at is None:
            periods = zip(strategy.datas, strategy._minperiods, strict=True)
            needed = [bars for feed, bars in periods if feed.start_day == oldest.start_day]
            ready_at = max(*needed, first_day - oldest.start_day + 1)
        strategy._minperstatus = waiting = ready_at - len(oldest)
        return int(waiting)

    strategy._getminperstatus = status


def _start_after_warm_up(strategy: Any, feeds: Sequence[StockFeed], first_day: int) -> None:
    """Indicators have the training period behind them; the strategy and its analyzers never see it."""
    compute = strategy._once

    def once() -> None:
        for feed in feeds:
            feed.home()
        compute()
        for feed in feeds:
            feed.home()
            feed.advance(max(first_day - feed.start_day, 0))
        for indicator in strategy._lineiterators[bt.LineIterator.IndType]:
            indicator.home()
            indicator.advance(size=len(indicator._clock))

    strategy._once = once
    for observer in strategy.getobservers():
        if isinstance(observer, bt.observers.Broker):
            for line in observer.lines:
                line.__class__ = FlatBeforeStart


def _order_target(
    strategy: Any,
    stock_way: Callable[..., Any],
    unit: int,
    at_fill: bool,
    data: Any = None,
    target: float = 0.0,
    **keys: Any,
) -> Any:
    feed = strategy.getdatabyname(data) if isinstance(data, str) else strategy.data if data is None else data
    if at_fill and target and keys.get("exectype") in (None, bt.Order.Market):
        broker = strategy.broker
        change = (target * broker.getvalue() if unit == TARGET_WEIGHT else target) - broker.getvalue([feed])
        estimate = broker.getcommissioninfo(feed).getsize(feed.close[0], abs(change))
        order = (strategy.buy if change > 0 else strategy.sell)(data=feed, size=max(estimate, 1), **keys)
        order.unit, order.amount = unit, target
    else:
        order = stock_way(feed, target, **keys)
    if order is not None:
        order.flexible = True
    return order


def adopt(strategy: Any, feeds: Sequence[StockFeed], first_day: int, rules: Rules) -> None:
    guard_indicators(strategy)
    _wait_only_for_the_oldest(strategy, feeds, first_day)
    _start_after_warm_up(strategy, feeds, first_day)
    strategy._orders = deque(maxlen=0)  # backtrader keeps every notification here, and never reads one
    by_value, at_fill = strategy.order_target_value, not rules.as_backtrader

    def order_target_value(data: Any = None, target: float = 0.0, price: float | None = None, **keys: Any) -> Any:
        return _order_target(strategy, by_value, TARGET_VALUE, at_fill, data, target, price=price, **keys)

    strategy.order_target_value = order_target_value
    if at_fill and type(strategy).order_target_percent is bt.Strategy.order_target_percent:
        strategy.order_target_percent = partial(
            _order_target, strategy, strategy.order_target_percent, TARGET_WEIGHT, True
        )
    if rules.rebalance_every > 1:
        decide = strategy.next
        strategy.next = lambda: None if strategy.broker.day % rules.rebalance_every else decide()
