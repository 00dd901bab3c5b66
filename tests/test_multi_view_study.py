import numpy as np
import pandas as pd
import pytest

import foretest

GRID = {"C": [0.01, 0.1, 1, 10], "gamma": [0.25, 2]}
WORDS = {**GRID, "words": [10, 100]}
SEVEN = {
    "arima": {},
    "svm_return": GRID,
    "svm_market": GRID,
    "svm_news": WORDS,
    "svm_concat": WORDS,
    "mvl_return": {"use": "mvl_svm", "features": ["return"], **WORDS},
    "mvl_market": {"use": "mvl_svm", **WORDS},
}


def accuracy(signals, seeds, **synthetic):
    config = {"data": {"synthetic": {"article_length": 30, **synthetic}}, "split": {"train": 0.5}, "signals": signals}
    rows = pd.concat(foretest.run({**config, "seed": seed}, jobs=1).accuracy for seed in seeds)
    return rows.groupby("signal").agg({"accuracy": "mean", "n": "sum"})


def test_on_noise_every_model_is_at_chance():
    signals = {**SEVEN, "same_day": {"use": "mvl_svm", "lag": 0, **WORDS}}
    found = accuracy(signals, range(8), stocks=1, days=500, articles=1500)
    assert ((found["accuracy"] - 0.5).abs() < 3 * 0.5 / np.sqrt(found["n"])).all()


def test_two_views_beat_either_alone_on_a_planted_signal():
    signals = {name: SEVEN[name] for name in ("svm_return", "svm_market", "svm_news", "mvl_return", "mvl_market")}
    found = accuracy(signals, range(3), stocks=2, days=900, articles=5000, signal_strength=0.7)["accuracy"]
    assert found.min() > 0.58
    assert found[["mvl_return", "mvl_market"]].min() > found[["svm_return", "svm_market", "svm_news"]].max() + 0.02


def tables(seed, stocks=1):
    keys = {"stocks": stocks, "days": 160, "articles": 600, "article_length": 30, "signal_strength": 0.5, "seed": seed}
    return foretest.generate_market(**keys).to_frame(), foretest.generate_news(**keys)


def run(prices, news, signals, **more):
    return foretest.run({"data": {"prices": prices, "news": news}, "signals": signals, **more}, jobs=1)


def test_later_prices_and_articles_change_no_earlier_score():
    (prices, news), (other_prices, other_news) = tables(0), tables(1)
    day = prices["date"].iloc[140]
    close = day + pd.Timedelta(hours=15)
    altered = (
        pd.concat([prices[prices["date"] <= day], other_prices[other_prices["date"] > day]]),
        pd.concat([news[news["time"] < close], other_news[other_news["time"] >= close]]),
    )
    signals = {**SEVEN, "wide": {"use": "mvl_svm", "news_window": 5, "market_window": 3, "lag": 0, **WORDS}}
    one, two = (run(*each, signals, split={"refit_every": 15}).predictions for each in ((prices, news), altered))
    early = one["date"] <= day
    np.testing.assert_allclose(one["score"][early], two["score"][early], atol=1e-10)
    assert not np.allclose(one["score"][~early], two["score"][~early])


def test_lag_0_explains_the_same_day_and_is_never_traded():
    prices, _ = tables(0)
    reports = np.where(prices["close"] > prices["pre_close"], "上涨", "下跌") + prices.index.astype(str)
    news = prices[["symbol"]].assign(time=prices["date"] + pd.Timedelta(hours=14), text=reports)
    results = run(prices, news, {"svm_news": {"sweep": {"lag": [0, 1]}}}, strategies={"basket": {"baselines": []}})
    same_day, next_day = results.accuracy["accuracy"]
    assert same_day == 1
    assert next_day < 0.8
    assert results.metrics["signal"].tolist() == ["svm_news[lag=1]"]


def test_a_stock_without_news_or_with_one_class_gets_a_stated_outcome():
    prices, news = tables(2, stocks=3)
    falling = prices["symbol"] == "GEN003.SH"
    prices.loc[falling, ["open", "high", "low", "close", "pre_close"]] = 10.0
    results = run(prices, news[news["symbol"] != "GEN002.SH"], {"svm_news": {}, "svm_concat": {}, "mvl_svm": {}})
    notes, counts = "\n".join(results.notes), results.accuracy.set_index(["signal", "symbol"])["n"]
    assert counts["svm_news", "GEN002.SH"] == 0 < counts["mvl_svm", "GEN002.SH"]
    assert "GEN002.SH: it has no news in the training period" in notes
    assert "mvl_svm: with no news in the training period, it used market data alone (GEN002.SH)" in notes
    assert "always calls that way (GEN003.SH)" in notes
    assert results.diagnostics.query("symbol == 'GEN002.SH' and name == 'news_weight'")["value"].tolist() == ["0.0"]
    assert (results.predictions.query("symbol == 'GEN003.SH'")["score"] == -1).all()


def test_the_report_shows_what_the_models_chose(tmp_path):
    signals = {"arima": {}, "mvl_svm": {"features": "return", "extra_views": {"activity": ["volume"]}}}
    results = run(*tables(0), signals)
    facts = results.diagnostics.set_index("name")["value"]
    assert sum(float(facts[f"{view}_weight"]) for view in ("market", "activity", "news")) == pytest.approx(1)
    results.save(tmp_path / "out")
    page = (tmp_path / "out" / "report.html").read_text(encoding="utf-8")
    for shown in ("adf_p", "order", "Called up", "news_weight", "news_kernel", facts["top_words"].split('"')[1]):
        assert shown in page


def test_workers_give_the_same_scores():
    prices, news = tables(3, stocks=2)
    config = {"data": {"prices": prices, "news": news}, "signals": SEVEN}
    pd.testing.assert_frame_equal(*(foretest.run(config, jobs=jobs).predictions for jobs in (1, 2)), check_exact=True)
