"""Classic strategies under A-share rules."""

import dataclasses
import math
from pathlib import Path

import backtrader as bt
import numpy as np
import pandas as pd
import pytest

import foretest
from foretest_strategies import Basket
from helpers import bars, fills, market_of, refusals

A, B = "600000.SH", "600001.SH"
FREE = foretest.Rules(levies=False, commission=0, min_commission=0)


def play(market, script, rules=FREE, cash=100_000, first_day=0, build=None):
    """Runs `script[n]` on decision day n, or a function on every day. Returns the statement and the strategy."""
    made = []

    class Scripted(bt.Strategy):
        def __init__(self):
            self.ends, self.closed, self.built = [], [], build and build(self)
            made.append(self)

        def next(self):
            (script if callable(script) else script.get(len(self) - 1, bool))(self)

        def __bool__(self):
            return True

        def notify_order(self, order):
            if not order.alive():
                self.ends.append((order.getstatusname(), order.info.get("reason")))

        def notify_trade(self, trade):
            self.closed += [trade.pnlcomm] * trade.isclosed

    return foretest.Backtester(market, rules, cash=cash, first_day=first_day).run(Scripted), made[0]


def test_a_market_order_on_a_suspended_stock_lapses():
    statement, done = play(market_of(bars(A, [10, None, 10]), bars(B, [5] * 3)), {0: lambda s: s.buy(size=100)})
    assert (fills(statement), refusals(statement)) == ([], [(1, A, "suspended")])
    assert done.ends == [("Rejected", "suspended")]


@pytest.mark.parametrize(("valid", "days"), [(bt.Order.DAY, []), (None, [3])])
def test_a_day_order_does_not_wait_for_the_reopening(valid, days):
    market = market_of(bars(A, [10, 10, None, 10]), bars(B, [5] * 4))
    order = {"size": 100, "price": 10.5, "exectype": bt.Order.Limit, "valid": valid}
    statement, _ = play(market, {0: lambda s: s.buy(**order), 1: lambda s: s.buy(**order)})
    assert [fill[0] for fill in fills(statement)] == [1, *days]


@pytest.mark.parametrize("rules", [foretest.Rules(), foretest.Rules.frictionless()])
def test_an_all_in_target_is_sized_at_a_higher_open(rules):
    statement, _ = play(market_of(bars(A, [10, 10.1])), {0: lambda s: s.order_target_percent(target=1)}, rules)
    assert 9800 <= fills(statement)[0][2] <= 100_000 / 10.1 + 1e-9
    assert statement.cash[0, 0] >= 0


def test_sales_go_first_and_an_unaffordable_order_blocks_no_other():
    def switch(s):
        s.buy(s.data1, 50_000), s.buy("600002.SH", 9000), s.sell(s.data0, 9000)

    market = market_of(*(bars(f"60000{n}.SH", [10] * 3) for n in range(3)))
    statement, done = play(market, {0: lambda s: s.buy(size=9000), 1: switch})
    assert fills(statement)[1:] == [(2, A, -9000, 10), (2, "600002.SH", 9000, 10)]
    assert done.ends[1] == ("Margin", "insufficient_cash")


def test_a_late_listing_holds_up_no_other_stock():
    market = market_of(bars(A, [None] * 6 + [10, 10]), bars(B, [10] * 8))

    def buy_above_average(s):
        for data, average in zip(s.datas, s.built, strict=True):
            if data.close[0] >= average[0] and not s.getposition(data):
                s.buy(data, 100)

    statement, _ = play(market, buy_above_average, build=lambda s: [bt.ind.EMA(d, period=3) for d in s.datas])
    assert fills(statement) == [(3, B, 100, 10)]
    with pytest.raises(foretest.PluginError, match="start on different days"):
        play(market, {}, build=lambda s: s.data0.close - s.data1.close)


class Peek(bt.Indicator):
    lines = ("peek",)

    def next(self):
        self.lines.peek[0] = self.data[1]


@pytest.mark.parametrize(
    ("build", "read"),
    [
        (None, lambda s: s.data.close[1]),
        (None, lambda s: s.data[1]),
        (None, lambda s: s.data.score.get(ago=2, size=3)),
        (lambda s: bt.ind.SMA(period=2), lambda s: s.built[1]),
        (lambda s: s.data.close * 2, lambda s: s.built[1]),
        (lambda s: Peek(bt.ind.SMA(period=2)), bool),
    ],
)
def test_reading_ahead_is_an_error(build, read):
    with pytest.raises(foretest.PluginError, match="later bar"):
        play(market_of(bars(A, [10, 10.1, 10.2, 10.3])), read, build=build)


def test_the_bar_before_the_first_and_a_shifted_line_are_nan():
    read = []
    script = {0: lambda s: read.extend([s.data.close[-1], s.built[0]])}
    play(market_of(bars(A, [10, 10.1, 10.2])), script, build=lambda s: s.data.close(1))
    assert [math.isnan(value) for value in read] == [True, True]


def test_indicators_are_warm_on_the_first_decision_day():
    close, read = [10 + day / 10 for day in range(12)], []

    def build(s):
        return bt.ind.SMA(period=4), bt.Max(0, s.data.close), bt.ind.Highest(s.data.close * 2, period=2)

    script = {1: lambda s: read.extend([len(s.data), *(line[0] for line in s.built)])}
    play(market_of(bars(A, close)), script, first_day=6, build=build)
    assert read == pytest.approx([8, np.mean(close[4:8]), close[7], 2 * close[7]])


def test_a_gapped_stop_fills_at_the_open_and_waits_out_a_limit_down():
    def enter(s):
        s.sell(size=100, price=9.8, exectype=bt.Order.Stop)

    gapped, _ = play(market_of(bars(A, [10, 10, 9.4], open=[10, 10, 9.5])), {0: lambda s: s.buy(size=100), 1: enter})
    assert fills(gapped)[1] == (2, A, -100, 9.5)
    locked, _ = play(market_of(bars(A, [10, 10, 9, 9.9])), {0: lambda s: s.buy(size=100), 1: enter})
    assert (refusals(locked), fills(locked)[1]) == ([(2, A, "limit_down")], (3, A, -100, 9.9))


def test_a_buy_stop_at_the_upper_limit_is_refused_and_prices_are_whole_fen():
    market = market_of(bars(A, [10, 10.5], open=[10, 10], high=[10, 11]))
    stops = {0: lambda s: [s.buy(size=100, price=price, exectype=bt.Order.Stop) for price in (10.995, 10.333)]}
    statement, _ = play(market, stops)
    assert (fills(statement), refusals(statement)) == ([(1, A, 100, 10.34)], [(1, A, "limit_up")])


def test_t_plus_1_holds_a_sale_until_the_next_day():
    def both(s):
        s.buy(size=300), s.sell(size=300, price=10.2, exectype=bt.Order.Limit)

    statement, _ = play(market_of(bars(A, [10] * 3, high=[10, 10.5, 10.5])), {0: both})
    assert (fills(statement), refusals(statement)) == ([(1, A, 300, 10), (2, A, -300, 10.2)], [(1, A, "t_plus_1")])


def test_short_sales_and_orders_under_a_lot_are_refused():
    script = {
        0: lambda s: s.sell(size=100),
        1: lambda s: s.buy(),
        2: lambda s: s.buy(size=250),
        3: lambda s: s.sell(size=900),
    }
    statement, _ = play(market_of(bars(A, [10] * 5)), script)
    assert [fill[2] for fill in fills(statement)] == [200, -200]
    assert [reason for *_, reason in refusals(statement)] == ["short_sale", "below_one_lot", "short_sale"]


def test_a_limit_order_under_a_volume_cap_fills_over_several_days():
    rules, market = dataclasses.replace(FREE, max_volume_share=0.1), market_of(bars(A, [10] * 5, volume=[4500] * 5))
    statement, done = play(market, {0: lambda s: s.buy(size=1000, price=10, exectype=bt.Order.Limit)}, rules)
    assert [fill[2] for fill in fills(statement)] == [400, 400, 200]
    assert done.position.size == 1000


def test_a_split_triggers_no_stop_and_the_trade_keeps_its_profit():
    market = market_of(bars(A, [10, 10, 6.5, 7, 7], pre_close=[10, 10, 6.5, 6.5, 7]))
    script = {0: lambda s: s.buy(size=1000), 1: lambda s: s.sell(size=1000, price=9, exectype=bt.Order.Stop)}
    statement, done = play(market, {**script, 3: lambda s: s.close()})
    assert fills(statement) == [(1, A, 1000, 10), (4, A, -1538, 7)]
    assert done.closed == pytest.approx([statement.equity[-1, 0] - 100_000])


def test_a_delisting_closes_the_trade():
    market = market_of(bars(A, [10, 10, 9.5]).assign(delist_date="2021-03-04"), bars(B, [5] * 5))
    _, done = play(market, {0: lambda s: s.buy(size=100)})
    assert (done.closed, done.position.size, done.ends[-1]) == (pytest.approx([-50]), 0, ("Completed", "delisted"))


class ClassicBasket(bt.Strategy):
    def next(self):
        members = [data for data in self.datas if data.member[0] > 0]
        for data in members:
            self.order_target_percent(data, (data.score[0] > 0) / len(members))


@pytest.mark.parametrize(
    "rules",
    [foretest.Rules(), foretest.Rules("close"), foretest.Rules(slippage=0.002, rebalance_every=3, min_trade=900)],
)
def test_classic_panel_and_compiled_runs_give_the_same_fills(rules):
    market = foretest.generate_market(stocks=12, days=300, seed=3)
    scores = np.where(market.has_bar, np.random.default_rng(0).normal(1, 1, market.has_bar.shape), np.nan)[20:]
    backtester, members = foretest.Backtester(market, rules, first_day=20), market.members[20:]
    [compiled] = backtester.run_weights([(scores > 0) / members.sum(axis=1, keepdims=True)])
    expected = sorted(fills(compiled))
    assert len(expected) > 300
    for strategy in (Basket, ClassicBasket):
        statement = backtester.run(strategy, scores)
        assert sorted(fills(statement)) == expected
        np.testing.assert_allclose(statement.equity, compiled.equity, rtol=1e-12)


@pytest.mark.parametrize(
    "misuse",
    [
        lambda cerebro: cerebro.broker.setcommission(0.001),
        lambda cerebro: cerebro.broker.add_cash(1),
        lambda cerebro: cerebro.run(cheat_on_open=True),
        lambda cerebro: (cerebro.resampledata(cerebro.datas[0], timeframe=bt.TimeFrame.Weeks), cerebro.run()),
    ],
)
def test_what_is_unsupported_says_so(misuse):
    cerebro = bt.Cerebro()
    foretest.Backtester(market_of(bars(A, [10] * 3))).attach(cerebro)
    with pytest.raises(foretest.PluginError, match="is not supported"):
        misuse(cerebro)


def test_a_file_of_plain_strategies_runs_from_a_config(tmp_path):
    table = {
        "use": "CancelAndScale",
        "per_stock": True,
        "sizer": {"use": "FixedSize", "stake": 100},
        "analyzers": ["AnnualReturn", {"use": "TimeReturn", "timeframe": "Months", "name": "months"}],
    }
    config = {"plugins": [Path(__file__).with_name("classic_strategies.py")], "strategies": {"mine": table}}
    results = foretest.run({**config, "data": {"synthetic": {"stocks": 3}}}, out=tmp_path / "out")
    own = results.metrics.query("signal == 'CancelAndScale'").set_index("symbol")
    assert set(results.metrics["signal"]) == {"CancelAndScale", "momentum", "random", "buy_and_hold"}
    analyses = pd.read_csv(tmp_path / "out" / "analyzers.csv").query("signal == 'CancelAndScale'")
    for _, rows in analyses.groupby("analyzer"):
        compounded = (1 + rows["value"]).groupby(rows["symbol"]).prod() - 1
        assert compounded.tolist() == pytest.approx(own["total_return"].tolist())
