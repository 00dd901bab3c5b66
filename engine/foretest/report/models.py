"""What the signals chose when they were fitted, over all stocks and for each."""

import json
from collections import Counter
from typing import Any

import pandas as pd

from foretest.report.display import Grid

_MOST_CHOICES, _MOST_ROWS_IN_ALL = 20, 4_000
_FEW_NUMBERS = 8  # as many as a grid has; more are measurements, not choices


def _decoded(text: str) -> Any:
    try:
        return json.loads(text)
    except ValueError:
        return text


def _shown(value: Any) -> str:
    if isinstance(value, list):
        return " ".join(map(_shown, value))
    return f"{value:.4g}" if isinstance(value, float) else "" if value is None else str(value)


def _summary(values: list[Any]) -> str:
    counts = Counter(_shown(item) for value in values for item in (value if isinstance(value, list) else [value]))
    numeric = all(isinstance(value, int | float) for value in values)
    if numeric and (len(counts) > _FEW_NUMBERS or len(counts) == len(values) > 2):
        low, middle, high = pd.Series(values, dtype=float).agg(["min", "median", "max"])
        return f"median {middle:.3g}, from {low:.3g} to {high:.3g}"
    return ", ".join(f"{choice} ({count})" for choice, count in counts.most_common(_MOST_CHOICES))


def model_grids(diagnostics: pd.DataFrame) -> dict[str, tuple[Grid, Grid]]:
    """A summary of each signal's latest fits, and those fits by stock."""
    grids = {}
    for signal, rows in diagnostics.groupby("signal", sort=False):
        latest = rows[rows["trained_until"] == rows.groupby("symbol")["trained_until"].transform("max")]
        facts: dict[str, dict[str, Any]] = {}
        for symbol, name, value in zip(latest["symbol"], latest["name"], latest["value"], strict=True):
            if not isinstance(decoded := _decoded(value), dict):  # a table is for a plugin's own section
                facts.setdefault(name, {})[symbol] = decoded
        summary = [[name, _summary(list(values.values()))] for name, values in facts.items()]
        cells = [
            [symbol, *(_shown(values.get(symbol)) for values in facts.values())]
            for symbol in latest["symbol"].unique()[: _MOST_ROWS_IN_ALL // diagnostics["signal"].nunique() + 1]
        ]
        grids[str(signal)] = (
            Grid(["", "Values (stocks)"], summary, labels=2),
            Grid(["Stock", *facts], cells, labels=1 + len(facts)),
        )
    return grids
