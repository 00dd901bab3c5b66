"""The rank tests of a study: on accuracy, and on each strategy that has an account for every stock."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import pandas as pd

from foretest.evaluation.ranks import Friedman, contrasts, critical_difference, friedman, rank

HIGHER_IS_BETTER = {"accuracy": True, "ar": True, "sharpe": True, "mdd": False, "av": False}
RANK_COLUMNS = [
    *("strategy", "metric", "signal", "mean_rank", "critical_difference", "friedman_p"),
    *("iman_davenport_p", "stocks", "ranked_last"),
]
CONTRAST_COLUMNS = ["strategy", "metric", "signal", "versus", "estimate"]


@dataclass(frozen=True, eq=False)
class Comparison:
    strategy: str
    metric: str
    stocks: int
    mean_ranks: pd.Series
    critical_difference: float
    friedman: Friedman
    contrasts: pd.DataFrame
    ranked_last: pd.Series
    """For each signal, the stocks on which it has no value."""
    split: str = ""
    """The point of a sweep over splits whose accuracy this ranks."""


def _compare(strategy: str, metric: str, rows: pd.DataFrame, alpha: float) -> Comparison | str:
    """The comparison, or a sentence on why there is none."""
    values = rows.pivot(index="symbol", columns="signal", values=metric)[rows["signal"].unique()]
    if metric == "accuracy":  # a stock that a signal never scored says nothing about that signal
        values = values.dropna()
    stocks, models = values.shape
    if stocks < 2 or models < 2:
        return (
            f"No rank test for {strategy or metric}: it needs two or more signals on two or more stocks, "
            f"and has {models} on {stocks}."
        )
    ranks = rank(values, HIGHER_IS_BETTER[metric])
    difference = critical_difference(models, stocks, alpha)
    test = friedman(ranks.to_numpy())
    return Comparison(strategy, metric, stocks, ranks.mean(), difference, test, contrasts(values), values.isna().sum())


def compare(
    accuracies: Mapping[str, pd.DataFrame], metrics: pd.DataFrame, alpha: float
) -> tuple[list[Comparison], list[str]]:
    """The comparisons that can be made, and notes on the rest. Each split's accuracy is ranked apart."""
    found = []
    for split, rows in accuracies.items():
        if len(rows):
            made = _compare("", "accuracy", rows, alpha)
            found.append(replace(made, split=split) if isinstance(made, Comparison) else made)
    for strategy, rows in metrics[metrics["symbol"] != ""].groupby("strategy", sort=False):
        found += [_compare(str(strategy), name, rows, alpha) for name in HIGHER_IS_BETTER if name in metrics]
    notes = list(dict.fromkeys(each for each in found if isinstance(each, str)))
    accuracy = pd.concat(accuracies.values())
    if unscored := accuracy.loc[accuracy["n"] == 0, "symbol"].nunique():
        notes.append(f"Accuracy is ranked without the {unscored} stocks that some signal never scored.")
    return [each for each in found if isinstance(each, Comparison)], notes


def ranks_table(comparisons: Sequence[Comparison]) -> pd.DataFrame:
    rows = [
        (
            *(each.strategy, each.metric, signal, mean_rank, each.critical_difference, each.friedman.p),
            *(each.friedman.iman_davenport_p, each.stocks, each.ranked_last[str(signal)]),
        )
        for each in comparisons
        for signal, mean_rank in each.mean_ranks.to_dict().items()
    ]
    return pd.DataFrame(rows, columns=RANK_COLUMNS)


def contrasts_table(comparisons: Sequence[Comparison]) -> pd.DataFrame:
    rows = [
        (each.strategy, each.metric, signal, versus, estimate)
        for each in comparisons
        for signal, row in each.contrasts.iterrows()
        for versus, estimate in row.items()
        if versus != signal
    ]
    return pd.DataFrame(rows, columns=CONTRAST_COLUMNS)
