"""The dual of a support vector machine, solved along a path of C.

    minimise  b'Kb / 2 - y'b + epsilon |b|    subject to  sum(b) = 0,  lower <= b <= upper

where b holds the signed coefficients, and epsilon is 0 for a classifier. The method is libsvm's: sequential
minimal optimisation with second-order pair selection (Fan, Chen and Lin, 2005). It is faster because each C
starts from the last one's solution, and because the steps run in single precision, without branches, on only
the rows that can still move. Where they are slow to converge, Newton steps take over. Optimality is always
judged on all rows in double precision.
"""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numba import njit
from numpy.typing import ArrayLike, NDArray

from foretest import Floats

Singles = NDArray[np.float32]

compiled = njit(cache=True, nogil=True, error_model="numpy", fastmath={"contract"})

_MOST_STEPS_A_ROW = 2_000
_STEPS_BETWEEN_CHECKS = 1_000
_RIDGE = 1e-5  # of the diagonal: above single precision's noise, so that a singular kernel can be inverted
_WORTH_SHRINKING = 0.7  # the share of rows still active
_BARRED = np.float32(-1e30)
_FLAT = np.float32(1e-7)  # the least curvature: duplicate rows have none, and a sigmoid kernel less


@compiled
def _tagged(value: np.float32, index: int, index_bits: np.int32) -> np.int32:
    """A positive float orders as its bits do. With the index in the last bits, argmax is a plain maximum."""
    return np.int32((np.float32(value).view(np.int32) & ~index_bits) | index)


@compiled
def _descend(
    kernel: Singles, work: Singles, coef: Floats, lower: Floats, upper: Floats, tol: float, budget: int
) -> int:
    """Step on the first len(coef) rows until they are optimal or the budget is spent. Returns the steps."""
    rows = len(coef)
    residual, diagonal, may_rise, may_fall = work[0], work[1], work[2], work[3]
    index_bits = np.int32(2 ** int(np.ceil(np.log2(rows + 1))) - 1)
    i = j = 0
    moved = floor = np.float32(0)  # `floor` stays just under the largest residual, so the tag blurs little
    for row in range(rows):
        diagonal[row] = kernel[row, row]
        may_rise[row] = 0 if coef[row] < upper[row] else _BARRED
        may_fall[row] = 0 if coef[row] > lower[row] else _BARRED

    for steps in range(budget):
        # Apply the last step, and find the row that most wants to rise.
        best, ui, uj = np.int32(-1), np.uint64(i), np.uint64(j)
        for row in range(rows):
            residual[row] -= moved * (kernel[ui, row] - kernel[uj, row])
            best = max(best, _tagged(residual[row] - floor + may_rise[row], row, index_bits))
        if best < 0:
            return steps
        i = int(best & index_bits)

        # Find the partner whose fall lowers the objective most.
        best, widest, ui = np.int32(-1), np.int32(0), np.uint64(i)
        top, own = residual[ui], diagonal[ui]
        for row in range(rows):
            gap = top - residual[row] + may_fall[row]
            curvature = max(own + diagonal[row] - np.float32(2) * kernel[ui, row], _FLAT)
            best = max(best, _tagged(gap * abs(gap) / curvature, row, index_bits))
            widest = max(widest, np.float32(gap).view(np.int32))
        if np.int32(widest).view(np.float32) < tol:
            return steps
        j = int(best & index_bits)

        curvature = max(own + diagonal[j] - np.float32(2) * kernel[i, j], _FLAT)
        rise, fall = upper[i] - coef[i], coef[j] - lower[j]
        step = min(np.float64((top - residual[j]) / curvature), rise, fall)
        coef[i] = upper[i] if step == rise else coef[i] + step
        coef[j] = lower[j] if step == fall else coef[j] - step
        may_rise[i], may_fall[i] = _BARRED if step == rise else 0, 0
        may_rise[j], may_fall[j] = 0, _BARRED if step == fall else 0
        moved = np.float32(step)
        floor = residual[j] - moved * (kernel[i, j] - diagonal[j]) - np.float32(tol)
    for row in range(rows):
        residual[row] -= moved * (kernel[i, row] - kernel[j, row])
    return budget


@compiled
def _eliminate(matrix: Floats, pivot: int) -> None:
    """One step of Gauss-Jordan inversion in place. On an inverse, it takes that row and column out again."""
    row, inverse = matrix[pivot].copy(), 1 / matrix[pivot, pivot]
    row[pivot] = 1
    for a in range(len(row)):
        factor = -inverse if a == pivot else matrix[a, pivot] * inverse
        matrix[a, pivot] = 0
        for b in range(len(row)):
            matrix[a, b] = (a != pivot) * matrix[a, b] - factor * row[b]


@compiled
def _leap(kernel: Singles, residuals: Singles, coef: Floats, lower: Floats, upper: Floats, budget: float) -> None:
    """Newton steps on the coefficients between their bounds, each as far as the first bound.

    With a large C and a kernel of low rank, pairs would take thousands of steps to go as far.
    """
    free, size = np.empty(len(coef), np.uint64), 0
    for row in range(len(coef)):
        free[size] = row
        size += (lower[row] < coef[row]) & (coef[row] < upper[row])
    if size**3 > budget:
        return
    inverse, gradient, sums = np.empty((size, size)), np.empty(size), np.empty((2, size))
    for a in range(size):
        for b in range(size):
            inverse[a, b] = kernel[free[a], free[b]]
        inverse[a, a] += _RIDGE * inverse[a, a] + _FLAT
        gradient[a] = residuals[free[a]]
    for a in range(size):
        if not inverse[a, a] > 0:  # the kernel is not positive definite
            return
        _eliminate(inverse, a)

    for _ in range(size - 1):
        sums[:] = 0
        for b in range(size):
            for a in range(size):
                sums[0, a] += inverse[b, a] * gradient[b]
                sums[1, a] += inverse[b, a]
        direction, multiplier = sums[0], sums[0].sum() / sums[1].sum()  # so that the sum stays 0
        length, blocked = 1.0, -1
        for a in range(size):
            direction[a] -= multiplier * sums[1, a]
            room = (upper if direction[a] > 0 else lower)[free[a]] - coef[free[a]]
            if abs(room) < length * abs(direction[a]):
                length, blocked = room / direction[a], a
        for a in range(size):
            coef[free[a]] = min(max(coef[free[a]] + length * direction[a], lower[free[a]]), upper[free[a]])
            gradient[a] = (gradient[a] - multiplier) * (1 - length)
        if blocked < 0:
            return
        coef[free[blocked]] = (upper if direction[blocked] > 0 else lower)[free[blocked]]
        _eliminate(inverse, blocked)
        inverse[blocked] = inverse[:, blocked] = 0


@compiled
def _solve(
    kernel: Singles, problem: Any, penalty: float, coef: Floats, fitted: Floats, scratch: Singles
) -> tuple[float, bool]:
    """Improve `coef` in place, keeping `fitted` = coef @ kernel. Returns the intercept, and if it converged."""
    y, floors, ceilings, epsilon, tol = problem
    rows, steps = len(y), 0
    work, active = np.empty((4, rows), np.float32), np.empty(rows, np.uint64)
    moving, lower, upper = np.empty(rows), np.empty(rows), np.empty(rows)
    while True:
        # The largest residual that may rise and the smallest that may fall meet at the optimum.
        top, bottom, free_total, free = -np.inf, np.inf, 0.0, 0
        for row in range(rows):
            residual, value = y[row] - fitted[row], coef[row]
            rises, falls = value < ceilings[row] * penalty, value > floors[row] * penalty
            rising, falling = residual + epsilon * (1 - 2 * (value >= 0)), residual - epsilon * (1 - 2 * (value <= 0))
            top, bottom = max(top, rising if rises else -np.inf), min(bottom, falling if falls else np.inf)
            is_free = rises & falls & (value != 0)
            free_total, free = free_total + rising * is_free, free + is_free
        if top - bottom < tol or steps >= _MOST_STEPS_A_ROW * rows:
            return free_total / free if free else (top + bottom) / 2, top - bottom < tol

        middle = (top + bottom) / 2
        for everyone in (False, True):  # copying out most of the kernel would cost more than it saves
            size = 0
            for row in range(rows):
                # Until the next check, each coefficient keeps to one side of 0, where the objective is smooth.
                residual, value = y[row] - fitted[row], coef[row]
                above = (value > 0) | (value == 0) & (ceilings[row] > 0) & ((floors[row] == 0) | (residual > middle))
                residual += epsilon * (1 - 2 * above)
                active[size], moving[size] = row, value
                lower[size], upper[size] = penalty * (above - 1), penalty * above
                work[0, size] = residual - middle  # to spend no precision on the intercept
                rises, falls = value < upper[size], value > lower[size]
                size += everyone | (rises & (residual >= bottom)) | (falls & (residual <= top))
            if size <= _WORTH_SHRINKING * rows:
                break
        part = kernel
        if size < rows:
            part = scratch
            for a in range(size):
                for b in range(size):
                    part[a, b] = kernel[active[a], active[b]]
        budget = _STEPS_BETWEEN_CHECKS + 2 * size
        taken = _descend(part, work, moving[:size], lower, upper, 0.9 * tol, budget)
        if taken == budget:
            _leap(part, work[0], moving[:size], lower, upper, 10.0 * budget * size)
        steps += 1 + taken
        for a in range(size):
            moved = active[a]
            change, coef[moved] = moving[a] - coef[moved], moving[a]
            for column in range(len(fitted) if change else 0):
                fitted[column] += change * kernel[moved, column]


@compiled
def _widen(y: Floats, epsilon: float, coef: Floats, fitted: Floats, before: float, after: float) -> None:
    """Start a larger C from the best multiple of the last solution that its box allows."""
    gain = curvature = 0.0
    for row in range(len(y)):
        gain, curvature = gain + coef[row] * y[row] - epsilon * abs(coef[row]), curvature + coef[row] * fitted[row]
    if 0 < gain < curvature * after / before:
        before, after = curvature, gain
    for row in range(len(y)):
        coef[row] = coef[row] / before * after  # in this order, a bound stays exactly a bound
    for column in range(len(fitted)):
        fitted[column] *= after / before


@compiled
def _walk(kernel: Singles, problem: Any, penalties: Floats, path: Any) -> None:
    rows, columns = kernel.shape
    coef, fitted, scratch = np.zeros(rows), np.zeros(columns), np.empty((rows, rows), np.float32)
    for place in range(len(penalties)):
        if place:
            _widen(problem.y, problem.epsilon, coef, fitted, penalties[place - 1], penalties[place])
        path.intercepts[place], path.converged[place] = _solve(kernel, problem, penalties[place], coef, fitted, scratch)
        for row in range(rows):
            path.coefs[place, row] = coef[row]
        for column in range(rows, columns):
            path.decisions[place, column - rows] = fitted[column] + path.intercepts[place]


class Path(NamedTuple):
    """A row for each C."""

    coefs: Floats
    intercepts: Floats
    decisions: Floats
    """On the held-out rows."""
    converged: NDArray[np.bool_]


class _Problem(NamedTuple):
    y: Floats
    floors: Floats
    ceilings: Floats
    """Each coefficient's bounds, in units of C."""
    epsilon: float
    tol: float


def _path(kernel: ArrayLike, problem: _Problem, penalties: Sequence[float]) -> Path:
    singles, fits, y = np.ascontiguousarray(kernel, np.float32), len(penalties), problem.y
    rows, columns = singles.shape
    decisions = np.full((fits, columns - rows), y[0])
    path = Path(np.zeros((fits, rows)), np.full(fits, y[0]), decisions, np.ones(fits, np.bool_))
    if y.min() < y.max():
        _walk(singles, problem, np.array(penalties, np.float64), path)
    return path


def classify_path(kernel: ArrayLike, y: Floats, penalties: Sequence[float], tol: float) -> Path:
    """Fit labels of +1 and -1 for each C in `penalties`, which must rise.

    `kernel` is training rows x (training rows, then any held-out rows). With one class, the decision
    is that class's label.
    """
    return _path(kernel, _Problem(y, np.minimum(y, 0), np.maximum(y, 0), 0.0, float(tol)), penalties)


def regress_path(kernel: ArrayLike, y: Floats, penalties: Sequence[float], epsilon: float, tol: float) -> Path:
    """The same for epsilon-regression."""
    return _path(kernel, _Problem(y, np.full(len(y), -1.0), np.ones(len(y)), float(epsilon), float(tol)), penalties)
