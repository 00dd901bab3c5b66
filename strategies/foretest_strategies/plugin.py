"""Registers the built-in strategies, as any plugin would."""

import foretest
from foretest_strategies import Basket, BuyAndHold, IndexHold, Momentum, Random, SingleStock, TopK, WorstN


@foretest.hookimpl
def foretest_strategies() -> dict[str, type[foretest.PanelStrategy]]:
    return {
        "single_stock": SingleStock,
        "basket": Basket,
        "worst_n": WorstN,
        "top_k": TopK,
        "momentum": Momentum,
        "buy_and_hold": BuyAndHold,
        "random": Random,
        "index_hold": IndexHold,
    }
