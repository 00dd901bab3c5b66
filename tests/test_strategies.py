import numpy as np
import pandas as pd
import pytest

import foretest
from helpers import bars, random_scores, study, wide

PAPER = {"rules": "frictionless", "fill": "close"}


def daily_returns(results, signal, strategy=None):
    rows = results.equity[results.equity["signal"] == signal]
    equity = wide(rows[rows["strategy"] == strategy] if strategy else rows, "equity")
    return equity / equity.shift(fill_value=1e6) - 1


def stock_returns(prices):
    return wide(prices, "close") / wide(prices, "pre_close") - 1


def called_up(prices):
    return (wide(random_scores(prices), "score") > 0).shift(fill_value=False)


@pytest.fixture(scope="module")
def prices():
    """With ex-dates, and without the stocks that were ever suspended."""
    market = foretest.generate_market(stocks=14, days=300, seed=5)
    return market.select(
        [s for s, whole in zip(market.symbols, market.has_bar.all(axis=0), strict=True) if whole]
    ).to_frame()


def check_equation_30(prices):
    results = foretest.run(study(prices, market=PAPER, strategies={"basket": {"cash_floor": 0, "baselines": []}}))
    found = daily_returns(results, "coin")[""]
    expected = (stock_returns(prices) * called_up(prices)).mean(axis="columns")
    np.testing.assert_allclose(found, expected[found.index], atol=1e-9, rtol=0)


def test_a_basket_earns_the_mean_of_its_signalled_returns(prices):
    check_equation_30(prices)


def test_a_basket_earns_the_mean_of_its_signalled_returns_on_real_prices(real_data):
    prices = pd.read_csv(real_data / "sse50-2018" / "prices.csv")
    prices["date"] = pd.to_datetime(prices["date"])
    check_equation_30(prices[prices.groupby("symbol")["date"].transform("size") == 730])


def test_reference_values_on_real_prices(real_data):
    folder = real_data / "sse50-2018"
    data = {"prices": folder / "prices.csv", "benchmark": folder / "index.csv", "symbols": folder / "basket-37.txt"}
    results = foretest.run({"data": data, "market": PAPER, "strategies": {"basket": {"cash_floor": 0}}})
    assert (results.record["data"]["test_start"], results.record["data"]["test_days"]) == ("2020-04-07", 182)
    metrics = results.metrics.set_index("signal")[["ar", "av", "mdd", "sharpe"]]
    assert list(metrics.loc["index_hold"]) == pytest.approx([0.424994, 0.193747, 0.082433, 2.193554], abs=1e-6)
    assert list(metrics.loc["buy_and_hold"]) == pytest.approx([0.427562, 0.199237, 0.072772, 2.145995], abs=1e-6)


def test_single_stock_and_its_baselines(prices):
    results = foretest.run(study(prices, market=PAPER, strategies={"single_stock": {}}))
    returns = stock_returns(prices)
    holding = {"coin": called_up(prices), "momentum": returns.rolling(20).mean().shift() > 0, "buy_and_hold": 1}
    for signal, held in holding.items():
        found = daily_returns(results, signal)
        np.testing.assert_allclose(found, (returns * held).loc[found.index], atol=1e-12)
    assert 0.4 < results.metrics.query("signal == 'random'")["exposure"].mean() < 0.6


def test_top_k_holds_the_best_scores_and_so_does_its_momentum_baseline(prices):
    table = {"k": 3, "baselines": [{"use": "momentum", "name": "fast", "window": 5}]}
    results = foretest.run(study(prices, market=PAPER, strategies={"top_k": table}))
    returns = stock_returns(prices)
    for signal, scores in (("coin", wide(random_scores(prices), "score")), ("fast", returns.rolling(5).mean())):
        best = scores.rank(axis="columns", ascending=False).shift() <= 3
        found = daily_returns(results, signal)[""]
        np.testing.assert_allclose(found, (returns * best).sum(axis="columns")[found.index] / 3, atol=1e-12)


def test_worst_n_picks_where_the_focus_trails_most(prices):
    results = foretest.run(study(prices, strategies={"single_stock": {}, "worst_n": {"n": 2}}))
    ar = results.metrics.query("strategy == 'single_stock'").pivot(index="symbol", columns="signal", values="ar")
    expected = (ar["coin"] - ar.drop(columns="coin").max(axis="columns")).nsmallest(2).index
    assert set(results.fills.query("strategy == 'worst_n'")["symbol"]) == set(expected)
    assert "stress test" in repr(results)


def test_n_counts_suspended_stocks_but_not_unlisted_ones():
    prices = pd.concat([bars("A", [10] * 5), bars("B", [10, None, None, None, None]), bars("C", [None] * 3 + [10] * 2)])
    always = {"up": {"use": "file", "path": prices.query("symbol == 'A'").assign(score=1.0)}}
    config = study(prices, signals=always, market=PAPER, split={"test_start": "2021-03-02"})
    results = foretest.run({**config, "strategies": {"basket": {"cash_floor": 0, "baselines": []}}})
    assert results.fills["shares"].cumsum().tolist() == pytest.approx([1e5 / 2, 1e5 / 3])


def test_buy_and_hold_waits_for_a_listing_only_in_that_stock_s_own_account():
    prices = pd.concat([bars("A", [10] * 5), bars("B", [None, None, 10, 10, 10])])
    tables = {"single_stock": {"baselines": ["buy_and_hold"]}, "buy_and_hold": {}}
    results = foretest.run(study(prices, signals={}, split={"test_start": "2021-03-02"}, strategies=tables))
    assert results.fills[["strategy", "symbol"]].to_numpy().tolist() == [
        ["single_stock", "A"],
        ["single_stock", "B"],
        ["buy_and_hold", "A"],
    ]


def test_a_stock_s_coin_does_not_depend_on_the_other_stocks(prices):
    def fills_of_first(symbols):
        config = study(prices, data={"symbols": symbols}, strategies={"single_stock": {"baselines": ["random"]}})
        fills = foretest.run(config).fills
        return fills.loc[(fills["signal"] == "random") & (fills["symbol"] == symbols[0]), "shares"].tolist()

    symbols = list(prices["symbol"].unique())[::-1]
    assert fills_of_first(symbols[:1]) == fills_of_first(symbols) != []


def test_what_a_strategy_sees_ends_today():
    market, seen = foretest.generate_market(stocks=3, days=20, events=False), []

    class Looking(foretest.PanelStrategy):
        def next(self):
            seen.append((self.prices, self.past_returns(3), self.shares))
            self.set_weights(pd.Series({self.symbols[1]: 0.5}))

    done = foretest.Backtester(market, first_day=10).run(Looking)
    np.testing.assert_array_equal(seen[0][0], market["close"][10])
    np.testing.assert_array_equal(seen[0][1], market.returns()[8:11])
    assert [seen[0][2].tolist(), seen[1][2].tolist()] == [[0, 0, 0], [0, done.fill_log["shares"][0], 0]]


@pytest.mark.parametrize(
    ("action", "message"),
    [
        (lambda self: self.buy(size=1), "set_weights"),
        (lambda self: self.set_weights([1]), "needs 3 weights"),
        (lambda self: 1 / 0, "ZeroDivisionError"),
    ],
)
def test_a_strategy_s_mistake_is_named_with_its_date(action, message):
    broken = type("Broken", (foretest.PanelStrategy,), {"next": action})
    with pytest.raises(foretest.PluginError, match=f"(?s)Broken on 2018-01-02.*{message}"):
        foretest.Backtester(foretest.generate_market(stocks=3, days=5)).run(broken)
