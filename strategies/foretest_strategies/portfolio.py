"""What the strategies with one shared account have in common."""

from typing import Any

from pydantic import NonNegativeFloat

import foretest


class Portfolio(foretest.PanelStrategy):
    """One account, whose buys never take its cash under `cash_floor`."""

    params: Any = {"cash_floor": 0.0}
    param_types = {"cash_floor": NonNegativeFloat}

    @classmethod
    def check(cls, p: Any, signals: list[str], cash: float) -> None:
        if p.cash_floor >= cash:
            raise foretest.InputError(
                f"cash_floor ({p.cash_floor:,.0f}) leaves nothing of market.cash ({cash:,.0f}) to invest. "
                "Set a lower cash_floor."
            )

    @classmethod
    def accounts(cls, p: Any, signals: list[str], trial: foretest.Trial) -> foretest.Accounts:
        return foretest.Accounts(cash_floor=p.cash_floor)
