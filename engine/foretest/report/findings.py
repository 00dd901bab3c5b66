"""Everything that a study found, as plain tables."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, fields
from typing import Any

import numpy as np
import pandas as pd
from pandas.api.types import union_categoricals

from foretest.evaluation.comparison import Comparison
from foretest.report.stock_view import StockView


@dataclass(frozen=True, eq=False, repr=False)
class Tables:
    """Each is also a file of the output folder."""

    accuracy: pd.DataFrame
    metrics: pd.DataFrame
    ranks: pd.DataFrame
    contrasts: pd.DataFrame
    sweeps: pd.DataFrame
    diagnostics: pd.DataFrame
    predictions: pd.DataFrame
    equity: pd.DataFrame
    fills: pd.DataFrame
    refusals: pd.DataFrame
    actions: pd.DataFrame
    other_rules: pd.DataFrame
    analyzers: pd.DataFrame
    daily: pd.DataFrame
    verdicts: pd.DataFrame
    luck: pd.DataFrame
    information: pd.DataFrame

    def tables(self) -> dict[str, pd.DataFrame]:
        return {each.name: getattr(self, each.name) for each in fields(Tables)}


@dataclass(frozen=True, eq=False)
class Section:
    """A part of the report from a plugin. Its words are shown as text, never as HTML."""

    title: str
    text: str = ""
    tables: Mapping[str, pd.DataFrame] = field(default_factory=dict)
    """By caption. The index is the first column."""
    figures: Mapping[str, Any] = field(default_factory=dict)
    """By caption: Plotly figures, or their dicts of `data` and `layout`."""


@dataclass(frozen=True, eq=False)
class StrategySummary:
    name: str
    per_stock: bool
    hindsight: str
    baselines: list[str]


@dataclass(frozen=True, eq=False, repr=False)
class Findings(Tables):
    title: str
    record: dict[str, Any]
    """The content of run.json."""
    notes: list[str]
    strategies: list[StrategySummary]
    comparisons: list[Comparison]
    sections: list[Section]
    stock_view: StockView | None


def stack(parts: Sequence[tuple[Mapping[str, str], pd.DataFrame]], columns: Mapping[str, str]) -> pd.DataFrame:
    """One table from labelled parts. Text stays categorical, since a log can have millions of rows."""
    if not parts:
        return pd.DataFrame({name: pd.Series(dtype=dtype) for name, dtype in columns.items()})
    lengths = [len(part) for _, part in parts]
    stacked: dict[str, Any] = {}
    for name, dtype in columns.items():
        if name in parts[0][0]:
            stacked[name] = pd.Categorical([labels[name] for labels, _ in parts]).repeat(lengths)
        elif dtype == "category":
            stacked[name] = union_categoricals([part[name] for _, part in parts], sort_categories=True)
        else:
            stacked[name] = np.concatenate([part[name].to_numpy() for _, part in parts])
    return pd.DataFrame(stacked, copy=False)
