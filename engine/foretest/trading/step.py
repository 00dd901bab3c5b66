"""The account step: all trading logic, compiled.

A stock gets at most one net order a day, so shares bought on a day cannot be sold before the next:
that is T+1. The loops choose with arithmetic where they can, because a branch on a signal is a coin
toss to the processor. Everything compiled that calls `step` is in this file, since numba's cache
notices changes only to a function's own file.
"""

from typing import Any

import numpy as np
from numba import njit

from foretest.data.limits import AT_LOWER, AT_UPPER, NO_BAR
from foretest.data.market import Floats
from foretest.trading.book import (
    BELOW_ONE_LOT,
    FILLS,
    INSUFFICIENT_CASH,
    LIMIT_DOWN,
    LIMIT_UP,
    REFUSALS,
    SUSPENDED,
    Book,
)
from foretest.trading.levies import BUY_RATE, PER_SHARE, SELL_RATE
from foretest.trading.tape import Tape

# The step allocates nothing, so it can skip numba's reference counts, which cost more than the trading.
compiled = njit(cache=True, nogil=True, error_model="numpy", _nrt=False)

_DUST = 1e-12  # of equity: float noise, not money
_WHOLE = 1e-7  # of a share or lot: 299.99999999 shares are 300
_BISECTIONS = 32


@compiled
def _in_lots(shares: float, terms: Any) -> float:
    """The largest order allowed that is not above `shares`."""
    if terms.lot_step == 0:
        return shares
    rounded: float = np.floor(shares / terms.lot_step + _WHOLE) * terms.lot_step
    return rounded if rounded >= terms.smallest_buy else 0.0


@compiled
def _fees(tape: Tape, day: int, terms: Any, order: float, price: float) -> float:
    value = abs(order) * price
    fees: float = (
        max(value * tape.commission, tape.min_commission)
        + value * tape.levies[day, terms.exchange, np.uint64(SELL_RATE if order < 0 else BUY_RATE)]
        + abs(order) * tape.levies[day, terms.exchange, PER_SHARE]
    )
    if tape.fees_in_fen:
        fees = np.floor(fees * 100 + 0.5 + _WHOLE) / 100
    return fees * (order != 0)


@compiled
def _refuse(book: Book, day: int, stock: int, reason: int) -> None:
    entry: Any = book.refusals[book.logged[REFUSALS]]
    entry.day, entry.stock, entry.reason = day, stock, reason
    book.logged[REFUSALS] += 1


@compiled
def _revalue(book: Book, prices: Floats, day: int, stocks: range) -> float:
    """Move to these prices where there are any, and return what the holdings are worth."""
    worth = 0.0
    for stock in stocks:
        position: Any = book.positions[stock]
        if not np.isnan(prices[day, stock]):
            position.price = prices[day, stock]
        worth += position.shares * position.price
    return worth


@compiled
def _go_ex(tape: Tape, book: Book, day: int, stocks: range) -> float:
    """Scale share counts on an ex-date, as if reinvested. Returns the cash paid for fractions."""
    paid = 0.0
    for stock in stocks:
        position: Any = book.positions[stock]
        reference = tape.pre_close[day, stock]
        if abs(reference - position.price) > 0:
            worth = position.shares * position.price
            position.shares, position.price = worth / reference, reference
            if tape.terms[stock].lot_step > 0:
                position.shares = np.floor(position.shares + _WHOLE)
                paid += max(worth - position.shares * reference, 0.0)
    return paid


@compiled
def _size_orders(
    tape: Tape, book: Book, day: int, stocks: range, weights: Floats, equity: float
) -> tuple[float, float]:
    """Turn weights into the orders that the market would take. Returns net proceeds and net cost."""
    proceeds = cost = 0.0
    for stock in stocks:
        position: Any = book.positions[stock]
        terms, weight, held, price = tape.terms[stock], weights[stock], position.shares, position.price
        wanted = weight * equity / price - held
        # Rounding the change, not the target, keeps a price near a lot's edge from trading every day.
        size = _in_lots(abs(wanted), terms)
        size = held if weight == 0 else min(size, held if wanted < 0 else size)
        size = size if (size * price > _DUST * equity) | (weight == 0) else 0.0  # also for a NaN weight
        order = np.copysign(size, wanted)

        state, entering = tape.state[day, stock], (held == 0) & (weight > 0)
        if (state != 0) | (entering & (size == 0)):
            reason = -1
            if state == NO_BAR and (size > 0 or entering):
                reason = SUSPENDED
            elif state == AT_UPPER and order > 0:
                reason = LIMIT_UP
            elif state == AT_LOWER and order < 0:
                reason = LIMIT_DOWN
            elif entering and size == 0:
                reason = BELOW_ONE_LOT
            if reason >= 0:
                _refuse(book, day, stock, reason)
                order = 0.0

        position.wanted, position.order = wanted, order
        position.fees = _fees(tape, day, terms, order, price)
        outlay = order * price + position.fees
        proceeds -= outlay * (order < 0)
        cost += outlay * (order > 0)
    return proceeds, cost


@compiled
def _drop_losing_sales(book: Book, day: int, stocks: range) -> float:
    """Refuse the sales that fetch less than their fees. Returns the cash that this saves."""
    saved = 0.0
    for stock in stocks:
        position: Any = book.positions[stock]
        outlay = position.order * position.price + position.fees
        if position.order < 0 and outlay > 0:
            _refuse(book, day, stock, INSUFFICIENT_CASH)
            position.order, saved = 0.0, saved + outlay
    return saved


@compiled
def _scale_buys(tape: Tape, book: Book, day: int, stocks: range, scale: float, final: bool) -> float:
    """What the buys cost at `scale` times their size. With `final`, they become that size."""
    cost = 0.0
    for stock in stocks:
        position: Any = book.positions[stock]
        if position.order > 0:
            order = _in_lots(position.wanted * scale, tape.terms[stock])
            fees = _fees(tape, day, tape.terms[stock], order, position.price)
            cost += order * position.price + fees
            if final:
                position.order, position.fees = order, fees
                if order == 0:
                    _refuse(book, day, stock, INSUFFICIENT_CASH)
    return cost


@compiled
def _shrink_buys(tape: Tape, book: Book, day: int, stocks: range, budget: float, cost: float) -> float:
    """Scale every buy by the largest common factor that the budget pays for. Returns their cost."""
    low, high = 0.0, 1.0
    scale = max(budget, 0.0) / cost
    for _ in range(_BISECTIONS if budget > 0 else 0):
        spare = budget - _scale_buys(tape, book, day, stocks, scale, False)
        if abs(spare) <= _DUST * budget:  # at the first try, where shares are fractional
            low = scale
            break
        low, high = (scale, high) if spare > 0 else (low, scale)
        scale = (low + high) / 2
    spent: float = _scale_buys(tape, book, day, stocks, low, True)
    return spent


@compiled
def _trade(tape: Tape, book: Book, day: int, stocks: range, weights: Floats, cash: float) -> float:
    """Move to the weights at the day's fill prices, sales first. Returns the cash left."""
    equity = cash + _revalue(book, tape.fill_price, day, stocks)
    proceeds, cost = _size_orders(tape, book, day, stocks, weights, equity)
    cash += proceeds
    if cash < 0:
        cash = max(cash + _drop_losing_sales(book, day, stocks), 0.0)
    budget, dust = cash - book.cash_floor, _DUST * equity
    if cost > 0 and cost > budget + dust:
        cost = _shrink_buys(tape, book, day, stocks, budget if budget > dust else 0.0, cost)
    if cost > 0:
        cash = max(cash - cost, book.cash_floor)

    logged = book.logged[FILLS]
    for stock in stocks:
        position: Any = book.positions[stock]
        position.shares += position.order
        fill: Any = book.fills[logged]  # written over, unless the count moves on
        fill.day, fill.stock, fill.shares = day, stock, position.order
        fill.price, fill.fees = position.price, position.fees
        logged += position.order != 0
    book.logged[FILLS] = logged
    return cash


@compiled
def weights_fit(book: Book, weights: Floats) -> bool:
    """Whether the weights ask for no short sale and no borrowing."""
    total = largest = smallest = 0.0
    for weight in weights:
        known = 0.0 if np.isnan(weight) else weight
        total, largest, smallest = total + known, max(largest, known), min(smallest, known)
    return smallest >= 0 and (largest if book.balances.shape[1] > 1 else total) <= 1 + 1e-6


@compiled
def step(tape: Tape, book: Book, day: int, weights: Floats) -> bool:
    """Carry every account from the close before `day` to its close, acting on the weights set then.

    A NaN weight leaves that position alone. Returns False, having done nothing, for unfit weights.
    """
    if not weights_fit(book, weights):
        return False
    accounts = book.balances.shape[1]
    width = len(book.positions) // accounts
    for account in range(accounts):
        # Unsigned, so that numba need not check each index for a wrap-around.
        stocks = range(np.uint64(account * width), np.uint64((account + 1) * width))
        before: Any = book.balances[day - 1, account]
        after: Any = book.balances[day, account]
        if tape.fills_at_close:
            before.cash = _trade(tape, book, day - 1, stocks, weights, before.cash)
            before.equity = before.cash + _revalue(book, tape.close, day - 1, stocks)
        after.cash = before.cash + _go_ex(tape, book, day, stocks)
        if not tape.fills_at_close:
            after.cash = _trade(tape, book, day, stocks, weights, after.cash)
        after.equity = after.cash + _revalue(book, tape.close, day, stocks)
    return True


@compiled
def step_through(tape: Tape, book: Book, weights: Floats) -> int:
    """Every step, for weights known in advance. Returns the first day with unfit weights, or -1."""
    for day in range(1, len(weights)):
        if not step(tape, book, day, weights[day - 1]):
            return day - 1
    return -1
