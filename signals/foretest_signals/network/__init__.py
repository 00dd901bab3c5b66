"""Sparse logistic regression whose coefficients are smoothed over a network of words."""

from foretest_signals.network.estimator import NetworkLogistic

__all__ = ["NetworkLogistic"]
