"""What must hold for any market, weights and rules."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import foretest
from helpers import study, trade

RULES = [foretest.Rules(), foretest.Rules(fill="close"), *map(foretest.Rules.frictionless, ["next_open", "close"])]


@st.composite
def cases(draw):
    seed, stocks, days = draw(st.integers(0, 10_000)), draw(st.integers(1, 7)), 150
    market, rng = foretest.generate_market(stocks=stocks, days=days, seed=seed), np.random.default_rng(seed)
    weights = rng.dirichlet(np.ones(stocks), days) * (rng.random((days, stocks)) < draw(st.sampled_from([0.5, 1])))
    weights[rng.random((days, stocks)) < 0.1] = np.nan
    cash = draw(st.sampled_from([3e3, 1e5, 1e8]))
    return market, weights, draw(st.sampled_from(RULES)), cash, cash * draw(st.sampled_from([0, 0.1, 0.8]))


@given(cases())
def test_the_books_balance_when_replayed_from_the_fills(case):
    market, weights, rules, cash, floor = case
    done = trade(market, weights, rules, cash, cash_floor=floor)
    shares, last = np.zeros(len(market.symbols)), np.zeros(len(market.symbols))
    for day in range(len(market.dates)):
        for stock in np.flatnonzero(market.has_bar[day] & (shares > 0)):
            reference = market["pre_close"][day, stock]
            scaled = shares[stock] * last[stock] / reference
            shares[stock] = np.floor(scaled + 1e-7) if rules.lots == "board" else scaled
            cash += (scaled - shares[stock]) * reference
        from_before, today = shares.copy(), done.fill_log[done.fill_log["day"] == day]
        for _, stock, traded, price, fees in today.tolist():
            assert price == market["close" if rules.fill == "close" else "open"][day, stock]
            assert -traded <= from_before[stock] * (1 + 1e-9), "T+1, and no short sale"
            shares[stock] += traded
            assert rules.lots != "board" or traded % 100 == 0 or shares[stock] == 0
            cash -= traded * price + fees
        last = np.where(market.has_bar[day], market["close"][day], last)
        if day:
            assert done.cash[day - 1, 0] == pytest.approx(cash, abs=0.002)
            assert done.equity[day - 1, 0] == pytest.approx(cash + shares @ last, abs=0.002)
            assert done.cash[day - 1, 0] >= (floor if (today["shares"] > 0).any() else 0)


@given(cases())
def test_the_compiled_loop_gives_the_same_fills_as_cerebro(case):
    market, weights, rules, cash, floor = case
    one = trade(market, weights, rules, cash, cash_floor=floor)
    _, other = foretest.Backtester(market, rules, cash=cash).run_weights([weights / 2, weights], cash_floor=floor)
    for name in ("fill_log", "refusal_log", "balances"):
        assert getattr(one, name).tolist() == getattr(other, name).tolist()


@given(cases())
def test_the_order_of_the_columns_changes_no_trade(case):
    market, weights, rules, cash, floor = case
    forward = trade(market, weights, rules, cash, cash_floor=floor)
    backward = trade(market.select(market.symbols[::-1]), weights[:, ::-1], rules, cash, cash_floor=floor)
    np.testing.assert_allclose(forward.equity, backward.equity, rtol=1e-9)


@given(cases())
def test_an_account_for_each_stock_equals_each_stock_alone(case):
    market, weights, rules, cash, _ = case
    together = trade(market, weights, rules, cash, per_stock=True)
    for stock, symbol in enumerate(market.symbols):
        alone = trade(market.select([symbol]), weights[:, stock], rules, cash)
        assert together.equity[:, stock].tolist() == alone.equity[:, 0].tolist()


def assert_same_tables(one, other):
    for name, table in one.tables().items():
        pd.testing.assert_frame_equal(table, other.tables()[name], check_exact=True)


STRATEGIES = {"basket": {}, "single_stock": {}, "top_k": {"k": 2}, "worst_n": {"n": 2}}


def test_the_order_of_rows_and_symbols_changes_no_table():
    prices = foretest.generate_market(stocks=6, days=200, seed=3).to_frame()
    config = study(prices, strategies=STRATEGIES)
    symbols = sorted(set(prices["symbol"]), reverse=True)
    shuffled = {**config, "data": {"prices": prices.sample(frac=1, random_state=0), "symbols": symbols}}
    assert_same_tables(foretest.run(config), foretest.run(shuffled))


def test_the_same_seed_gives_the_same_tables_and_another_does_not():
    def run(seed):
        return foretest.run({"seed": seed, "data": {"synthetic": {"days": 100}}, "strategies": {"basket": {}}})

    assert_same_tables(run(1), run(1))
    assert not run(1).metrics.equals(run(2).metrics)
