"""The default grids and the names that a config can choose from. Importing it loads no model library."""

from typing import Literal, get_args

KernelName = Literal["linear", "rbf", "poly", "sigmoid"]
SplitterName = Literal["forward", "blocks"]

KERNELS = get_args(KernelName)
DEFAULT_KERNELS: tuple[KernelName, ...] = ("linear", "rbf")
PENALTIES = tuple(10.0**power for power in range(-3, 4))
GAMMAS = tuple(2.0**power for power in range(-4, 5))
VOCABULARY_SIZES = (10, 30, 100, 300, 1000)
