"""From a config's names to checked classes and parameters, before any work starts."""

from collections import Counter
from pathlib import Path

from pydantic import ValidationError

from foretest.config import BaselineTable, Config, SplitConfig, StrategyTable, explain
from foretest.errors import InputError, blame, suggest
from foretest.forecast.history import NO_NEWS
from foretest.forecast.outcome import Outcome
from foretest.forecast.walk_forward import SignalPlan
from foretest.parameters import check_parameters
from foretest.registry import Registry
from foretest.sweeps import Point, expand
from foretest.trading.contest import Entry, StrategyPlan


def _refuse_twins(names: list[str], key: str) -> None:
    if twice := [name for name, count in Counter(names).items() if count > 1]:
        raise InputError(f"{key}: '{twice[0]}' is the name of two of them. Rename one.")


def plan_splits(config: Config) -> list[tuple[Point, SplitConfig]]:
    fixed = config.split.model_dump(exclude_none=True, exclude={"sweep"})
    try:
        points = expand("", config.split.sweep, fixed, "split")
        return [(point, SplitConfig.model_validate({**fixed, **point.settings})) for point in points]
    except ValidationError as error:
        raise InputError(explain(error, "split", "sweep")) from None


def plan_signals(config: Config, registry: Registry, folder: Path) -> list[SignalPlan]:
    plans = []
    for name, table in config.signals.items():
        key = f"signals.{name}"
        cls = registry.signals.find(table.use or name, key)
        for point in expand(name, table.sweep, table.parameters, key):
            parameters = check_parameters(cls, {**table.parameters, **point.settings}, key, folder)
            with blame(key):
                signal = cls(**parameters)
                if not isinstance(signal.outcome, Outcome):
                    raise InputError(f"{cls.__name__}.outcome must be a foretest.Outcome. Rename that attribute.")
                uses_news = getattr(signal, "uses_news", False)
                if uses_news and not config.data.has_news:
                    raise InputError(NO_NEWS)
            plans.append(SignalPlan(point, table.use or name, cls, parameters, signal.outcome, uses_news))
    _refuse_twins([plan.name for plan in plans], "signals")
    return plans


def _traded_signals(table: StrategyTable, signals: list[SignalPlan], key: str) -> list[str]:
    """A table's name stands for every point of its sweep."""
    for name in table.signals or ():
        meant = [plan for plan in signals if name in (plan.name, plan.point.table)]
        if not meant:
            known = {plan.point.table for plan in signals}
            raise InputError(f"{key}.signals: there is no [signals.{name}]. {suggest(name, known)}")
        if not any(plan.outcome.tradable for plan in meant):
            raise InputError(f"{key}.signals: '{name}' has lag 0. It explains its own day, so it cannot trade.")
    return [
        plan.name
        for plan in signals
        if plan.outcome.tradable and (table.signals is None or {plan.name, plan.point.table} & set(table.signals))
    ]


def _plan_strategy(
    point: Point, config: Config, registry: Registry, folder: Path, signals: list[SignalPlan]
) -> StrategyPlan:
    name = point.table
    table, key = config.strategies[name], f"strategies.{name}"
    cls = registry.strategies.find(table.use or name, key)
    own = check_parameters(cls, {**table.parameters, **point.settings}, key, folder)
    host = Entry(table.use or name, table.use or name, cls, own)
    traded = _traded_signals(table, signals, key) if cls.uses_signals else []
    with blame(key):
        cls.check(host.p, traded, config.market.cash)

    has_benchmark = config.data.benchmark is not None or config.data.prices is None
    offered = {use: offer.cls for use, offer in registry.strategies.offers.items() if offer.cls.is_baseline}
    applicable = [use for use, each in offered.items() if has_benchmark or not each.holds_benchmark]
    defaults = [BaselineTable(use=use) for use in applicable if cls.uses_signals]
    baselines = []
    for chosen in defaults if table.baselines is None else table.baselines:
        if chosen.use not in offered:
            raise InputError(f"{key}.baselines: unknown baseline '{chosen.use}'. {suggest(chosen.use, offered)}")
        where = f"{key}.baselines.{chosen.use}"
        parameters = check_parameters(offered[chosen.use], chosen.parameters, where, folder)
        if "cash_floor" in chosen.parameters:
            raise InputError(f"{where}: a baseline trades in the table's own accounts; set cash_floor there.")
        parameters.pop("cash_floor", None)
        baselines.append(Entry(chosen.name or chosen.use, chosen.use, offered[chosen.use], parameters))

    for entry in (host, *baselines):
        if entry.cls.holds_benchmark and not has_benchmark:
            raise InputError(f"{key}: {entry.name} needs an index. Set data.benchmark.")
    names = [*(traded if cls.uses_signals else [host.name]), *(entry.name for entry in baselines)]
    if not names:
        raise InputError(f"{key} has no signal or baseline to trade.")
    _refuse_twins(names, f"{key}'s signals and baselines")
    return StrategyPlan(point, host, traded, baselines, baselines_named=table.baselines is not None)


def plan_strategies(config: Config, registry: Registry, folder: Path, signals: list[SignalPlan]) -> list[StrategyPlan]:
    plans = [
        _plan_strategy(point, config, registry, folder, signals)
        for name, table in config.strategies.items()
        for point in expand(name, table.sweep, table.parameters, f"strategies.{name}")
    ]
    _refuse_twins([plan.name for plan in plans], "strategies")
    return plans
