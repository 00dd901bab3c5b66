"""A set of market rules, and the two that a config can name."""

from dataclasses import dataclass
from typing import Literal

from foretest.config import MarketConfig


@dataclass(frozen=True)
class Rules:
    """The defaults are the A-share market's. Under any rules, a suspended stock cannot trade."""

    fill: Literal["next_open", "close"] = "next_open"
    lots: Literal["board", "share", "fraction"] = "board"
    price_limits: bool = True
    levies: bool = True
    """Stamp duty and the transfer fee. With them, an order's fees are rounded to the fen."""
    commission: float = 0.0003
    min_commission: float = 5.0

    @classmethod
    def frictionless(cls, fill: Literal["next_open", "close"] = "next_open") -> "Rules":
        return cls(fill, "fraction", price_limits=False, levies=False, commission=0.0, min_commission=0.0)

    @classmethod
    def from_config(cls, config: MarketConfig) -> "Rules":
        if config.rules == "frictionless":
            return cls.frictionless(config.fill)
        return cls(config.fill, commission=config.commission, min_commission=config.min_commission)


CHINA = Rules()
