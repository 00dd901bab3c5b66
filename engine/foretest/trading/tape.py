"""A market under a set of rules, laid out as the arrays that the account step reads."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from foretest.data.boards import INDEX, board_of, trades_in_shanghai
from foretest.data.limits import NO_BAR, limit_states
from foretest.data.market import Floats, Market
from foretest.trading.levies import SHANGHAI, SHENZHEN, daily_levies
from foretest.trading.rules import Rules

STOCK_TERMS = np.dtype([("smallest_buy", "f8"), ("lot_step", "f8"), ("exchange", "u8")], align=True)


class Tape(NamedTuple):
    """Day 0 is the first day on which a strategy decides; nothing is held before its close."""

    fill_price: Floats
    close: Floats
    pre_close: Floats
    state: NDArray[np.int8]
    """Each fill price against its limits."""
    terms: NDArray[np.void]
    levies: Floats
    commission: float
    min_commission: float
    fees_in_fen: bool
    fills_at_close: bool


def _terms(symbol: str, rules: Rules) -> tuple[int, int, int]:
    board = board_of(symbol)
    exchange = SHANGHAI if trades_in_shanghai(symbol) else SHENZHEN
    if rules.lots == "fraction" or board is INDEX:
        return 0, 0, exchange
    return (1, 1, exchange) if rules.lots == "share" else (board.smallest_buy, board.lot_step, exchange)


def build_tape(market: Market, rules: Rules, first_day: int) -> Tape:
    days = slice(first_day, None)
    dates, column = market.dates[days], "close" if rules.fill == "close" else "open"
    return Tape(
        fill_price=market[column][days],
        close=market["close"][days],
        pre_close=market["pre_close"][days],
        state=limit_states(market, column, days) if rules.price_limits else ~market.has_bar[days] * np.int8(NO_BAR),
        terms=np.array([_terms(symbol, rules) for symbol in market.symbols], STOCK_TERMS),
        levies=daily_levies(dates) if rules.levies else np.zeros((len(dates), 2, 3)),
        commission=float(rules.commission),
        min_commission=float(rules.min_commission),
        fees_in_fen=rules.levies,
        fills_at_close=rules.fill == "close",
    )
