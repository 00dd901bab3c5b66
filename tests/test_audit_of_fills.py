"""A plain auditor, sharing no code with the engine, rechecks random trading on real prices in exact decimals."""

from collections import defaultdict
from decimal import ROUND_HALF_UP, Decimal

import numpy as np
import pandas as pd
import pytest

import foretest
from classic_strategies import Chaos
from helpers import Follow

CASH, SLIPPAGE, CAP = 3_000_000, 0.001, 0.0005


def exact(number):
    return Decimal(repr(float(number)))


def fen(amount):
    return amount.quantize(Decimal("0.01"), ROUND_HALF_UP)


def check_fill(fill, bar, held, bought_today, traded_today):
    shares, price, day = int(fill.shares), exact(fill.price), f"{fill.date:%Y-%m-%d}"
    assert shares == fill.shares
    assert bar.low <= fill.price <= bar.high
    assert abs(shares) + traded_today <= CAP * bar.volume + 1e-6
    assert -shares <= held - bought_today
    star = fill.symbol.startswith("688")
    in_lots = abs(shares) >= 200 if star else shares % 100 == 0
    assert in_lots or (shares < 0 and (held + shares == 0 or (not star and (held + shares) % 100 == 0)))
    limit = Decimal("0.2" if star else "0.1")
    lower, upper = (fen(exact(bar.pre_close) * (1 + side * limit)) for side in (-1, 1))
    if lower <= exact(bar.low) and exact(bar.high) <= upper and not fill.slipped:
        assert price < upper if shares > 0 else price > lower
    value = abs(shares) * price
    transfer = value * Decimal("0.00002" if day < "2022-04-29" else "0.00001")
    stamp = value * Decimal("0.001" if day < "2023-08-28" else "0.0005") * (shares < 0)
    assert exact(fill.fees) == fen(max(value * Decimal("0.0003"), 5) + transfer + stamp)


def audit(statement, prices, slipped):
    bars = {(bar.date, bar.symbol): bar for bar in prices.itertuples()}
    fills = dict(list(statement.fills_table().assign(slipped=slipped).groupby("date")))
    cash, held, last = Decimal(CASH), defaultdict(int), {}
    for row in statement.equity_table().itertuples():
        for symbol, shares in held.items():
            if (bar := bars.get((row.date, symbol))) and exact(bar.pre_close) != last[symbol]:
                held[symbol] = int(shares * last[symbol] / exact(bar.pre_close))
                cash += fen(shares * last[symbol] - held[symbol] * exact(bar.pre_close))
        bought, traded = defaultdict(int), defaultdict(int)
        for fill in fills[row.date].itertuples() if row.date in fills else ():
            symbol, shares = fill.symbol, int(fill.shares)
            check_fill(fill, bars[row.date, symbol], held[symbol], bought[symbol], traded[symbol])
            held[symbol], traded[symbol] = held[symbol] + shares, traded[symbol] + abs(shares)
            bought[symbol] += max(shares, 0)
            cash -= shares * exact(fill.price) + exact(fill.fees)
        last |= {symbol: exact(bars[row.date, symbol].close) for symbol in held if (row.date, symbol) in bars}
        assert cash >= 0
        assert abs(exact(row.cash) - cash) < Decimal("0.005")
        assert abs(exact(row.equity) - cash - sum(held[symbol] * last[symbol] for symbol in held)) < Decimal("0.005")


@pytest.mark.parametrize(("style", "slippage"), [("panel", 0), ("panel", SLIPPAGE), ("classic", 0)])
@pytest.mark.parametrize(("folder", "stocks"), [("sse50-2018", 76), ("sse50-news", 50)])
def test_no_rule_is_broken_and_the_books_balance(real_data, folder, stocks, style, slippage):
    prices = pd.read_csv(real_data / folder / "prices.csv", parse_dates=["date"])
    market = foretest.load_market(prices)
    backtester = foretest.Backtester(market, foretest.Rules(slippage=slippage, max_volume_share=CAP), cash=CASH)
    if style == "panel":
        weights = np.random.default_rng(0).dirichlet(np.full(stocks, 0.2), len(market.dates))
        statement = backtester.run(Follow, weights * (weights > 0.002))
    else:
        statement = backtester.run(Chaos, params={"orders": 15})
    assert len(market.symbols) == stocks == statement.fills_table()["symbol"].nunique()
    assert {"limit_up", "suspended", "volume_cap"} <= set(statement.refusals_table()["reason"])
    audit(statement, prices, slipped=slippage > 0)
