"""From a config's names to checked classes and parameters, before any work starts."""

from pathlib import Path

from foretest.config import BaselineTable, Config, StrategyTable
from foretest.errors import InputError, blame, suggest
from foretest.forecast.outcome import Outcome
from foretest.forecast.walk_forward import SignalPlan
from foretest.parameters import check_parameters
from foretest.registry import Registry
from foretest.trading.contest import Entry, StrategyPlan


def plan_signals(config: Config, registry: Registry, folder: Path) -> list[SignalPlan]:
    plans = []
    for name, table in config.signals.items():
        key = f"signals.{name}"
        cls = registry.signals.find(table.use or name, key)
        parameters = check_parameters(cls, table.parameters, key, folder)
        with blame(key):
            outcome = cls(**parameters).outcome
            if not isinstance(outcome, Outcome):
                raise InputError(f"{cls.__name__}.outcome must be a foretest.Outcome. Rename that attribute.")
        plans.append(SignalPlan(name, table.use or name, cls, parameters, outcome))
    return plans


def _traded_signals(table: StrategyTable, signals: list[SignalPlan], key: str) -> list[str]:
    tradable = {plan.name: plan.outcome.tradable for plan in signals}
    for name in table.signals or ():
        if name not in tradable:
            raise InputError(f"{key}.signals: there is no [signals.{name}]. {suggest(name, tradable)}")
        if not tradable[name]:
            raise InputError(f"{key}.signals: '{name}' has lag 0. It explains its own day, so it cannot trade.")
    return [name for name in tradable if tradable[name] and (table.signals is None or name in table.signals)]


def _plan_strategy(
    name: str, config: Config, registry: Registry, folder: Path, signals: list[SignalPlan]
) -> StrategyPlan:
    table, key = config.strategies[name], f"strategies.{name}"
    cls = registry.strategies.find(table.use or name, key)
    host = Entry(table.use or name, table.use or name, cls, check_parameters(cls, table.parameters, key, folder))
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
    if twice := [each for each in names if names.count(each) > 1]:
        raise InputError(f"{key}: '{twice[0]}' names two of its signals and baselines. Rename one.")
    return StrategyPlan(name, host, traded, baselines, baselines_named=table.baselines is not None)


def plan_strategies(config: Config, registry: Registry, folder: Path, signals: list[SignalPlan]) -> list[StrategyPlan]:
    return [_plan_strategy(name, config, registry, folder, signals) for name in config.strategies]
