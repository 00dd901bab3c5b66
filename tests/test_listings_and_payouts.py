"""Listing days, delistings, index membership, exact dividends, and the run settings for trading."""

import dataclasses

import numpy as np
import pandas as pd
import pytest

import foretest
from helpers import bars, fills, market_of, refusals, study, trade

A, B, NAN = "600000.SH", "600001.SH", np.nan
FREE = foretest.Rules(levies=False, commission=0, min_commission=0)


@pytest.mark.parametrize(
    ("symbol", "listed", "day", "opening", "refused"),
    [
        (A, "2021-03-02", 0, 11.0, False),
        (A, "2021-03-02", 0, 14.4, True),
        (A, "2021-03-02", 1, 11.0, True),
        ("000001.SZ", "2014-03-04", 0, 14.4, False),
        (A, "2014-03-04", 0, 14.4, True),
        (A, "2023-04-11", 4, 11.0, False),
        (A, "2023-04-11", 5, 11.0, True),
        ("300001.SZ", "2020-08-18", 1, 11.0, True),
        ("300001.SZ", "2020-08-25", 4, 12.0, False),
        ("688001.SH", "2021-03-02", 4, 12.0, False),
        ("688001.SH", "2021-03-02", 5, 12.0, True),
        ("830001.BJ", "2022-03-01", 0, 13.0, False),
        ("830001.BJ", "2022-03-01", 1, 13.0, True),
    ],
)
def test_limits_after_a_listing(symbol, listed, day, opening, refused):
    start = pd.Timestamp(listed) - pd.Timedelta(days=1)
    new = bars(symbol, [None, *[10] * day, opening], start, pre_close=[10] * (day + 2)).assign(list_date=listed)
    market = market_of(new, bars("900000.XX", [5] * (day + 2), start))
    statement = trade(market, [[0, 0]] * day + [[0.5, 0]] * 2, FREE)
    assert refusals(statement) == [(day + 1, symbol, "limit_up")] * refused


def test_a_listing_just_before_the_data_still_counts():
    market = market_of(bars("688001.SH", [10, 12, 14.4]).assign(list_date=20210224))
    assert refusals(trade(market, [0.3, 0.9, 0], FREE)) == [(2, "688001.SH", "limit_up")]


def test_a_delisted_holding_is_paid_out_and_leaves_the_universe():
    prices = pd.concat([bars(A, [10, 10, 9.5]).assign(delist_date="2021-03-05"), bars(B, [5] * 7)])
    market = market_of(prices)
    statement = trade(market, [[0.5, 0]] + [[NAN, NAN]] * 6, dataclasses.replace(FREE, delisting_recovery=0.4))
    assert statement.equity[:, 0].tolist() == [100_000, 97_500, 97_500, *[50_000 + 0.4 * 47_500] * 3]
    assert market.members.sum(axis=1).tolist() == [2, 2, 2, 2, 1, 1, 1]
    results = foretest.run({"data": {"prices": prices}, "split": {"train": 0.1}, "strategies": {"buy_and_hold": {}}})
    assert results.actions["kind"].tolist() == ["delisted"]
    assert f"held {A} into a delisting" in " ".join(results.notes)


def test_a_stock_is_bought_only_while_it_is_a_member():
    spells = pd.DataFrame({"symbol": [A, B, "GONE"], "start": ["2020-01-01", "2021-03-04", "2020-01-01"]})
    spells["end"] = ["2021-03-02", None, None]
    prices = pd.concat([bars(A, [10] * 6), bars(B, [10] * 6)])
    statement = trade(market_of(prices, membership=spells), [[0.1, 0.1], [0.2, 0], [0, 0], *[[0, 0.1]] * 3], FREE)
    assert fills(statement) == [(1, A, 1000, 10), (3, A, -1000, 10), (4, B, 1000, 10)]
    assert refusals(statement) == [(1, B, "not_member"), (2, A, "not_member")]

    tables = {"split": {"train": 0.1}, "strategies": {"basket": {"cash_floor": 0, "baselines": []}}}
    scores = {"up": {"use": "file", "path": prices[["symbol", "date"]].assign(score=1)}}
    results = foretest.run(study(prices, data={"membership": spells}, signals=scores, **tables))
    assert results.predictions["date"].dt.day.tolist() == [1, 2, 4, 5, 8]
    assert results.fills["shares"].abs().min() > 99_000  # N is 1 throughout
    assert "survivorship bias: GONE" in " ".join(results.notes)


def dividends(*rows):
    return pd.DataFrame(rows, columns=["date", "cash", "bonus"]).assign(symbol=A)


NO_COMMISSION = foretest.Rules(commission=0, min_commission=0)


@pytest.mark.parametrize(
    ("start", "sold", "rate"),
    [
        ("2021-03-01", "2021-04-02", 0.2),
        ("2021-03-01", "2021-04-05", 0.1),
        ("2021-03-01", "2022-03-02", 0.1),
        ("2021-03-01", "2022-03-03", 0),
        ("2014-03-03", "2015-03-06", 0.05),
        ("2012-10-08", "2012-10-15", 0.1),
    ],
)
def test_cash_shares_and_tax_are_exact(start, sold, rate):
    days = pd.bdate_range(start, sold)
    prices = bars(A, [10, 10] + [6.33] * (len(days) - 2), start).drop(columns="pre_close")
    market = market_of(prices, dividends=dividends((days[2], 0.5, 0.5)))
    statement = trade(market, [0.11, *[NAN] * (len(days) - 3), 0, 0], NO_COMMISSION)
    assert [fill[2] for fill in fills(statement)] == [1100, -1650]
    assert statement.cash[1, 0] - statement.cash[0, 0] == pytest.approx(550)
    assert statement.dividend_tax[0] == pytest.approx(550 * rate)
    assert statement.cash[-1, 0] == pytest.approx(89_000 + 550 + 1650 * 6.33 - statement.fill_log["fees"].sum())


def test_the_oldest_shares_are_sold_first_and_later_buyers_owe_nothing():
    close = [10] * 30 + [9.5] * 6
    market = market_of(bars(A, close).drop(columns="pre_close"), dividends=dividends(("2021-04-12", 0.5, 0)))
    weights = np.full(36, NAN)
    weights[[0, 27, 30, 32, 34]] = 0.101, 0.201, 0.29, 0.14, 0
    statement = trade(market, weights, NO_COMMISSION)
    assert [fill[2] for fill in fills(statement)] == [1000, 1000, 1000, -1500, -1500]
    levies = 1500 * 9.5 * 0.00102
    assert statement.fill_log["fees"][3:] - levies == pytest.approx([500 * 0.1 + 250 * 0.2, 250 * 0.2], abs=0.006)


@pytest.mark.parametrize("with_references", [True, False])
def test_ex_dates_inside_a_suspension_leave_wealth_unchanged(with_references):
    prices = pd.concat([bars(A, [10, 10, None, None, 4], pre_close=[10, 10, 0, 0, 4]), bars(B, [5] * 5)])
    table = dividends(("2021-03-03", 1, 1), ("2021-03-04", 0.5, 0))
    market = market_of(prices if with_references else prices.drop(columns="pre_close"), dividends=table)
    statement = trade(market, [[0.5, 0]] + [[NAN, NAN]] * 4, NO_COMMISSION)
    assert np.ptp(statement.equity) == pytest.approx(0)
    assert statement.actions_table()[["shares", "cash"]].to_numpy().tolist() == [[5000, 10_000]]


@pytest.mark.parametrize(
    ("prices", "keys", "message"),
    [
        (bars(A, [10, 9.8], pre_close=[10, 9.8]), {"dividends": dividends(("2021-03-02", 2, 0))}, "row 0.*not ten"),
        (bars(A, [10, 10]), {"dividends": dividends(("2021-03-02", 0.3, 0))}, "prices as traded"),
        (bars(A, [10, 10]), {"dividends": dividends(("2021-03-02", 1, 0)), "adjustment": "adjusted"}, "twice"),
        (bars(A, [10] * 7 + [5]).drop(columns="pre_close"), {"dividends": dividends(("2020-01-01", 1, 0))}, "03-10"),
        (bars(A, [10, 10]).assign(delist_date="2021-03-01"), {}, "delist_date is before"),
        (bars(A, [10, 10]), {"membership": pd.DataFrame({"symbol": ["X"], "start": ["2020-01-01"]})}, "look like X"),
    ],
)
def test_contradictions_are_refused(prices, keys, message):
    with pytest.raises(foretest.InputError, match=message):
        market_of(prices, **keys)


def test_slippage_is_adverse_and_stays_within_the_bar():
    market = market_of(bars(A, [10] * 3, high=[10, 10.5, 10], low=[10, 10, 9.95]))
    statement = trade(market, [0.5, 0, 0], dataclasses.replace(FREE, slippage=0.01))
    assert [fill[3] for fill in fills(statement)] == pytest.approx([10.1, 9.95])
    assert statement.costs.sum() == pytest.approx(100_000 - statement.equity[-1, 0]) == 750


def test_rebalancing_waits_for_its_day_and_small_trades_are_skipped():
    market, weights = market_of(bars(A, [10] * 8)), [0.1, 0.2, 0.3, NAN, 0.9, 0.31, 0.32, 0]
    assert fills(trade(market, weights, dataclasses.replace(FREE, rebalance_every=3, min_trade=5000))) == [
        (1, A, 1000, 10),
        (4, A, 2000, 10),
    ]
    assert [
        fill[2] for fill in fills(trade(market, [0.1, 0, *[NAN] * 6], dataclasses.replace(FREE, min_trade=1e4)))
    ] == [1000, -1000]


def test_the_report_sets_the_papers_setting_beside_real_rules(tmp_path):
    config = study(
        foretest.generate_market(stocks=5, days=150).to_frame(), strategies={"basket": {}, "worst_n": {"n": 2}}
    )
    real = foretest.run(config, out=tmp_path / "out")
    paper = foretest.run(config, overrides={"market.rules": "frictionless", "market.fill": "close"})
    for one, other in ((real, paper), (paper, real)):
        rerun, own = (table.query("strategy == 'basket'")["ar"].tolist() for table in (one.other_rules, other.metrics))
        assert rerun == pytest.approx(own)
    row, own = real.metrics.iloc[0], real.fills.query("strategy == 'basket' and signal == 'coin'")
    assert row["turnover"] == pytest.approx((own["shares"].abs() * own["price"]).sum() / 2e6 * 250 / 37, rel=0.1)
    assert "The price of realism" in (tmp_path / "out" / "report.html").read_text(encoding="utf-8")
