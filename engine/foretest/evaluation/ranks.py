"""Comparing several models over many stocks: Friedman, Nemenyi and contrast estimation."""

from dataclasses import dataclass
from functools import cache

import numpy as np
import pandas as pd
from scipy import stats

from foretest.data.market import Floats


@dataclass(frozen=True)
class Friedman:
    chi_square: float
    p: float
    iman_davenport: float
    iman_davenport_p: float


def rank(values: pd.DataFrame, higher_is_better: bool) -> pd.DataFrame:
    """Rank each row from 1, the best. Ties share their ranks, and a missing value comes last."""
    # Rounded, so that float noise does not split two accounts that made the same trades.
    return values.round(12).rank(axis="columns", ascending=not higher_is_better, na_option="bottom")


def friedman(ranks: Floats, correct_ties: bool = True) -> Friedman:
    blocks, models = ranks.shape
    centred = ranks - (models + 1) / 2
    spread = (centred**2).sum() if correct_ties else blocks * models * (models**2 - 1) / 12
    chi_square = (models - 1) * (centred.sum(axis=0) ** 2).sum() / spread if spread else 0.0
    unexplained = blocks * (models - 1) - chi_square
    f = (blocks - 1) * chi_square / unexplained if unexplained > 1e-9 else np.inf
    return Friedman(
        float(chi_square),
        float(stats.chi2.sf(chi_square, models - 1)),
        float(f),
        float(stats.f.sf(f, models - 1, (models - 1) * (blocks - 1))),
    )


@cache
def critical_difference(models: int, blocks: int, alpha: float) -> float:
    """Nemenyi's: mean ranks that are closer than this do not differ significantly."""
    q = stats.studentized_range.ppf(1 - alpha, models, np.inf) / np.sqrt(2)
    return float(q * np.sqrt(models * (models + 1) / (6 * blocks)))


def contrasts(values: pd.DataFrame) -> pd.DataFrame:
    """Row minus column, estimated from the medians of their differences (García et al., 2010)."""
    medians = pd.DataFrame({model: values.sub(values[model], axis="index").median() for model in values})
    level = medians.mean(axis="columns").to_numpy()
    return pd.DataFrame(level[:, np.newaxis] - level, values.columns, values.columns)


def cliques(mean_ranks: Floats, difference: float) -> list[tuple[int, int]]:
    """First and last places of each longest run of sorted mean ranks that spans under `difference`."""
    runs: list[tuple[int, int]] = []
    for first, low in enumerate(mean_ranks):
        last = int(np.searchsorted(mean_ranks, low + difference)) - 1
        if last > first and (not runs or last > runs[-1][1]):
            runs.append((first, last))
    return runs
