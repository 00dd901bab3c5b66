"""A study from end to end: config, market data, scores, trades, evaluation, report."""

import os
import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from foretest.config import ConfigSource, load_config
from foretest.data.dataset import load_dataset
from foretest.errors import InputError
from foretest.forecast.split import make_split
from foretest.forecast.walk_forward import score_signals
from foretest.plan import plan_signals, plan_strategies
from foretest.registry import open_registry
from foretest.report.folder import check_destination
from foretest.report.gather import gather
from foretest.report.record import make_record, resolved_config
from foretest.report.results import Results
from foretest.trading.contest import Contest
from foretest.trading.rules import Rules


def run(
    config: ConfigSource,
    *,
    out: str | os.PathLike[str] | None = None,
    overrides: Mapping[str, Any] | None = None,
    jobs: int | None = None,
) -> Results:
    """Run a study and return its tables.

    `config` is a TOML file or the same as a dict, where a DataFrame can stand for any table's path.
    `overrides` sets dotted keys, as `--set` does. The output folder is written only if `out` names one.
    `jobs` is the number of processes that fit models; by default, all cores once the work proves long.
    """
    timings = dict.fromkeys(("load", "signals", "trading", "evaluation", "report"), 0.0)

    @contextmanager
    def stage(name: str) -> Iterator[None]:
        start = time.perf_counter()
        yield
        timings[name] += time.perf_counter() - start

    if jobs is not None and jobs < 1:
        raise InputError(f"jobs must be 1 or more, not {jobs}.")
    settings, folder = load_config(config, overrides or {})
    if out is not None:
        check_destination(Path(out))
    with open_registry(settings.plugins) as registry:
        signals = plan_signals(settings, registry, folder)
        strategies = plan_strategies(settings, registry, folder, signals)
        with stage("load"):
            dataset = load_dataset(settings)
            split = make_split(settings.split, dataset.market.dates)
            dataset.require_test_days(split.last_training_day)
        with stage("trading"):  # before the models, so that dates outside the rules are refused at once
            rules = Rules.from_config(settings.market) if strategies else None
            contest = rules and Contest(dataset, rules, settings.market.cash, split.last_training_day, settings.seed)
        with stage("signals"):
            scores, hashes = score_signals(signals, dataset.market, split, settings.seed, jobs)
        with stage("trading"):
            runs = [each for plan in strategies for each in contest.run(plan, scores)] if contest else []
    with stage("evaluation"):
        resolved = resolved_config(settings, signals, strategies)
        record = {**make_record(resolved, dataset, split, hashes, registry.distributions), "timings": timings}
        title = settings.title or ("Study" if isinstance(config, Mapping) else Path(config).stem)
        results = gather(title, record, dataset, scores, runs, settings.evaluation.alpha)
    if out is not None:
        results.save(out)
    return results
