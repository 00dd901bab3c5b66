"""How well each day's scores order the stocks."""

import numpy as np
import pandas as pd

from foretest.data.market import Floats

QUANTILES = [f"q{number}" for number in range(1, 6)]
COLUMNS = ["signal", "days", "ic", "rank_ic", "rank_ic_t", *QUANTILES]


def _row_correlations(a: pd.DataFrame, b: pd.DataFrame) -> pd.Series:
    a, b = (each.sub(each.mean(axis="columns"), axis="index") for each in (a, b))
    size = ((a**2).sum(axis="columns") * (b**2).sum(axis="columns")) ** 0.5
    return (a * b).sum(axis="columns") / size.where(size > 0)


def information(scores: Floats, returns: Floats) -> dict[str, float]:
    """Means over the days with five or more stocks. q1 is the return of the lowest fifth of the scores."""
    known = np.isfinite(scores) & ~np.isnan(returns)
    days = known.sum(axis=1) >= len(QUANTILES)
    called, earned = (pd.DataFrame(np.where(known, each, np.nan)[days]) for each in (scores, returns))
    ranks = called.rank(axis="columns")
    rank_ic = _row_correlations(ranks, earned.rank(axis="columns"))
    fifths = ((ranks - 0.5).div(ranks.count(axis="columns"), axis="index") * len(QUANTILES)) // 1
    return {
        "days": int(days.sum()),
        "ic": _row_correlations(called, earned).mean(),
        "rank_ic": rank_ic.mean(),
        "rank_ic_t": rank_ic.mean() / rank_ic.sem() if rank_ic.std() > 0 else np.nan,
        **{name: earned.where(fifths == place).mean(axis="columns").mean() for place, name in enumerate(QUANTILES)},
    }
