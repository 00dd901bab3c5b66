"""Dividends and bonus shares as the account step needs them, with the dated tax on dividends."""

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from foretest.data.market import Market, previous_bar
from foretest.trading.levies import Schedule, in_force

DIVIDEND_TAX: Schedule = {
    "2012-09-01": (0.1, 0.1, 0.1),
    "2013-01-01": (0.2, 0.1, 0.05),
    "2015-09-08": (0.2, 0.1, 0.0),
}
"""By ex-date, for shares held up to a month, up to a year, and longer. It starts where the transfer fee does."""

PAYOUT = np.dtype(
    [
        ("cash", "f8"),  # a share; NaN on a day that the table does not have
        ("bonus", "f8"),
        ("growth", "f8"),  # what one share of day 0 has become
        ("tax", "f8", 3),  # owed so far on one share of day 0, for each holding period
    ],
    align=True,
)


def payout_table(market: Market, days: slice) -> NDArray[np.void]:
    """Days x stocks."""
    cash, bonus, taxable = (market[name][days] for name in ("ex_cash", "ex_bonus", "ex_taxable"))
    reinvested = np.nan_to_num((previous_bar(market["close"]) / market["pre_close"])[days], nan=1.0)
    step = np.where(np.isnan(cash), reinvested, 1 + bonus)
    payouts = np.empty(cash.shape, PAYOUT)
    payouts["cash"], payouts["bonus"], payouts["growth"] = cash, bonus, step.cumprod(axis=0)
    rates = in_force(DIVIDEND_TAX, market.dates[days], "dividend tax")
    income = np.nan_to_num(taxable) * payouts["growth"] / step
    payouts["tax"] = (income[:, :, np.newaxis] * rates[:, np.newaxis]).cumsum(axis=0)
    return payouts


def holding_periods(dates: pd.DatetimeIndex) -> NDArray[np.int64]:
    """For a sale on each day: the first days of purchase that are within a month, and within a year."""
    return np.column_stack([(dates + pd.DateOffset(months=months)).searchsorted(dates) for months in (1, 12)])
