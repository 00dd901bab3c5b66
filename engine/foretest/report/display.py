"""Tables and sentences as a reader sees them, on the page and in the terminal alike."""

from collections.abc import Collection
from dataclasses import dataclass
from typing import Any

import pandas as pd

from foretest.report.findings import Findings, StrategySummary

GENERATED = "The data is generated, not real. These results say nothing about any real stock."

MOST_ROWS = 1_000  # of a table by stock; the files have them all

_PERCENT, _COUNT = "{:.1%}", "{:,.0f}"
_COLUMNS = {
    "signal": ("Signal", "{}"),
    "symbol": ("Stock", "{}"),
    "n": ("Forecasts", _COUNT),
    "accuracy": ("Accuracy", _PERCENT),
    "majority": ("Majority class", _PERCENT),
    "auc": ("AUC", "{:.3f}"),
    "r2": ("r²", "{:.3f}"),
    "naive_r2": ("No-model r²", "{:.3f}"),
    "rmse": ("RMSE", "{:.4g}"),
    "naive_rmse": ("No-model RMSE", "{:.4g}"),
    "ar": ("AR", _PERCENT),
    "cagr": ("CAGR", _PERCENT),
    "av": ("AV", _PERCENT),
    "mdd": ("MDD", _PERCENT),
    "sharpe": ("Sharpe", "{:.2f}"),
    "exposure": ("Exposure", "{:.0%}"),
    "turnover": ("Turnover", "{:.1f}x"),
    "cost_drag": ("Costs a year", _PERCENT),
    "fills": ("Fills", _COUNT),
    "fees": ("Fees, ¥", _COUNT),
    "refusals": ("Refused", _COUNT),
}


@dataclass(frozen=True)
class Grid:
    headers: list[str]
    rows: list[list[str]]
    labels: int = 1
    """How many leading columns are names rather than numbers."""
    muted: Collection[str] = ()
    """First cells of the rows that are there for comparison."""
    shades: list[list[float]] | None = None
    """For a heat map: each figure's place from the lowest, 0, to the highest, 1."""


def cell(value: Any, pattern: str) -> str:
    return "n/a" if pd.isna(value) else pattern.format(value)


def grid(table: pd.DataFrame, muted: Collection[str] = ()) -> Grid:
    """The columns that have a place on the page."""
    shown = [name for name in _COLUMNS if name in table]
    patterns = [_COLUMNS[name][1] for name in shown]
    rows = [list(map(cell, row, patterns)) for row in table[shown].itertuples(index=False)]
    return Grid([_COLUMNS[name][0] for name in shown], rows, 1 + ("symbol" in table), muted)


def _mean_by_signal(table: pd.DataFrame) -> pd.DataFrame:
    return table.groupby("signal", sort=False).mean(numeric_only=True)


def accuracy_means(findings: Findings) -> pd.DataFrame:
    totals = findings.accuracy.groupby("signal", sort=False)["n"].sum()
    return _mean_by_signal(findings.accuracy).assign(n=totals).reset_index()


def confusions(findings: Findings) -> dict[str, Grid]:
    """Each signal's calls against what happened, over all stocks."""
    totals = findings.accuracy.groupby("signal", sort=False)[["tp", "fn", "fp", "tn"]].sum().map(_COUNT.format)
    return {
        str(signal): Grid(["", "Called up", "Called down"], [["Rose", tp, fn], ["Did not", fp, tn]])
        for signal, tp, fn, fp, tn in totals.itertuples()
    }


def strategy_rows(findings: Findings, strategy: StrategySummary) -> pd.DataFrame:
    return findings.metrics[findings.metrics["strategy"] == strategy.name]


def strategy_means(findings: Findings, strategy: StrategySummary) -> pd.DataFrame:
    return _mean_by_signal(strategy_rows(findings, strategy)).reset_index()


def realism_grid(findings: Findings, strategy: StrategySummary) -> Grid | None:
    """The paper's setting beside real rules."""
    other = findings.other_rules[findings.other_rules["strategy"] == strategy.name].set_index("signal")
    if other.empty:
        return None
    own = _mean_by_signal(strategy_rows(findings, strategy))
    is_real = findings.record["config"]["market"]["rules"] == "china"
    paper, real = (other, own) if is_real else (own, other)
    rows = [
        [
            str(name),
            *(cell(ar, _PERCENT) for ar in (paper["ar"][name], real["ar"][name], real["ar"][name] - paper["ar"][name])),
            *(cell(each["sharpe"][name], "{:.2f}") for each in (paper, real)),
        ]
        for name in own.index
    ]
    label = "paper's setting" if is_real else "frictionless"
    headers = ["Signal", f"AR, {label}", "AR, real rules", "Difference", f"Sharpe, {label}", "Sharpe, real rules"]
    return Grid(headers, rows, muted=strategy.baselines)


def refusals_grid(findings: Findings, strategy: StrategySummary) -> Grid | None:
    refused = findings.refusals[findings.refusals["strategy"] == strategy.name]
    if refused.empty:
        return None
    counts = refused.groupby(["signal", "reason"], observed=True, sort=False).size().unstack(fill_value=0)
    rows = [[str(signal), *map(_COUNT.format, row)] for signal, row in counts.iterrows()]
    return Grid(["Signal", *counts.columns], rows, muted=strategy.baselines)


def strategy_caption(strategy: StrategySummary) -> str:
    if strategy.hindsight:
        return f"A stress test, not a strategy that could be followed. Picked in hindsight: {strategy.hindsight}."
    if strategy.per_stock:
        return "One account for each stock. Figures are means over the accounts; Sharpe, over those that traded."
    return ""


def period_line(findings: Findings) -> str:
    data, every = findings.record["data"], findings.record["config"]["split"]["refit_every"]
    stocks = f"{data['stocks']:,} stock{'s' * (data['stocks'] != 1)}"
    if "splits" in data:
        tested = "; ".join(f"{name} from {each['test_start']}" for name, each in data["splits"].items())
        return f"{stocks}, {data['first_day']} to {data['last_day']}. Test periods: {tested}."
    return (
        f"{stocks}. Trained on {data['training_days']:,} days from "
        f"{data['first_day']}; tested on {data['test_days']:,} days, {data['test_start']} to {data['last_day']}"
        + (f", refitting every {every}." if every else ".")
    )


def rules_line(findings: Findings) -> str:
    market = findings.record["config"]["market"]
    fill = "the next open" if market["fill"] == "next_open" else "the close that made the score, as no real order can"
    if market["rules"] == "frictionless":
        return f"Frictionless: no costs, lots or limits. Starting cash ¥{market['cash']:,.0f}. Fills at {fill}."
    return (
        f"A-share rules: lots, T+1, daily limits, stamp duty, transfer fee and {market['commission'] * 100:g}% "
        f"commission (at least ¥{market['min_commission']:g}). Starting cash ¥{market['cash']:,.0f}. Fills at {fill}."
    )
