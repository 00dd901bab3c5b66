"""From a prices table to a checked `Market`."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from foretest.config import MAX_CELLS, DataConfig
from foretest.data.boards import INDEX, board_of
from foretest.data.dividends import explain_ex_dates
from foretest.data.limits import BEYOND, limit_states
from foretest.data.market import (
    LIMIT_COLUMNS,
    LISTING_COLUMNS,
    OHLC,
    OPTIONAL_COLUMNS,
    Flags,
    Floats,
    Market,
    previous_bar,
)
from foretest.data.tables import Table
from foretest.errors import InputError

PRICE_COLUMNS = ("symbol", "date", *OHLC, "volume")
_DAYS_FREE_OF_LIMITS = 5  # the most that any board allows after a listing


def _indices(symbols: Sequence[str] | pd.Index) -> Flags:
    return np.array([board_of(symbol) is INDEX for symbol in symbols], np.bool_)


def _chosen_rows(table: Table, config: DataConfig, wanted: Sequence[str] | None) -> tuple[Table, pd.Index]:
    """The traded rows of the wanted stocks and days, and the calendar of the whole table."""
    day, calendar = table.dates()
    stock, symbols = table.symbols()
    first, last = pd.Timestamp(config.start or calendar[0]), pd.Timestamp(config.end or calendar[-1])
    chosen = ((calendar >= first) & (calendar <= last))[day]
    if not chosen.any():
        raise InputError(
            f"{table.name} runs from {calendar[0]:%Y-%m-%d} to {calendar[-1]:%Y-%m-%d}, "
            "and has no rows between data.start and data.end."
        )
    if wanted is not None:
        if missing := sorted(set(wanted) - set(symbols)):
            raise InputError(
                f"data.symbols: {table.name} has no rows for {', '.join(missing[:10])}. "
                f"Its symbols look like {symbols[0]}."
            )
        chosen &= symbols.isin(wanted)[stock]
    table, day, stock = table.keep(chosen), day[chosen], stock[chosen]
    if len(calendar) * len(set(wanted or symbols)) > MAX_CELLS:
        raise InputError(f"{table.name}: days x stocks is above the limit of {MAX_CELLS:,}.")
    table.refuse_duplicates(day * (1 + len(set(wanted or symbols))) + pd.factorize(stock)[0])

    # Some vendors keep a row for a suspended day. An index has prices whatever its volume.
    volume, no_close = table.numbers("volume"), np.isnan(table.numbers("close"))
    is_index = _indices(symbols)[stock]
    suspended = (np.isnan(volume) & no_close) | ((volume == 0) & ~is_index)
    table.refuse(~(volume >= 0) & ~suspended & ~is_index, "volume", "it must be 0 or more")
    if suspended.all():
        raise InputError(f"{table.name} has no bar with any volume for the chosen stocks and days.")
    return table.keep(~suspended), calendar[day.min() : day.max() + 1]


def _numeric_columns(table: Table) -> list[str]:
    if sum(column in table for column in LIMIT_COLUMNS) == 1:
        raise InputError(f"{table.name}: give both limit_up and limit_down, or neither.")
    return [
        column
        for column, dtype in zip(table.frame.columns, table.frame.dtypes, strict=True)
        if column not in ("symbol", "date", *LISTING_COLUMNS)
        and (column in PRICE_COLUMNS or column in OPTIONAL_COLUMNS or pd.api.types.is_numeric_dtype(dtype))
    ]


def _listing_dates(table: Table, column: str) -> dict[str, pd.Timestamp]:
    """Any row of a stock may carry its date. Vendors write 2200-01-01 and the like for one not yet known."""
    if column not in table:
        return {}
    (stock, symbols), dates = table.symbols(), pd.Series(table.optional_dates(column))
    by_stock = dates.groupby(stock)
    table.refuse((dates > by_stock.transform("min")).to_numpy(), column, "another row of that stock has another")
    return dict(by_stock.min().set_axis(symbols).dropna())


def build_market(
    table: Table, config: DataConfig, wanted: Sequence[str] | None, dividends: Table | None = None
) -> Market:
    listings = [_listing_dates(table, column) for column in LISTING_COLUMNS]
    table, calendar = _chosen_rows(table, config, wanted)
    stock, symbols = table.symbols()
    day, dates = table.dates()
    cell = calendar.get_indexer(dates)[day] * len(symbols) + stock

    columns: dict[str, Floats] = {}
    for name in _numeric_columns(table):
        values = table.numbers(name)
        if name in (*OHLC, "pre_close", "adj_factor"):
            table.refuse(~(values > 0) if name in OHLC else values <= 0, name, "it must be above 0")
        columns[name] = np.full((len(calendar), len(symbols)), np.nan)
        columns[name].ravel()[cell] = values

    def refuse(bad: Flags, column: str, problem: str) -> None:
        if bad.any():
            table.refuse(bad.ravel()[cell], column, problem)

    refuse(columns["high"] < columns["low"], "high", "it must not be under the low")
    previous_close = previous_bar(columns["close"])
    needs_reference = ~np.isnan(previous_close) & ~_indices(symbols)
    factor = columns.pop("adj_factor", None)
    if factor is not None and config.adjustment == "adjusted":
        raise InputError(
            f'data.adjustment is "adjusted", but {table.name} has adj_factor, which is for prices as traded. '
            "Remove the key if they are as traded, or the column if they are adjusted."
        )
    if "pre_close" in columns or factor is not None:
        reference = columns.get("pre_close", np.full_like(previous_close, np.nan))
        if factor is not None:
            implied = previous_close * (previous_bar(factor) / factor)
            reference = np.where(np.isnan(reference), implied, reference)
        given = "pre_close" if factor is None else "adj_factor"
        refuse(np.isnan(reference) & needs_reference, given, "without it an ex-date could pass for a loss")
        # Rounding noise in the column is no ex-date.
        unchanged = np.isnan(reference) | (np.abs(reference - previous_close) < 1e-6 * reference)
        columns["pre_close"] = np.where(unchanged, previous_close, reference)
    elif config.adjustment is None and dividends is None and needs_reference.any():
        raise InputError(
            f"{table.name} has neither pre_close nor adj_factor, so dividends cannot be told from losses. "
            'Add one of them, or set data.adjustment to "adjusted" (prices already allow for dividends and '
            'splits) or "raw" (prices are as traded).'
        )
    else:
        columns["pre_close"] = previous_close

    market = Market(
        pd.DatetimeIndex(calendar), tuple(symbols), columns, config.adjustment == "adjusted", None, *listings
    )
    if "delist_date" in table:
        ends = pd.to_datetime(pd.Series(symbols).map(market.delist_dates)).to_numpy()
        refuse(calendar.to_numpy()[:, np.newaxis] > ends, "close", "the stock's delist_date is before this bar")
    if dividends is not None:
        market = explain_ex_dates(market, dividends, has_references=not _lacks_references(table))
    if _lacks_references(table) and not market.adjusted:
        # Where the listing is not known, a stock's first bars may be its first days.
        settled = (market.has_bar.cumsum(axis=0, dtype=np.int32) > _DAYS_FREE_OF_LIMITS) | symbols.isin(
            market.list_dates
        )
        refuse(
            (limit_states(market, "close") == BEYOND) & settled,
            "close",
            "this bar is beyond the daily limit of the close before it, which points to a split or dividend. "
            "Add pre_close, adj_factor or that day to data.dividends, or use adjusted prices",
        )
    return market


def _lacks_references(table: Table) -> bool:
    return "pre_close" not in table and "adj_factor" not in table


def lacks_dividends(table: Table, config: DataConfig) -> bool:
    return config.adjustment == "raw" and config.dividends is None and _lacks_references(table)
