"""Kernel weights by centred alignment (Cortes, Mohri and Rostamizadeh, 2012)."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy.optimize import nnls

from foretest import Floats
from foretest_signals.svm.kernels import Matrix

_FLAT = 1e-6  # of a kernel's size; single precision leaves about this much variance in a constant one


def common_scale(kernel: Matrix) -> float:
    """The factor that gives the training rows unit variance in the kernel's space; 0 if they have none."""
    training = kernel[:, : len(kernel)]
    size = float(np.diagonal(training).mean(dtype=np.float64))
    variance = size - float(training.mean(dtype=np.float64))
    return 1 / variance if variance > _FLAT * abs(size) else 0.0


class Moments(NamedTuple):
    """Inner products of centred kernels with each other, and with the products of the labels."""

    between: Floats
    with_labels: Floats


def moments(kernels: Sequence[Matrix], row_labels: Floats, column_labels: Floats) -> Moments:
    blocks = np.array(kernels, np.float64)
    blocks -= blocks.mean(axis=1, keepdims=True)
    blocks -= blocks.mean(axis=2, keepdims=True)
    flat = blocks.reshape(len(blocks), -1)
    return Moments(flat @ flat.T, blocks @ column_labels @ row_labels)


def aligned_weights(evidence: Sequence[Moments], usable: Floats) -> Floats:
    """The mix, 0 or more and summing to 1, nearest to the labels' own kernel. Equal weights if none is near."""
    weights = np.zeros(len(usable))
    if evidence:
        between, with_labels = (np.sum(parts, axis=0) for parts in zip(*evidence, strict=True))
        values, vectors = np.linalg.eigh(between)
        if (kept := values > 1e-12 * values.max()).any():
            root = np.sqrt(values[kept])
            weights = nnls(root[:, np.newaxis] * vectors.T[kept], vectors.T[kept] @ with_labels / root)[0] * usable
    weights = next(each for each in (weights, usable, np.ones(len(usable))) if each.any())
    normalised: Floats = weights / weights.sum()
    return normalised
