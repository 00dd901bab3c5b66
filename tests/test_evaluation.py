import numpy as np
import pandas as pd
import pytest
from scipy import stats
from sklearn import metrics as sk

import foretest
from foretest.evaluation.accuracy import price_errors
from foretest.evaluation.metrics import performance
from foretest.evaluation.ranks import cliques, contrasts, critical_difference, friedman, rank
from helpers import bars, random_scores, study


def test_metrics_by_hand():
    returns = np.array([-0.1, 0.05, -0.02, 0.2])
    found = {name: values[0] for name, values in performance(returns[:, None], 0.01).items()}
    growth, volatility = 0.9 * 1.05 * 0.98 * 1.2, 250**0.5 * returns.std(ddof=1)
    assert found == pytest.approx(
        {
            "ar": 250 * 0.13 / 4,
            "av": volatility,
            "mdd": 0.1,  # from the starting cash
            "sharpe": (250 * 0.13 / 4 - 0.01) / volatility,
            "cagr": growth ** (250 / 4) - 1,
            "total_return": growth - 1,
        }
    )


def test_a_risk_free_series_is_carried_forward():
    prices = bars("A", [10, 10.2, 10.1, 10.4, 10.3])
    rates = pd.DataFrame({"date": ["2020-01-01", "2021-03-04"], "rate": [0.02, 0.4]})
    config = study(prices, split={"test_start": "2021-03-02"}, evaluation={"risk_free": rates})
    results = foretest.run(
        {**config, "market": {"rules": "frictionless", "fill": "close"}, "strategies": {"buy_and_hold": {}}}
    )
    excess = prices["close"].pct_change()[1:] - np.array([0.02, 0.02, 0.4, 0.4]) / 250
    assert results.metrics["sharpe"].item() == pytest.approx(excess.mean() / excess.std() * 250**0.5)


def test_an_idle_account_has_no_sharpe_and_ranks_last():
    prices = foretest.generate_market(stocks=4, days=100, events=False).to_frame()
    idle = {"idle": {"use": "file", "path": prices.assign(score=-1.0)}}
    results = foretest.run(
        study(
            prices,
            signals=idle,
            evaluation={"risk_free": -0.01},
            strategies={"single_stock": {"baselines": ["random", "buy_and_hold"]}},
        )
    )
    assert results.metrics.query("signal == 'idle'")["sharpe"].isna().all()
    row = results.ranks.query("signal == 'idle' and metric == 'sharpe'")
    assert (row["mean_rank"].item(), row["ranked_last"].item()) == (3, 4)
    assert any("never traded" in note for note in results.notes)


def test_accuracy_matches_scikit_learn():
    prices = foretest.generate_market(stocks=8, days=400, seed=4).to_frame()
    scores = random_scores(prices).round({"score": 1})
    scores.loc[::7, "score"] = np.nan
    results = foretest.run(study(prices, signals={"coin": {"use": "file", "path": scores}}))
    rows = scores.assign(next=(prices["close"] / prices["pre_close"] - 1).groupby(prices["symbol"]).shift(-1)).dropna()
    rows = rows[rows["date"] >= np.sort(prices["date"].unique())[299]]
    assert len(results.accuracy) == 8
    for found in results.accuracy.itertuples():
        own = rows[rows["symbol"] == found.symbol]
        rose = own["next"] > 0
        assert (found.n, found.majority) == (len(own), pytest.approx(max(rose.mean(), 1 - rose.mean())))
        assert found.accuracy == pytest.approx(sk.accuracy_score(rose, own["score"] > 0))
        assert found.auc == pytest.approx(sk.roc_auc_score(rose, own["score"]))
        assert [found.tn, found.fp, found.fn, found.tp] == sk.confusion_matrix(rose, own["score"] > 0).ravel().tolist()


def test_price_errors_match_scikit_learn():
    forecasts, actual, naive = np.random.default_rng(0).normal(10, 1, (3, 50, 1))
    forecasts[0], actual[-1] = np.nan, np.nan
    found = price_errors(forecasts, actual, naive, naive)
    for prefix, guess in (("", forecasts), ("naive_", naive)):
        for name, oracle in (
            ("r2", sk.r2_score),
            ("rmse", sk.root_mean_squared_error),
            ("mae", sk.mean_absolute_error),
        ):
            assert found[prefix + name][0] == pytest.approx(oracle(actual[1:-1], guess[1:-1]))


def test_critical_difference():
    assert critical_difference(7, 37, 0.05) == pytest.approx(1.481, abs=5e-4)


def test_demsar_s_example(real_data):
    ranks = rank(pd.read_csv(real_data / "rank-tests" / "demsar-2006.csv", index_col=0), higher_is_better=True)
    assert list(ranks.mean()) == pytest.approx([3.143, 2.000, 2.893, 1.964], abs=5e-4)
    plain = friedman(ranks.to_numpy(), correct_ties=False)
    assert (plain.chi_square, plain.iman_davenport) == pytest.approx((9.279, 3.686), abs=5e-4)
    assert friedman(ranks.to_numpy()).chi_square == pytest.approx(10.228, abs=5e-4)
    assert critical_difference(4, 14, 0.05) == pytest.approx(1.254, abs=5e-4)


def test_garcia_s_example(real_data):
    estimates = contrasts(pd.read_csv(real_data / "rank-tests" / "garcia-2010.csv", index_col=0))
    assert list(estimates.loc["PDFC"]) == pytest.approx([0, 0.02250, 0.01975, 0.05925], abs=1e-9)


@pytest.mark.parametrize("seed", range(5))
def test_friedman_matches_scipy_with_ties(seed):
    values = pd.DataFrame(np.random.default_rng(seed).integers(4, size=(12, 3 + seed)))
    found, expected = friedman(rank(values, True).to_numpy()), stats.friedmanchisquare(*values.to_numpy().T)
    assert (found.chi_square, found.p) == pytest.approx((expected.statistic, expected.pvalue))


def test_friedman_when_all_tie_or_all_agree():
    assert friedman(np.full((5, 3), 2.0)).p == 1
    assert friedman(np.tile([1.0, 2, 3], (5, 1))).iman_davenport_p == 0


def test_each_metric_is_ranked_its_own_way_up():
    results = foretest.run({"data": {"synthetic": {"days": 200}}, "strategies": {"single_stock": {}}})
    for metric, sign in (("ar", -1), ("sharpe", -1), ("mdd", 1), ("av", 1)):
        values = results.metrics.pivot(index="symbol", columns="signal", values=metric).fillna(-np.inf)
        found = results.ranks[results.ranks["metric"] == metric].set_index("signal")["mean_rank"]
        assert list(found[values.columns]) == pytest.approx(stats.rankdata(sign * values, axis=1).mean(axis=0))


def test_cliques():
    assert cliques(np.array([1.0, 1.5, 2.2, 2.4, 4.0]), 1.0) == [(0, 1), (1, 3)]
