"""Each stock's closes with the trades in it, cut to what a page can hold."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from foretest.data.market import Market

_MOST_CLOSES, _MOST_TRADES, _MOST_STOCKS, _MOST_RUNS = 150_000, 200_000, 300, 24


@dataclass(frozen=True)
class StockView:
    dates: list[str]
    closes: dict[str, list[Any]]
    trades: dict[str, dict[str, list[list[float]]]]
    """By run and symbol: days, shares and prices."""
    left_out: int


def stock_view(market: Market, fills: pd.DataFrame, runs: list[tuple[str, str]]) -> StockView | None:
    """The most traded stocks, in `runs` from the first until the page is full."""
    fills = fills[fills["symbol"].isin(market.symbols)]
    if fills.empty:
        return None
    first = max(int(market.dates.searchsorted(fills["date"].min())) - 1, 0)
    dates, counts = market.dates[first:], fills["symbol"].value_counts()
    symbols = sorted(counts[counts > 0].nlargest(min(_MOST_CLOSES // len(dates), _MOST_STOCKS)).index)
    by_run = fills[fills["symbol"].isin(symbols)].groupby(["strategy", "signal"], observed=True)
    trades, room = {}, _MOST_TRADES
    for run in [run for run in runs if run in by_run.indices][:_MOST_RUNS]:
        rows = by_run.get_group(run)
        if (room := room - len(rows)) >= 0:
            figures = np.array(
                [dates.get_indexer(pd.Index(rows["date"])), rows["shares"].round(), rows["price"].round(3)]
            )
            own = rows.groupby("symbol", observed=True).indices
            trades[" · ".join(run)] = {str(symbol): figures[:, places].tolist() for symbol, places in own.items()}
    closes = pd.DataFrame(market["close"][first:, market.positions(symbols)].round(3), columns=symbols)
    lists = {symbol: closes[symbol].astype(object).where(closes[symbol].notna(), None).tolist() for symbol in symbols}
    return StockView(dates.strftime("%Y-%m-%d").tolist(), lists, trades, int((counts > 0).sum()) - len(symbols))
