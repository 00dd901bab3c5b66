"""The account step: all trading logic, compiled.

`step` moves to target weights, with one net order a stock and day. `execute` takes a classic strategy's
single orders. Both go through `_propose` and `_clear`. The loops choose with arithmetic where they can,
because a branch on a signal is a coin toss to the processor. It is one file because numba's cache notices
changes only to a function's own file.
"""

from typing import Any

import numpy as np
from numba import njit
from numpy.typing import NDArray

from foretest.data.limits import AT_LOWER, AT_UPPER, NO_BAR
from foretest.data.market import Floats
from foretest.trading import book as codes
from foretest.trading.book import Book
from foretest.trading.levies import BUY_RATE, PER_SHARE, SELL_RATE
from foretest.trading.tape import OUTSIDE_INDEX, Tape

# The step allocates nothing, so it can skip numba's reference counts, which cost more than the trading.
compiled = njit(cache=True, nogil=True, error_model="numpy", _nrt=False)
inlined = njit(cache=True, nogil=True, error_model="numpy", _nrt=False, forceinline=True)

Stocks = range | NDArray[np.uint64]

_DUST = 1e-12  # of equity: float noise, not money
_WHOLE = 1e-7  # of a share or lot: 299.99999999 shares are 300
_BISECTIONS = 32


@inlined
def _in_lots(shares: float, terms: Any) -> float:
    """The largest order allowed that is not above `shares`."""
    if terms.lot_step == 0:
        return shares
    rounded: float = np.floor(shares / terms.lot_step + _WHOLE) * terms.lot_step
    return rounded if rounded >= terms.smallest_buy else 0.0


@inlined
def _in_fen(yuan: float) -> float:
    rounded: float = np.floor(yuan * 100 + 0.5 + _WHOLE) / 100
    return rounded


@inlined
def _fees(tape: Tape, day: int, terms: Any, order: float, price: float) -> float:
    value = abs(order) * price
    fees: float = (
        max(value * tape.commission, tape.min_commission)
        + value * tape.levies[day, terms.exchange, np.uint64(BUY_RATE + (SELL_RATE - BUY_RATE) * (order < 0))]
        + abs(order) * tape.levies[day, terms.exchange, PER_SHARE]
    )
    return (_in_fen(fees) if tape.fees_in_fen else fees) * (order != 0)


@compiled
def _dividend_tax(tape: Tape, book: Book, day: int, stock: int, shares: float, final: bool) -> float:
    """On the sale of these shares, first in, first out. With `final`, they leave the purchases."""
    position: Any = book.positions[stock]
    today: Any = tape.payouts[day, stock]
    left, tax = shares / today.growth if shares < position.shares else np.inf, 0.0
    for bought in range(position.oldest, day + 1):
        sold = min(left, book.purchases[bought, stock])
        period = int(bought < tape.holding_periods[day, 0]) + int(bought < tape.holding_periods[day, 1])
        tax += sold * (today.tax[period] - tape.payouts[bought, stock].tax[period])
        left -= sold
        if final:
            book.purchases[bought, stock] -= sold
            position.oldest = bought
        if left <= 0:
            break
    owed: float = _in_fen(tax)
    return owed


@inlined
def _refuse(book: Book, day: int, stock: int, reason: int) -> None:
    entry: Any = book.refusals[book.logged[codes.REFUSALS]]
    entry.day, entry.stock, entry.reason = day, stock, reason
    book.logged[codes.REFUSALS] += 1
    book.positions[stock].reason = reason


@inlined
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
def _act(tape: Tape, book: Book, day: int, stock: int) -> float:
    """Apply an ex-date or a delisting to a holding. Returns the cash that it pays."""
    position: Any = book.positions[stock]
    held, terms, reference = position.shares, tape.terms[stock], tape.pre_close[day, stock]
    worth = held * position.price
    if day == terms.delisting_day:
        kind, shares, cash = codes.DELISTED, 0.0, worth * tape.delisting_recovery
        if tape.payouts.size:
            tax = min(_dividend_tax(tape, book, day, stock, held, True), cash)
            cash, position.tax = cash - tax, position.tax + tax
    elif tape.payouts.size and tape.payouts[day, stock].cash >= 0:
        payout: Any = tape.payouts[day, stock]
        kind, shares, cash = codes.DIVIDEND, np.floor(held * (1 + payout.bonus) + _WHOLE), held * payout.cash
    else:
        kind, shares, cash = codes.REINVESTED, worth / reference, 0.0
        if terms.lot_step > 0:
            shares = np.floor(shares + _WHOLE)
            cash = max(worth - shares * reference, 0.0)
    position.shares, cash = shares, _in_fen(cash) if tape.fees_in_fen else cash
    entry: Any = book.actions[book.logged[codes.ACTIONS]]
    entry.day, entry.stock, entry.kind, entry.shares, entry.cash = day, stock, kind, shares - held, cash
    book.logged[codes.ACTIONS] += 1
    paid: float = cash
    return paid


@inlined
def _go_ex(tape: Tape, book: Book, day: int, stocks: range) -> float:
    paid = 0.0
    for stock in stocks:
        position: Any = book.positions[stock]
        position.locked = position.traded = 0.0
        due = (abs(tape.pre_close[day, stock] - position.price) > 0) | (day == tape.terms[stock].delisting_day)
        if tape.payouts.size:
            due |= tape.payouts[day, stock].cash >= 0
        if due and position.shares > 0:
            paid += _act(tape, book, day, stock)
    return paid


@inlined
def _obstacle(state: int, order: float, entering: bool) -> int:
    """Why the market would not take the order, or -1."""
    limit = state % OUTSIDE_INDEX
    if limit == NO_BAR and (order != 0 or entering):
        return codes.SUSPENDED
    if state >= OUTSIDE_INDEX and (order > 0 or entering):
        return codes.NOT_MEMBER
    if limit == AT_UPPER and order > 0:
        return codes.LIMIT_UP
    if limit == AT_LOWER and order < 0:
        return codes.LIMIT_DOWN
    return codes.BELOW_ONE_LOT if entering and order == 0 else -1


@inlined
def _size(tape: Tape, terms: Any, wanted: float, held: float, price: float, closes: bool, equity: float) -> float:
    """The order that comes nearest to a wanted change in shares; 0 for NaN."""
    # Rounding the change, not the target, keeps a price near a lot's edge from trading every day.
    size = _in_lots(abs(wanted), terms)
    size = held if closes | (wanted < 0) & (size > held) else size
    size = size if (size * price > _DUST * equity) & (size * price >= tape.min_trade) | closes else 0.0
    order: float = np.copysign(size, wanted)
    return order


@inlined
def _propose(tape: Tape, book: Book, day: int, stock: int, order: float, state: int, entering: bool) -> float:
    """Price the part of an order that the market would take at `quote`. Returns the cash it needs."""
    position: Any = book.positions[stock]
    terms = tape.terms[stock]
    if (state != 0) | (entering & (order == 0)):
        reason = _obstacle(state, order, entering)
        if reason >= 0:
            _refuse(book, day, stock, reason)
            order = 0.0
    if tape.max_volume_share < np.inf:
        room = tape.max_volume_share * tape.volume[day, stock] - position.traded
        if abs(order) > room + _WHOLE:
            _refuse(book, day, stock, codes.VOLUME_CAP)
            position.wanted = order = np.copysign(_in_lots(max(room, 0.0), terms), order)
    position.order, position.fees = order, _fees(tape, day, terms, order, position.quote)
    if tape.payouts.size and order < 0:
        position.fees += _dividend_tax(tape, book, day, stock, -order, False)
    outlay: float = order * position.quote + position.fees
    return outlay


@inlined
def _slipped(tape: Tape, day: int, stock: int, price: float, order: float) -> float:
    """Never beyond the day's range, and so never beyond a limit."""
    if tape.slippage == 0:
        return price
    worse = price * (1 + np.copysign(tape.slippage, order))
    highest, lowest = tape.high[day, stock], tape.low[day, stock]
    within: float = min(max(worse, lowest if lowest < price else price), highest if highest > price else price)
    return within


@compiled
def _drop_losing_sales(book: Book, day: int, stocks: Stocks) -> float:
    """Refuse the sales that fetch less than their fees. Returns the cash that this saves."""
    saved = 0.0
    for stock in stocks:
        position: Any = book.positions[stock]
        outlay = position.order * position.quote + position.fees
        if position.order < 0 and outlay > 0:
            _refuse(book, day, stock, codes.INSUFFICIENT_CASH)
            position.order, saved = 0.0, saved + outlay
    return saved


@compiled
def _scale_buys(tape: Tape, book: Book, day: int, stocks: Stocks, scale: float, final: bool) -> float:
    """What the buys cost at `scale` times their size. With `final`, they become that size."""
    cost = 0.0
    for stock in stocks:
        position: Any = book.positions[stock]
        if position.order > 0:
            order = _in_lots(position.wanted * scale, tape.terms[stock])
            fees = _fees(tape, day, tape.terms[stock], order, position.quote)
            cost += order * position.quote + fees
            if final:
                position.order, position.fees = order, fees
                if order == 0 and position.wanted * position.quote > tape.min_commission:  # not for small change
                    _refuse(book, day, stock, codes.INSUFFICIENT_CASH)
    return cost


@compiled
def _shrink_buys(tape: Tape, book: Book, day: int, stocks: Stocks, budget: float, cost: float) -> float:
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


@inlined
def _clear(
    tape: Tape, book: Book, day: int, stocks: Stocks, balance: Any, proceeds: float, cost: float, equity: float
) -> None:
    """Fill the proposed orders: sales first, then as much of the buys as the cash allows."""
    cash = balance.cash + proceeds
    if cash < 0:
        cash = max(cash + _drop_losing_sales(book, day, stocks), 0.0)
    budget, dust = cash - book.cash_floor, _DUST * equity
    if cost > 0 and cost > budget + dust:
        cost = _shrink_buys(tape, book, day, stocks, budget if budget > dust else 0.0, cost)
    balance.cash = max(cash - cost, book.cash_floor) if cost > 0 else cash

    logged, slippage = book.logged[codes.FILLS], 0.0
    for stock in stocks:
        position: Any = book.positions[stock]
        if tape.payouts.size and position.order < 0:
            position.tax += _dividend_tax(tape, book, day, stock, -position.order, True)
        elif tape.payouts.size:
            book.purchases[day, stock] += position.order / tape.payouts[day, stock].growth
        position.shares += position.order
        slippage += position.order * (position.quote - position.price)
        fill: Any = book.fills[logged]  # written over, unless the count moves on
        fill.day, fill.stock, fill.shares = day, stock, position.order
        fill.price, fill.fees = position.quote, position.fees
        logged += position.order != 0
    book.logged[codes.FILLS] = logged
    balance.slippage += slippage


@inlined
def _rebalance(tape: Tape, book: Book, day: int, stocks: range, weights: Floats, balance: Any) -> None:
    equity = balance.cash + _revalue(book, tape.fill_price, day, stocks)
    proceeds = cost = 0.0
    for stock in stocks:
        position: Any = book.positions[stock]
        weight = weights[stock] if tape.rebalance_every == 1 else book.waiting[stock]
        held, price = position.shares, position.price
        position.wanted = weight * equity / price - held
        order = _size(tape, tape.terms[stock], position.wanted, held, price, weight == 0, equity)
        position.quote = _slipped(tape, day, stock, price, order)
        entering = (held == 0) & (weight > 0) & (weight * equity >= tape.min_trade)
        outlay = _propose(tape, book, day, stock, order, tape.state[day, stock], entering)
        proceeds -= outlay * (order < 0)
        cost += outlay * (order > 0)
    _clear(tape, book, day, stocks, balance, proceeds, cost, equity)


@inlined
def _weights_fit(book: Book, weights: Floats) -> bool:
    """Whether the weights ask for no short sale and no borrowing."""
    total = largest = smallest = 0.0
    for weight in weights:
        known = 0.0 if np.isnan(weight) else weight
        total, largest, smallest = total + known, max(largest, known), min(smallest, known)
    return smallest >= 0 and (largest if book.balances.shape[1] > 1 else total) <= 1 + 1e-6


@inlined
def _stocks_of(book: Book, account: int) -> range:
    width = len(book.positions) // book.balances.shape[1]
    # Unsigned, so that numba need not check each index for a wrap-around.
    return range(np.uint64(account * width), np.uint64((account + 1) * width))


@inlined
def open_day(tape: Tape, book: Book, day: int, account: int) -> None:
    before: Any = book.balances[day - 1, account]
    book.balances[day, account].cash = before.cash + _go_ex(tape, book, day, _stocks_of(book, account))


@inlined
def close_day(tape: Tape, book: Book, day: int, account: int) -> None:
    balance: Any = book.balances[day, account]
    balance.equity = balance.cash + _revalue(book, tape.close, day, _stocks_of(book, account))


@compiled
def step(tape: Tape, book: Book, day: int, weights: Floats) -> bool:
    """Carry every account from the close before `day` to its close, acting on the weights set then.

    A NaN weight leaves that position alone. Returns False, having done nothing, for unfit weights.
    """
    if not _weights_fit(book, weights):
        return False
    trades = (day - 1) % tape.rebalance_every == 0
    for stock in range(len(weights) if tape.rebalance_every > 1 else 0):
        if not np.isnan(weights[stock]):
            book.waiting[stock] = weights[stock]
    for account in range(book.balances.shape[1]):
        fill_day = day - tape.fills_at_close
        if fill_day == day:
            open_day(tape, book, day, account)
        if trades:
            stocks, balance = _stocks_of(book, account), book.balances[fill_day, account]
            _rebalance(tape, book, fill_day, stocks, weights, balance)
        if fill_day < day:
            close_day(tape, book, fill_day, account)
            open_day(tape, book, day, account)
        close_day(tape, book, day, account)
    for stock in range(len(weights) if trades and tape.rebalance_every > 1 else 0):
        book.waiting[stock] = np.nan
    return True


@compiled
def step_through(tape: Tape, book: Book, weights: Floats) -> int:
    """Every step, for weights known in advance. Returns the first day with unfit weights, or -1."""
    for day in range(1, len(weights)):
        if not step(tape, book, day, weights[day - 1]):
            return day - 1
    return -1


@compiled
def _size_request(tape: Tape, book: Book, day: int, stock: int, request: Any, equity: float) -> tuple[float, bool]:
    """A single order in lots and within what may be sold, and whether it should be refused if that is nothing."""
    position: Any = book.positions[stock]
    terms, held, price = tape.terms[stock], position.shares, position.price
    wanted, must_trade = request.amount, True
    if request.unit != codes.SHARES:
        value = request.amount * (equity if request.unit == codes.TARGET_WEIGHT else 1)
        wanted, must_trade = value / price - held, held == 0 and value > 0
    closes = wanted < 0 and wanted <= -held * (1 - _DUST)
    order = _size(tape, terms, wanted, held, price, closes, equity)
    position.wanted, odd = wanted, held - _in_lots(held, terms)
    if request.unit == codes.SHARES and not closes and 0 < odd <= -wanted:  # an odd remainder may go in one piece
        order = min(order, -odd - _in_lots(-wanted - odd, terms))
    if (closes and _in_lots(-wanted - held, terms) > _WHOLE) or (wanted < 0 and held == 0):
        _refuse(book, day, stock, codes.SHORT_SALE)
    elif -order > held - position.locked + _WHOLE:
        _refuse(book, day, stock, codes.T_PLUS_1)
    if position.locked and -order > held - position.locked:
        order = -_in_lots(held - position.locked, terms)
    return order, must_trade and position.reason < 0 and abs(wanted) * price >= tape.min_trade


@compiled
def execute(
    tape: Tape, book: Book, day: int, stocks: NDArray[np.uint64], requests: NDArray[np.void], limits: Floats, firm: int
) -> None:
    """Single orders on different stocks, none to be filled at a worse price than its limit.

    The last `firm` are buys that fill in turn, whole or not at all. The others clear together, as weights do.
    """
    balance: Any = book.balances[day, 0]
    equity = balance.cash + _revalue(book, tape.fill_price, day, _stocks_of(book, 0))
    proceeds = cost = 0.0
    together = len(stocks) - firm
    for place, stock in enumerate(stocks):
        position: Any = book.positions[stock]
        request: Any = requests[place]
        position.reason = -1
        if request.state % OUTSIDE_INDEX != NO_BAR:
            position.price = request.price
        order, must_trade = _size_request(tape, book, day, stock, request, equity)
        position.quote = _slipped(tape, day, stock, position.price, order)
        if (position.quote - limits[place]) * order > 0:
            position.quote = limits[place]
        outlay = _propose(tape, book, day, stock, order, request.state, must_trade and (order >= 0))
        if place < together:
            proceeds -= outlay * (order < 0)
            cost += outlay * (order > 0)
            if place == together - 1:
                _clear(tape, book, day, stocks[:together], balance, proceeds, cost, equity)
        elif outlay > balance.cash - book.cash_floor + _DUST * equity:
            _refuse(book, day, stock, codes.INSUFFICIENT_CASH)
            position.order = 0.0
        else:
            _clear(tape, book, day, stocks[place : place + 1], balance, 0.0, outlay, equity)
    for stock in stocks:
        position = book.positions[stock]
        position.locked += max(position.order, 0.0) * tape.t_plus_1
        position.traded += abs(position.order)
