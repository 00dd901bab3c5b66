"""The splitters, the refining search, SVR, sentiment, and the measures of a price forecast."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.compose import TransformedTargetRegressor
from sklearn.linear_model import Ridge
from sklearn.metrics.pairwise import rbf_kernel
from sklearn.model_selection import GridSearchCV, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import MinMaxScaler
from sklearn.svm import SVR

import foretest
from foretest.evaluation.accuracy import price_errors
from foretest_signals.refining import RefiningSearchCV
from foretest_signals.sentiment import article_values, daily_news, load_lexicon
from foretest_signals.splitters import ATCV, GSCV, SCV
from foretest_signals.svm import TunedSVR, View
from foretest_signals.svm.solver import regress_path
from foretest_signals.svr_signals import SentimentSvr
from helpers import bars, news_of, seen


@pytest.mark.parametrize(
    ("splitter", "expected"),
    [
        # Twelve rows in five groups: 0-2, 3-5, 6-7, 8-9, 10-11. Each fold: training's end, and the test's range.
        (ATCV(5), [(6, 6, 8), (8, 8, 10), (10, 10, 12)]),
        (SCV(5), [(6, 6, 12), (8, 8, 12), (10, 10, 12)]),
        (GSCV(5, gap=0.2), [(6, 8, 12), (8, 10, 12)]),
    ],
)
def test_splitters_against_index_tables(splitter, expected):
    found = [(train.tolist(), test.tolist()) for train, test in splitter.split(np.zeros(12))]
    assert found == [(list(range(end)), list(range(first, last))) for end, first, last in expected]


def test_the_papers_forty_groups():
    assert [each.get_n_splits() for each in (ATCV(), SCV(), GSCV())] == [27, 27, 23]
    train, test = next(GSCV().split(np.zeros(242)))
    assert (len(train), test[0]) == (2 * 7 + 11 * 6, 2 * 7 + 15 * 6)


def curve(seed, rows=80):
    rng = np.random.default_rng(seed)
    x = rng.uniform(size=(rows, 3))
    return x, np.sin(4 * x[:, 0]) + x[:, 1] + rng.normal(0, 0.2, rows)


@given(st.integers(0, 10_000), st.sampled_from([0.01, 1, 30]), st.sampled_from([0, 0.05, 5]), st.booleans())
def test_regression_agrees_with_libsvm(seed, gamma, epsilon, duplicates):
    x, y = curve(seed)
    x[:20] = x[20:40] if duplicates else x[:20]
    kernel, penalties = rbf_kernel(x, gamma=gamma).astype(np.float32).astype(float), [0.01, 1, 100]
    path = regress_path(kernel, y, penalties, epsilon, 1e-4)
    assert path.converged.all()
    for penalty, coef, intercept, *_ in zip(penalties, *path, strict=True):
        oracle = SVR(kernel="precomputed", C=penalty, epsilon=epsilon, tol=1e-6).fit(kernel, y)
        np.testing.assert_allclose(kernel @ coef, oracle.predict(kernel) - oracle.intercept_, atol=0.01)
        losses = [np.maximum(abs(kernel @ coef + b - y) - epsilon, 0).mean() for b in (intercept, oracle.intercept_)]
        assert losses[0] <= losses[1] + 1e-4


@pytest.mark.parametrize(
    ("scoring", "theirs"), [("mae", "neg_mean_absolute_error"), ("rmse", "neg_root_mean_squared_error"), ("r2", "r2")]
)
@pytest.mark.parametrize(("kind", "span"), [("unit", (0, 1)), ("symmetric", (-1, 1))])
def test_the_search_agrees_with_a_scikit_learn_pipeline(scoring, theirs, kind, span):
    x, y = curve(0)
    pipeline = make_pipeline(MinMaxScaler(span), SVR(epsilon=0.01, tol=1e-6))
    grid = {"regressor__svr__C": [1, 10], "regressor__svr__gamma": [0.1, 1]}
    oracle = GridSearchCV(
        TransformedTargetRegressor(pipeline, transformer=MinMaxScaler()), grid, scoring=theirs, cv=SCV(5)
    )
    model = TunedSVR([View(kind=kind)], C=[1, 10], gamma=[0.1, 1], scoring=scoring, cv=SCV(5), tol=1e-6)
    np.testing.assert_allclose(model.fit(x, y).predict(x), oracle.fit(x, y).predict(x), atol=1e-3)
    np.testing.assert_allclose(model.cv_scores_.ravel(), oracle.cv_results_["mean_test_score"], atol=1e-3)


def test_refining_ends_at_a_local_best():
    x, y = curve(1)
    search = RefiningSearchCV(Ridge(), {"alpha": [0.001, 100.0], "fit_intercept": [True, False]}, cv=SCV(5)).fit(x, y)
    alpha = search.best_params_["alpha"]
    near = [
        cross_val_score(search.best_estimator_.set_params(alpha=alpha * f), x, y, cv=SCV(5)).mean()
        for f in (0.9, 1, 1.1)
    ]
    assert 1 < search.n_rounds_ < 100
    assert search.best_score_ == pytest.approx(near[1]) == max(near)
    coarse, fine = (TunedSVR(cv=SCV(5), refine=rounds).fit(x, y) for rounds in (0, 100))
    assert fine.best_score_ > coarse.best_score_


def test_the_next_open_of_the_composite_index(real_data):
    data = {"prices": real_data / "sse-composite" / "prices.csv", "start": "2020-01-01", "end": "2021-04-02"}
    results = foretest.run({"data": data, "split": {"test_start": "2021-01-04"}, "signals": {"rbf_svr": {}}})
    [row] = results.accuracy.itertuples()
    assert (row.n, round(row.naive_r2, 3)) == (60, 0.946)
    assert row.r2 > 0.9
    assert "overnight gap" in " ".join(results.notes)


@pytest.mark.parametrize(
    ("text", "value"),
    [
        ("利润增长，股价上涨，但是违约", 1),
        ("没有亏损", 1),
        ("并非没有亏损", -1),
        ("没有，亏损", -1),
        ("没有 我们 公司 今年 亏损".replace(" ", ""), -1),
        ("大幅下滑", -1.5),
        ("亏损严重", -2),
        ("并未小幅回升", -0.5),
        ("今天开会", 0),
    ],
)
def test_sentiment_against_worked_values(text, value):
    assert article_values(foretest.tokenize(["没有", text, "严重"]), load_lexicon()).tolist() == [0, value, 0]


def test_hownet_and_users_lists(tmp_path):
    (tmp_path / "good.txt").write_text("减持\n开会", encoding="utf-8")
    tokens, good = foretest.tokenize(["非常美丽", "减持", "开会，亏损"]), tmp_path / "good.txt"
    assert article_values(tokens, load_lexicon("hownet"))[0] > 1
    assert article_values(tokens, load_lexicon("finance", good)).tolist() == [0, 1, 0]
    assert article_values(tokens, load_lexicon("none", good)).tolist() == [0, 1, 1]


def test_the_finance_list_beats_hownet_on_headlines_it_was_not_written_from(real_data):
    held_out = pd.read_csv(real_data / "sentiment" / "headlines.csv")[1::2]
    tokens, signs = foretest.tokenize(held_out["title"]), 2 * held_out["positive"] - 1
    finance, hownet = (
        (np.sign(article_values(tokens, load_lexicon(n))) == signs).mean() for n in ("finance", "hownet")
    )
    assert finance > max(hownet, 0.8)


def test_daily_totals_and_the_inputs_at_each_lag():
    news = news_of(("2021-03-04 09:00", "利好"), ("2021-03-03 16:00", "大幅增长"), ("2021-03-05 09:00", "亏损"))
    history = seen(bars("600000.SH", [10, 10.1, 10.2, 10.3, 10.4]), news, split={"train": 0.5})
    assert daily_news(history).to_numpy().tolist() == [[0, 0]] * 3 + [[2, 2.5], [1, -1]]
    last_rows = [SentimentSvr(lag=lag)._view(history).iloc[-1].tolist() for lag in (1, 0)]
    assert last_rows[0] == pytest.approx([10.4, 10.3, 10.2, 1, 2, 0, -1, 2.5, 0])
    assert last_rows[1] == pytest.approx([10.3, 10.2, 10.1, 1, 2, 0, 0, -1, 2.5, 0, 0])


def test_the_eight_measures_against_worked_values():
    latest, actual, forecast = np.array([[10, 12, 11, 13], [12, 11, 13, 12], [11, 10, 11, 15]], float)[:, :, None]
    found = {name: value.item() for name, value in price_errors(forecast, actual, latest, latest).items()}
    expected = {"mse": 15 / 4, "mae": 7 / 4, "nmse": 15 / 4 / (2 / 3), "scc": 1 / (2 * 14.75)}
    expected |= {"ds": 0.5, "cp": 0.25, "cd": 0.25, "wds": 5 / 2, "naive_ds": 0}
    assert {name: found[name] for name in expected} == pytest.approx(expected)


def accuracy(signals, seeds, **synthetic):
    config = {"data": {"synthetic": {"stocks": 1, "article_length": 20, **synthetic}}, "signals": signals}
    runs = (foretest.run({**config, "split": {"train": 0.4}, "seed": seed}, jobs=1) for seed in seeds)
    return pd.concat(run.accuracy for run in runs).groupby("signal").mean(numeric_only=True)


def test_on_noise_all_three_are_at_chance_though_the_targets_own_direction_is_not():
    signals = {"rbf_svr": {"folds": 5, "refine": 1}, "sentiment_svr": {}, "network_logistic": {}}
    found = accuracy(signals, range(6), days=600, articles=900)
    assert ((found["accuracy"] - 0.5).abs() < 3 * 0.5 / np.sqrt(6 * found["n"])).all()
    assert found.loc["rbf_svr", "naive_ds"] > 0.8


def test_planted_sentiment_is_found_and_other_signals_can_use_it():
    signals = {"sentiment_svr": {}, "svm_market": {"features": "news_sentiment"}}
    assert accuracy(signals, range(2), days=500, articles=2000, signal_strength=0.7, news_share=1)["auc"].min() > 0.6
