"""The default grids and the names that a config can choose from. Importing it loads no model library."""

from collections.abc import Sequence
from typing import Annotated, Literal, TypeVar, get_args

from pydantic import BeforeValidator, Field

Item = TypeVar("Item")
Some = Annotated[
    Sequence[Item],
    Field(min_length=1),
    BeforeValidator(lambda given: given if isinstance(given, list | tuple) else [given]),
]
"""One value, or a list to choose from."""

KernelName = Literal["linear", "rbf", "poly", "sigmoid"]
SplitterName = Literal["forward", "blocks", "kfold", "atcv", "scv", "gscv"]

KERNELS = get_args(KernelName)
DEFAULT_KERNELS: tuple[KernelName, ...] = ("linear", "rbf")
PENALTIES = tuple(10.0**power for power in range(-3, 4))
GAMMAS = tuple(2.0**power for power in range(-4, 5))
SMOOTHINGS = (0.0, 0.001, 0.01, 0.1, 1.0, 10.0)
VOCABULARY_SIZES = (10, 30, 100, 300, 1000)
