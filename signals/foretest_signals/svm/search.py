"""The grid search under every support vector classifier."""

import functools
import operator
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from foretest import Floats
from foretest_signals.svm.kernels import Geometry, Kernel, Matrix
from foretest_signals.svm.solver import classify_path
from foretest_signals.svm.views import EncodedFold, Fold, FoldedView


class Grid(NamedTuple):
    """Each axis rises from the simplest model."""

    penalties: tuple[float, ...]
    sizes: tuple[int, ...]
    kernels: tuple[Kernel, ...]
    tol: float


class Choice(NamedTuple):
    penalty: float
    size: int
    kernel: Kernel
    accuracy: float
    accuracies: Floats
    """The mean over the folds for each C, vocabulary size and kernel."""


def joined_geometries(parts: Sequence[EncodedFold], sizes: Sequence[int]) -> Iterator[Geometry]:
    for geometries in zip(*(part.geometries(sizes) for part in parts), strict=True):
        yield functools.reduce(operator.add, geometries)


def held_out_accuracy(kernel: Matrix, y: Floats, fold: Fold, grid: Grid) -> Floats:
    """For each C."""
    decisions = classify_path(kernel, y[fold[0]], grid.penalties, grid.tol).decisions
    accuracy: Floats = ((decisions > 0) == (y[fold[1]] > 0)).mean(axis=1)
    return accuracy


def first_best(accuracies: Floats) -> tuple[int, ...]:
    # Rounded, so that the order of a sum does not break a tie.
    return tuple(map(int, np.unravel_index(accuracies.round(12).argmax(), accuracies.shape)))


def search(views: Sequence[FoldedView], grid: Grid) -> Choice:
    """The best kernel on these views side by side. Ties go to the smaller C, then to fewer words."""
    y, folds = views[0].y, views[0].folds
    sizes = grid.sizes if any(view.kind == "words" for view in views) else grid.sizes[:1]
    accuracies = np.zeros((len(grid.penalties), len(sizes), len(grid.kernels)))
    for number, fold in enumerate(folds):
        for size, geometry in enumerate(joined_geometries([view.encoded[number] for view in views], sizes)):
            for place, kernel in enumerate(grid.kernels):
                accuracies[:, size, place] += held_out_accuracy(kernel(geometry), y, fold, grid) / len(folds)
    penalty, size, place = best = first_best(accuracies)
    return Choice(grid.penalties[penalty], sizes[size], grid.kernels[place], float(accuracies[best]), accuracies)
