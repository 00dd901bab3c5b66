"""The signals and strategies that plugins offer to one run."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pluggy

from foretest import hookspecs, local_plugins
from foretest.errors import InputError, blame, plugin_traceback, suggest
from foretest.forecast.signal import ExternalSignal, Signal
from foretest.trading.strategy import PanelStrategy


@dataclass(frozen=True)
class Offer:
    cls: type[Any]
    plugin: str


@dataclass(frozen=True)
class Catalogue:
    kind: str
    offers: Mapping[str, Offer]

    def find(self, name: str, key: str) -> type[Any]:
        if name not in self.offers:
            raise InputError(
                f"{key}: unknown {self.kind} '{name}'. {suggest(name, self.offers)} "
                "Your own go in a file listed under `plugins`."
            )
        return self.offers[name].cls


@dataclass(frozen=True)
class Registry:
    signals: Catalogue
    strategies: Catalogue
    distributions: list[str]
    """The installed packages that plugins came from."""


def _collect(hook: pluggy.HookCaller, kind: str, bases: tuple[type, ...]) -> Catalogue:
    offers: dict[str, Offer] = {}
    # One implementation at a time, to know which plugin each class came from.
    for implementation in hook.get_hookimpls():
        plugin = implementation.plugin_name
        with blame(f"Plugin {plugin}"):
            classes = implementation.function() or {}
            if not isinstance(classes, Mapping):
                raise InputError(f"{hook.name}() must return a dict of classes by name.")
            for name, cls in classes.items():
                if not (isinstance(cls, type) and issubclass(cls, bases)):
                    raise InputError(f"{kind} '{name}' must be a subclass of foretest.{bases[0].__name__}.")
                if name in offers:
                    raise InputError(f"the {kind} name '{name}' is taken by {offers[name].plugin}. Rename it.")
                offers[name] = Offer(cls, plugin)
    return Catalogue(kind, offers)


@contextmanager
def open_registry(files: Sequence[Path]) -> Iterator[Registry]:
    """Installed plugins, found by entry point, and then these local files."""
    manager = pluggy.PluginManager(hookspecs.PROJECT)
    manager.add_hookspecs(hookspecs)
    try:
        manager.load_setuptools_entrypoints(hookspecs.PROJECT)
    except Exception as error:
        raise InputError(f"An installed plugin failed to load.\n{plugin_traceback(error)}") from error
    with local_plugins.imported(files) as modules:
        try:
            for path, module in modules.items():
                manager.register(module, str(path))
                if not manager.get_hookcallers(module):
                    raise InputError(f"Plugin {path} has no function marked @foretest.hookimpl.")
            manager.check_pending()
        except pluggy.PluginValidationError as error:
            hooks = ", ".join(name for name in vars(hookspecs) if name.startswith("foretest_"))
            raise InputError(f"{error}. The hooks are {hooks}.") from None
        yield Registry(
            _collect(manager.hook.foretest_signals, "signal", (Signal, ExternalSignal)),
            _collect(manager.hook.foretest_strategies, "strategy", (PanelStrategy,)),
            sorted({distribution.project_name for _, distribution in manager.list_plugin_distinfo()}),
        )
