"""For each signal and strategy: is it more than luck, and did it beat holding?"""

import numpy as np
import pandas as pd

from foretest.evaluation import luck
from foretest.evaluation.daily import HINDSIGHT, INDEX, PASSIVE, SIGNAL, by_date
from foretest.evaluation.edge import FEWEST_DAYS, edge_p_values
from foretest.evaluation.metrics import DAYS_A_YEAR, performance
from foretest.seeds import derive_seed

_METRICS = ["ar", "av", "mdd", "sharpe", "total_return"]
_COLUMNS = [
    *("strategy", "signal", "p_value", "edge", "p_alone", "beat_buy_and_hold", "beat_index", "role", "days"),
    *(
        "active_return",
        *_METRICS,
        "ar_low",
        "ar_high",
        "sharpe_low",
        "sharpe_high",
        "deflated_sharpe",
        "in_confidence_set",
    ),
]
_TEST_COLUMNS = ["strategy", "test", "trials", "value"]


def _outcomes(daily: pd.DataFrame) -> pd.DataFrame:
    rows = [
        {
            **{"strategy": strategy, "signal": signal, "role": own["role"].iloc[0], "days": len(own)},
            **{k: v.item() for k, v in performance(own[["return"]].to_numpy(), own["risk_free"].to_numpy()).items()},
            **{"active_return": DAYS_A_YEAR * own["active"].mean(), "index": np.prod(1 + own["index"].to_numpy()) - 1},
        }
        for (strategy, signal), own in daily.groupby(["strategy", "signal"], sort=False)
    ]
    table = pd.DataFrame(rows)
    passive = table["strategy"].map(table[table["role"] == PASSIVE].groupby("strategy")["total_return"].max())
    for name, rival in (("beat_buy_and_hold", passive.where(table["role"] != PASSIVE)), ("beat_index", table["index"])):
        table[name] = (table["total_return"] > rival + 1e-9).astype("boolean").where(rival.notna())
    return table


def _deflated(excess: pd.DataFrame) -> pd.Series:
    sharpe = excess.mean() / excess.std().where(excess.std() > 1e-12)
    ratios, days, skew, kurtosis = np.array([sharpe, excess.count(), excess.skew(), excess.kurt() + 3], np.float64)
    return pd.Series(
        luck.deflated_sharpe(ratios, days, skew, kurtosis, len(ratios), float(np.nan_to_num(sharpe.std())))
    )


def _tests_of_each_strategy(table: pd.DataFrame, returns: pd.DataFrame, alpha: float, seed: int) -> pd.DataFrame:
    tests = []
    for strategy, rows in table.groupby("strategy", sort=False):
        own = returns.iloc[:, rows.index].dropna().set_axis(rows.index, axis="columns")
        if (included := luck.confidence_set(own, alpha, seed)) is not None:
            table.loc[rows.index, "in_confidence_set"] = included
        signals, passive = rows.index[rows["role"] == SIGNAL], rows.index[rows["role"] == PASSIVE]
        if len(signals) and len(passive):
            tests.append(
                (strategy, "spa_p", len(signals), luck.superior_ability_p(own[signals], own[passive[0]], seed))
            )
    # The points of a strategy's sweep are rivals too, where they ran on the same days.
    signals_only = table[table["role"] == SIGNAL]
    for _, rows in signals_only.groupby([signals_only["strategy"].str.split("[").str[0], "days"], sort=False):
        if len(rows) > 1 and rows["days"].iloc[0] >= 2 * FEWEST_DAYS:
            name = (
                rows["strategy"].iloc[0] if rows["strategy"].nunique() == 1 else rows["strategy"].iloc[0].split("[")[0]
            )
            value = luck.overfitting_probability(returns.iloc[:, rows.index].dropna().to_numpy())
            tests.append((name, "overfitting_probability", len(rows), value))
    return pd.DataFrame(tests, columns=_TEST_COLUMNS)


def judge(daily: pd.DataFrame, alpha: float, seed: int) -> tuple[pd.DataFrame, pd.DataFrame]:
    """The verdicts, and the tests across each strategy's signals. Everything but hindsight counts as a trial."""
    seed = derive_seed(seed, "verdicts")
    daily = daily[~daily["role"].isin([HINDSIGHT, INDEX])]
    if daily.empty:
        return pd.DataFrame(columns=_COLUMNS), pd.DataFrame(columns=_TEST_COLUMNS)
    table, returns = _outcomes(daily), by_date(daily, "return")
    excess = returns - by_date(daily, "risk_free") / DAYS_A_YEAR
    table["p_value"], table["p_alone"] = edge_p_values(by_date(daily, "active").to_numpy(), seed)
    table = table.assign(
        edge=table["p_value"] <= alpha,
        **luck.intervals(returns.to_numpy(), excess.to_numpy(), alpha, seed),
        deflated_sharpe=_deflated(excess),
        in_confidence_set=pd.Series(pd.NA, table.index, "boolean"),
    )
    tests = _tests_of_each_strategy(table, returns, alpha, seed)
    return table[_COLUMNS], tests
