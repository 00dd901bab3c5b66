"""The statistics behind a verdict: intervals, and what trying many things does to the best of them."""

import itertools
import warnings

import numpy as np
import pandas as pd
from scipy import stats

from foretest.data.market import Floats
from foretest.evaluation.edge import FEWEST_DAYS, block_length, draw_counts, moments
from foretest.evaluation.metrics import DAYS_A_YEAR

_SLICES = 12  # for the probability of overfitting: 924 ways to take half
_MOST_IN_A_SET = 60  # the confidence set's memory grows with the square
_REPEATS = 1_000


def intervals(returns: Floats, excess: Floats, alpha: float, seed: int) -> dict[str, Floats]:
    """Percentile intervals for each column's AR and Sharpe ratio, by block bootstrap."""
    counts = draw_counts(len(returns), block_length(len(returns)), seed)
    _, mean, deviation = moments(counts, excess)
    draws = {
        "ar": DAYS_A_YEAR * moments(counts, returns)[1],
        "sharpe": np.sqrt(DAYS_A_YEAR) * mean / np.where(deviation > 0, deviation, np.nan),
    }
    ends = {"low": alpha / 2, "high": 1 - alpha / 2}
    return {f"{name}_{end}": np.quantile(each, at, axis=0) for name, each in draws.items() for end, at in ends.items()}


def deflated_sharpe(sharpe: Floats, days: Floats, skew: Floats, kurtosis: Floats, trials: int, spread: float) -> Floats:
    """The chance that the true Sharpe ratio is above the best that luck would give (Bailey and López de Prado).

    `sharpe` is daily, `spread` its deviation over the trials, and `kurtosis` 3 for a normal distribution.
    """
    tails = stats.norm.isf([1 / trials, 1 / (trials * np.e)]) if trials > 1 else np.zeros(2)
    by_luck = spread * (tails @ [1 - np.euler_gamma, np.euler_gamma])
    error = np.sqrt((1 - skew * sharpe + (kurtosis - 1) / 4 * sharpe**2) / (days - 1))
    return np.asarray(stats.norm.cdf((sharpe - by_luck) / error))


def overfitting_probability(returns: Floats, slices: int = _SLICES) -> float:
    """How often the trial with the best Sharpe ratio on half the days is no better than the median on the rest."""
    slice_of_day = np.arange(len(returns)) * slices // len(returns)
    halves = np.array([np.isin(slice_of_day, half) for half in itertools.combinations(range(slices), slices // 2)])
    inside, outside = (
        mean / np.maximum(sd, 1e-12) for _, mean, sd in (moments(1.0 * h, returns) for h in (halves, ~halves))
    )
    ranks = stats.rankdata(outside, axis=1)[np.arange(len(halves)), inside.argmax(axis=1)]
    return float(np.mean(ranks <= (returns.shape[1] + 1) / 2))


def _distinct(returns: pd.DataFrame) -> pd.Series:
    """For each column, the first one with the same returns. arch divides by their differences' variance."""
    first: dict[bytes, object] = {}
    return pd.Series(
        {name: first.setdefault((returns[name].round(10) + 0).to_numpy().tobytes(), name) for name in returns}
    )


def superior_ability_p(returns: pd.DataFrame, benchmark: pd.Series, seed: int) -> float:
    """Hansen's test that no column has a higher mean than the benchmark."""
    from arch.bootstrap import SPA

    rivals = returns.loc[:, returns.sub(benchmark, axis="index").std() > 1e-10]
    if rivals.empty or len(returns) < FEWEST_DAYS:
        return np.nan
    test = SPA(-benchmark, -rivals, block_length(len(returns)), _REPEATS, seed=seed)
    test.compute()
    return float(test.pvalues["consistent"])


def confidence_set(returns: pd.DataFrame, alpha: float, seed: int) -> pd.Series | None:
    """Which columns cannot be told from the one with the highest mean (Hansen, Lunde and Nason)."""
    from arch.bootstrap import MCS

    same_as = _distinct(returns)
    kept = list(same_as.unique())
    if not 2 <= len(kept) <= _MOST_IN_A_SET or len(returns) < FEWEST_DAYS:
        return None
    test = MCS(-returns[kept], alpha, _REPEATS, block_length(len(returns)), "max", seed=seed)
    with warnings.catch_warnings(action="ignore"):
        test.compute()
    return same_as.isin(test.included)
