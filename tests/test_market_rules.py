"""Each A-share rule alone, with sums worked out by hand."""

from decimal import ROUND_HALF_UP, Decimal

import numpy as np
import pandas as pd
import pytest

import foretest
from foretest.data.limits import AT_LOWER, AT_UPPER, BEYOND, limit_prices, limit_states
from helpers import bars, fills, market_of, refusals, trade

A, B = "600000.SH", "600001.SH"
NAN = np.nan
FREE_OF_FEES = foretest.Rules(levies=False, commission=0, min_commission=0)


@pytest.mark.parametrize("percent", [5, 10, 20])
def test_limit_prices_round_half_up_to_the_fen(percent):
    fen = np.arange(1, 60_000, 3)
    lower, upper = limit_prices(fen / 100, percent, False)
    for sign, found in ((-1, lower), (1, upper)):
        exact = [(Decimal(int(f)) * (100 + sign * percent) / 100).quantize(1, ROUND_HALF_UP) for f in fen]
        assert found.tolist() == exact


def test_limit_prices_that_floats_get_wrong():
    assert limit_prices(5.35, 10, False)[1] == 589
    assert limit_prices(5.05, 10, False)[0] == 455
    assert limit_prices(10.03, 30, True) == (703, 1303)


def test_limits_on_real_prices(real_data):
    market = foretest.load_market(real_data / "sse50-2018" / "prices.csv")
    states = limit_states(market, "open")
    assert [(states == state).sum() for state in (AT_UPPER, AT_LOWER, BEYOND)] == [73, 61, 7]


def test_an_order_fills_at_the_next_open_in_whole_lots():
    done = trade(market_of(bars(A, [10, 10.5, 10.6], open=[9.9, 10.1, 10.4])), [1, NAN, NAN])
    assert fills(done) == [(1, A, 9800, 10.1)]  # 9,900 shares cost 99,990, and the fees 32
    fees = round(98_980 * (0.0003 + 0.00002), 2)
    assert done.equity[:, 0] == pytest.approx([1020 - fees + 9800 * 10.5, 1020 - fees + 9800 * 10.6])
    assert refusals(done) == []


def test_a_fill_at_the_close_is_dated_the_day_of_its_score_and_not_made_on_the_last_day():
    done = trade(market_of(bars(A, [10, 10.5, 10.6])), [1, NAN, 0], foretest.Rules(fill="close"))
    assert fills(done) == [(0, A, 9900, 10)]
    assert done.returns[0, 0] == pytest.approx((9900 * 0.5 - 31.68) / 100_000)


@pytest.mark.parametrize(
    ("symbol", "start", "buy", "sell"),
    [
        (A, "2013-03-04", 30 + 3, 30 + 3 + 100),
        ("000002.SZ", "2013-03-04", 30 + 2.55, 30 + 2.55 + 100),
        (A, "2015-07-30", 30 + 3, 30 + 2 + 100),
        (A, "2022-04-27", 30 + 2, 30 + 1 + 100),
        (A, "2023-08-23", 30 + 1, 30 + 1 + 100),
        (A, "2023-08-24", 30 + 1, 30 + 1 + 50),
    ],
)
def test_fees_follow_the_date(symbol, start, buy, sell):
    done = trade(market_of(bars(symbol, [10, 10, 10], start)), [0.1, 0, 0], cash=1e6)
    assert done.fill_log["fees"].tolist() == pytest.approx([buy, sell])


def test_commission_has_a_minimum():
    done = trade(market_of(bars(A, [10, 10])), [0.01, 0])
    assert done.fill_log["fees"].tolist() == [5.02]


def test_dates_before_the_fee_tables_are_refused():
    market = market_of(bars(A, [10, 10], "2011-03-01"))
    with pytest.raises(foretest.InputError, match="transfer fee is known only from 2012-09-01"):
        trade(market, [1, 1])
    assert fills(trade(market, [1, 1], foretest.Rules.frictionless()))


def test_the_upper_limit_stops_buys_but_not_sales():
    market = market_of(bars(A, [5.35, 5.35, 5.5], open=[5.35, 5.35, 5.89]))
    assert refusals(trade(market, [0, 1, 1])) == [(2, A, "limit_up")]
    assert fills(trade(market, [0.5, 0, 0]))[1] == (2, A, -9300, 5.89)


def test_the_lower_limit_stops_sales_but_not_buys():
    market = market_of(bars(A, [5.05, 5.05, 5], open=[5.05, 5.05, 4.55]))
    assert refusals(trade(market, [0.5, 0, 0])) == [(2, A, "limit_down")]
    assert fills(trade(market, [0, 0.5, 0])) == [(2, A, 10_900, 4.55)]


def test_a_close_at_the_limit_matters_only_to_a_fill_at_the_close():
    market = market_of(bars(A, [10, 11, 11], open=[10, 10.99, 11]))
    assert len(fills(trade(market, [1, NAN, NAN]))) == 1
    assert refusals(trade(market, [0, 1, NAN], foretest.Rules(fill="close"))) == [(1, A, "limit_up")]


@pytest.mark.parametrize(
    ("symbol", "start", "price", "columns", "refused"),
    [
        ("300001.SZ", "2020-08-20", 11, {}, True),
        ("300001.SZ", "2020-08-21", 11, {}, False),
        ("300001.SZ", "2020-08-21", 12, {}, True),
        ("688001.SH", "2021-03-01", 11, {}, False),
        ("688001.SH", "2021-03-01", 12, {}, True),
        ("830001.BJ", "2022-03-01", 13, {}, True),
        ("000016.SH", "2021-03-01", 11, {}, False),
        (A, "2021-03-01", 10.5, {"is_st": [1, 1]}, True),
        (A, "2026-07-03", 10.5, {"is_st": [1, 1]}, False),
        (A, "2021-03-01", 11, {"high": [10, 13]}, False),
        (A, "2021-03-01", 10.2, {"limit_up": [11, 10.2], "limit_down": [9, 9]}, True),
        (A, "2021-03-01", 11, {"limit_up": [11, 99999.99], "limit_down": [9, 0.01]}, False),
    ],
)
def test_limits_by_board_and_date(symbol, start, price, columns, refused):
    done = trade(market_of(bars(symbol, [10, price], start, **columns)), [1, 1])
    assert (refusals(done), len(fills(done))) == (([(1, symbol, "limit_up")], 0) if refused else ([], 1))


@pytest.mark.parametrize(("price", "refused"), [(135.65, True), (134.9, False)])
def test_adjusted_prices_meet_limits_by_their_return(price, refused):
    market = market_of(bars(A, [123.4, price]).drop(columns="pre_close"), adjustment="adjusted")
    assert bool(refusals(trade(market, [1, 1]))) == refused


@pytest.mark.parametrize(
    ("symbol", "weight", "shares"), [(A, 0.0257, 200), ("688001.SH", 0.0257, 257), ("688001.SH", 0.019, 0)]
)
def test_lots_by_board(symbol, weight, shares):
    assert trade(market_of(bars(symbol, [10, 10])), [weight, 0]).fill_log["shares"].sum() == shares


@pytest.mark.parametrize("rules", [foretest.Rules(), foretest.Rules.frictionless()])
@pytest.mark.parametrize(
    "suspension", [{"close": [10, 10, None, 10.5]}, {"close": [10, 10, 9, 10.5], "volume": [1, 1, 0, 1]}]
)
def test_a_suspended_stock_does_not_trade_and_the_order_lapses(rules, suspension):
    market = market_of(bars(A, **suspension, pre_close=[10] * 4), bars(B, [5] * 4))
    done = trade(market, [[0.5, 0], [0, 0], [NAN, 0], [NAN, 0]], rules)
    assert (fills(done), refusals(done)) == ([(1, A, 5000, 10)], [(2, A, "suspended")])
    assert np.diff(done.equity[:, 0]) == pytest.approx([0, 2500])


def test_sales_pay_for_buys_on_the_same_day():
    done = trade(market_of(bars(A, [10] * 3), bars(B, [20] * 3)), [[0, 1], [1, 0], [1, 0]], FREE_OF_FEES)
    assert fills(done)[1:] == [(2, A, 10_000, 10), (2, B, -5000, 20)]


def test_short_cash_shrinks_all_buys_alike():
    done = trade(market_of(bars(A, [10] * 2), bars(B, [20] * 2)), [[0.6, 0.4]] * 2, FREE_OF_FEES, cash_floor=50_000)
    assert fills(done) == [(1, A, 3000, 10), (1, B, 1000, 20)]


def test_a_buy_that_cash_cannot_cover_is_refused():
    done = trade(market_of(bars(A, [10] * 2)), [1, 1], cash=1003)
    assert (fills(done), refusals(done)) == ([], [(1, A, "insufficient_cash")])


def test_a_lot_dearer_than_its_share_is_not_bought():
    done = trade(market_of(bars(A, [1100] * 2)), [1 / 37] * 2, cash=1e6)
    assert (fills(done), refusals(done)) == ([], [(1, A, "below_one_lot")])


def test_a_held_position_carries_over():
    assert len(fills(trade(market_of(bars(A, [10, 10, 10.01, 9.99, 10.02])), [0.5] * 5))) == 1


@pytest.mark.parametrize("closes", [[13, 13, 13, 9.7, 9.7], [13, 13, None, 9.7, 9.7]])
def test_an_ex_date_keeps_wealth_and_the_odd_lot_is_sold_whole(closes):
    market = market_of(bars(A, closes, pre_close=[13, 13, 13, 9.7, 9.7]), bars(B, [5] * 5))
    done = trade(market, [[0.13, 0], [NAN, 0], [NAN, 0], [0, 0], [0, 0]], FREE_OF_FEES)
    assert done.equity[:, 0] == pytest.approx([100_000] * 4)
    assert fills(done) == [(1, A, 1000, 13), (4, A, -1340, 9.7)]
    assert done.cash[2, 0] == pytest.approx(87_000 + 13_000 - 1340 * 9.7)


def test_a_sale_that_cannot_pay_its_fee_is_refused():
    done = trade(market_of(bars(A, [1, 1, 0.04])), [1, 0, 0], foretest.Rules(levies=False), cash=105)
    assert (fills(done), refusals(done)) == ([(1, A, 100, 1)], [(2, A, "insufficient_cash")])
    assert done.cash.tolist() == [[0], [0]]


@pytest.mark.parametrize("weights", [[-0.1, 0], [0.6, 0.6], [np.inf, 0]])
def test_shorting_and_borrowing_are_errors(weights):
    market = market_of(bars(A, [10] * 2), bars(B, [10] * 2))
    with pytest.raises(foretest.PluginError, match=r"Follow on 2021-03-01.*no short sales"):
        trade(market, [weights] * 2)
    with pytest.raises(foretest.InputError, match=r"weights\[0\] on 2021-03-01"):
        foretest.Backtester(market).run_weights([pd.DataFrame([weights] * 2)])
