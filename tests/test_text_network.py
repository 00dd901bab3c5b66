import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.special import expit
from scipy.stats import pearsonr
from skglm.datafits import Logistic
from skglm.penalties import MCPenalty
from skglm.solvers import AndersonCD
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score
from sklearn.preprocessing import scale

import foretest
from foretest_signals.network import NetworkLogistic
from foretest_signals.network.estimator import word_links
from foretest_signals.network.solver import logistic_path
from helpers import bars


def problem(seed, rows=200, words=12):
    rng = np.random.default_rng(seed)
    x = scale(rng.normal(size=(rows, words)) + 0.5 * rng.normal(size=(rows, 1)))
    return x, (1.5 * x[:, 0] - 1.5 * x[:, 1] + 0.5 + rng.logistic(size=rows) > 0).astype(float)


@given(st.integers(0, 10_000), st.sampled_from([0, 0.01, 1]), st.sampled_from([2.7, 8, np.inf]), st.booleans())
def test_the_optimality_conditions_hold(seed, smoothing, gamma, signed):
    x, y = problem(seed)
    links = word_links(x, 0.05, signed)
    q, penalties = smoothing * (np.diag(abs(links).sum(axis=1)) - links), np.geomspace(0.3, 0.005, 8)
    path, solved = logistic_path(x, y, q, penalties, gamma)
    assert solved == 8
    for penalty, coef, intercept in zip(penalties, path[:, :-1], path[:, -1], strict=True):
        errors = expit(x @ coef + intercept) - y
        slopes, used = x.T @ errors / len(y) + q @ coef, coef != 0
        assert abs(errors.mean()) < 1e-5
        assert (abs(slopes[~used]) <= penalty + 1e-5).all()
        assert (abs(slopes + np.sign(coef) * np.maximum(penalty - abs(coef) / gamma, 0))[used] < 1e-5).all()


@pytest.mark.parametrize("seed", range(3))
def test_the_lasso_is_scikit_learns_and_mcp_is_skglms(seed):
    (x, y), none = problem(seed), np.zeros((12, 12))
    oracle = LogisticRegression(l1_ratio=1, C=1 / (200 * 0.02), solver="saga", tol=1e-10, max_iter=10_000).fit(x, y)
    assert logistic_path(x, y, none, [0.02], np.inf)[0][0] == pytest.approx(
        [*oracle.coef_[0], *oracle.intercept_], abs=1e-4
    )
    theirs = AndersonCD(max_iter=5000, tol=1e-9, fit_intercept=True).solve(
        x, 2 * y - 1, Logistic(), MCPenalty(0.12, 2.7)
    )[0]
    assert logistic_path(x, y, none, [0.2, 0.12], 2.7)[0][1] == pytest.approx(theirs, abs=1e-4)


def test_separable_data_ends_with_finite_coefficients():
    y = np.tile([0, 1], 30)
    counts = np.column_stack([3 * y, np.random.default_rng(0).poisson(1, (60, 5))])
    model = NetworkLogistic().fit(counts, y)
    assert model.saturated_
    assert abs(model.coef_).max() < 50
    assert (model.predict(counts) == y).all()


@pytest.mark.parametrize("signed", [False, True])
def test_links_are_significant_correlations(signed):
    x = problem(0, rows=40)[0] * np.tile([1, -1], 6)
    tests = [[pearsonr(a, b, alternative="two-sided" if signed else "greater") for a in x.T] for b in x.T]
    expected = np.array([[np.sign(each.statistic) * (each.pvalue < 0.05) for each in row] for row in tests])
    assert (word_links(x, 0.05, signed) == expected - np.eye(12)).all()


def test_the_network_wins_where_the_coefficients_follow_it():
    models = {"network": {}, "mcp": {"lambda2": [0]}, "lasso": {"lambda2": [0], "penalty": "lasso"}}
    areas = []
    for seed in range(8):
        rng = np.random.default_rng(seed)
        counts = rng.poisson(0.7 * np.exp(0.6 * rng.normal(size=(1120, 6)).repeat(15, axis=1)))
        y = scale(counts) @ np.repeat([0.2, -0.2, 0, 0, 0, 0], 15) + rng.logistic(size=1120) > 0
        fits = {name: NetworkLogistic(level=1, **keys).fit(counts[:120], y[:120]) for name, keys in models.items()}
        areas.append({name: roc_auc_score(y[120:], fit.decision_function(counts[120:])) for name, fit in fits.items()})
    means = pd.DataFrame(areas).mean()
    assert means["network"] > means[["mcp", "lasso"]].max() + 0.005


@pytest.mark.parametrize("lag", [1, 2])
def test_a_weeks_words_are_traded_in_the_week_they_foretell(lag, tmp_path):
    days = pd.bdate_range("2021-03-01", periods=350)
    rises = np.random.default_rng(0).random(72) > 0.5
    prices = bars("600000.SH", 10 * np.cumprod(np.where(rises[:70], 1.01, 0.99).repeat(5)))
    prices = prices[~prices.index.isin([299, 305, 306])]  # a holiday Friday, and a late start to a week
    words = np.char.add(np.where(rises[lag : 70 + lag], "看好", "看空"), np.arange(70).astype(str))
    news = pd.DataFrame({"time": days[2::5] + pd.Timedelta(hours=9), "text": words})
    config = {
        "data": {"prices": prices, "news": news},
        "signals": {"network_logistic": {"lag": lag}},
        "market": {"rules": "frictionless", "fill": "close"},
        "strategies": {"single_stock": {"baselines": []}},
    }
    results = foretest.run(config, out=tmp_path / "out")
    assert results.accuracy["accuracy"].item() == 1
    assert days[298] in set(results.predictions["date"])
    growth = results.equity.set_index("date")["equity"].pct_change()[days[280] :]
    assert ((growth > 1e-9) == rises[days.get_indexer(growth.index) // 5]).all()
    page = (tmp_path / "out" / "report.html").read_text(encoding="utf-8")
    assert all(part in page for part in ("The word network of 600000.SH", "看好", "Betweenness", "k-cores"))
