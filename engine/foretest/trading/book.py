"""The state that the account step changes: holdings, daily balances, and the logs."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from foretest.data.market import Floats

POSITION = np.dtype(
    [
        ("shares", "f8"),
        ("price", "f8"),  # the latest known, kept through a suspension
        ("wanted", "f8"),  # today's change in shares, before rounding to lots
        ("order", "f8"),
        ("fees", "f8"),
    ],
    align=True,
)
BALANCE = np.dtype([("cash", "f8"), ("equity", "f8")], align=True)
FILL = np.dtype([("day", "i4"), ("stock", "i4"), ("shares", "f8"), ("price", "f8"), ("fees", "f8")], align=True)
REFUSAL = np.dtype([("day", "i4"), ("stock", "i4"), ("reason", "i4")], align=True)

REASONS = ("suspended", "limit_up", "limit_down", "below_one_lot", "insufficient_cash")
SUSPENDED, LIMIT_UP, LIMIT_DOWN, BELOW_ONE_LOT, INSUFFICIENT_CASH = range(len(REASONS))
FILLS, REFUSALS = range(2)


class Book(NamedTuple):
    """One account for all stocks, or one account for each."""

    positions: NDArray[np.void]
    balances: NDArray[np.void]
    """Days x accounts, as of each close."""
    fills: NDArray[np.void]
    refusals: NDArray[np.void]
    logged: NDArray[np.int64]
    """How much of `fills` and of `refusals` is in use."""
    cash_floor: float


def open_book(close: Floats, cash: float, cash_floor: float, per_stock: bool) -> Book:
    days, stocks = close.shape
    positions = np.zeros(stocks, POSITION)
    positions["price"] = np.where(np.isnan(close[0]), 1.0, close[0])  # any price values no shares at 0
    balances = np.zeros((days, stocks if per_stock else 1), BALANCE)
    balances[0] = cash, cash
    # A stock has at most one order a day. Pages that are never written take no memory.
    fills, refusals = np.empty(days * stocks, FILL), np.empty(days * stocks, REFUSAL)
    return Book(positions, balances, fills, refusals, np.zeros(2, np.int64), float(cash_floor))
