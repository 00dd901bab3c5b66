"""The market view: a few days of return, volume and the like for each row."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

import foretest

FEWEST_ROWS = 30
MARKET_FEATURES = ("return", "volume", "turnover_rate", "market_cap")


def require_rows(rows: int, needed: int = FEWEST_ROWS) -> None:
    if rows < needed:
        raise foretest.NotEnoughHistory(f"it has {rows} complete training rows and needs {needed}")


def market_view(history: foretest.History, features: Sequence[str], window: int, lag: int) -> pd.DataFrame:
    """Rows with a full window. At lag 0 it ends the day before, as the day's own return is the label."""
    columns = {}
    for feature in features:
        if feature != "return" and feature not in history.bars:
            raise foretest.InputError(
                f"the prices have no column '{feature}'. Add it, or choose this signal's `features` from: "
                f"return, {', '.join(history.bars.columns)}."
            )
        series = history.returns.transform(np.log1p) if feature == "return" else history.bars[feature]
        for back in range(window):
            columns[feature, back] = series.shift(back + (lag == 0))
    return pd.DataFrame(columns).dropna()
