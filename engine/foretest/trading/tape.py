"""A market under a set of rules, laid out as the arrays that the account step reads."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from foretest.data.boards import INDEX, board_of, trades_in_shanghai
from foretest.data.limits import NO_BAR, limit_states
from foretest.data.market import Floats, Market
from foretest.trading.levies import SHANGHAI, SHENZHEN, daily_levies
from foretest.trading.payouts import PAYOUT, holding_periods, payout_table
from foretest.trading.rules import Rules

STOCK_TERMS = np.dtype(
    [("smallest_buy", "f8"), ("lot_step", "f8"), ("exchange", "u8"), ("delisting_day", "i8")], align=True
)
OUTSIDE_INDEX = 8
"""Added to a price's state while the stock is no member."""


class Tape(NamedTuple):
    """Day 0 is the first day on which a strategy decides; nothing is held before its close."""

    fill_price: Floats
    close: Floats
    pre_close: Floats
    high: Floats
    low: Floats
    volume: Floats
    state: NDArray[np.int8]
    """Each fill price against its limits."""
    terms: NDArray[np.void]
    levies: Floats
    payouts: NDArray[np.void]
    """Empty unless dividends are paid in cash and taxed."""
    holding_periods: NDArray[np.int64]
    commission: float
    min_commission: float
    slippage: float
    max_volume_share: float
    """Infinite for no cap."""
    min_trade: float
    delisting_recovery: float
    rebalance_every: int
    fees_in_fen: bool
    fills_at_close: bool
    t_plus_1: bool


def _terms(market: Market, rules: Rules, first_day: int) -> NDArray[np.void]:
    terms = []
    for symbol, delisting_day in zip(market.symbols, (market.delisting_days - first_day).tolist(), strict=True):
        board = board_of(symbol)
        lots = {"fraction": (0, 0), "share": (1, 1), "board": (board.smallest_buy, board.lot_step)}[rules.lots]
        exchange = SHANGHAI if trades_in_shanghai(symbol) else SHENZHEN
        terms.append((*((0, 0) if board is INDEX else lots), exchange, delisting_day))
    return np.array(terms, STOCK_TERMS)


def price_states(market: Market, rules: Rules, column: str, days: slice) -> NDArray[np.int8]:
    states = limit_states(market, column, days) if rules.price_limits else ~market.has_bar[days] * np.int8(NO_BAR)
    if market.membership is not None:
        states += ~market.membership[days] * np.int8(OUTSIDE_INDEX)
    return states


def build_tape(market: Market, rules: Rules, first_day: int) -> Tape:
    days = slice(first_day, None)
    dates, column = market.dates[days], "close" if rules.fill == "close" else "open"
    levies = daily_levies(dates) if rules.levies else np.zeros((len(dates), 2, 3))
    pays_cash = rules.levies and "ex_cash" in market.columns
    has_cap = rules.max_volume_share is not None
    return Tape(
        fill_price=market[column][days],
        close=market["close"][days],
        pre_close=market["pre_close"][days],
        high=market["high"][days],
        low=market["low"][days],
        volume=market["volume" if has_cap else "close"][days],
        state=price_states(market, rules, column, days),
        terms=_terms(market, rules, first_day),
        levies=levies,
        payouts=payout_table(market, days) if pays_cash else np.empty((0, 0), PAYOUT),
        holding_periods=holding_periods(dates) if pays_cash else np.empty((0, 2), np.int64),
        commission=float(rules.commission),
        min_commission=float(rules.min_commission),
        slippage=float(rules.slippage),
        max_volume_share=float(rules.max_volume_share or np.inf),
        min_trade=float(rules.min_trade),
        delisting_recovery=float(rules.delisting_recovery),
        rebalance_every=int(rules.rebalance_every),
        fees_in_fen=rules.levies,
        fills_at_close=rules.fill == "close",
        t_plus_1=rules.t_plus_1,
    )
