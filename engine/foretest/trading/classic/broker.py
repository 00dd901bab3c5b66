"""The backtrader broker of a classic strategy."""

import math
from collections.abc import Callable, Sequence
from typing import Any, NoReturn

import backtrader as bt

from foretest.data.market import Floats, Market
from foretest.errors import PluginError
from foretest.trading.book import DELISTED, open_book
from foretest.trading.classic.desk import Desk
from foretest.trading.classic.feed import StockFeed
from foretest.trading.classic.harness import adopt
from foretest.trading.classic.order import Order
from foretest.trading.clock import day_numbers
from foretest.trading.rules import Rules
from foretest.trading.statement import Statement
from foretest.trading.tape import Tape

_IN_RULES = "Costs, slippage and fills are set by the [market] table, or by foretest.Rules."
_ONE_ACCOUNT = "An account has only its starting cash and its own orders."


def _unsupported(what: str, instead: str) -> NoReturn:
    raise PluginError(f"{what} is not supported. {instead}")


def _refusing(name: str, instead: str) -> Callable[..., NoReturn]:
    return lambda *args, **keys: _unsupported(f"broker.{name}()", instead)


class _Commission(bt.CommInfoBase):
    """For sizers and trades. The account step works out the real fees."""

    def getsize(self, price: float, cash: float) -> int:
        return 0 if math.isnan(price) else int(cash // price)  # NaN before a stock lists


class Broker(bt.BrokerBase):
    """Made by `Backtester.attach`."""

    def __init__(self, market: Market, rules: Rules, first_day: int, tape: Tape, cash: float, scores: Floats) -> None:
        super().__init__()
        self._market, self._rules, self._first_day, self._tape = market, rules, first_day, tape
        self._day_numbers = [*day_numbers(market.dates[first_day:]).tolist(), math.inf]
        self._feeds = [StockFeed(market, stock, first_day, scores[:, stock]) for stock in range(len(market.symbols))]
        self.feeds = sorted(self._feeds, key=lambda feed: feed.start_day)
        """Those with the most history first, since backtrader takes the first for its clock."""
        self._commission = self.comminfo[None] = _Commission(commission=rules.commission, percabs=True, stocklike=True)
        self.day, self._running = -1, False
        self.setcash(cash)

    def setcash(self, cash: float) -> None:
        if self._running:
            _unsupported("Setting the cash during a run", _ONE_ACCOUNT)
        self.startingcash = self.cash = self._value = float(cash)

    def start(self) -> None:
        settings = self.cerebro.p
        if settings.cheat_on_open or settings.exactbars or settings.oldsync or settings.quicknotify:
            _unsupported("cheat_on_open, exactbars, oldsync or quicknotify", "Leave them at their defaults.")
        if list(map(id, self.cerebro.datas)) != list(map(id, self.feeds)) or any(f._filters for f in self.feeds):
            _unsupported("Adding, resampling or filtering feeds", "Put the data in the market's prices table.")
        book = open_book(self._tape, self.startingcash, 0.0, per_stock=False)
        self._desk = Desk(self._market, self._rules, self._first_day, self._tape, book)
        self.cash = self._value = self.startingcash
        self.day, self._running, self._adopted = -1, True, False

    def adopt_strategies(self) -> None:
        if not self._adopted:
            self._adopted = True
            for strategy in self.cerebro.runningstrats:
                adopt(strategy, self.feeds, self._first_day, self._rules)

    def next(self) -> None:
        oldest = self.feeds[0]
        self._run_until(oldest.start_day + len(oldest) - 1 - self._first_day)

    def _run_until(self, last_day: int) -> None:
        desk = self._desk
        for day in range(max(self.day + 1, 1), last_day + 1):
            for _, stock, kind, _, cash in desk.before_open(day):
                self._follow_action(self._feeds[stock], cash, kind == DELISTED)
            desk.trade(day, self._day_numbers[day])
            self.cash, self._value, _ = desk.book.balances.item(day)
        self.day = last_day

    def _follow_action(self, feed: StockFeed, cash: float, delisted: bool) -> None:
        """To a strategy, the cash that an ex-date or a delisting pays is a sale of that much of its position."""
        position = self._desk.positions[feed.stock]
        size = float(self._desk.book.positions["shares"][feed.stock]) / feed.factor[0]
        for strategy in self.cerebro.runningstrats:
            for tradeid, trades in list(strategy._trades[feed].items()):
                if trades and (trade := trades[-1]).isopen:
                    share = trade.size / position.size
                    if delisted:
                        sale = self._order(strategy, feed, -trade.size, tradeid=tradeid, reason="delisted")
                        price, held = cash / position.size, bt.Position(trade.size, position.price)
                        sale.record_fill(feed.datetime[0], -trade.size, price, 0.0, held, last=True)
                        self._desk.queue.notify(sale)
                    else:
                        trade.pnl += share * cash - (trade.size - share * size) * trade.price
                        trade.size, trade.pnlcomm = share * size, trade.pnl - trade.commission
        position.size, position.price = size, position.price * bool(size)

    def stop(self) -> None:
        self._running = False

    def statement(self) -> Statement:
        """After the run: its balances, fills and refusals, in shares and prices as traded."""
        if self.day < len(self._tape.close) - 1:
            raise PluginError("the strategy stopped the run early; close its positions instead.")
        dates = self._market.dates[self._first_day :]
        return Statement.of(self._desk.book, self._market, dates, False, self.startingcash)

    def _order(
        self,
        owner: bt.Strategy,
        data: StockFeed,
        size: float,
        price: float | None = None,
        plimit: float | None = None,
        exectype: int | None = None,
        valid: Any = None,
        tradeid: int = 0,
        trailamount: float | None = None,
        trailpercent: float | None = None,
        parent: Order | None = None,
        transmit: bool = True,
        **info: Any,
    ) -> Order:
        if exectype == Order.Historical:
            _unsupported("A historical order", _ONE_ACCOUNT)
        terms = {
            **{
                "owner": owner,
                "data": data,
                "price": price,
                "pricelimit": plimit,
                "exectype": exectype or Order.Market,
            },
            **{"valid": valid, "tradeid": tradeid, "trailamount": trailamount, "trailpercent": trailpercent},
            **{"parent": parent, "transmit": transmit, "comminfo": self._commission},
        }
        order = Order.make(size, terms)
        if valid is not None:
            order.set_expiry(None if self._rules.as_backtrader else self._day_numbers[max(self.day + 1, 0)])
        if info:
            order.addinfo(**info)
        return order

    def _send(self, order: Order, oco: Order | None) -> Order:
        if self.day < 0 or not len(order.data):  # before the first decision day, or the stock's first bar
            self._desk.queue.end(order, order.Rejected)
        else:
            self._desk.queue.add(order, oco)
        return order

    def buy(self, owner: bt.Strategy, data: StockFeed, size: float, oco: Order | None = None, **terms: Any) -> Order:
        return self._send(self._order(owner, data, size, **terms), oco)

    def sell(self, owner: bt.Strategy, data: StockFeed, size: float, oco: Order | None = None, **terms: Any) -> Order:
        return self._send(self._order(owner, data, -size, **terms), oco)

    def cancel(self, order: Order) -> bool:
        live = self._desk.queue.waiting.get(order.ref)
        if live is not None:
            self._desk.queue.end(live, live.Canceled)
        return live is not None

    def get_orders_open(self, safe: bool = False) -> list[Order]:
        return [order.clone() if safe else order for order in self._desk.queue.waiting.values()]

    def orderstatus(self, order: Order) -> int:
        return int(self._desk.queue.waiting.get(order.ref, order).status)

    def get_notification(self) -> Order | None:
        notices = self._desk.queue.notices
        return notices.popleft() if notices else None

    def getposition(self, data: StockFeed) -> bt.Position:
        return self._desk.positions[data.stock]

    @property
    def positions(self) -> dict[StockFeed, bt.Position]:
        return {feed: self.getposition(feed) for feed in self.feeds}

    def getcash(self) -> float:
        return self.cash

    def getvalue(self, datas: Sequence[StockFeed] | None = None, mkt: bool = False, lever: bool = False) -> float:
        """As in stock backtrader, the cash is left out for a single feed and counted for several."""
        if not datas:
            return self._value - self.cash * mkt
        held = sum(size * feed.close[0] for feed in datas if (size := self._desk.positions[feed.stock].size))
        return float(held + self.cash * (len(datas) > 1 and not mkt))

    def get_fundshares(self) -> float:
        return self.startingcash / 100

    def get_fundvalue(self) -> float:
        return 100 * self._value / self.startingcash

    def get_leverage(self) -> float:
        return 1.0

    get_cash, get_value, set_cash = getcash, getvalue, setcash
    fundshares, fundvalue = property(get_fundshares), property(get_fundvalue)


for _name in ("setcommission", "addcommissioninfo", "set_slippage_perc", "set_slippage_fixed", "set_filler"):
    setattr(Broker, _name, _refusing(_name, _IN_RULES))
for _name in ("set_coc", "set_coo", "set_eosbar", "set_checksubmit", "set_shortcash", "set_int2pnl"):
    setattr(Broker, _name, _refusing(_name, _IN_RULES))
for _name in ("add_cash", "add_order_history", "set_fund_history", "set_fundmode", "set_fundstartval", "submit"):
    setattr(Broker, _name, _refusing(_name, _ONE_ACCOUNT))
