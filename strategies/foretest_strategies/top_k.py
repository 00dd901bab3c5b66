"""Holding the best-scored stocks."""

import numpy as np
from pydantic import PositiveInt

from foretest_strategies.portfolio import Portfolio


class TopK(Portfolio):
    """Equal weights in the k highest scores."""

    params = {"k": 10}
    param_types = {"k": PositiveInt}

    def next(self) -> None:
        scores = self.scores
        best = np.flatnonzero(~np.isnan(scores))
        if len(best) > self.p.k:
            cutoff = np.partition(scores[best], -self.p.k)[-self.p.k]
            above = np.flatnonzero(scores > cutoff)
            tied = np.flatnonzero(scores == cutoff)  # in order of symbol
            best = np.concatenate([above, tied[: self.p.k - len(above)]])
        weights = np.zeros(len(scores))
        # A place that no score fills stays in cash, rather than doubling a bet on the rest.
        weights[best] = 1 / max(min(self.p.k, int(np.count_nonzero(self.members))), 1)
        self.set_weights(weights)
