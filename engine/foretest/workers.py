"""Running independent jobs in this process or in several, with the same results either way."""

import itertools
import time
from collections.abc import Callable, Iterable, Iterator
from typing import TypeVar

import joblib
from joblib.externals.loky import process_executor
from threadpoolctl import threadpool_limits

Job = TypeVar("Job")
Result = TypeVar("Result")

_WORTH_WORKERS = 5.0  # seconds of work ahead; starting workers takes about two
_SAMPLE = 0.3  # seconds of work to judge that by


def _prepare_worker() -> None:
    # Each second, loky collects garbage or restarts a worker that grew by 300 MB, as importing the models does.
    process_executor._MEMORY_LEAK_CHECK_DELAY = float("inf")


class Workers:
    """Unless `processes` is given, all cores join in once some work has proved long enough."""

    def __init__(self, processes: int | None) -> None:
        self._processes = processes

    def run(self, work: Callable[[Job], Result], jobs: Iterable[Job], count: int) -> Iterator[Result]:
        """Results in order."""
        pending = iter(jobs)
        if self._processes in (None, 1):
            yield from self._run_here(work, pending, count)
        for first in itertools.islice(pending, 1):
            with joblib.parallel_config(backend="loky", inner_max_num_threads=1, initializer=_prepare_worker):
                parallel = joblib.Parallel(n_jobs=self._processes, return_as="generator", max_nbytes=None)
                yield from parallel(joblib.delayed(work)(job) for job in itertools.chain([first], pending))

    def _run_here(self, work: Callable[[Job], Result], jobs: Iterator[Job], count: int) -> Iterator[Result]:
        # One thread, as in a worker: sums split over threads round differently.
        with threadpool_limits(1):
            spent = 0.0
            for done, job in enumerate(jobs, start=1):
                start = time.perf_counter()
                result = work(job)
                spent += (time.perf_counter() - start) * (done > 1)  # the first pays for imports
                yield result
                if self._processes is None and spent > _SAMPLE and spent / (done - 1) * (count - done) > _WORTH_WORKERS:
                    self._processes = -1
                    return
