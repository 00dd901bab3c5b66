"""Minimises  mean logistic loss + sum of MCP(b) + b'Qb / 2  along a path of lambda1, with a free intercept.

Sweeps over the coordinates find which are not 0, and Newton steps on those then converge fast. Neither ever
raises the objective. An infinite `gamma` makes MCP the Lasso.
"""

from collections.abc import Sequence

import numpy as np
from numba import njit
from scipy.linalg.lapack import dposv
from scipy.special import expit

from foretest import Floats

_MOST_ROUNDS = 300
_SATURATED = 0.01  # of the loss without any word: the classes are apart, and MCP would grow without end


@njit(cache=True, error_model="numpy", fastmath={"contract", "reassoc"})
def _sweep(columns: Floats, y: Floats, q: Floats, coef: Floats, fitted: Floats, penalty: float, gamma: float) -> None:
    """Move each coordinate to the minimum of the loss's upper bound, whose curvature is 1/4, plus its penalty."""
    errors = 1 / (1 + np.exp(-fitted)) - y
    for j in range(len(coef) - 1):
        slope, curvature = 0.0, 0.25 + q[j, j]
        for row in range(len(y)):
            slope += columns[j, row] * errors[row] / len(y)
        for other in range(len(coef)):
            slope += q[j, other] * coef[other]
        free = coef[j] - slope / curvature
        if curvature <= 1 / gamma:  # not convex: the minimum is at 0 or where MCP is flat
            best = free if curvature * free**2 > gamma * penalty**2 else 0.0
        elif abs(free) > gamma * penalty:
            best = free
        else:
            best = np.sign(free) * max(curvature * abs(free) - penalty, 0.0) / (curvature - 1 / gamma)
        if best != coef[j]:
            for row in range(len(y)):
                fitted[row] += (best - coef[j]) * columns[j, row]
                errors[row] = 1 / (1 + np.exp(-fitted[row])) - y[row]
            coef[j] = best


class _Problem:
    """The intercept is the last coefficient."""

    def __init__(self, x: Floats, y: Floats, q: Floats, gamma: float) -> None:
        self.columns = np.vstack([x.T, np.ones(len(y))])
        self.y, self.q, self.gamma = y, np.pad(q, (0, 1)), gamma

    def loss(self, fitted: Floats) -> float:
        return float((np.logaddexp(0, fitted) - self.y * fitted).sum()) / len(fitted)

    def _newton(self, coef: Floats, fitted: Floats, slopes: Floats, active: np.ndarray, penalty: float) -> None:
        columns, q, start = self.columns[active], self.q[np.ix_(active, active)], coef[active]
        chances, bends = expit(fitted), np.abs(start) < self.gamma * penalty
        bends[-1] = False
        hessian = (columns * (chances * (1 - chances) / len(fitted))) @ columns.T + q
        _, step, failed = dposv(hessian - np.diag(bends / self.gamma), slopes[active])
        if failed:  # without MCP's own bend, the step still goes downhill
            _, step, failed = dposv(hessian + 1e-8 * np.eye(len(active)), slopes[active])

        def objective(values: Floats) -> float:
            sizes = np.minimum(np.abs(values[:-1]), self.gamma * penalty)
            shrinkage = (penalty * sizes - sizes**2 / (2 * self.gamma)).sum()
            return float(self.loss(values @ columns) + shrinkage + values @ q @ values / 2)

        before = objective(start)
        for halvings in range(0 if failed else 30):
            tried = start - step / 2**halvings
            tried[bends & (tried * start < 0)] = 0
            if objective(tried) <= before:
                coef[active] = tried
                return

    def solve(self, coef: Floats, penalty: float, tol: float, floor: float) -> bool:
        """Improve `coef` in place. Returns False if the loss falls to `floor` first."""
        for _ in range(_MOST_ROUNDS):
            fitted = coef @ self.columns
            _sweep(self.columns, self.y, self.q, coef, fitted, penalty, self.gamma)
            if self.loss(fitted) < floor:
                return False
            pull = np.maximum(penalty - np.abs(coef) / self.gamma, 0)
            pull[-1], is_active = 0, np.append(coef[:-1] != 0, True)
            slopes = self.columns @ (expit(fitted) - self.y) / len(fitted) + self.q @ coef + pull * np.sign(coef)
            if (np.abs(slopes) - pull * ~is_active).max() < tol:
                break
            self._newton(coef, fitted, slopes, np.flatnonzero(is_active), penalty)
        return True


def logistic_path(
    x: Floats, y: Floats, q: Floats, penalties: Sequence[float], gamma: float, tol: float = 1e-6
) -> tuple[Floats, int]:
    """Coefficients and then the intercept for each falling penalty, on standardised `x` and both labels, 0 and 1.

    Also how many were solved before the classes came apart. The rest repeat the fit that parted them.
    """
    problem, coef = _Problem(x, y, q, gamma), np.append(np.zeros(x.shape[1]), np.log(y.mean() / (1 - y.mean())))
    floor, path = _SATURATED * problem.loss(coef @ problem.columns), np.empty((len(penalties), len(coef)))
    for place, penalty in enumerate(penalties):
        solved = problem.solve(coef, penalty, tol, floor)
        path[place:] = coef
        if not solved:
            return path, place
    return path, len(penalties)
