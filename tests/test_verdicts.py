import itertools
import json

import numpy as np
import pandas as pd
import pytest
from arch.bootstrap import SPA, CircularBlockBootstrap
from scipy import stats

import foretest
from foretest.evaluation import luck
from foretest.evaluation.accuracy import pesaran_timmermann
from foretest.evaluation.edge import edge_p_values
from foretest.evaluation.information import information
from helpers import random_scores, study, wide


def test_on_noise_few_markets_show_any_edge():
    claims = 0
    for seed in range(200):
        rng = np.random.default_rng(seed)
        returns = 0.01 * (rng.standard_t(5, (242, 1)) + rng.standard_t(5, (242, 10))) + 0.001
        past = [
            pd.DataFrame(returns).rolling(days, min_periods=1).mean().shift().to_numpy() for days in (1, 5, 20, 120)
        ]
        held = (np.array([*past, *(-each for each in past), *rng.normal(size=(12, 242, 10))]) > 0)[:, 120:]
        exposure = held.mean(axis=2).cumsum(axis=1) / np.arange(1, 123)
        active = (held * returns[120:]).mean(axis=2) - exposure * returns[120:].mean(axis=1)
        claims += edge_p_values(active.T, seed)[0].min() <= 0.05
    assert claims <= stats.binom.isf(0.05, 200, 0.05)


def test_p_values_are_those_of_a_t_test_and_of_sidaks_correction():
    series = np.random.default_rng(0).normal(size=(1500, 10))
    series += np.linspace(0, 0.06, 10) - series.mean(axis=0)
    corrected, alone = edge_p_values(series, 0)
    expected = stats.ttest_1samp(series, 0, alternative="greater").pvalue
    assert alone == pytest.approx(expected, abs=0.04)
    assert corrected[-1] == pytest.approx(1 - (1 - expected[-1]) ** 10, abs=0.04)
    assert edge_p_values(series[:, [-1] * 10], 0)[0] == pytest.approx(alone[-1])  # copies are one trial


@pytest.mark.parametrize("strength", [0, 0.4])
def test_only_a_planted_signal_has_an_edge_in_a_rising_market(strength):
    prices = foretest.generate_market(stocks=8, days=500, signal_strength=strength, events=False).to_frame()
    days = prices.groupby("symbol").cumcount()
    for name in ("open", "high", "low", "close", "pre_close"):
        prices[name] *= 1.004 ** (days - (name in ("open", "pre_close")))
    scores = {
        "follow": prices["close"] / prices["pre_close"] - 1.004,
        "long": 1,
        "flat": -1,
        "coin": random_scores(prices)["score"],
    }
    signals = {name: {"use": "file", "path": prices.assign(score=score)} for name, score in scores.items()}
    strategies = {"basket": {}, "single_stock": {}, "worst_n": {"n": 2}}
    for market in ({}, {"rules": "frictionless", "fill": "close"}):
        results = foretest.run(study(prices, signals=signals, strategies=strategies, market=market))
        verdicts = results.verdicts.set_index(["signal", "strategy"]).sort_index()
        assert verdicts.loc["long", "sharpe"].min() > 2
        assert verdicts.loc["follow", "edge"].to_dict() == {"basket": strength > 0, "single_stock": strength > 0}
        assert not verdicts.loc[["flat", "coin", "random"], "edge"].any()
        assert strength or not verdicts["edge"].any()  # where returns trend, letting winners run is an edge too
        assert "shows no edge" in verdicts.loc[("coin", "basket"), "verdict"]
        assert "did not beat buy-and-hold" in verdicts.loc[("coin", "basket"), "verdict"]

    returns, held = (
        wide(prices.assign(x=x), "x") for x in (prices["close"] / prices["pre_close"] - 1, scores["coin"] > 0)
    )
    held, returns = held.shift()[-125:].astype(float), returns[-125:]
    so_far, universe = held.mean(axis=1).expanding().mean(), returns.mean(axis=1)
    expected = (
        (held * returns).mean(axis=1) - so_far * universe - max(((so_far.iloc[-1] - so_far) * universe).mean(), 0)
    )
    found = results.daily.query("strategy == 'single_stock' and signal == 'coin'")["active"]
    assert found.tolist() == pytest.approx(expected.tolist(), abs=1e-12)


def test_intervals_are_archs():
    returns = np.random.default_rng(0).standard_t(5, (343, 1)) / 100
    found, oracle = luck.intervals(returns, returns, 0.1, 0), CircularBlockBootstrap(7, returns[:, 0], seed=0)
    expected = oracle.conf_int(
        lambda x: np.array([250 * x.mean(), 250**0.5 * x.mean() / x.std()]), 4000, "percentile", 0.9
    )
    for name, (low, high) in zip(("ar", "sharpe"), expected.T, strict=True):
        assert [found[f"{name}_low"][0], found[f"{name}_high"][0]] == pytest.approx([low, high], abs=(high - low) / 20)


def test_the_deflated_sharpe_ratio_of_its_papers_example():
    given = (np.array([value]) for value in (2.5 / 250**0.5, 1250, -3, 10))
    assert luck.deflated_sharpe(*given, trials=100, spread=(0.5 / 250) ** 0.5) == pytest.approx(0.9004, abs=1e-4)


def test_the_probability_of_overfitting_against_a_plain_loop():
    returns = np.random.default_rng(0).normal(size=(120, 7))
    slices, worse = returns.reshape(6, 20, 7), []
    for half in itertools.combinations(range(6), 3):
        inside, outside = (np.vstack(part) for part in (slices[list(half)], np.delete(slices, half, axis=0)))
        later = outside.mean(axis=0) / outside.std(axis=0)
        worse.append(later[np.argmax(inside.mean(axis=0) / inside.std(axis=0))] <= np.median(later))
    assert luck.overfitting_probability(returns, 6) == pytest.approx(np.mean(worse))
    assert luck.overfitting_probability(returns + np.eye(7)[0] * 2) == 0


def test_spa_and_the_confidence_set_point_the_right_way():
    returns = pd.DataFrame(np.random.default_rng(0).normal(size=(216, 4)) + np.array([0, 0.1, 0.8, -0.5]))
    oracle = SPA(-returns[0], -returns[[1, 3]], 6, 1000, seed=1)
    oracle.compute()
    assert luck.superior_ability_p(returns[[0, 1, 3]], returns[0], 1) == oracle.pvalues["consistent"]
    assert (
        luck.superior_ability_p(returns[[2]], returns[0], 1)
        < 0.01
        < luck.superior_ability_p(returns[[3]], returns[0], 1)
    )
    assert luck.confidence_set(returns.assign(twin=returns[2]), 0.05, 1).tolist() == [False, False, True, False, True]


def test_pesaran_timmermann_is_the_chi_square_test_of_its_table():
    chi_square = stats.chi2_contingency([[40, 20], [25, 35]], correction=False).statistic
    found = pesaran_timmermann(*(np.array([value]) for value in (75, 60, 65, 120)))
    assert found == pytest.approx(stats.norm.sf((chi_square * 120 / 119) ** 0.5))


def test_ic_and_quantiles_against_scipy():
    scores, noise = np.random.default_rng(0).normal(size=(2, 30, 11))
    returns, scores[:, -1] = scores + noise, np.nan
    found, pairs = information(scores, returns), list(zip(scores[:, :-1], returns[:, :-1], strict=True))
    assert found["ic"] == pytest.approx(np.mean([stats.pearsonr(*pair).statistic for pair in pairs]))
    assert found["rank_ic"] == pytest.approx(np.mean([stats.spearmanr(*pair).statistic for pair in pairs]))
    assert found["q5"] == pytest.approx(np.mean([earned[np.argsort(called)[-2:]] for called, earned in pairs]))


def test_compare_counts_every_runs_trials_and_refuses_other_days(tmp_path):
    prices = foretest.generate_market(stocks=5, days=240).to_frame()
    coins = {f"coin{n}": {"use": "file", "path": random_scores(prices, n)} for n in range(12)}
    tables = {"strategies": {"basket": {"baselines": []}}}
    every = foretest.run(study(prices, signals=coins, **tables)).verdicts
    best = every.loc[every["p_value"].idxmin(), "signal"]
    alone = foretest.run(study(prices, signals={best: coins.pop(best)}, **tables), out=tmp_path / "one").verdicts
    foretest.run(study(prices, signals=coins, **tables), out=tmp_path / "rest")
    compared = foretest.compare([tmp_path / "one", tmp_path / "rest"], out=tmp_path / "both").verdicts
    assert compared["p_value"][0] == pytest.approx(every["p_value"].min())
    assert compared["p_value"][0] > alone["p_value"][0]
    assert "one/basket" in (tmp_path / "both" / "report.html").read_text(encoding="utf-8")

    foretest.run(study(prices, split={"train": 0.6}, **tables), out=tmp_path / "longer")
    (tmp_path / "later").mkdir()
    (tmp_path / "later" / "run.json").write_text(json.dumps({"format_version": 99}))
    for other, message in (
        ("longer", "other days"),
        ("both", "not the folder"),
        ("one", "two or more"),
        ("later", "later"),
    ):
        with pytest.raises(foretest.InputError, match=message):
            foretest.compare([tmp_path / "one", tmp_path / other])
