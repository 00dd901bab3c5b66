"""The grid search under every support vector machine."""

import functools
import operator
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from foretest import Floats
from foretest_signals.refining import around, refine
from foretest_signals.splitters import Fold
from foretest_signals.svm.kernels import Geometry, Kernel, Matrix
from foretest_signals.svm.solver import Path, classify_path, regress_path
from foretest_signals.svm.views import EncodedFold, FoldedView


class Grid(NamedTuple):
    """Each axis rises from the simplest model."""

    penalties: tuple[float, ...]
    sizes: tuple[int, ...]
    kernels: tuple[Kernel, ...]
    tol: float
    rounds: int
    """Of refining."""
    epsilon: float | None = None
    """For a regression, as a share of the training targets' range."""
    scoring: str = "accuracy"

    def path(self, kernel: Matrix, y: Floats) -> Path:
        if self.epsilon is None:
            return classify_path(kernel, y, self.penalties, self.tol)
        low, span = y.min(), np.ptp(y) or 1.0
        path = regress_path(kernel, (y - low) / span, self.penalties, self.epsilon, self.tol)
        return Path(path.coefs * span, path.intercepts * span + low, path.decisions * span + low, path.converged)

    def held_out_scores(self, kernel: Matrix, y: Floats, fold: Fold) -> Floats:
        """For each C. Higher is better, so errors are negative."""
        decisions, truth = self.path(kernel, y[fold[0]]).decisions, y[fold[1]]
        if self.scoring == "accuracy":
            scores = ((decisions > 0) == (truth > 0)).mean(axis=1)
        elif self.scoring == "mae":
            scores = -np.abs(decisions - truth).mean(axis=1)
        else:
            squared = np.square(decisions - truth).mean(axis=1)
            scores = -np.sqrt(squared) if self.scoring == "rmse" else (truth.var() - squared) / (truth.var() or np.inf)
        return np.asarray(scores)


class Choice(NamedTuple):
    penalty: float
    size: int
    kernel: Kernel
    score: float
    scores: Floats
    """The last round's mean over the folds for each C, vocabulary size and kernel."""
    rounds: int = 0


def joined_geometries(parts: Sequence[EncodedFold], sizes: Sequence[int]) -> Iterator[Geometry]:
    for geometries in zip(*(part.geometries(sizes) for part in parts), strict=True):
        yield functools.reduce(operator.add, geometries)


def first_best(scores: Floats) -> tuple[int, ...]:
    # Rounded, so that the order of a sum does not break a tie.
    return tuple(map(int, np.unravel_index(scores.round(12).argmax(), scores.shape)))


def _one_round(views: Sequence[FoldedView], grid: Grid) -> Choice:
    y, folds = views[0].y, views[0].folds
    sizes = grid.sizes if any(view.kind == "words" for view in views) else grid.sizes[:1]
    scores = np.zeros((len(grid.penalties), len(sizes), len(grid.kernels)))
    for number, fold in enumerate(folds):
        for size, geometry in enumerate(joined_geometries([view.encoded[number] for view in views], sizes)):
            for place, kernel in enumerate(grid.kernels):
                scores[:, size, place] += grid.held_out_scores(kernel(geometry), y, fold) / len(folds)
    penalty, size, place = best = first_best(scores)
    return Choice(grid.penalties[penalty], sizes[size], grid.kernels[place], float(scores[best]), scores)


def search(views: Sequence[FoldedView], grid: Grid) -> Choice:
    """The best kernel on these views side by side. Ties go to the smaller C, then to fewer words."""

    def near(best: Choice) -> Choice:
        name, gamma = best.kernel
        kernels = (best.kernel,) if gamma is None else tuple(Kernel(name, each) for each in around(gamma))
        found = _one_round(views, grid._replace(penalties=around(best.penalty), sizes=(best.size,), kernels=kernels))
        # A gain that is within the solver's tolerance would keep it wandering.
        return best if 0 < found.score - best.score < grid.tol * abs(best.score) or found.score < best.score else found

    best, rounds = refine(_one_round(views, grid), near, lambda choice: choice[:3], grid.rounds)
    return best._replace(rounds=rounds)
