"""What the signals that tune themselves have in common."""

from dataclasses import dataclass
from typing import Annotated, Any, ClassVar

from pydantic import Field, NonNegativeInt

import foretest
from foretest_signals.choices import SplitterName
from foretest_signals.market_view import FEWEST_ROWS, require_rows

_GROUPED = ("atcv", "scv", "gscv")


@dataclass(kw_only=True, eq=False)
class TunedSignal(foretest.Signal):
    splitter: SplitterName = "forward"
    folds: Annotated[int, Field(ge=2)] | None = None
    """By default `usual_folds`, or 40 groups."""
    gap: Annotated[float, Field(ge=0, lt=0.5)] = 0.1
    refine: NonNegativeInt = 0
    """The most rounds of the refining search."""

    usual_folds: ClassVar[int] = 5

    def cross_validation(self, rows: int, seed: int) -> Any:
        """The splitter for this many training rows, if they are enough."""
        from foretest_signals.splitters import make_splitter

        folds = self.folds or (40 if self.splitter in _GROUPED else self.usual_folds)
        require_rows(rows, max(FEWEST_ROWS, folds + 1))
        overlap = self.outcome.horizon + max(self.outcome.lag, 1) - 2
        splitter = make_splitter(self.splitter, folds, gap=self.gap, seed=seed, overlap=overlap)
        if not splitter.get_n_splits():
            raise foretest.InputError(
                f"{self.splitter} makes no folds of {folds} groups. Raise `folds` or lower `gap`."
            )
        return splitter
