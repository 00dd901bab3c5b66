"""What a plugin is shown of a finished study, to add to its report."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import pandas as pd

from foretest.data.market import Market
from foretest.forecast.scores import Scores
from foretest.report.figures import Line
from foretest.report.findings import Findings


@dataclass(frozen=True, eq=False)
class Study:
    results: Findings
    market: Market
    signals: Mapping[str, Any]
    """An unfitted instance of each signal, by its name in the results."""
    styles: Mapping[str, Line]
    """The line of each signal throughout the report."""
    _scores: Mapping[str, Scores]

    def bars(self, symbol: str) -> pd.DataFrame:
        return self.market.adjusted_bars(self.market.symbols.index(symbol))

    def facts(self, signal: str) -> dict[str, dict[str, Any]]:
        """The diagnostics of the signal's latest fit on each stock."""
        fits: dict[tuple[str, pd.Timestamp], dict[str, Any]] = {}
        for symbol, date, name, value in self._scores[signal].diagnostics:
            fits.setdefault((symbol, date), {})[name] = value
        return {symbol: facts for (symbol, _), facts in fits.items()}
