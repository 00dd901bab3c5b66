"""Fitting every signal on the past and scoring the days that follow."""

import itertools
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cache, partial

import numpy as np

from foretest.data.market import Market
from foretest.data.tables import Table
from foretest.errors import InputError, blame, some
from foretest.forecast.external import align_scores
from foretest.forecast.past import PanelPast, StockPast
from foretest.forecast.schedule import Schedule, SignalPlan, Slot
from foretest.forecast.scores import Scores
from foretest.forecast.signal import ExternalSignal, PanelSignal, Signal
from foretest.forecast.split import Split
from foretest.forecast.task import Prediction, Task, run_tasks
from foretest.progress import track
from foretest.text.corpus import Corpus
from foretest.workers import Workers


class _Tally:
    """Gathers one signal's predictions into its scores."""

    def __init__(self, scores: Scores, market: Market) -> None:
        self._scores, self._market = scores, market
        self._sat_out: dict[str, str] = {}
        self._noted: dict[str, dict[str, None]] = {}

    def add(self, slot: Slot, prediction: Prediction) -> None:
        scores, market = self._scores, self._market
        symbol = "all stocks" if slot.stock is None else market.symbols[slot.stock]
        if prediction.scores is None:
            self._sat_out.setdefault(symbol, prediction.reason)
            return
        stocks = slice(None) if slot.stock is None else slice(slot.stock, slot.stock + 1)
        rows, counts = slot.days - (len(market.dates) - len(scores.dates)), market.scorable[slot.days, stocks]
        scores.values[rows, stocks] = np.where(counts, prediction.scores, np.nan)
        if prediction.forecasts is not None:
            if scores.forecasts is None:
                scores.forecasts = np.full_like(scores.values, np.nan)
            scores.forecasts[rows, stocks] = np.where(counts, prediction.forecasts, np.nan)
        fit = "" if slot.stock is None else symbol, market.dates[slot.last_training_day]
        scores.diagnostics += [(*fit, name, value) for name, value in prediction.diagnostics.items()]
        for note in prediction.notes:
            self._noted.setdefault(note, {})[symbol] = None

    def finish(self) -> None:
        scores = self._scores
        example = next((f"{symbol}: {reason}" for symbol, reason in self._sat_out.items()), None)
        if np.isnan(scores.values).all():
            cause = example or "every score is NaN, as when its look-back is longer than the data"
            raise InputError(
                f"Too little history for signal '{scores.name}', which scored no stock ({cause}). "
                "Give it more data, or move the split later."
            )
        if example:
            scores.notes.append(
                f"could not be fitted on {len(self._sat_out)} of the stocks in at least one period, "
                f"and held none of them then ({example})."
            )
        scores.notes += [f"{note} ({some(list(symbols))})." for note, symbols in self._noted.items()]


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

    def _load(self, jobs: Sequence[Sequence[Slot]], schedule: Schedule) -> Iterator[tuple[StockPast, list[Task]]]:
        market = self.market
        for stock, own_jobs in itertools.groupby(jobs, lambda slots: slots[0].stock or 0):
            bars = market.adjusted_bars(stock)
            load_news = cache(partial(self.corpus.news_of, stock, market.dates)) if self.corpus else None
            for slots in own_jobs:
                uses = {slot.plan.uses_news for slot in slots} - {False}
                news = load_news(with_text=uses != {"words"}) if load_news and uses else None
                yield StockPast(market.symbols[stock], bars, market.dates, news), list(map(schedule.task, slots))

    def _predictions(self, plans: Sequence[SignalPlan], schedule: Schedule) -> Iterator[tuple[Slot, Prediction]]:
        jobs = schedule.stock_jobs([plan for plan in plans if issubclass(plan.cls, Signal)])
        done = self.workers.run(run_tasks, self._load(jobs, schedule), len(jobs))
        for slots, predictions in zip(jobs, track(done, "Fitting", len(jobs)), strict=True):
            yield from zip(slots, predictions, strict=True)
        # In this process: a worker would need its own copy of the whole market.
        past = PanelPast(self.market)
        slots = [slot for plan in plans if issubclass(plan.cls, PanelSignal) for slot in schedule.slots(plan, [None])]
        for slot in track(slots, "Fitting", len(slots)):
            yield slot, schedule.task(slot).run(past)

    def score(self, plans: Sequence[SignalPlan], split: Split, audit: bool = False) -> list[Scores]:
        scores = {plan.name: Scores.blank(plan.name, plan.outcome, self.market, split) for plan in plans}
        for name in scores.keys() & self.score_files.keys():  # first: a bad file should not wait for the models
            with blame(f"signals.{name}"):
                align_scores(self.score_files[name], scores[name], self.market)
        tallies = {name: _Tally(each, self.market) for name, each in scores.items() if name not in self.score_files}
        for slot, prediction in self._predictions(plans, Schedule(self.market, split, self.seed, audit)):
            tallies[slot.plan.name].add(slot, prediction)
        for tally in tallies.values():
            tally.finish()
        return list(scores.values())
