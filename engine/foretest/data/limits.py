"""Daily price limits: where each bar stands against them."""

from typing import Any

import numpy as np
from numba import njit
from numba.extending import register_jitable
from numpy.typing import NDArray

from foretest.data.boards import DEBUT_FALL, DEBUT_RISE, board_of, debut_of
from foretest.data.market import Floats, Market, read_only

FREE, NO_BAR, AT_UPPER, AT_LOWER, BEYOND = range(5)
"""A price's state. BEYOND is a bar that leaves the limits, so that none can have applied that day."""

# An adjusted price hides the fen rounding, which moves the limit of a 2-yuan stock by up to this much.
_RETURN_SLACK = 0.0025
_NO_LIMIT_ABOVE = 99_999.0  # vendors write 99999.99 and the like for "none"
_NOT_GIVEN = read_only(np.empty((0, 0)))


@register_jitable
def _fall(percent: Any) -> Any:
    """Only a first day's limits are uneven."""
    return DEBUT_FALL if percent == DEBUT_RISE else percent


@register_jitable
def limit_prices(pre_close: Any, percent: Any, inward: Any) -> tuple[Any, Any]:
    """Lower and upper limits in fen. Whole numbers throughout, as floats round 5.885 down."""
    reference = np.floor(pre_close * 100 + 0.500001)
    lower = np.floor((reference * (100.0 - _fall(percent)) + 50.5 + 49 * inward) * 0.01)
    upper = np.floor((reference * (100.0 + percent) + 50.5 - 50 * inward) * 0.01)
    return lower, upper


@njit(cache=True, error_model="numpy")
def _classify(
    price: Floats,
    high: Floats,
    low: Floats,
    pre_close: Floats,
    given_lower: Floats,
    given_upper: Floats,
    inward: Floats,
    adjusted: bool,
    states: NDArray[np.int8],
) -> None:
    """`states` comes in holding each limit in percent, 0 for none."""
    for day in range(price.shape[0]):
        for stock in range(price.shape[1]):
            percent, reference = states[day, stock], pre_close[day, stock]
            lower, upper = limit_prices(reference, percent, inward[stock])
            near, past = 0.5, 1.5  # a reference close rebuilt from factors can be a fen out
            if adjusted:
                lower, upper = reference * (100.0 - _fall(percent)), reference * (100.0 + percent)
                near = reference * 100 * _RETURN_SLACK
                past = 4 * near
            beyond = (high[day, stock] * 100 > upper + past) | (low[day, stock] * 100 < lower - past)
            fen = price[day, stock] * 100
            state = AT_UPPER if fen > upper - near else AT_LOWER if fen < lower + near else FREE
            state = FREE if percent == 0 else BEYOND if beyond else state
            states[day, stock] = NO_BAR if np.isnan(fen) else state
    for day in range(given_upper.shape[0]):
        for stock in range(given_upper.shape[1]):
            lower, upper, now = given_lower[day, stock], given_upper[day, stock], price[day, stock]
            if upper > 0:
                at_upper = upper < _NO_LIMIT_ABOVE and now > upper - 0.005
                states[day, stock] = AT_UPPER if at_upper else AT_LOWER if now < lower + 0.005 else FREE


def _limit_percents(market: Market, days: slice) -> NDArray[np.int8]:
    dates = market.dates[days]
    boards = [board_of(symbol) for symbol in market.symbols]
    percents = np.zeros((len(dates), len(boards)), np.int8)
    for board in set(boards):
        on_board = np.array([each is board for each in boards])
        for limit in board.limits:
            since = dates.values.searchsorted(np.datetime64(limit.since))
            np.copyto(percents[since:], limit.percent, where=on_board)
            if "is_st" in market.columns:
                flagged = market["is_st"][days][since:] > 0
                np.copyto(percents[since:], limit.st_percent, where=on_board & flagged)
    for stock, symbol in enumerate(market.symbols if market.list_dates else ()):
        listed = market.list_dates.get(symbol)
        if listed is not None and (debut := debut_of(symbol, f"{listed:%Y-%m-%d}")):
            # Weekdays stand in for the trading days before the data starts.
            age = max(int(np.busday_count(listed.date(), market.dates[0].date())), 0)
            first = int(market.dates.searchsorted(listed)) - age - (days.start or 0)
            percents[max(first, 0) : max(first + debut.days, 0), stock] = DEBUT_RISE if debut.capped else 0
    return percents


def limit_states(market: Market, column: str, days: slice = slice(None)) -> NDArray[np.int8]:
    """The state of each price in `column`. Limit prices in the data take precedence over the rules."""
    states = _limit_percents(market, days)
    given = "limit_up" in market.columns and not market.adjusted
    _classify(
        *(market[name][days] for name in (column, "high", "low", "pre_close")),
        *(market[name][days] if given else _NOT_GIVEN for name in ("limit_down", "limit_up")),
        np.array([board_of(symbol).rounds_inward for symbol in market.symbols], np.float64),
        market.adjusted,
        states,
    )
    return states
