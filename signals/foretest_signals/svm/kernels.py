"""Kernels, computed from inner products that all of them share."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from foretest_signals.choices import KERNELS

Matrix = NDArray[np.floating[Any]]

_STEEPEST = 50  # single precision is slow on numbers so near 0 that they lose digits


@dataclass(eq=False)
class Geometry:
    """The inner products of some rows with others, and the squared lengths of both."""

    gram: Matrix
    row_squares: Matrix
    column_squares: Matrix

    @classmethod
    def between(cls, rows: Matrix, columns: Matrix) -> "Geometry":
        return cls(rows @ columns.T, np.square(rows).sum(axis=1), np.square(columns).sum(axis=1))

    def __add__(self, other: "Geometry") -> "Geometry":
        """That of both sets of features side by side."""
        return Geometry(
            self.gram + other.gram, self.row_squares + other.row_squares, self.column_squares + other.column_squares
        )

    @cached_property
    def squared_distances(self) -> Matrix:
        distances = self.gram * -2
        distances += self.row_squares[:, np.newaxis]
        distances += self.column_squares
        return np.maximum(distances, 0, out=distances)

    @cached_property
    def widest(self) -> float:
        return float(self.squared_distances.max(initial=0))


class Kernel(NamedTuple):
    name: str
    gamma: float | None = None

    def __call__(self, geometry: Geometry) -> Matrix:
        """The polynomial and sigmoid kernels have scikit-learn's defaults: degree 3, and no constant."""
        if self.gamma is None:
            return geometry.gram
        if self.name == "rbf":
            values = geometry.squared_distances * -self.gamma
            if self.gamma * geometry.widest > _STEEPEST:
                np.maximum(values, -_STEEPEST, out=values)
            return np.asarray(np.exp(values, out=values))
        values = geometry.gram * self.gamma
        return np.asarray(values * values * values if self.name == "poly" else np.tanh(values, out=values))


def kernel_grid(names: Sequence[str], gammas: Sequence[float]) -> tuple[Kernel, ...]:
    if not names or set(names) - set(KERNELS):
        raise ValueError(f"kernels must be one or more of {KERNELS}, not {names!r}.")
    return tuple(
        Kernel(name, gamma) for name in names for gamma in ([None] if name == "linear" else sorted(map(float, gammas)))
    )
