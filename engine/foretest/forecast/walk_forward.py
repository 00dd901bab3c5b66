"""Fitting every signal on the past and scoring the days that follow."""

import itertools
import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cache, partial
from typing import Any

import numpy as np

from foretest.data.market import Market
from foretest.data.tables import Table
from foretest.errors import InputError, blame, some
from foretest.forecast.external import align_scores
from foretest.forecast.outcome import Outcome
from foretest.forecast.past import Past
from foretest.forecast.scores import Scores
from foretest.forecast.signal import ExternalSignal, NewsUse, Signal
from foretest.forecast.split import Split
from foretest.forecast.task import Prediction, Task, run_tasks
from foretest.progress import track
from foretest.seeds import derive_seed
from foretest.sweeps import Point
from foretest.text.corpus import Corpus
from foretest.workers import Workers

_FEWEST_JOBS = 8  # so that a study of one stock still keeps several cores busy


@dataclass(frozen=True)
class SignalPlan:
    """A [signals.NAME] table, or one point of its sweep, checked."""

    point: Point
    use: str
    cls: type[Signal] | type[ExternalSignal]
    parameters: Mapping[str, Any]
    outcome: Outcome
    uses_news: NewsUse

    @property
    def name(self) -> str:
        return self.point.name


@dataclass(frozen=True)
class _Slot:
    """Where a task's result belongs."""

    plan: SignalPlan
    stock: int
    cut: int
    days: np.ndarray


def _jobs(plans: Sequence[SignalPlan], market: Market, split: Split) -> list[list[_Slot]]:
    """The signals of one stock and refit form a job. Any few jobs are thus a fair sample of them all."""
    period_ends = {plan.name: plan.outcome.period_ends(market.dates) for plan in plans}
    fits: dict[tuple[int, int], list[_Slot]] = {}
    for stock, plan in itertools.product(range(len(market.symbols)), plans):
        scorable = market.scorable[:, stock] & period_ends[plan.name]
        for cut, days in split.folds(plan.outcome.lag):
            if len(scored := days.start + np.flatnonzero(scorable[days.start : days.stop])):
                fits.setdefault((stock, cut), []).append(_Slot(plan, stock, cut, scored))
    size = max(math.ceil(len(plans) * len(fits) / _FEWEST_JOBS), 1)
    return [slots[first : first + size] for _, slots in sorted(fits.items()) for first in range(0, len(slots), size)]


def _task(slot: _Slot, market: Market, seed: int) -> Task:
    plan, cut = slot.plan, market.dates[slot.cut]
    own_seed = derive_seed(seed, plan.point.table, market.symbols[slot.stock], cut.date())
    assert issubclass(plan.cls, Signal)
    return Task(plan.name, plan.cls, plan.parameters, own_seed, cut, market.dates[slot.days])


def _load(
    jobs: Sequence[Sequence[_Slot]], market: Market, corpus: Corpus | None, seed: int
) -> Iterator[tuple[Past, list[Task]]]:
    for stock, own_jobs in itertools.groupby(jobs, lambda slots: slots[0].stock):
        bars = market.adjusted_bars(stock)
        load_news = cache(partial(corpus.news_of, stock, market.dates)) if corpus else None
        for slots in own_jobs:
            uses = {slot.plan.uses_news for slot in slots} - {False}
            news = load_news(with_text=uses != {"words"}) if load_news and uses else None
            yield Past(market.symbols[stock], bars, market.dates, news), [_task(slot, market, seed) for slot in slots]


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
            f"could not be fitted on {len(sat_out)} of the stocks in at least one period, "
            f"and held none of them then ({example})."
        )


def _count_notes(scores: Scores, noted: Mapping[str, Mapping[str, None]]) -> None:
    for note, symbols in noted.items():
        scores.notes.append(f"{note} ({some(list(symbols))}).")


def read_score_files(plans: Sequence[SignalPlan]) -> dict[str, Table]:
    tables = {}
    for plan in plans:
        if issubclass(plan.cls, ExternalSignal):
            with blame(f"signals.{plan.name}"):
                tables[plan.name] = plan.cls(**plan.parameters).load()
    return tables


@dataclass(frozen=True, eq=False)
class Forecaster:
    market: Market
    corpus: Corpus | None
    score_files: Mapping[str, Table]
    seed: int
    workers: Workers

    def score(self, plans: Sequence[SignalPlan], split: Split) -> list[Scores]:
        market = self.market
        scores = {plan.name: Scores.blank(plan.name, plan.outcome, market, split) for plan in plans}
        for name, table in self.score_files.items():  # first: a bad file should not wait for the models
            with blame(f"signals.{name}"):
                align_scores(table, scores[name], market)

        models = [plan for plan in plans if issubclass(plan.cls, Signal)]
        jobs = _jobs(models, market, split)
        sat_out: dict[str, dict[str, str]] = {plan.name: {} for plan in models}
        noted: dict[str, dict[str, dict[str, None]]] = {plan.name: {} for plan in models}
        done = self.workers.run(run_tasks, _load(jobs, market, self.corpus, self.seed), len(jobs))
        for slots, predictions in zip(jobs, track(done, "Fitting", len(jobs)), strict=True):
            for slot, prediction in zip(slots, predictions, strict=True):
                name, symbol = slot.plan.name, market.symbols[slot.stock]
                if prediction.scores is None:
                    sat_out[name].setdefault(symbol, prediction.reason)
                else:
                    _record(scores[name], slot, prediction, market, split)
                for note in prediction.notes:
                    noted[name].setdefault(note, {})[symbol] = None
        for name, reasons in sat_out.items():
            _explain_gaps(scores[name], reasons)
            _count_notes(scores[name], noted[name])
        return list(scores.values())
