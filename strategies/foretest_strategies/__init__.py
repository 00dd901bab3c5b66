"""Foretest's built-in backtrader strategies."""

from foretest_strategies.baselines import BuyAndHold, IndexHold, Momentum, Random
from foretest_strategies.basket import Basket, SingleStock
from foretest_strategies.top_k import TopK
from foretest_strategies.worst_n import WorstN

__all__ = ["Basket", "BuyAndHold", "IndexHold", "Momentum", "Random", "SingleStock", "TopK", "WorstN"]
