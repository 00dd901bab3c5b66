"""Ordinary backtrader strategies, which know nothing of Foretest."""

import datetime as dt
import random

import backtrader as bt


class Logged(bt.Strategy):
    def start(self):
        self.notices, self.trades, self.random = [], [], random.Random(1)

    def notify_order(self, order):
        done = order.executed
        figures = done.size, done.price, done.value, done.comm, done.pnl, done.psize, done.pprice
        self.first_ref = getattr(self, "first_ref", order.ref)
        self.notices.append(
            (len(self), order.ref - self.first_ref, order.getstatusname(), order.getordername(), *figures)
        )

    def notify_trade(self, trade):
        figures = trade.size, trade.price, trade.pnl, trade.pnlcomm, trade.barlen
        self.trades.append((len(self), trade.data._name, trade.status, trade.tradeid, *figures))

    def idle(self):
        busy = [order.data._name for order in self.broker.get_orders_open()]
        return [data for data in self.datas if data._name not in busy]


class Crossover(Logged):
    def __init__(self):
        self.crosses = [bt.ind.CrossOver(bt.ind.SMA(d, period=3), bt.ind.EMA(d, period=9)) for d in self.datas]
        self.sizer = bt.sizers.PercentSizer(percents=20)

    def next(self):
        for data, cross in zip(self.datas, self.crosses, strict=True):
            if cross > 0:
                self.buy(data)
            elif cross < 0:
                self.close(data)


class Streak(bt.Indicator):
    lines = ("streak",)

    def nextstart(self):
        self.lines.streak[0] = 0

    def next(self):
        self.lines.streak[0] = self.lines.streak[-1] + 1 if self.data.close[0] > self.data.open[0] else 0


class Oscillators(Logged):
    def __init__(self):
        self.entry = bt.ind.CrossUp(bt.ind.RSI(period=5), 40)
        self.streak, self.sar, self.cloud = Streak(), bt.ind.ParabolicSAR(), bt.ind.Ichimoku(senkou=20, senkou_lead=3)
        self.spread = self.data0.close / self.data1.close

    def next(self):
        if self.entry and self.spread[0] > self.spread[-3] * 0.95:
            self.buy(size=300)
        elif self.streak > 1 and self.data.close > min(self.sar[0], self.cloud.senkou_span_a[0]):
            self.close()


class TargetPercent(Logged):
    def next(self):
        for data in self.datas:
            self.order_target_percent(data, self.random.choice([0, 0.1, 0.15]))


class TargetValueAndSize(Logged):
    def next(self):
        self.order_target_value(self.data0, self.random.choice([0, 50_000, 80_000]))
        self.order_target_size(self.data1._name, self.random.choice([0, 150, 700]))


class AtTheClose(Logged):
    def next(self):
        for data in self.idle():
            (self.sell if self.getposition(data) else self.buy)(data, 500, exectype=bt.Order.Close)


class Resting(Logged):
    """In and out by one kind of order, placed a random way from the close."""

    params = {"kind": None}

    def next(self):
        for data in self.idle():
            side, close, kind = -1 if self.getposition(data) else 1, data.close[0], self.p.kind
            away = side * close * self.random.uniform(0, 0.02)
            terms = {"price": close - away if kind == bt.Order.Limit else close + away}
            if kind in (bt.Order.StopLimit, bt.Order.StopTrailLimit):
                terms["plimit"] = terms["price"] * self.random.uniform(0.985, 1.015)
            if kind in (bt.Order.StopTrail, bt.Order.StopTrailLimit):
                terms |= self.random.choice([{"trailamount": close / 100}, {"trailpercent": 0.01}])
            valid = self.random.choice([dt.timedelta(4), data.datetime.date() + dt.timedelta(6), bt.Order.DAY])
            (self.buy if side > 0 else self.sell)(data, 400, exectype=kind, valid=valid, **terms)


class Bracket(Logged):
    def next(self):
        for data in self.idle():
            if not self.getposition(data):
                close, week = data.close[0], dt.timedelta(7)
                terms = {"price": close * 0.99, "stopprice": close * 0.975, "limitprice": close * 1.01}
                self.buy_bracket(data, 200, **terms, valid=week, stopargs={"valid": None}, limitargs={"valid": None})


class OneCancelsOthers(Logged):
    def next(self):
        for data in self.idle():
            if self.getposition(data):
                self.close(data)
            else:
                close = data.close[0]
                dip = self.buy(data, 100, close * 0.99, exectype=bt.Order.Limit, valid=dt.timedelta(5))
                self.buy(data, 200, close * 1.01, exectype=bt.Order.Stop, oco=dip, valid=dt.timedelta(2))
                self.buy(self.data1, 10, self.data1.close[0] * 0.97, exectype=bt.Order.Limit, oco=dip)


class CancelAndScale(Logged):
    def next(self):
        for order in self.broker.get_orders_open():
            self.cancel(order)
        self.buy(size=100, price=self.data.close[0] * 0.995, exectype=bt.Order.Limit)
        if self.position.size > 300:
            self.sell(size=150)
            self.sell(size=100)


class TwoTrades(Logged):
    def next(self):
        tradeid = len(self) % 2
        (self.buy if (len(self) - 1) % 4 < 2 else self.sell)(size=100 + 50 * tradeid, tradeid=tradeid)


class Chaos(bt.Strategy):
    """Orders of every kind, affordable or not."""

    params = {"seed": 0, "orders": 8}

    def start(self):
        self.random = random.Random(self.p.seed)

    def next(self):
        draw, kinds = self.random, [0, 0, 0, *range(7)]
        for data in draw.choices([data for data in self.datas if len(data)], k=self.p.orders) * 2:
            close = data.close[0]
            if draw.random() < 0.3:
                self.order_target_percent(data, draw.choice([0, 0.02, 0.3]))
            else:
                price, limit = (close * draw.uniform(0.9, 1.1) for _ in range(2))
                terms = {"exectype": draw.choice(kinds), "valid": dt.timedelta(9), "trailpercent": 0.02}
                draw.choice([self.buy, self.sell])(data, draw.choice([50, 250, 3000, 50_000]), price, limit, **terms)
