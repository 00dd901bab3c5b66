"""The market view: a few days of return, volume and the like for each row."""

from collections.abc import Sequence
from typing import Literal

import numpy as np
import pandas as pd

import foretest
from foretest_signals.sentiment import daily_news

FEWEST_ROWS = 30
MARKET_FEATURES = ("return", "volume", "turnover_rate", "market_cap")
NEWS_FEATURES = ("news_volume", "news_sentiment")


def reads_news(features: Sequence[str]) -> Literal["words", False]:
    return "words" if set(features) & set(NEWS_FEATURES) else False


def require_rows(rows: int, needed: int = FEWEST_ROWS) -> None:
    if rows < needed:
        raise foretest.NotEnoughHistory(f"it has {rows} complete training rows and needs {needed}")


def market_view(history: foretest.History, features: Sequence[str], window: int, lag: int) -> pd.DataFrame:
    """Rows with a full window. At lag 0 it ends the day before, as the day's own return is the label."""
    known = {
        "return": history.returns.transform(np.log1p),
        **(dict(daily_news(history).items()) if reads_news(features) else {}),
    }
    columns = {}
    for feature in features:
        if feature not in known and feature not in history.bars:
            raise foretest.InputError(
                f"the prices have no column '{feature}'. Add it, or choose this signal's `features` from: "
                f"{', '.join(['return', *history.bars.columns, *NEWS_FEATURES])}."
            )
        for back in range(window):
            series = known[feature] if feature in known else history.bars[feature]
            columns[feature, back] = series.shift(back + (lag == 0))
    return pd.DataFrame(columns).dropna()
