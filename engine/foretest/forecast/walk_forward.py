"""Fitting every signal on the past and scoring the days that follow."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from foretest.data.market import Market
from foretest.errors import InputError, blame
from foretest.forecast.external import align_scores
from foretest.forecast.history import History
from foretest.forecast.outcome import Outcome
from foretest.forecast.scores import Scores
from foretest.forecast.signal import ExternalSignal, Signal
from foretest.forecast.split import Split
from foretest.forecast.task import Prediction, Task
from foretest.progress import track
from foretest.seeds import derive_seed
from foretest.workers import run_jobs


@dataclass(frozen=True)
class SignalPlan:
    """A [signals.NAME] table, checked."""

    name: str
    use: str
    cls: type[Signal] | type[ExternalSignal]
    parameters: Mapping[str, Any]
    outcome: Outcome


@dataclass(frozen=True)
class _Slot:
    """Where a task's result belongs."""

    plan: SignalPlan
    stock: int
    cut: int
    days: np.ndarray


def _slots(plans: Sequence[SignalPlan], market: Market, split: Split) -> list[_Slot]:
    """Stock by stock, so that the first few tasks are a fair sample of them all."""
    period_ends = {plan.name: plan.outcome.period_ends(market.dates) for plan in plans}
    slots = []
    for stock in range(len(market.symbols)):
        for plan in plans:
            scorable = market.has_bar[:, stock] & period_ends[plan.name]
            for cut, days in split.folds(plan.outcome.lag):
                if len(scored := days.start + np.flatnonzero(scorable[days.start : days.stop])):
                    slots.append(_Slot(plan, stock, cut, scored))
    return slots


def _tasks(slots: Sequence[_Slot], market: Market, seed: int) -> Iterator[Task]:
    loaded = -1
    for slot in slots:
        if slot.stock != loaded:
            loaded, bars = slot.stock, market.adjusted_bars(slot.stock)
        symbol, dates, cut = market.symbols[slot.stock], market.dates[slot.days], market.dates[slot.cut]
        own_seed = derive_seed(seed, slot.plan.name, symbol, cut.date())
        history = History(symbol, bars.loc[: dates[-1]], market.dates, own_seed)
        assert issubclass(slot.plan.cls, Signal)
        yield Task(slot.plan.name, slot.plan.cls, slot.plan.parameters, history, cut, dates)


def _record(scores: Scores, slot: _Slot, prediction: Prediction, market: Market, split: Split) -> None:
    cells = slot.days - split.last_training_day, slot.stock
    scores.values[cells] = prediction.scores
    if prediction.forecasts is not None:
        if scores.forecasts is None:
            scores.forecasts = np.full_like(scores.values, np.nan)
        scores.forecasts[cells] = prediction.forecasts
    fit = market.symbols[slot.stock], market.dates[slot.cut]
    scores.diagnostics += [(*fit, name, value) for name, value in prediction.diagnostics.items()]


def _explain_gaps(scores: Scores, sat_out: Mapping[str, str]) -> None:
    example = next((f"{symbol}: {reason}" for symbol, reason in sat_out.items()), None)
    if np.isnan(scores.values).all():
        cause = example or "every score is NaN, as when its look-back is longer than the data"
        raise InputError(
            f"Too little history for signal '{scores.name}', which scored no stock ({cause}). "
            "Give it more data, or move the split later."
        )
    if example:
        scores.notes.append(
            f"{scores.name}: could not be fitted on {len(sat_out)} of the stocks in at least one period, "
            f"and held none of them then ({example})."
        )


def score_signals(
    plans: Sequence[SignalPlan], market: Market, split: Split, seed: int, workers: int | None
) -> tuple[list[Scores], dict[str, str]]:
    """Each plan's scores, and a hash of each table of scores that was read."""
    scores = {plan.name: Scores.blank(plan.name, plan.outcome, market, split) for plan in plans}
    hashes = {}
    for plan in plans:  # files first: a bad one should not wait for the models
        if issubclass(plan.cls, ExternalSignal):
            with blame(f"signals.{plan.name}"):
                table = plan.cls(**plan.parameters).load()
                align_scores(table, scores[plan.name], market)
            hashes[f"signals.{plan.name}"] = table.sha256

    models = [plan for plan in plans if issubclass(plan.cls, Signal)]
    slots = _slots(models, market, split)
    sat_out: dict[str, dict[str, str]] = {plan.name: {} for plan in models}
    predictions = run_jobs(Task.run, _tasks(slots, market, seed), len(slots), workers)
    for slot, prediction in zip(slots, track(predictions, "Fitting", len(slots)), strict=True):
        if prediction.scores is None:
            sat_out[slot.plan.name].setdefault(market.symbols[slot.stock], prediction.reason)
        else:
            _record(scores[slot.plan.name], slot, prediction, market, split)
    for name, reasons in sat_out.items():
        _explain_gaps(scores[name], reasons)
    return list(scores.values()), hashes
